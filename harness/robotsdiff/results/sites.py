"""The user's own URLs, by site: how many there are, and how many of them changed."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from robotsdiff.core.model import CODE_OF, VERDICTS
from robotsdiff.core.text import counted, some_of
from robotsdiff.robots.sites import origin_key
from robotsdiff.stores.run_format import Header, Result, Way

# `unanswered` is a URL for which either side has no verdict.
NUMBERS = ["opened", "closed", "unanswered"]
COLUMNS = ["pair", "origin", "urls", *NUMBERS]
_VERDICT_CODES = {CODE_OF[verdict] for verdict in VERDICTS}
# Stands for all pairs together.
ANY_PAIR = -1


class SiteCounts:
    """A URL counts once, however many agents ask it and however many files it goes to."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._urls: dict[str, Counter[str]] = defaultdict(Counter)
        # The URLs' hashes, by origin, pair and column.
        self._marked: dict[tuple[str, int, str], set[int]] = defaultdict(set)

    def add(self, result: Result, ways: Mapping[Way, list[int]]) -> None:
        queries = result.case.queries
        urls = {query.url for query in queries if query.own}
        if not urls:
            return
        for origin, count in Counter(map(origin_key, urls)).items():
            self._urls[origin][result.case.id] += count
        found = [(pair, str(change), positions) for (_, pair, change), positions in ways.items()]
        for pair, columns in enumerate(self._header.pairs):
            for codes in (result.answers[column].codes for column in columns):
                if not _VERDICT_CODES.issuperset(codes):
                    positions = [n for n, code in enumerate(codes) if code not in _VERDICT_CODES]
                    found.append((pair, "unanswered", positions))
        for pair, column, positions in found:
            for url in (queries[n].url for n in positions if queries[n].own and column in NUMBERS):
                for key in (pair, ANY_PAIR):
                    self._marked[origin_key(url), key, column].add(hash(url))

    def rows(self) -> list[tuple[object, ...]]:
        """One for each origin and pair, as in `COLUMNS`."""
        return [
            (
                pair,
                origin,
                max(by_file.values()),
                *(len(self._marked.get((origin, pair, name), ())) for name in NUMBERS),
            )
            for origin, by_file in sorted(self._urls.items())
            for pair in (ANY_PAIR, *range(len(self._header.pairs)))
        ]


def without_file_line(counts: Mapping[str, int]) -> str:
    """Which of the user's URLs were not asked."""
    listed = some_of((f"{origin} ({count:,})" for origin, count in counts.items()), 5)
    urls, sites = counted(sum(counts.values()), "URL"), counted(len(counts), "site")
    return f"no robots.txt is among the sources for {urls} of yours, on {sites}: {listed}"
