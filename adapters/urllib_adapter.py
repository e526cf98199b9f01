"""urllib.robotparser. Its version is the interpreter's."""

from __future__ import annotations

import io
import platform
import urllib.request
from typing import Any
from urllib.robotparser import RobotFileParser

from robotsdiff_worker import Adapter, serve


class _Given(urllib.request.OpenerDirector):
    """Answers any URL with a body, so that `read()` decodes it as it does a download."""

    body = b""

    def open(self, *_request: Any, **_options: Any) -> io.BytesIO:
        return io.BytesIO(self.body)


class Urllib(Adapter):
    version = platform.python_version()
    decoding = "bytes, decoded by its read()"
    capabilities = ("crawl-delay", "sitemaps", "request-rate", "fetch")

    def __init__(self) -> None:
        self.given, self.network = _Given(), urllib.request.build_opener()

    def parse(self, body: bytes) -> None:
        self.given.body = body
        self.read("given:", self.given)

    def fetch(self, robots_url: str) -> None:
        self.read(robots_url, self.network)

    def read(self, robots_url: str, opener: urllib.request.OpenerDirector) -> None:
        urllib.request.install_opener(opener)
        self.rules = RobotFileParser(robots_url)
        self.rules.read()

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
