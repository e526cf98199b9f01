"""The command line. Each command is a module, imported only when it is the one that runs."""

import gc
import importlib
import io
import os
import signal
import sys
import traceback

import click

from robotsdiff.core.errors import CannotEvaluateError, RobotsdiffError
from robotsdiff.core.progress import tell
from robotsdiff.core.version import __version__

_COMMANDS = {
    "run": "Evaluate a corpus or real files, and tabulate the disagreements.",
    "explain": "Show what each parser makes of one file, and why.",
    "diff": "Show what changed between two parsers, or two runs.",
    "check": "Compare today's outcomes with the baseline.",
    "accept": "Record today's outcomes as the baseline.",
    "history": "Show which release of a parser changed which behaviour.",
    "fuzz": "Search for disagreements that the corpus lacks.",
    "report": "Render a stored run again.",
    "parsers": "List, install and diagnose parsers.",
    "init": "Set a repository up to gate its parser's upgrades.",
    "matrix": "Hold a site's robots.txt against a table of expected decisions.",
    "transport": "Check how a site serves its robots.txt.",
    "snapshot": "Refresh a crawler's cached robots.txt files, and report changes.",
    "audit": "Check a crawler's paths against its cached robots.txt files.",
}
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # Caught before click does, which would exit 1: a finding.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _PIPE_CLOSED


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="robotsdiff")
def robotsdiff() -> None:
    """Differential testing for robots.txt parsers.

    Exit codes: 0 nothing to act on, 1 a finding, 2 bad usage or input, 3 could not evaluate.
    """


def _exit_code() -> int:
    """A command returns its exit code."""
    try:
        return int(robotsdiff.main(prog_name="robotsdiff", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        tell("Interrupted.")
        return _INTERRUPTED
    except RobotsdiffError as error:
        tell(f"error: {error}")
        return error.exit_code
    except OSError as error:
        tell(f"error: {error.filename or 'the system'}: {error.strerror or error}.")
    except MemoryError:
        tell("error: out of memory. Run fewer sources at once.")
    except Exception:
        # A bug of ours must not look like a finding, which is Python's own exit code.
        traceback.print_exc()
    return CannotEvaluateError.exit_code


def main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A run makes millions of small objects and almost no cycles.
    gc.set_threshold(100_000)
    code = _exit_code()
    gc.freeze()
    sys.exit(code)
