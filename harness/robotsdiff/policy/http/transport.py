"""Whether a fetch delivered a file that is fit to test, and what crawlers make of it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message

from robotsdiff.policy.http.fetch import Fetched
from robotsdiff.robots.real_files import oddities

ELIGIBLE = "ELIGIBLE_FOR_MATRIX"
HOLD = "HOLD"

_BODY_CHECKS = {
    "UTF-8": {
        "UTF-16": "the body is UTF-16, not UTF-8",
        "not UTF-8": "the body is not valid UTF-8",
        "binary": "the body holds control bytes, so it is not UTF-8 text",
    },
    "not HTML": {"HTML": "the body is an HTML page"},
    "size": {"over 500 KiB": "the body is over 500 KiB, where crawlers may stop reading"},
}
_UNKNOWN = "Not known, as this fetch does not show what a crawler gets from the site."
_NO_RULES = "Google treats it as no file: nothing is restricted."
_SERVER_ERROR = (
    "Google stops crawling for 12 hours, then for 30 days uses its last good copy, "
    "or no restrictions if it has none."
)


@dataclass(frozen=True)
class Transport:
    """A fetch, with the checks on how the file was served."""

    fetched: Fetched
    # Each check that could be made, and its problem if it failed.
    checks: dict[str, str | None]

    @property
    def problems(self) -> list[str]:
        return [problem for problem in self.checks.values() if problem]

    @property
    def has_finding(self) -> bool:
        """Whether a problem is known to be the site's."""
        return bool(self.problems) and not self.fetched.is_inconclusive

    @property
    def gate(self) -> str:
        return HOLD if self.problems else ELIGIBLE

    @property
    def sha256(self) -> str | None:
        return None if self.fetched.body is None else hashlib.sha256(self.fetched.body).hexdigest()

    @property
    def rfc_says(self) -> str:
        if self.fetched.is_inconclusive:
            return _UNKNOWN
        if self.fetched.has_too_many_redirects:
            return "Past five redirects a crawler MAY take the file as unavailable (§2.3.1.2)."
        return {
            "successful": "A crawler MUST follow the rules that it can parse (§2.3.1.1), "
            f"and applies them to {self.fetched.origin}.",
            "unavailable": "The file is unavailable: a crawler MAY fetch anything (§2.3.1.3).",
            "unreachable": "The file is unreachable: a crawler MUST assume that everything is "
            "disallowed (§2.3.1.4).",
            "other": "It does not say what a crawler makes of this.",
        }[self.fetched.access]

    @property
    def google_says(self) -> str:
        if self.fetched.is_inconclusive:
            return _UNKNOWN
        if self.fetched.has_too_many_redirects:
            return f"After five redirects {_NO_RULES}"
        if self.fetched.last.status == 429:
            return f"Unlike other 4xx, 429 counts as a server error. {_SERVER_ERROR}"
        return {
            "successful": "Google parses the body, even HTML, and ignores what is past 500 KiB.",
            "unavailable": _NO_RULES,
            "unreachable": _SERVER_ERROR,
            "other": "No documented handling of this is known here.",
        }[self.fetched.access]


def body_checks(body: bytes) -> dict[str, str | None]:
    """Each check on a body, and its problem if it fails."""
    odd = set(oddities(body))
    return {
        name: next((problem for oddity, problem in problems.items() if oddity in odd), None)
        for name, problems in _BODY_CHECKS.items()
    }


def _header_checks(content_type: str | None, body: bytes) -> Iterator[tuple[str, str | None]]:
    is_plain = (content_type or "").partition(";")[0].strip().lower() == "text/plain"
    problem = f"the content type is {content_type or 'missing'}, not text/plain"
    yield "text/plain", None if is_plain else problem
    header = Message()
    header["Content-Type"] = content_type or ""
    charset = header.get_content_charset("utf-8")
    try:
        # ASCII under a Latin-1 label reads the same either way, and is common.
        reads_alike = body.decode(charset, "replace") == body.decode("utf-8", "replace")
    except (LookupError, ValueError):
        reads_alike = False
    yield "charset", None if reads_alike else f"the header declares `{charset}`, not UTF-8"


def judge_transport(fetched: Fetched) -> Transport:
    if fetched.body is None:
        return Transport(fetched, {"delivered": f"no file was read: {fetched.failure}"})
    headers = dict(_header_checks(fetched.last.content_type, fetched.body))
    return Transport(fetched, {"delivered": None, **headers, **body_checks(fetched.body)})
