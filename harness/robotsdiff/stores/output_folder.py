"""The folder that a command leaves its results in. Nothing else writes or removes them."""

from contextlib import suppress
from pathlib import Path

from robotsdiff.core.files import write_file

RUN_FILE = "run.jsonl"
PAGE = "report.html"
SUMMARY = "summary.md"
JUNIT = "junit.xml"
FINDS = "finds.toml"
PAUSE_LIST = "pause.json"
CARD = "release-card.md"
CARD_DATA = "release-card.json"


class OutputFolder:
    """One command's results."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def draft(self, name: str) -> Path:
        """Where to write the result of this name."""
        return self.path / name

    def write(self, name: str, content: str) -> None:
        write_file(self.draft(name), content)

    def withdraw(self, *names: str) -> None:
        """Remove earlier results, which must not pass for this command's."""
        for name in names:
            with suppress(FileNotFoundError, NotADirectoryError):
                (self.path / name).unlink()
