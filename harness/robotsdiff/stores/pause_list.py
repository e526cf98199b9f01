"""pause.json, which a crawler reads. docs/crawler-operators.md describes it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from robotsdiff.core.status import Status

FORMAT = 1


def pause_list_text(status: Status, fields: Mapping[str, object]) -> str:
    created = datetime.now(UTC).isoformat(timespec="seconds")
    content = {"format": FORMAT, "status": status.name, "created": created, **fields}
    return json.dumps(content, indent=1) + "\n"


def unfinished_pause_list(earlier: Path, reason: str) -> str:
    """INCOMPLETE, with the earlier file's lists if it can be read."""
    lists: dict[str, object] = {"pause": [], "keep_paused": []}
    with suppress(OSError, ValueError, KeyError, TypeError):
        found = json.loads(earlier.read_bytes())
        lists = {name: found[name] for name in lists}
    return pause_list_text(Status.INCOMPLETE, {"error": reason, **lists})
