"""robotspy. Some of its verdicts depend on the hash seed, which the parent fixes."""

from __future__ import annotations

from typing import Any

from robotsdiff_worker import Adapter, as_text, installed_version, serve


class Robotspy(Adapter):
    capabilities = ("sitemaps",)

    def __init__(self) -> None:
        from robots import RobotsParser

        self.from_string = RobotsParser.from_string
        self.version = installed_version("robotspy")

    def parse(self, body: bytes) -> None:
        self.rules = self.from_string(as_text(body))

    def allowed(self, agent: str, url: str) -> Any:
        return self.rules.can_fetch(agent, url)

    def sitemaps(self) -> Any:
        return self.rules.sitemaps


if __name__ == "__main__":
    serve(Robotspy)
