"""The configuration that `init` writes into a user's repository."""

from collections.abc import Mapping, Sequence

import tomli_w

from robotsdiff.core.config import FORMAT, UserParser


def configuration(specs: Sequence[str], projects: Mapping[str, UserParser]) -> str:
    """The text of a first robotsdiff.toml."""
    tables = {
        name: {key: value for key in ("scrapy", "lock", "python") if (value := getattr(table, key))}
        for name, table in projects.items()
    }
    return (
        f"format = {FORMAT}\n\n"
        "# What `check` and `accept` hold against the baseline.\n"
        + tomli_w.dumps({"gate-parsers": specs})
        + "\n# To gate on your own crawl too:\n"
        '# sources = ["bundled", "robots/"]\n'
        + ("\n" + tomli_w.dumps({"parsers": tables}) if tables else '# agents = ["MyBot"]\n')
    )
