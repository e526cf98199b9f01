"""Every cause that attribution can name, and what RFC 9309 makes of it."""

from robotsdiff.core.model import UNEXPLAINED, Cause
from robotsdiff.core.questions import VALUE_KINDS

_OPEN = "The RFC does not settle this."
_SKIP = "A line that does not parse is skipped, and every other line still counts."
_OTHER_RECORDS = "Other records must not affect groups or rules."
_ENCODE = "Both sides are percent-encoded before they are compared."
_OCTETS = "A rule is compared with the URL octet by octet, from the start of the path."
_LONGEST = "The matching rule with the most octets wins, wherever it stands."
_LINE_ENDS = "A line ends in CR, LF or CRLF."

# The id, then a sentence, the RFC's section and what it says.
_BY_FAMILY: dict[str, dict[str, tuple[str, str, str]]] = {
    "group-selection": {
        "repeated-groups": (
            "Several groups name the same agent.",
            "2.2.1",
            "Their rules must be merged.",
        ),
        "named-and-star-groups": (
            "A group names the agent, and there is a `*` group too.",
            "2.2.1",
            "The `*` group applies only where no group names the agent.",
        ),
        "group-without-rules": (
            "The agent's group has no rules.",
            "2.2.2",
            "A group without rules allows everything.",
        ),
        "other-agents-group": (
            "A group for another agent changes the answer.",
            "2.2.1",
            "Only the agent's own group applies, or else the `*` group.",
        ),
        "named-group": (
            "The rules stand under the agent's name, not under `*`.",
            "2.2.1",
            "A crawler must obey the group that names it.",
        ),
        "star-group": (
            "The rules stand under `*`, not under the agent's name.",
            "2.2.1",
            "A crawler that no group names must obey the `*` group.",
        ),
    },
    "group-structure": {
        "blank-line": (
            "A blank line stands inside a group.",
            "2.2",
            "Blank lines do not end a group.",
        ),
        "record-between-agents": (
            "Another record, such as Crawl-delay, stands between User-agent lines.",
            "2.2.4",
            _OTHER_RECORDS,
        ),
        "record-among-rules": (
            "Another record, such as Sitemap, stands among the rules.",
            "2.2.4",
            _OTHER_RECORDS,
        ),
        "rule-before-any-group": (
            "A rule comes before the first User-agent line.",
            "2.2.2",
            "Rules outside a group should be ignored.",
        ),
        "several-agents": (
            "One group has several User-agent lines.",
            "2.2",
            "The rules apply to each of them.",
        ),
    },
    "agent-matching": {
        "agent-not-a-token": (
            "The crawler's name has characters other than letters, `_` and `-`.",
            "2.2.1",
            "A product token may hold only those.",
        ),
        "agent-line-not-a-token": (
            "A User-agent line has more than a bare name, such as a version.",
            "2.2.1",
            "A product token holds only letters, `_` and `-`; other lines are not covered.",
        ),
        "agent-case": (
            "The agent is written in another letter case.",
            "2.2.1",
            "Agents must match whatever their case.",
        ),
        "agent-substring": (
            "One agent's name is part of another's.",
            "2.2.1",
            "A group applies when it matches the product token.",
        ),
    },
    "precedence": {
        "rule-order": ("The answer depends on the order of the rules.", "2.2.2", _LONGEST),
        "rule-length": (
            "Overlapping rules are ranked by different measures of length.",
            "2.2.2",
            "The most octets win; whether wildcards and escapes count is not said.",
        ),
        "equal-length-rules": (
            "An Allow and a Disallow of the same length both match.",
            "2.2.2",
            "Allow should win a tie.",
        ),
        "overlapping-rules": (
            "An Allow and a Disallow both match, and the longer does not decide.",
            "2.2.2",
            _LONGEST,
        ),
        "allow-rule": (
            "An Allow rule is applied differently from a Disallow rule.",
            "2.2.2",
            _LONGEST,
        ),
        "unrelated-rule": (
            "A rule that does not match the URL changes the answer.",
            "2.2.2",
            "Only matching rules count.",
        ),
    },
    "empty-values": {
        "empty-rule": (
            "An Allow or Disallow line has no path.",
            "2.2",
            "The grammar allows it; by convention it matches nothing.",
        ),
        "empty-agent": ("A User-agent line has no name.", "2.3.1.5", _SKIP),
    },
    "wildcards": {
        "wildcard": ("A rule has a `*`.", "2.2.3", "`*` must match any run of characters."),
        "leading-wildcard": (
            "A rule starts with `*` instead of `/`.",
            "2.2",
            "The grammar forbids it, though an example in section 5.1 has one.",
        ),
    },
    "end-anchor": {
        "end-anchor": ("A rule ends in `$`.", "2.2.3", "`$` must match the end of the URL."),
        "query-after-anchor": (
            "A rule ends in `$` just where the URL's query begins.",
            "2.2.3",
            "`$` must match the end of the URL, which includes the query.",
        ),
        "dollar-inside": (
            "A `$` stands inside a rule or URL.",
            "2.2.3",
            "A literal `$` should be written %24; a raw one is not covered.",
        ),
    },
    "query-strings": {
        "equals-sign": (
            "A rule or URL has an `=`.",
            "2.2.2",
            "Rule and URL are encoded alike, so `=` matches `=`.",
        ),
        "empty-query": ("A rule or URL ends in a bare `?`.", "2.2.2", _OCTETS),
        "question-mark": (
            "A rule or URL has a `?`.",
            "2.2.2",
            "The query is part of what a rule is matched against.",
        ),
    },
    "percent-encoding": {
        "space-in-rule": (
            "A rule has a space in it.",
            "2.2",
            "The grammar has no spaces in a path.",
        ),
        "non-ascii-rule": ("A rule has characters outside ASCII.", "2.2.2", _ENCODE),
        "unsafe-character": (
            "A rule has a character, such as `|`, that URLs carry encoded.",
            "2.2.2",
            _OPEN,
        ),
        "unencoded-url": (
            "The URL has characters that should be percent-encoded.",
            "2.2.2",
            _ENCODE,
        ),
        "escape-case": (
            "A percent escape is written in lower case.",
            "2.2.2",
            "Escapes follow RFC 3986, where case does not matter.",
        ),
        "encoded-unreserved": (
            "A letter, digit or one of `-._~` is percent-encoded.",
            "2.2.2",
            "It must be decoded before comparison.",
        ),
        "encoded-reserved": (
            "A reserved character, such as `/` or `:`, is encoded on one side only.",
            "2.2.2",
            "Reserved characters are encoded before comparison; which ones is unclear.",
        ),
        "percent-escape": ("A rule or URL has a percent escape, or a stray `%`.", "2.2.2", _ENCODE),
    },
    "path-forms": {
        "robots-txt-itself": (
            "The URL is /robots.txt itself.",
            "2.2.2",
            "/robots.txt is always allowed.",
        ),
        "url-form": (
            "The URL has no path, or has a port, user, fragment or unusual scheme.",
            "2.2.2",
            "Only the path and query are matched.",
        ),
        "full-url-rule": (
            "A rule is a full URL instead of a path.",
            "2.2",
            "A path starts with `/`.",
        ),
        "no-leading-slash": ("A rule does not start with `/`.", "2.2", "A path starts with `/`."),
        "path-case": (
            "Letter case in the path matters to one parser and not the other.",
            "2.2.2",
            "Matching should be case-sensitive.",
        ),
        "index-html": ("`Allow: …/index.html` is taken to allow its folder too.", "2.2.2", _OCTETS),
        "double-slash": ("A rule or URL has `//` in its path.", "2.2.2", _OCTETS),
        "dot-segment": ("A rule or URL has a `.` or `..` segment.", "2.2.2", _OCTETS),
        "semicolon": ("A rule or URL has a `;`.", "2.2.2", _OCTETS),
        "punctuation": (
            "A rule or URL has punctuation, such as `+`, `.` or `:`.",
            "2.2.2",
            _OCTETS,
        ),
        "trailing-slash": ("A rule ends in `/` and the URL lacks it.", "2.2.2", _OCTETS),
        "match-start": ("A rule matches only further along the path.", "2.2.2", _OCTETS),
        "prefix-match": ("A rule covers only a part of the URL's path.", "2.2.2", _OCTETS),
    },
    "encoding": {
        "utf-16": ("The file is UTF-16.", "2.3", "The file must be UTF-8."),
        "byte-order-mark": (
            "The file has a byte-order mark.",
            "2.3",
            "The file must be UTF-8; the mark is not mentioned.",
        ),
        "invalid-bytes": (
            "The file has bytes that are not UTF-8, or control characters.",
            "2.3.1.5",
            _SKIP,
        ),
        "unicode-space": (
            "The file has a space or line separator from outside ASCII.",
            "2.2",
            "Only space and tab are white space.",
        ),
    },
    "line-syntax": {
        "cr-line-ends": ("Lines end in CR alone.", "2.2", _LINE_ENDS),
        "crlf-line-ends": ("Lines end in CRLF.", "2.2", _LINE_ENDS),
        "no-final-newline": ("The last line has no line end.", "2.2", _OPEN),
        "inline-comment": (
            "A comment follows a record on its line.",
            "2.2.3",
            "`#` starts a comment anywhere.",
        ),
        "comment-line": ("A comment has a line of its own.", "2.2.3", "Comments have no effect."),
        "missing-colon": (
            "A record has no colon after its key.",
            "2.2",
            "The grammar requires the colon.",
        ),
        "misspelt-key": (
            "A key is misspelt.",
            "2.2",
            "The keys are user-agent, allow and disallow.",
        ),
        "key-case": ("A key is written in an unusual letter case.", "2.2", "Keys ignore case."),
        "white-space": (
            "A line is indented, or spaced unusually.",
            "2.2",
            "Spaces and tabs may surround the key and the value.",
        ),
        "unparseable-line": ("A line is not a record at all.", "2.3.1.5", _SKIP),
    },
    "size-limits": {
        "file-size": (
            "Many bytes come before the deciding line.",
            "2.5",
            "A parser must read at least 500 KiB.",
        ),
        "many-rules": (
            "The answer depends on how many rules the group has.",
            "2.5",
            "The only limit allowed is on size.",
        ),
        "long-line": ("A rule or URL is very long.", "2.5", "No limit is set on a line."),
    },
    "robustness": {
        "parser-error": ("A parser raises an error, or gives no valid answer.", "2.3.1.5", _SKIP),
        "parser-crash": ("A parser's process dies.", "", ""),
        "parser-timeout": ("A parser does not answer in time.", "", ""),
    },
}

CAUSES = {
    name: Cause(family, *wording)
    for family, causes in _BY_FAMILY.items()
    for name, wording in causes.items()
}
CAUSES |= {
    kind.cause: Cause(
        kind.family,
        f"The parsers report different {kind.noun}.",
        "2.2.4",
        f"{kind.record.capitalize()} is not part of the protocol.",
    )
    for kind in VALUE_KINDS.values()
}
CAUSES[UNEXPLAINED] = Cause(None, "No known feature accounts for the difference.")
