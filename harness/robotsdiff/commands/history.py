"""`history`: each release of a parser against the one before."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from robotsdiff.commands.output import Output
from robotsdiff.commands.plan import Plan
from robotsdiff.commands.report import finish
from robotsdiff.core.errors import InputError
from robotsdiff.core.status import Status
from robotsdiff.parsers.catalogue import CATALOGUE
from robotsdiff.parsers.install.index import releases
from robotsdiff.parsers.specs import parse_spec
from robotsdiff.stores.output_folder import OutputFolder


def history(
    plan: Plan, folder: OutputFolder, output: Output, name: str, first: str | None, last: str | None
) -> Status:
    if "@" in name:
        raise InputError("history installs each release itself. Leave out the @ part.")
    bare = re.split(r"[<>=!~ ]", name)[0]
    bounds = [name.removeprefix(bare), f">={first}" if first else "", f"<={last}" if last else ""]
    parser = parse_spec(bare, plan.config).name
    specs = [
        parse_spec(f"{parser}=={version}", plan.config, required=False)
        for version in _versions(parser, bounds)
    ]
    return finish(plan.evaluate(specs, folder), folder, output)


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
