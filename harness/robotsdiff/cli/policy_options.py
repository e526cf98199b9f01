"""Options that the four policy commands share."""

from pathlib import Path
from typing import Any

import click

from robotsdiff.cli.options import Amount, parser_option_saying
from robotsdiff.policy.settings import GATING_PARSERS, PROBES_PER_PREFIX, FetchOptions

FILE = click.Path(path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


parser_option = parser_option_saying(
    f"A gating parser. Repeat for several. [default: {' and '.join(GATING_PARSERS)}]"
)
whole_agent_option = click.option(
    "--whole-agent", is_flag=True, help="Pass each agent as written, not its product token."
)
registry_argument = click.argument("registry_file", metavar="REGISTRY", type=FILE)
store_option = click.option(
    "--store",
    "chosen_store",
    type=FOLDER,
    metavar="DIR",
    help="The snapshot store. [default: snapshots, beside the registry]",
)
pause_folder_option = click.option(
    "-o", "--output", "folder", type=FOLDER, metavar="DIR", help="For pause.json and run.jsonl."
)
max_probes_option = click.option(
    "--max-probes",
    type=click.IntRange(2),
    default=PROBES_PER_PREFIX,
    show_default=True,
    metavar="N",
    help="For each prefix. A prefix that needs more cannot pass.",
)

_FETCH_OPTIONS = (
    click.option(
        "--deadline",
        type=Amount(0, 3600, min_open=True),
        default=FetchOptions.deadline,
        show_default=True,
        metavar="SECONDS",
        help="For fetching one file, redirects included.",
    ),
    click.option(
        "--user-agent", metavar="TEXT", help="The header to send. [default: names robotsdiff]"
    ),
    click.option(
        "--ca-file", type=FILE, metavar="PEM", help="Trust these certificates, not the system's."
    ),
    click.option(
        "--allow-private-redirects",
        is_flag=True,
        help="Follow redirects to private and link-local addresses.",
    ),
)


def with_fetching(command: Any) -> Any:
    """The command takes these as `**fetching`, which are the fields of FetchOptions."""
    for option in reversed(_FETCH_OPTIONS):
        command = option(command)
    return command
