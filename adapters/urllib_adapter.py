"""urllib.robotparser. Its version is the interpreter's."""

from __future__ import annotations

import platform
from typing import Any
from urllib.robotparser import RobotFileParser

from robotsdiff_worker import Adapter, as_text, serve


class Urllib(Adapter):
    version = platform.python_version()
    capabilities = ("crawl-delay", "sitemaps", "request-rate")

    def parse(self, body: bytes) -> None:
        self.rules = RobotFileParser()
        # The same split as its own read(); one whole string would allow everything.
        self.rules.parse(as_text(body).splitlines())

    def allowed(self, agent: str, url: str) -> bool:
        return self.rules.can_fetch(agent, url)

    def crawl_delay(self, agent: str) -> Any:
        return self.rules.crawl_delay(agent)

    def sitemaps(self) -> Any:
        return self.rules.site_maps()

    def request_rate(self, agent: str) -> Any:
        return self.rules.request_rate(agent)


if __name__ == "__main__":
    serve(Urllib)
