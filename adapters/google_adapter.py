"""Google's C++ matcher through its Python binding. The container's adapter is in containers/."""

from __future__ import annotations

import re
from typing import Any

from robotsdiff_worker import AS_BYTES, Adapter, Verdict, installed_version, serve

_MARK = "\x1a"
_IGNORED_EVENTS = (
    "HandleRobotsStart",
    "HandleRobotsEnd",
    "HandleUserAgent",
    "HandleAllow",
    "HandleDisallow",
    "HandleUnknownAction",
    "ReportLineMetadata",
)


class Google(Adapter):
    decoding = AS_BYTES
    capabilities = ("sitemaps", "line")

    def __init__(self) -> None:
        from jwm.robotstxt import googlebot

        self.library = googlebot
        self.matcher = googlebot.RobotsMatcher()
        self.version = installed_version("jwm.robotstxt")

    def parse(self, body: bytes) -> None:
        # The matcher has no parsed form: it reads the body again for each query.
        self.body = body

    def allowed(self, agent: str, url: str) -> Verdict:
        allowed = self.matcher.OneAgentAllowedByRobots(self.body, agent, url)
        return Verdict(allowed, self.matcher.matching_line())

    def sitemaps(self) -> list[str]:
        found: list[str] = []
        events: dict[str, Any] = dict.fromkeys(_IGNORED_EVENTS, lambda *_: None)
        events["HandleSitemap"] = lambda _self, _line, url: found.append(url)
        collector = type("SitemapCollector", (self.library.RobotsParseHandler,), events)
        try:
            self.library.ParseRobotsTxt(self.body, collector())
        except UnicodeDecodeError:
            # The binding decodes every line that it reports, even those that we ignore.
            found.clear()
            self.library.ParseRobotsTxt(_with_marks_for_bad_bytes(self.body), collector())
            if any(_MARK in url for url in found):
                raise
        return found


def _with_marks_for_bad_bytes(body: bytes) -> bytes:
    # The matcher skips a byte-order mark, or the start of one.
    rest = re.sub(rb"^\xef(\xbb\xbf?)?", b"", body)
    return re.sub("[\udc80-\udcff]", _MARK, rest.decode("utf-8", "surrogateescape")).encode()


if __name__ == "__main__":
    serve(Google)
