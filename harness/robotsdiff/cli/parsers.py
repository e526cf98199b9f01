from collections.abc import Iterator
from typing import Any

import click

from robotsdiff.cli import options
from robotsdiff.commands.parsers import Status, diagnose
from robotsdiff.core.config import Config
from robotsdiff.core.errors import FINDING, CannotEvaluateError, NotInstalledError
from robotsdiff.core.model import ParserInfo
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.specs import choose_specs, parse_spec
from robotsdiff.report.document import Block, Heading, Report, Sheet, Table, Text

_COLUMNS = ("spec", "status", "default", "version", "runtime", "decoding", "note", "reason", "fix")


@click.command("parsers")
@click.argument("named", nargs=-1, metavar="[SPEC]...")
@options.parser_option
@options.with_config
@options.format_option()
@click.option(
    "--install",
    is_flag=True,
    help="Install them (by default, the default set), as for an offline run.",
)
@click.option(
    "--test", is_flag=True, help="Install them, ask a few plain questions, and say what is wrong."
)
def command(
    named: tuple[str, ...],
    typed_specs: tuple[str, ...],
    config: Config,
    format_name: str,
    install: bool,
    test: bool,
) -> int:
    """List each parser with its version and runtime, or why it is unavailable.

    A listing installs nothing. With --install or --test, an unavailable parser gives exit 3
    and a failed test exit 1.
    """
    typed, defaults = (*named, *typed_specs), choose_specs((), config)
    specs = choose_specs(typed, config)
    if not typed:
        listed = [
            *config.settings.gate_parsers,
            *([] if install or test else [*CATALOGUE, *config.user_parsers]),
        ]
        more = [text for text in dict.fromkeys(listed) if text not in (spec.text for spec in specs)]
        specs += [parse_spec(text, config, config.root) for text in more]
    statuses = diagnose(config, specs, install or test, test)
    records = [
        _record(status, status.state.spec in (s.text for s in defaults), test)
        for status in statuses
    ]
    sheet = Sheet(_COLUMNS, [[record[name] for name in _COLUMNS] for record in records])
    options.Output(format_name).print(
        Report(lambda: _blocks(records), lambda: {"parsers": records}, {"parsers": lambda: sheet})
    )
    if (install or test or typed) and any(record["status"] == "unavailable" for record in records):
        return CannotEvaluateError.exit_code
    return FINDING if any(status.problems for status in statuses) else 0


def _record(status: Status, is_default: bool, was_tested: bool) -> dict[str, Any]:
    state = status.state
    record: dict[str, Any] = dict.fromkeys(_COLUMNS) | {
        "spec": state.spec,
        "default": is_default,
        "problems": status.problems,
    }
    if isinstance(state, ParserInfo):
        word = "faulty" if status.problems else "passed" if was_tested else "ready"
        told = {
            name: getattr(state, name)
            for name in ("version", "runtime", "decoding", "note", "capabilities")
        }
        return record | told | {"status": word}
    is_waiting = state.fix == NotInstalledError.FIX
    word = "not installed" if is_waiting else "unavailable"
    return record | {
        "status": word,
        "version": state.reason if is_waiting else None,
        "reason": state.reason,
        "fix": state.fix,
    }


def _blocks(records: list[dict[str, Any]]) -> Iterator[Block]:
    rows: list[list[Text | str]] = [
        [
            record["spec"],
            Text(
                record["status"],
                "bad" if record["status"] in ("unavailable", "faulty") else "plain",
            ),
            "default" if record["default"] else "on request",
            record["version"] or "",
            record["runtime"] or "",
        ]
        for record in records
    ]
    yield Table(["parser", "status", "set", "version", "runtime"], rows)
    for record in records:
        if record["status"] == "unavailable":
            yield Heading(f"{record['spec']}: {record['reason']}", "bad")
            yield Text(record["fix"])
        elif record["problems"] or record["note"]:
            yield Heading(record["spec"])
            yield from (Text(f"  {line}") for line in [*record["problems"], record["note"]] if line)
    if any(record["status"] == "not installed" for record in records):
        yield Heading(NotInstalledError.FIX)
