"""robotspy. Some of its verdicts depend on the hash seed, which the parent fixes."""

from __future__ import annotations

from typing import Any

from robotsdiff_worker import Adapter, as_text, installed_version, offered, serve


class Robotspy(Adapter):
    def __init__(self) -> None:
        from robots import RobotsParser

        self.parser = RobotsParser
        self.capabilities = offered(RobotsParser, {"sitemaps": "sitemaps", "fetch": "from_uri"})
        self.version = installed_version("robotspy")

    def parse(self, body: bytes) -> None:
        self.rules = self.parser.from_string(as_text(body))

    def fetch(self, robots_url: str) -> None:
        self.rules = self.parser.from_uri(robots_url)

    def allowed(self, agent: str, url: str) -> Any:
        return self.rules.can_fetch(agent, url)

    def sitemaps(self) -> Any:
        return self.rules.sitemaps


if __name__ == "__main__":
    serve(Robotspy)
