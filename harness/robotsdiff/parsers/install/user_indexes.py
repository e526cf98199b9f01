"""The package indexes that uv asks, given the user's settings."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

_NO_SUCH_PACKAGE = 404


class Index(NamedTuple):
    """One place to ask. An empty URL is the public index."""

    url: str = ""
    # Whether it is one list of files, and has no page for each package.
    is_flat: bool = False
    # The statuses after which the next index is asked.
    passed_over: tuple[int, ...] = (_NO_SUCH_PACKAGE,)


def asked_indexes(keys: Mapping[str, Any]) -> list[Index]:
    """In uv's order. `keys` are those of a uv.toml, which the environment outranks."""
    if keys.get("no-index"):
        return []
    tables = _tables(keys)
    others = [table for table in tables if not table.get("default")]
    default = next((table for table in tables if table.get("default")), {"url": ""})
    return [_index(table) for table in [*others, default] if not table.get("explicit")]


def has_default_index(keys: Mapping[str, Any]) -> bool:
    """Whether another takes the public index's place."""
    return any(table.get("default") for table in _tables(keys))


def _tables(keys: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every index as an `[[index]]` table. Of those with one name, the first counts."""
    listed = [
        *_from_variable("UV_DEFAULT_INDEX", keys, default=True),
        *_from_variable("UV_INDEX", keys),
        *_from_variable("UV_EXTRA_INDEX_URL", keys),
        *_from_variable("UV_INDEX_URL", keys, default=True),
        *keys.get("index", []),
        *({"url": url} for url in keys.get("extra-index-url", [])),
        *({"url": url, "default": True} for url in [keys.get("index-url")] if url),
    ]
    named: dict[str | int, dict[str, Any]] = {}
    for number, table in enumerate(listed):
        named.setdefault(table.get("name") or number, table)
    return list(named.values())


def _from_variable(
    variable: str, keys: Mapping[str, Any], default: bool = False
) -> Iterator[dict[str, Any]]:
    """Each index in it is a URL, a path, `NAME=URL`, or the name of one among the `keys`."""
    by_name = {table.get("name"): table for table in reversed(keys.get("index", []))}
    for text in os.environ.get(variable, "").split():
        if text in by_name and not os.path.exists(text):
            table = by_name[text]
        elif named := re.fullmatch(r"([\w.-]+)=(.+)", text):
            table = {"name": named[1], "url": named[2]}
        else:
            table = {"url": text}
        yield table | {"default": default, "explicit": False}


def _index(table: Mapping[str, Any]) -> Index:
    """Its URL has the credentials that uv would take from the environment."""
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", table.get("name", "")).upper()
    login = [quote(os.environ.get(f"{prefix}_{part}", ""), "") for part in ("USERNAME", "PASSWORD")]
    url = str(table["url"])
    if any(login):
        url = url.replace("://", f"://{':'.join(login)}@", 1)
    ignored = table.get("ignore-error-codes", [])
    return Index(url, table.get("format") == "flat", (_NO_SUCH_PACKAGE, *ignored))
