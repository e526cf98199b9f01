"""What a lock file says of one package, in any format."""

from typing import NamedTuple


class Entry(NamedTuple):
    """One mention of a package. A file may have several, for different Pythons or platforms."""

    name: str
    # `==1.2`, a range, or nothing.
    specifier: str = ""
    marker: str = ""
    # The repository, folder or archive, if it does not come from an index.
    source: str = ""


def exact_version(specifier: str) -> str:
    """The one version that a specifier admits, or nothing."""
    pins = {part.lstrip("=") for part in specifier.split(",") if part.startswith("==")}
    exact = [pin for pin in pins if "*" not in pin]
    return exact[0] if len(exact) == 1 else ""
