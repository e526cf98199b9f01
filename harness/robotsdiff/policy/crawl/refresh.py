"""Bringing a store's copies up to date. A failed fetch never replaces a good copy."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from multiprocessing.pool import ThreadPool
from typing import Literal

from msgspec import structs

from robotsdiff.core.progress import progress_bar, warn
from robotsdiff.policy.crawl.registry import Registry
from robotsdiff.policy.http.addresses import host_and_port
from robotsdiff.policy.http.fetch import Fetched, Fetcher, Validators
from robotsdiff.policy.http.pacing import Pacer, retry_after_seconds
from robotsdiff.policy.settings import FetchOptions, RefreshOptions
from robotsdiff.robots.lines import Reading
from robotsdiff.robots.real_files import looks_like_html
from robotsdiff.stores.snapshots import (
    NO_FILE,
    NO_SUCH_FILE,
    Attempt,
    Copy,
    DamageError,
    OriginHistory,
    Store,
)

_ATTEMPTS_KEPT = 30
_SECONDS_WORTH_WAITING = 10
# 4xx that say "not now" rather than "there is none".
_TRY_LATER = (408, 425, 429)

State = Literal["new", "changed", "unchanged", "failed", "deferred"]


@dataclass(frozen=True)
class Refreshed:
    """An origin's history after a fetch, and what the fetch did to it."""

    record: OriginHistory
    state: State
    # Why nothing was learnt of the site. That is not its state, so the record does not hold it.
    inconclusive: str = ""


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _asked_wait(fetched: Fetched) -> float | None:
    if fetched.last.status not in (429, 503):
        return None
    return retry_after_seconds(fetched.last.cache.get("retry-after", ""), _now())


def _deferred(record: OriginHistory) -> Refreshed:
    # With no failure on record, the Retry-After came through a proxy.
    return Refreshed(record, "deferred", "" if record.failure else "it was not asked")


class Refresher:
    """Fetches politely, and stores what can be trusted."""

    def __init__(self, store: Store, fetching: FetchOptions, options: RefreshOptions) -> None:
        self._store = store
        self._options = options
        self._pacer = Pacer(options.delay)
        self._fetcher = Fetcher(fetching, self._pacer.turn)

    def refresh(self, registry: Registry) -> list[Refreshed]:
        """Each origin is saved as soon as it is fetched. The caller holds the store's lock."""
        wanted = [(self._record(origin), scopes) for origin, scopes in registry.scopes.items()]
        jobs = [(record, ", ".join(sorted({s.agent for s in scopes}))) for record, scopes in wanted]
        done = {}
        # Its threads are daemons, so Ctrl-C does not wait for a slow host.
        pool = ThreadPool(min(self._options.concurrency, len(jobs)))
        with pool, progress_bar("Fetching", len(jobs)) as advance:
            for record, fetched in pool.imap_unordered(lambda job: self._fetch(*job), jobs):
                refreshed = self._updated(record, fetched) if fetched else _deferred(record)
                if refreshed.record != record:
                    self._store.save(refreshed.record)
                done[record.origin] = refreshed
                advance(1)
        return [done[origin] for origin in registry.scopes]

    def _record(self, origin: str) -> OriginHistory:
        try:
            return self._store.record(origin)
        except DamageError:
            path = self._store.record_path(origin)
            kept = path.replace(path.with_suffix(f".damaged-{_now():%Y%m%dT%H%M%S}"))
            warn(f"the record of {origin} is damaged. It is kept as {kept}, and begun again.")
            return OriginHistory(origin=origin)

    def _fetch(self, record: OriginHistory, agents: str) -> tuple[OriginHistory, Fetched | None]:
        if record.not_before and _now() < record.not_before:
            return record, None
        copy, validators = record.current, None
        # A 304 could not mend a damaged body.
        if copy and self._store.intact_body(copy.sha256) is not None:
            headers = {"If-None-Match": copy.etag, "If-Modified-Since": copy.last_modified}
            validators = Validators(copy.url, headers)
        fetched = self._fetcher.fetch(record.origin, agents, validators)
        wait = _asked_wait(fetched)
        if wait is not None and wait <= _SECONDS_WORTH_WAITING:
            self._pacer.hold(host_and_port(fetched.last.url)[0], wait)
            fetched = self._fetcher.fetch(record.origin, agents, validators)
        return record, fetched

    def _updated(self, record: OriginHistory, fetched: Fetched) -> Refreshed:
        now, wait, failure = _now(), _asked_wait(fetched), self._failure(record, fetched)
        record = structs.replace(record, not_before=now + timedelta(seconds=wait) if wait else None)
        if fetched.is_inconclusive:
            return Refreshed(record, "failed", failure)
        attempts = (*record.attempts, Attempt(now, fetched.last.status, failure))
        record = structs.replace(record, attempts=attempts[-_ATTEMPTS_KEPT:])
        if failure:
            return Refreshed(record, "failed")
        current, copy = record.current, self._copy(record.current, fetched, now)
        if current and current.sha256 == copy.sha256:
            copies = (*record.copies[:-1], structs.replace(copy, first_seen=current.first_seen))
            return Refreshed(structs.replace(record, copies=copies), "unchanged")
        record = structs.replace(record, copies=(*record.copies, copy))
        return Refreshed(record, "changed" if current else "new")

    def _copy(self, current: Copy | None, fetched: Fetched, now: datetime) -> Copy:
        if current and fetched.is_not_modified:
            return structs.replace(current, confirmed=now)
        last = fetched.last
        if fetched.body is None:
            return Copy(NO_FILE, last.status or 0, last.url, now, now)
        validators = last.cache.get("etag", ""), last.cache.get("last-modified", "")
        sha256 = self._store.keep(fetched.body)
        return Copy(sha256, last.status or 0, last.url, now, now, *validators)

    def _failure(self, record: OriginHistory, fetched: Fetched) -> str:
        status = fetched.last.status
        if fetched.access == "unavailable" and status not in _TRY_LATER:
            doubt = "" if status in NO_SUCH_FILE else fetched.failure
        elif fetched.failure:
            return fetched.failure
        else:
            doubt = "an HTML page" if looks_like_html(fetched.body or b"") else ""
        # A firewall's 403 or challenge page would otherwise open every path at once.
        if doubt and not self._options.accept_doubtful and self._has_rules(record.current):
            return f"{doubt} came in place of a file with rules (--accept-doubtful takes it)"
        return ""

    def _has_rules(self, copy: Copy | None) -> bool:
        body = self._store.intact_body(copy.sha256) if copy else b""
        if body is None:
            return True
        return not looks_like_html(body) and any(line.is_rule for line in Reading(body).lines)
