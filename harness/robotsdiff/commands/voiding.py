"""No earlier pass outlives the start of a command, and no pass outlives its failure."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from robotsdiff.core.errors import RobotsdiffError
from robotsdiff.core.files import write_file
from robotsdiff.report.document import Check, Text
from robotsdiff.report.formats.junit import junit
from robotsdiff.report.formats.markdown import markdown
from robotsdiff.stores import output_folder as names
from robotsdiff.stores.output_folder import OutputFolder, claimed
from robotsdiff.stores.pause_list import unfinished_pause_list

# Leaves the folder as one kind of command must that could not finish, for this reason.
Void = Callable[[OutputFolder, str], None]


@contextmanager
def voided(path: Path, void: Void) -> Iterator[OutputFolder]:
    """Claim the folder, and void it first: a command that is killed gets no chance later."""
    with claimed(path) as folder:
        void(folder, "the command did not finish.")
        try:
            yield folder
        except BaseException as error:
            if not folder.is_settled:
                folder.discard_drafts()
                with suppress(RobotsdiffError, OSError):
                    void(folder, " ".join(str(error).splitlines()) or "it was interrupted.")
            raise


def void_rendered(folder: OutputFolder, _reason: str) -> None:
    """All that is rendered from a run file."""
    # The folder may be one that other tools write a junit.xml to.
    if folder.holds(names.JUNIT, b'<testsuites name="robotsdiff"'):
        folder.withdraw(names.SUMMARY, names.JUNIT)
    folder.withdraw(names.PAGE)


def void_run(folder: OutputFolder, reason: str) -> None:
    void_rendered(folder, reason)
    folder.set_run_aside()


def void_comparison(folder: OutputFolder, reason: str) -> None:
    """What CI publishes says why there is no result."""
    folder.withdraw(names.PAGE, names.SUMMARY, names.JUNIT)
    folder.set_run_aside()
    summary = markdown([Text(f"Could not evaluate: {reason}", strong=True)])
    write_file(
        folder.path / names.JUNIT, junit([Check("evaluation", "the gate ran", error=reason)])
    )
    write_file(folder.path / names.SUMMARY, summary)


def void_release(folder: OutputFolder, _reason: str) -> None:
    folder.withdraw(names.CARD, names.CARD_DATA)
    _void_own_run(folder, "matrix")


def void_pause_list(folder: OutputFolder, reason: str) -> None:
    """What was paused stays paused."""
    path = folder.path / names.PAUSE_LIST
    _void_own_run(folder, "snapshot", "audit")
    try:
        write_file(path, unfinished_pause_list(path, reason))
    except RobotsdiffError:
        folder.withdraw(names.PAUSE_LIST)
        raise


def _void_own_run(folder: OutputFolder, *commands: str) -> None:
    """A policy command may share its folder with a gate, whose results are not its to void."""
    if any(folder.holds(names.RUN_FILE, b'"command":"%b"' % c.encode()) for c in commands):
        folder.withdraw(names.PAGE)
        folder.set_run_aside()
