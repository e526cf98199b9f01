"""The page's own words and signs for directions and families."""

from typing import NamedTuple


class Direction(NamedTuple):
    """How the page names and marks one way of differing."""

    # No two share a sign, so that nothing rests on colour.
    sign: str
    name: str
    meaning: str


IN_A_RUN = {
    "opened": Direction("▲", "too permissive", "allows what should be disallowed"),
    "closed": Direction("▼", "too strict", "disallows what should be allowed"),
    "fault": Direction("✕", "fault", "raised an error, crashed or timed out"),
    "value": Direction(
        "◆", "other value", "gives another delay, rate, visit time, host or sitemap"
    ),
    "differs": Direction("≠", "differs", "departs from the reference where nothing is expected"),
    "mended": Direction("≠", "answers", "answers where the reference faults"),
}
# The reference is one parser among others, so a departure from it is not a mistake.
ON_REAL_FILES = IN_A_RUN | {
    "opened": Direction("▲", "opened", "allows what the reference disallows"),
    "closed": Direction("▼", "closed", "disallows what the reference allows"),
    "fault": Direction("✕", "fault", "it or the reference raised an error, crashed or timed out"),
}
IN_A_COMPARISON = {
    "opened": Direction("▲", "opened", "was disallowed, now allowed: the dangerous direction"),
    "closed": Direction("▼", "closed", "was allowed, now disallowed: pages are lost"),
    "fault": Direction("✕", "new fault", "now raises an error, crashes or times out"),
    "mended": Direction("✓", "fault ended", "used to fault, now answers"),
    "value": Direction("◆", "other value", "another delay, rate, visit time, host or sitemap"),
    "lasting": Direction("!", "standing fault", "faults, but that is not a change"),
}

FAMILY_TOPICS = {
    "group-selection": "Which User-agent group applies to a crawler",
    "group-structure": "Where a group of rules begins and ends",
    "agent-matching": "How a crawler's name is matched",
    "precedence": "Which rule wins when several match",
    "empty-values": "Lines with nothing after the colon",
    "wildcards": "A * in a rule",
    "end-anchor": "A $ at the end of a rule",
    "query-strings": "The part of a URL after ?",
    "percent-encoding": "Escapes such as %20, and characters outside ASCII",
    "path-forms": "Unusual shapes of paths and URLs",
    "encoding": "Byte-order marks, UTF-16 and invalid bytes",
    "line-syntax": "Comments, white space, line ends and misspelt keys",
    "size-limits": "Very large files and very long lines",
    "crawl-delay": "Crawl-delay, Request-rate and Visit-time",
    "sitemaps": "Sitemap and Host",
    "robustness": "Input that can make a parser fail",
    "retrieval": "Fetching the file: statuses, redirects and broken connections",
    "unexplained": "No known feature accounts for these",
    "not attributed": "Causes were not looked for",
    "real files": "Queries that belong to no family",
}
