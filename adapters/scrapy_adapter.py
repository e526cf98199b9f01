"""What a Scrapy crawler decides: Protego behind Scrapy's own decoding."""

from __future__ import annotations

from typing import Any

from robotsdiff_worker import Adapter, installed_version, serve


class Scrapy(Adapter):
    decoding = "bytes, decoded by Scrapy"

    def __init__(self) -> None:
        from scrapy.robotstxt import ProtegoRobotParser

        self.wrapper = ProtegoRobotParser
        self.version = f"{installed_version('scrapy')} (protego {installed_version('protego')})"
        if hasattr(ProtegoRobotParser, "crawl_delay"):
            self.capabilities = ("crawl-delay",)

    def parse(self, body: bytes) -> None:
        self.rules = self.wrapper.from_crawler(None, body)

    def allowed(self, agent: str, url: str) -> Any:
        return self.rules.allowed(url, agent)

    def crawl_delay(self, agent: str) -> Any:
        return self.rules.crawl_delay(agent)


if __name__ == "__main__":
    serve(Scrapy)
