"""How a case's body is served to a parser that fetches robots.txt itself."""

from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from robotsdiff.core.text import clip, counted, visible

# The capability of an adapter that can be handed a URL, and the family of served cases.
FETCH = "fetch"
RETRIEVAL = "retrieval"

Network = Literal["reset", "refused", "truncated"]
_NETWORK_WORDS = {
    "reset": "the connection is reset",
    "refused": "the connection is refused",
    "truncated": "cut short",
}


class Served(Struct, frozen=True, omit_defaults=True):
    """With no field set, a plain 200."""

    status: int = 200
    # Names and values, sorted.
    headers: tuple[tuple[str, str], ...] = ()
    # The number of 301s before the answer.
    redirects: int = 0
    other_host: bool = False
    network: Network | None = None

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name), None)

    def without_header(self, name: str) -> "Served":
        kept = tuple(header for header in self.headers if header[0].lower() != name)
        return structs.replace(self, headers=kept)

    @property
    def is_encoded(self) -> bool:
        """Whether the body's bytes are a packed form of the file, and so have no lines."""
        return bool(self.header("content-encoding") or self.header("transfer-encoding"))

    def table(self) -> dict[str, Any]:
        """As a corpus file has it."""
        table: dict[str, Any] = msgspec.to_builtins(self)
        return table | {"headers": dict(self.headers)} if self.headers else table

    def described(self, with_values: bool = True) -> str:
        """A few words, such as "2 redirects, then HTTP 403"."""
        parts = [] if self.network in ("reset", "refused") else [f"HTTP {self.status}"]
        parts += [
            visible(f"{name}: {clip(value, 60) or '(none)'}") if with_values else "a header"
            for name, value in self.headers
        ]
        parts += [_NETWORK_WORDS[self.network]] if self.network else []
        way = counted(self.redirects, "redirect") + " to another host" * self.other_host
        return f"{way}, then " * bool(self.redirects) + ", ".join(parts)
