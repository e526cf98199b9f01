"""What `snapshot` and `audit` find, and the list of scopes to pause that follows from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from robotsdiff.core.model import ParserInfo
from robotsdiff.core.status import Status
from robotsdiff.core.text import clip, some_of
from robotsdiff.policy.crawl.examine import Examined, PathFinding
from robotsdiff.policy.crawl.registry import Registry, Scope
from robotsdiff.policy.settings import AgentsPassed
from robotsdiff.robots.real_files import oddities
from robotsdiff.stores.run_format import Result

# A parser gave no verdict, or a cap left rules out. No option makes this a pass.
UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with an origin, or with one of its paths."""

    kind: str
    origin: str
    message: str
    path: PathFinding | None = None
    # The scopes that should not be crawled while this stands.
    pauses: Sequence[Scope] = ()

    @classmethod
    def of_path(cls, kind: str, path: PathFinding, pauses: bool = False) -> "Finding":
        scope = path.scope
        within = f"{scope.kind}" if path.url == scope.url else f"under the prefix {scope.path}"
        message = f"{clip(path.url, 200)} as {scope.agent} ({within})"
        return cls(kind, scope.origin, message, path, [scope] if pauses else [])


@dataclass(frozen=True)
class Findings:
    """Of one run of `snapshot` or `audit`."""

    command: str
    # The kinds that the headline counts.
    counted: Sequence[str]
    registry: Registry
    parsers: Sequence[ParserInfo]
    passed: Sequence[AgentsPassed]
    found: list[Finding]
    examined: list[Examined]
    fail_on: Sequence[str]
    # Kinds that leave the question open, which is exit 3.
    blind_on: Sequence[str] = (UNCHECKED,)

    def of_kind(self, *kinds: str) -> list[Finding]:
        return [finding for finding in self.found if finding.kind in kinds]

    @property
    def results(self) -> list[Result]:
        return [examined.result for examined in self.examined]

    @property
    def status(self) -> Status:
        gaps = self.of_kind(*self.blind_on) or not self.examined
        return Status.of(findings=self.of_kind(*self.fail_on), gaps=gaps)

    def to_pause(self) -> dict[Scope, list[Finding]]:
        scopes: dict[Scope, list[Finding]] = {}
        for finding in self.found:
            for scope in finding.pauses:
                scopes.setdefault(scope, []).append(finding)
        return scopes

    def warnings(self) -> Iterator[str]:
        origins: dict[str, list[str]] = {}
        for subject in (examined.subject for examined in self.examined):
            for oddity in oddities(subject.body):
                origins.setdefault(oddity, []).append(subject.origin)
        for oddity, listed in origins.items():
            if oddity != "empty":
                yield f"Parsed as served, though {oddity}: {some_of(listed)}"


def unchecked(examined: Examined) -> Iterator[Finding]:
    """The paths with no verdict, and the prefixes that a cap cut short."""
    for path in examined.findings:
        if path.has_fault:
            yield Finding.of_path(UNCHECKED, path)
    for scope in examined.capped:
        message = f"not every rule under the prefix {scope.path} was probed. Raise --max-probes."
        yield Finding(UNCHECKED, scope.origin, message)
