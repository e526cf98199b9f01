"""The kinds of question. Besides access to a URL, each asks for a value that a file gives."""

import json
from typing import Literal, NamedTuple

ACCESS = "access"
NO_VALUE = "none"
Value = float | str | list[str] | None


class ValueKind(NamedTuple):
    """An adapter answers it with a method of the same name, written with `_`."""

    # The key of the robots.txt line that gives the value.
    record: str
    takes_agent: bool
    shape: Literal["number", "list"]
    # What a difference is filed under.
    family: str
    cause: str
    # The value, in the plural.
    noun: str


VALUE_KINDS = {
    "crawl-delay": ValueKind(
        "crawl-delay", True, "number", "crawl-delay", "crawl-delay-value", "crawl delays"
    ),
    "sitemaps": ValueKind("sitemap", False, "list", "sitemaps", "sitemap-list", "sitemaps"),
}
KINDS = (ACCESS, *VALUE_KINDS)


def takes_agent(kind: str) -> bool:
    """Whether the answer depends on which crawler asks."""
    return kind == ACCESS or VALUE_KINDS[kind].takes_agent


def value_text(kind: str, value: Value) -> str:
    """The form in which a value is stored and compared. Raises ValueError on another shape.

    Numbers keep six digits, which is what a float32 holds. Lists are sets.
    """
    if value is not None and isinstance(value, list) != (VALUE_KINDS[kind].shape == "list"):
        raise ValueError(f"not a value for {kind}")
    if value is None or value == []:
        return NO_VALUE
    if isinstance(value, list):
        return json.dumps(sorted(set(value)), ensure_ascii=False)
    return f"{float(value):.6g}"
