"""Where a parser comes from: the typed form of what follows `@` in a spec."""

from pathlib import Path

from msgspec import Struct

from robotsdiff.core.config import UserParser


class FromIndex(Struct, frozen=True):
    """A release in a cached environment of ours, on this version of Python or on any."""

    python: str = ""
    # Names and specifiers, for those of its dependencies that are not left to us.
    dependencies: tuple[tuple[str, str], ...] = ()


class InEnvironment(Struct, frozen=True):
    """Whatever the user's own environment or interpreter holds."""

    path: Path


class InContainer(Struct, frozen=True):
    """Google's matcher in the image that we build."""

    falls_back_to_wheel: bool


class FromConfig(Struct, frozen=True):
    """The user's own parser, and the Python that the spec chooses for a callable."""

    parser: UserParser
    root: Path
    python: FromIndex | InEnvironment


Where = FromIndex | InEnvironment | InContainer | FromConfig
