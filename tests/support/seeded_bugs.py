"""The reference parser with one fault at a time, to show that the corpus and the harness bite.

`python tests/support/seeded_bugs.py NAME` serves one of them as a worker.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote_to_bytes

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "adapters"))

from rfc9309_adapter import Group, Record, Rfc9309, Rule, Selection
from robotsdiff_worker import serve


class Bug(Rfc9309):
    # Where one would look for it in the corpus.
    family: str


BUGS: dict[str, type[Bug]] = {}


def seeded(name: str, family: str) -> Callable[[type[Bug]], type[Bug]]:
    def register(bug: type[Bug]) -> type[Bug]:
        bug.family = family
        BUGS[name] = bug
        return bug

    return register


def split_before(records: Iterable[Record], ends_group: Callable[[Record], bool]) -> list[Group]:
    """Groups for a parser that forgets its agents at certain records."""
    blocks: list[list[Record]] = [[]]
    for record in records:
        if ends_group(record):
            blocks.append([])
        blocks[-1].append(record)
    return [group for block in blocks for group in Rfc9309().read_groups(block)]


@seeded("star-merged-into-named", "group-selection")
class StarMergedIntoNamed(Bug):
    def select(self, agent: str) -> Selection:
        label, rules = super().select(agent)
        return Selection(label, rules + super().select("*").rules)


@seeded("first-repeated-group-only", "group-selection")
class FirstRepeatedGroupOnly(Bug):
    def groups_naming(self, name: str) -> list[Group]:
        return super().groups_naming(name)[:1]


@seeded("last-repeated-group-only", "group-selection")
class LastRepeatedGroupOnly(Bug):
    def groups_naming(self, name: str) -> list[Group]:
        return super().groups_naming(name)[-1:]


@seeded("no-star-fallback", "group-selection")
class NoStarFallback(Bug):
    def groups_naming(self, name: str) -> list[Group]:
        return [] if name == "*" else super().groups_naming(name)


@seeded("star-beats-named", "group-selection")
class StarBeatsNamed(Bug):
    def select(self, agent: str) -> Selection:
        return super().select("*" if self.groups_naming("*") else agent)


@seeded("ruleless-group-dropped", "group-selection")
class RulelessGroupDropped(Bug):
    def read_groups(self, records: Iterable[Record]) -> list[Group]:
        return [group for group in super().read_groups(records) if group.rules]


@seeded("blank-line-ends-group", "group-structure")
class BlankLineEndsGroup(Bug):
    def split_lines(self, body: bytes) -> list[bytes]:
        return [line if line.strip() else b"blank:" for line in super().split_lines(body)]

    def read_groups(self, records: Iterable[Record]) -> list[Group]:
        return split_before(records, lambda record: record.key == b"blank")


@seeded("last-agent-line-only", "group-structure")
class LastAgentLineOnly(Bug):
    def read_groups(self, records: Iterable[Record]) -> list[Group]:
        return [Group(agents[-1:], rules) for agents, rules in super().read_groups(records)]


@seeded("first-agent-line-only", "group-structure")
class FirstAgentLineOnly(Bug):
    def read_groups(self, records: Iterable[Record]) -> list[Group]:
        return [Group(agents[:1], rules) for agents, rules in super().read_groups(records)]


@seeded("ungrouped-rules-apply", "group-structure")
class UngroupedRulesApply(Bug):
    def read_groups(self, records: Iterable[Record]) -> list[Group]:
        # The empty rule keeps the implied group apart from the file's first one.
        implied = [Record(0, b"user-agent", b"*"), Record(0, b"allow", b"")]
        return super().read_groups([*implied, *records])


@seeded("crawl-delay-closes-agent-list", "group-structure")
class CrawlDelayClosesAgentList(Bug):
    def read_groups(self, records: Iterable[Record]) -> list[Group]:
        return super().read_groups(
            Record(record.line, b"allow", b"") if record.key == b"crawl-delay" else record
            for record in records
        )


@seeded("case-sensitive-agents", "agent-matching")
class CaseSensitiveAgents(Bug):
    def names(self, value: bytes, token: bytes) -> bool:
        return super().names(value, token) and value.startswith(token)


@seeded("substring-agents", "agent-matching")
class SubstringAgents(Bug):
    def names(self, value: bytes, token: bytes) -> bool:
        return super().names(value, token) or (bool(value) and value.lower() in token.lower())


@seeded("agent-is-prefix-of-line", "agent-matching")
class AgentIsPrefixOfLine(Bug):
    def names(self, value: bytes, token: bytes) -> bool:
        return bool(token) and value.lower().startswith(token.lower())


@seeded("first-match-wins", "precedence")
class FirstMatchWins(Bug):
    def rank(self, rule: Rule) -> tuple[int, bool]:
        return -rule.line, rule.allows


@seeded("last-match-wins", "precedence")
class LastMatchWins(Bug):
    def rank(self, rule: Rule) -> tuple[int, bool]:
        return rule.line, rule.allows


@seeded("shortest-match-wins", "precedence")
class ShortestMatchWins(Bug):
    def length(self, rule: Rule) -> int:
        return -super().length(rule)


@seeded("ties-go-to-disallow", "precedence")
class TiesGoToDisallow(Bug):
    def rank(self, rule: Rule) -> tuple[int, bool]:
        return self.length(rule), not rule.allows


@seeded("allow-always-wins", "precedence")
class AllowAlwaysWins(Bug):
    def length(self, rule: Rule) -> int:
        return 0


@seeded("allow-ignored", "precedence")
class AllowIgnored(Bug):
    def merge(self, groups: list[Group]) -> list[Rule]:
        return [rule for rule in super().merge(groups) if not rule.allows]


@seeded("length-stops-at-wildcard", "precedence")
class LengthStopsAtWildcard(Bug):
    def length(self, rule: Rule) -> int:
        return super().length(rule._replace(pattern=rule.pattern.partition("*")[0]))


@seeded("empty-disallow-blocks-all", "empty-values")
class EmptyDisallowBlocksAll(Bug):
    def read_records(self, body: bytes) -> Iterator[Record]:
        for record in super().read_records(body):
            is_empty = record.key == b"disallow" and not record.value
            yield record._replace(value=b"/") if is_empty else record


@seeded("empty-disallow-allows-all", "empty-values")
class EmptyDisallowAllowsAll(Bug):
    def merge(self, groups: list[Group]) -> list[Rule]:
        rules = (rule for group in groups for rule in group.rules)
        if any(rule.key == b"disallow" and not rule.value for rule in rules):
            return []
        return super().merge(groups)


@seeded("empty-values-skipped-early", "empty-values")
class EmptyValuesSkippedEarly(Bug):
    def read_records(self, body: bytes) -> Iterator[Record]:
        return (record for record in super().read_records(body) if record.value)


@seeded("star-is-literal", "wildcards")
class StarIsLiteral(Bug):
    def normalise_pattern(self, value: bytes) -> str:
        return super().normalise_pattern(value.replace(b"*", b"%2A"))


class RegexMatcher(Bug):
    """Correct as it stands; the bugs below each mistranslate one thing."""

    wildcard = ".*"

    def literal(self, piece: str) -> str:
        return re.escape(piece)

    def matches(self, pattern: str, target: str) -> bool:
        regex = self.wildcard.join(self.literal(piece) for piece in pattern.split("*"))
        # Wildcards in these bugs backtrack, and are meant to answer wrongly rather than hang.
        if pattern.count("*") > 4:
            return super().matches(pattern, target)
        return re.match(regex, target + "$") is not None


@seeded("star-stops-at-slash", "wildcards")
class StarStopsAtSlash(RegexMatcher):
    wildcard = "[^/]*"


@seeded("star-needs-a-character", "wildcards")
class StarNeedsACharacter(RegexMatcher):
    wildcard = "[^$]+"


@seeded("dot-matches-anything", "wildcards")
class DotMatchesAnything(RegexMatcher):
    def literal(self, piece: str) -> str:
        return re.escape(piece).replace(r"\.", "[^$]")


@seeded("dollar-ignored", "end-anchor")
class DollarIgnored(Bug):
    def matches(self, pattern: str, target: str) -> bool:
        return super().matches(pattern.rstrip("$"), target)


@seeded("dollar-is-literal", "end-anchor")
class DollarIsLiteral(Bug):
    def normalise_pattern(self, value: bytes) -> str:
        return super().normalise_pattern(value.replace(b"$", b"%24"))


@seeded("dollar-matches-before-query", "end-anchor")
class DollarMatchesBeforeQuery(Bug):
    def matches(self, pattern: str, target: str) -> bool:
        path = target.partition("?")[0]
        return super().matches(pattern, target) or super().matches(pattern, path)


@seeded("query-dropped", "query-strings")
class QueryDropped(Bug):
    def path_and_query(self, url: str) -> str:
        return super().path_and_query(url).partition("?")[0]


@seeded("empty-query-dropped", "query-strings")
class EmptyQueryDropped(Bug):
    def path_and_query(self, url: str) -> str:
        return super().path_and_query(url).removesuffix("?")


@seeded("rule-loses-final-question-mark", "query-strings")
class RuleLosesFinalQuestionMark(Bug):
    def normalise_pattern(self, value: bytes) -> str:
        return super().normalise_pattern(value.removesuffix(b"?"))


@seeded("all-escapes-decoded", "percent-encoding")
class AllEscapesDecoded(Bug):
    def normalise(self, octets: bytes) -> str:
        return super().normalise(unquote_to_bytes(octets))


@seeded("no-escapes-decoded", "percent-encoding")
class NoEscapesDecoded(Bug):
    def normalise(self, octets: bytes) -> str:
        normalise = super().normalise
        return "%".join(normalise(piece) for piece in octets.split(b"%"))


@seeded("non-ascii-not-encoded", "percent-encoding")
class NonAsciiNotEncoded(Bug):
    def normalise(self, octets: bytes) -> str:
        normalise = super().normalise
        pieces = re.split(rb"([\x80-\xff]+)", octets)
        return "".join(normalise(p) if p.isascii() else p.decode("latin-1") for p in pieces)


@seeded("equals-encoded-in-rules-only", "percent-encoding")
class EqualsEncodedInRulesOnly(Bug):
    def normalise_pattern(self, value: bytes) -> str:
        return super().normalise_pattern(value.replace(b"=", b"%3D"))


@seeded("case-insensitive-paths", "path-forms")
class CaseInsensitivePaths(Bug):
    def normalise(self, octets: bytes) -> str:
        return super().normalise(octets.lower())


@seeded("trailing-slash-stripped", "path-forms")
class TrailingSlashStripped(Bug):
    def normalise_pattern(self, value: bytes) -> str:
        return super().normalise_pattern(value.rstrip(b"/") or b"/")


@seeded("match-anywhere", "path-forms")
class MatchAnywhere(Bug):
    def matching_rules(self, rules: list[Rule], target: str) -> list[Rule]:
        return [rule for rule in rules if self.applies(f"*{rule.pattern}", target)]


@seeded("slashes-collapsed", "path-forms")
class SlashesCollapsed(Bug):
    def normalise(self, octets: bytes) -> str:
        return super().normalise(re.sub(rb"//+", b"/", octets))


@seeded("robots-txt-not-exempt", "path-forms")
class RobotsTxtNotExempt(Bug):
    def is_always_allowed(self, target: str) -> bool:
        return False


# The RFC does not mention the mark, so only Google's documentation calls this one wrong.
@seeded("bom-kept", "encoding")
class BomKept(Bug):
    def skip_byte_order_mark(self, body: bytes) -> bytes:
        return body


@seeded("invalid-utf8-voids-file", "encoding")
class InvalidUtf8VoidsFile(Bug):
    def parse(self, body: bytes) -> None:
        is_valid = body.decode("utf-8", "ignore").encode() == body
        super().parse(body if is_valid else b"")


@seeded("unicode-line-ends", "encoding")
class UnicodeLineEnds(Bug):
    def split_lines(self, body: bytes) -> list[bytes]:
        text = self.skip_byte_order_mark(body).decode("utf-8", "surrogateescape")
        return [line.encode("utf-8", "surrogateescape") for line in text.splitlines()]


@seeded("case-sensitive-keys", "line-syntax")
class CaseSensitiveKeys(Bug):
    def read_key(self, key: bytes) -> bytes:
        is_usual = key.strip() in (b"User-agent", b"Allow", b"Disallow")
        return super().read_key(key) if is_usual else b""


@seeded("inline-comments-kept", "line-syntax")
class InlineCommentsKept(Bug):
    def strip_comment(self, line: bytes) -> bytes:
        return b"" if line.lstrip().startswith(b"#") else line


@seeded("cr-is-no-line-end", "line-syntax")
class CrIsNoLineEnd(Bug):
    def split_lines(self, body: bytes) -> list[bytes]:
        return re.split(rb"\r?\n", self.skip_byte_order_mark(body))


@seeded("value-cut-at-colon", "line-syntax")
class ValueCutAtColon(Bug):
    def read_value(self, value: bytes) -> bytes:
        return super().read_value(value.partition(b":")[0])


@seeded("indented-lines-ignored", "line-syntax")
class IndentedLinesIgnored(Bug):
    def read_key(self, key: bytes) -> bytes:
        return b"" if key[:1].isspace() else super().read_key(key)


@seeded("truncated-at-32-kib", "size-limits")
class TruncatedAt32Kib(Bug):
    def parse(self, body: bytes) -> None:
        super().parse(body[: 32 * 1024])


@seeded("truncated-at-500-kb", "size-limits")
class TruncatedAt500Kb(Bug):
    def parse(self, body: bytes) -> None:
        super().parse(body[:500_000])


@seeded("long-lines-cut", "size-limits")
class LongLinesCut(Bug):
    def split_lines(self, body: bytes) -> list[bytes]:
        return [line[:2048] for line in super().split_lines(body)]


@seeded("crawl-delay-ends-group", "crawl-delay")
class CrawlDelayEndsGroup(Bug):
    def read_groups(self, records: Iterable[Record]) -> list[Group]:
        return split_before(records, lambda record: record.key == b"crawl-delay")


@seeded("sitemap-ends-group", "sitemaps")
class SitemapEndsGroup(Bug):
    def read_groups(self, records: Iterable[Record]) -> list[Group]:
        return split_before(records, lambda record: record.key == b"sitemap")


@seeded("nul-ends-file", "robustness")
class NulEndsFile(Bug):
    def parse(self, body: bytes) -> None:
        super().parse(body.partition(b"\0")[0])


@seeded("html-voids-file", "robustness")
class HtmlVoidsFile(Bug):
    def parse(self, body: bytes) -> None:
        super().parse(b"" if body.lstrip().startswith(b"<") else body)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in BUGS:
        sys.exit(f"Give one of: {', '.join(BUGS)}")
    serve(BUGS[sys.argv[1]])
