"""The parsers that robotsdiff knows how to install. Their versions are pinned under adapters/."""

import json
from pathlib import Path

from msgspec import Struct

from robotsdiff.core.locations import bundled


class KnownParser(Struct, frozen=True):
    """A built-in parser: its package, and what that needs to install."""

    name: str
    # None where there is nothing to install.
    package: str | None = None
    on_npm: bool = False
    # The interpreters that the package installs on.
    python: str = ""
    build_flags: str = ""
    install_hint: str = "Check the version, and that the package index can be reached."

    @property
    def adapter(self) -> Path:
        ending = "js" if self.on_npm else "py"
        return bundled("adapters") / f"{self.name.replace('-', '_')}_adapter.{ending}"

    def pins(self, file_name: str = "requirements.txt") -> list[str]:
        file = bundled("adapters") / "pins" / self.name / file_name
        lines = file.read_text().splitlines() if file.exists() else []
        return [pin for line in lines if (pin := line.partition("#")[0].strip())]

    def pinned_version(self) -> str:
        if self.on_npm:
            manifest = json.loads("".join(self.pins("package.json")))
            return str(manifest["dependencies"][self.package])
        return self.pins()[0].partition("==")[2]


CATALOGUE = {
    entry.name: entry
    for entry in (
        KnownParser("google", "jwm.robotstxt", python=">=3.10,<3.13"),
        KnownParser("protego", "protego"),
        KnownParser("rerp", "robotexclusionrulesparser"),
        KnownParser(
            "reppy",
            "reppy",
            python=">=3.11,<3.14",
            # Its C++ leans on an include that newer compilers no longer bring in.
            build_flags="-include limits",
            install_hint="reppy compiles: install a C++ compiler and Python's headers "
            "(on Debian, g++ and python3-dev), and check that the package index can be reached.",
        ),
        KnownParser("urllib"),
        KnownParser("rfc9309"),
        KnownParser("scrapy", "scrapy"),
        KnownParser("robotspy", "robotspy"),
        KnownParser("robots-parser", "robots-parser", on_npm=True),
    )
}
DEFAULT_SET = ("google", "protego", "rerp", "reppy", "urllib", "rfc9309")
