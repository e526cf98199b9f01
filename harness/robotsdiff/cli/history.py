import re

import click
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from robotsdiff.cli import options
from robotsdiff.cli.finish import finish
from robotsdiff.commands.plan import Plan, evaluate
from robotsdiff.core.config import Config
from robotsdiff.core.errors import InputError
from robotsdiff.core.model import ScoreBy
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.install.index import releases
from robotsdiff.parsers.specs import parse_spec
from robotsdiff.sources.workload import Inputs


def _versions(name: str, bounds: list[str]) -> list[str]:
    entry = CATALOGUE.get(name)
    if entry is None or entry.package is None:
        raise InputError(
            f"{name} has no releases to install. Compare two of its runtimes with "
            "`robotsdiff diff`."
        )
    try:
        wanted = SpecifierSet(",".join(bounds))
    except InvalidSpecifier as error:
        raise InputError(f"{error}. Write a range as in '{name}>=0.3,<0.6'.") from None
    known = releases(entry)
    versions = list(wanted.filter(known))
    if len(versions) < 2:
        raise InputError(f"the range holds fewer than two releases. {name} has {', '.join(known)}.")
    return versions


@click.command("history")
@click.argument("name")
@options.with_config
@options.with_inputs
@options.with_run_output()
@click.option("--from", "first", metavar="VERSION", help="The first release.")
@click.option("--to", "last", metavar="VERSION", help="The last release.")
@options.score_option
@options.causes_option
def command(
    name: str,
    config: Config,
    inputs: Inputs,
    output: options.RunOutput,
    first: str | None,
    last: str | None,
    score_by: ScoreBy | None,
    causes: bool,
) -> int:
    """Walk a parser's releases, and show which changed which behaviour.

    NAME may carry a range, as in 'protego>=0.3,<0.6'. A release that will not install is listed,
    and the walk goes on.
    """
    bare_name = re.split(r"[<>=!~ ]", name)[0]
    bounds = [
        name.removeprefix(bare_name),
        f">={first}" if first else "",
        f"<={last}" if last else "",
    ]
    if "@" in name:
        raise InputError(f"`{name}`: history installs each release itself. Leave out the @ part.")
    parser = parse_spec(bare_name, config).name
    specs = [
        parse_spec(f"{parser}=={version}", config, required=False)
        for version in _versions(parser, bounds)
    ]
    return finish(
        evaluate(Plan("history", config, specs, inputs, output.folder, score_by, causes)), output
    )
