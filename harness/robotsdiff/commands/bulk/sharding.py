"""Cutting the sources into shards, and evaluating one. A shard is the unit of resuming."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec
from msgspec import structs

from robotsdiff.attribution.attributor import Attribution
from robotsdiff.core import limits
from robotsdiff.core.errors import InputError
from robotsdiff.core.model import Case, Query, Skipped
from robotsdiff.robots.probes import ProbeOptions
from robotsdiff.robots.real_files import RealFile
from robotsdiff.running.runner import Runner
from robotsdiff.sources.walk import Item
from robotsdiff.sources.workload import Workload
from robotsdiff.stores.run_format import Header
from robotsdiff.stores.shards import ShardFacts, shard_bytes

_BYTES_PER_SHARD = 32 * limits.MIB
_SOURCES_NAMED_PER_REASON = 20


@dataclass(frozen=True)
class Shard:
    """Some files that are evaluated and stored together."""

    # Its number, and a hash of everything that decides its content.
    name: str
    items: list[Case | RealFile]


def _settings_hash(header: Header, probes: ProbeOptions, timeout: float) -> bytes:
    parsers = [(parser.spec, parser.version, parser.runtime) for parser in header.parsers]
    return msgspec.json.encode(
        [header.robotsdiff, parsers, header.pairs, header.attributed, probes, timeout]
    )


class Sharder:
    """Cuts a stream of files into shards, and counts what was skipped."""

    def __init__(self, header: Header, probes: ProbeOptions, timeout: float, size: int) -> None:
        self._settings = _settings_hash(header, probes, timeout)
        self._size = size
        self._skipped: dict[str, list[Skipped]] = {}
        self._skipped_elsewhere: Counter[str] = Counter()

    def shards(self, items: Iterable[Item]) -> Iterator[Shard]:
        members: list[Case | RealFile] = []
        number = body_bytes = 0
        for item in items:
            if isinstance(item, Query):
                raise InputError(
                    "a bulk run takes no matrix. Give its URLs with --urls and --agent."
                )
            if isinstance(item, Skipped):
                self._skip(item)
                continue
            members.append(item)
            body_bytes += len(item.body) + sum(map(len, getattr(item, "urls", ())))
            if len(members) >= self._size or body_bytes >= _BYTES_PER_SHARD:
                yield self._shard(number, members)
                members, number, body_bytes = [], number + 1, 0
        if members:
            yield self._shard(number, members)

    def _shard(self, number: int, members: list[Case | RealFile]) -> Shard:
        digest = hashlib.sha256(self._settings + msgspec.msgpack.encode(members)).hexdigest()
        return Shard(f"{number:06}-{digest[:16]}.parquet", members)

    def _skip(self, skipped: Skipped) -> None:
        named = self._skipped.setdefault(skipped.reason, [])
        if len(named) < _SOURCES_NAMED_PER_REASON:
            named.append(skipped)
        else:
            self._skipped_elsewhere[skipped.reason] += skipped.count

    def skipped(self) -> list[Skipped]:
        rest = [
            structs.replace(self._skipped[reason][0], source="other sources", count=count)
            for reason, count in self._skipped_elsewhere.items()
        ]
        return [entry for named in self._skipped.values() for entry in named] + rest


def evaluate_shard(runner: Runner, header: Header, probes: ProbeOptions, shard: Shard) -> bytes:
    """Nothing carries over from other shards, so the result is the same wherever it is made."""
    attribution = Attribution(runner, header)
    warned = runner.warnings()
    with Workload(shard.items, probes) as workload:
        results = list(attribution.of_batches(runner.evaluate(workload.cases())))
    warnings = [warning for warning in runner.warnings() if warning not in warned]
    return shard_bytes(
        results, ShardFacts(header.specs, len(shard.items), attribution.diagnoser.untried, warnings)
    )
