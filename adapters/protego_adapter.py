"""Protego, the parser behind Scrapy, called directly."""

from __future__ import annotations

from typing import Any

from robotsdiff_worker import Adapter, as_text, installed_version, offered, serve

_VALUES = {
    "crawl-delay": "crawl_delay",
    "sitemaps": "sitemaps",
    "request-rate": "request_rate",
    "visit-time": "visit_time",
    "host": "preferred_host",
}


class Protego(Adapter):
    def __init__(self) -> None:
        import protego

        self.library = protego
        self.version = installed_version("protego")
        self.capabilities = offered(protego.Protego, _VALUES)

    def parse(self, body: bytes) -> None:
        self.rules = self.library.Protego.parse(as_text(body))

    def allowed(self, agent: str, url: str) -> Any:
        # The URL comes first here, and swapped arguments answer True.
        return self.rules.can_fetch(url, agent)

    def crawl_delay(self, agent: str) -> Any:
        return self.rules.crawl_delay(agent)

    def sitemaps(self) -> Any:
        return self.rules.sitemaps

    def request_rate(self, agent: str) -> Any:
        return self.rules.request_rate(agent)

    def visit_time(self, agent: str) -> Any:
        return self.rules.visit_time(agent)

    def preferred_host(self) -> Any:
        return self.rules.preferred_host


if __name__ == "__main__":
    serve(Protego)
