"""Options that several commands share. Each group reaches its command as one object."""

import functools
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from msgspec import structs

from robotsdiff.core import limits
from robotsdiff.core.config import Config, load_config
from robotsdiff.core.model import CHANGES, FAMILIES
from robotsdiff.core.text import suggest
from robotsdiff.report.document import Report
from robotsdiff.report.formats import FORMATS, write_report
from robotsdiff.results.gate import EVERYTHING
from robotsdiff.sources.defaults import default_sources, probe_options
from robotsdiff.sources.workload import Inputs, Selection

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class Amount(click.FloatRange):
    """A range that also refuses `nan`, with which every comparison would be false."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail("not a number.", param, ctx) if math.isnan(number) else number


def _group(name: str, build: Callable[..., object], **parameters: Decorator) -> Decorator:
    """Collect click parameters into `build(...)`, which the command gets as `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def collect(**arguments: Any) -> Any:
            own = {key: arguments.pop(key) for key in parameters}
            context = {"config": arguments["config"]} if "config" in arguments else {}
            return command(**arguments, **{name: build(**context, **own)})

        decorated: Command = collect
        for parameter in reversed(parameters.values()):
            decorated = parameter(decorated)
        return decorated

    return decorate


def _config(config_file: Path | None, timeout: float | None) -> Config:
    config = load_config(config_file)
    return (
        structs.replace(config, settings=structs.replace(config.settings, timeout=timeout))
        if timeout
        else config
    )


# Put this above the other groups, which read the configuration.
with_config = _group(
    "config",
    _config,
    config_file=click.option(
        "--config",
        "config_file",
        type=click.Path(path_type=Path),
        help="Instead of the nearest robotsdiff.toml.",
    ),
    timeout=click.option(
        "--timeout",
        type=Amount(0, 3600, min_open=True),
        metavar="SECONDS",
        help=f"For one parse or query. [default: {limits.SECONDS_PER_QUERY:g}]",
    ),
)


def parser_option_saying(help_text: str) -> Decorator:
    return click.option(
        "-p", "--parser", "typed_specs", multiple=True, metavar="SPEC", help=help_text
    )


parser_option = parser_option_saying("NAME[==VERSION][@WHERE]. Repeat for several.")
agent_option = click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="AGENT",
    help="Your crawler's name, asked first. Repeat for several.",
)
reference_option = click.option(
    "--reference",
    metavar="SPEC",
    help="The parser that causes are told against. [default: google, or the first]",
)
causes_option = click.option(
    "--causes/--no-causes", default=True, help="Look for the cause of each disagreement."
)
corpus_option = click.option(
    "--corpus",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file that --save adds to. [default: robotsdiff-corpus.toml]",
)
score_option = click.option(
    "--score-by",
    type=click.Choice(["rfc9309", "google"], case_sensitive=False),
    help="Whose expectation counts where they differ. [default: rfc9309]",
)


def _fail_on(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> tuple[str, ...]:
    kinds: list[str] = []
    for word in (word.strip().lower() for listed in given for word in listed.split(",")):
        if word not in _FAIL_ON:
            raise click.BadParameter(f"`{word}`. {suggest(word, _FAIL_ON)}")
        kinds += _FAIL_ON[word]
    return tuple(dict.fromkeys(kinds)) or EVERYTHING


_FAIL_ON = {kind: (kind,) for kind in EVERYTHING} | {"drift": CHANGES, "any": EVERYTHING}
fail_on_option = click.option(
    "--fail-on",
    multiple=True,
    metavar="KIND",
    callback=_fail_on,
    help=f"Exit 1 only on these: {', '.join(_FAIL_ON)}. [default: any]",
)


def _inputs(
    config: Config,
    sources: tuple[str, ...],
    families: tuple[str, ...],
    ids: tuple[str, ...],
    agents: tuple[str, ...],
    urls: Path | None,
    max_probes: int,
) -> Inputs:
    return Inputs(
        sources or default_sources(config),
        Selection(families, ids),
        probe_options(config, agents, urls, max_probes),
    )


with_inputs = _group(
    "inputs",
    _inputs,
    sources=click.argument("sources", nargs=-1, metavar="[SOURCE]..."),
    families=click.option(
        "--family",
        "families",
        multiple=True,
        type=click.Choice(FAMILIES, case_sensitive=False),
        metavar="FAMILY",
        help="Only written cases of this family.",
    ),
    ids=click.option(
        "--id",
        "ids",
        multiple=True,
        metavar="PATTERN",
        help="Only cases or files whose id matches, as in 'wildcards/*'.",
    ),
    agents=agent_option,
    urls=click.option(
        "--urls",
        type=click.Path(path_type=Path),
        help="Your URLs or paths, one to a line, put to every real file.",
    ),
    max_probes=click.option(
        "--max-probes",
        type=click.IntRange(0),
        default=limits.PROBES_PER_FILE,
        show_default=True,
        metavar="N",
        help="For each real file.",
    ),
)


@dataclass(frozen=True)
class Output:
    format_name: str
    sheet: str | None = None

    def print(self, report: Report) -> None:
        write_report(report, self.format_name, sys.stdout, self.sheet)


def format_option(formats: Sequence[str] = FORMATS) -> Decorator:
    return click.option(
        "--format",
        "format_name",
        type=click.Choice(formats, case_sensitive=False),
        default="table",
        show_default=True,
    )


@dataclass(frozen=True)
class RunOutput(Output):
    chosen_folder: Path | None = None
    default_folder: Path = Path()
    show_all: bool = False
    hide_hosts: bool = False

    @property
    def folder(self) -> Path:
        return self.chosen_folder or self.default_folder


def with_run_output(formats: Sequence[str] = FORMATS) -> Decorator:
    def build(config: Config | None = None, **chosen: Any) -> RunOutput:
        return RunOutput(
            **chosen, default_folder=config.report_path("latest") if config else Path()
        )

    return _group(
        "output",
        build,
        chosen_folder=click.option(
            "-o",
            "--output",
            "chosen_folder",
            type=click.Path(file_okay=False, path_type=Path),
            metavar="DIR",
            help="For run.jsonl and report.html. [default: reports/latest]",
        ),
        format_name=format_option(formats),
        sheet=click.option(
            "--table",
            "sheet",
            type=click.Choice(["results", "families", "real-families", "pairs", "causes"]),
            help="Which table --format csv gives. [default: results]",
        ),
        show_all=click.option(
            "--all", "show_all", is_flag=True, help="Show every cause, however long that gets."
        ),
        hide_hosts=click.option(
            "--hide-hosts", is_flag=True, help="Leave host and file names out of the HTML report."
        ),
    )
