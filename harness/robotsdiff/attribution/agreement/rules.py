"""Reasons that lie in the crawler's own rules: one outranks another, or narrowly misses."""

import re
from collections.abc import Iterator
from itertools import islice, product

from robotsdiff.attribution.agreement.guess import (
    RULES_TRIED,
    Guess,
    Subject,
    for_everyone,
    quoted,
)
from robotsdiff.robots.lines import read_line
from robotsdiff.robots.patterns import match_end, matches
from robotsdiff.robots.urls import NOT_SENT, ROBOTS_PATH, encode, without_origin

_RULES_READ = 5000


def rule_guesses(subject: Subject) -> Iterator[Guess]:
    yield from _ranking(subject)
    if subject.verdict == "disallow":
        yield from _start_of_a_word(subject)
    elif subject.path == ROBOTS_PATH.encode():
        yield from _robots_txt_itself(subject)
    else:
        yield from islice(_near_misses(subject), 4 * RULES_TRIED)
        yield from islice(_void_rules(subject), 4 * RULES_TRIED)


def _ranking(subject: Subject) -> Iterator[Guess]:
    """Both orders, and the keys exchanged, tell what it is that wins."""
    lines, query = subject.lines, subject.query
    verdict, opposite = subject.verdict, subject.opposite
    winners = [n for n in subject.deciding if lines[n].key == verdict and lines[n].value]
    # That `Allow: /` gives way surprises nobody.
    rivals = [n for n in subject.own_rules if (lines[n].key, lines[n].value) != ("allow", b"/")]
    for winner, loser in product(winners, subject.matching(rivals, opposite)):
        won, lost = lines[winner].value, lines[loser].value
        files = [
            for_everyone(*(b"%b: %b" % (key.title().encode(), value) for key, value in rules))
            for a, b in ((verdict, opposite), (opposite, verdict))
            for rules in (((a, won), (b, lost)), ((b, lost), (a, won)))
        ]
        both_apply = [(subject.only(n), query, "disallow") for n in (winner, loser)]
        ways = {
            "longer-rule-wins": (len(won) > len(lost), "is longer", "vvoo"),
            "allow-wins-tie": (len(won) == len(lost), "is as long, and Allow wins a tie", "vvvv"),
            "first-rule-wins": (winner < loser, "comes first", "voov"),
        }
        for name, (is_possible, why, answers) in ways.items():
            predicted = (verdict if letter == "v" else opposite for letter in answers)
            if is_possible and (name != "allow-wins-tie" or verdict == "allow"):
                yield Guess(
                    name,
                    f"Line {subject.cited(loser)} matches too, but line {subject.cited(winner)} "
                    f"{why}.",
                    (winner, loser),
                    (*both_apply, *((f, query, p) for f, p in zip(files, predicted, strict=True))),
                    decided_by=winner,
                )


def _start_of_a_word(subject: Subject) -> Iterator[Guess]:
    for rule in subject.deciding:
        pattern, path = subject.pattern(rule), subject.path
        joint = path[len(pattern) - 1 : len(pattern) + 1]
        if pattern and path.startswith(pattern) and re.fullmatch(rb"[A-Za-z0-9][\w-]", joint):
            yield Guess(
                "prefix",
                f"Line {subject.cited(rule)} blocks every path that starts with those "
                "characters, not only that page or folder.",
                (rule,),
                (
                    (subject.only(rule), subject.query, "disallow"),
                    (for_everyone(b"Disallow: %b/" % pattern), subject.query, "allow"),
                ),
                decided_by=rule,
            )


def _robots_txt_itself(subject: Subject) -> Iterator[Guess]:
    closed = for_everyone(b"Disallow: /")
    for rule in subject.matching(subject.own_rules, "disallow")[:1]:
        yield Guess(
            "robots-txt-itself",
            f"{ROBOTS_PATH} itself is always allowed, whatever line {subject.cited(rule)} says.",
            (rule,),
            ((closed, subject.query, "allow"), (closed, subject.at(b"/other.txt"), "disallow")),
        )


def _near_misses(subject: Subject) -> Iterator[Guess]:
    """The rule blocks a URL that differs from the query's in one way only."""
    for rule in subject.own_rules[:_RULES_READ]:
        pattern = subject.pattern(rule)
        if subject.lines[rule].key != "disallow" or not pattern or matches(pattern, subject.path):
            continue
        for name, blocked, why in islice(_neighbours(pattern, subject.path), 1):
            body = subject.only(rule)
            yield Guess(
                name,
                f"Line {subject.cited(rule)} would match {quoted(blocked)}, but {why}.",
                (rule,),
                ((body, subject.query, "allow"), (body, subject.at(blocked), "disallow")),
            )


def _neighbours(pattern: bytes, path: bytes) -> Iterator[tuple[str, bytes, str]]:
    """Paths like this one that the pattern matches, each with what keeps this one apart."""
    if matches(pattern.lower(), path.lower()):
        yield "letter-case", _in_case_of(pattern, path), "letter case counts in a path"
    bare, mark, query = path.partition(b"?")
    if pattern.endswith(b"/") and matches(pattern, bare + b"/"):
        yield "trailing-slash", bare + b"/" + mark + query, "this URL lacks that last `/`"
    end = match_end(pattern[:-1], path) if pattern.endswith(b"$") else None
    # That `/$` is for the home page alone surprises nobody.
    if end and (end > 1 or path[end:].startswith(b"?")):
        yield "end-anchor", path[:end], "`$` means that the URL must end there"
    start = path.find(pattern, 1)
    if start > 0 and pattern.startswith(b"/") and len(pattern) > 2:
        yield "match-start", path[start:], "a rule is compared from the start of the path"


def _in_case_of(pattern: bytes, path: bytes) -> bytes:
    respelt, end, pieces = bytearray(path), 0, pattern.removesuffix(b"$").split(b"*")
    for number, piece in enumerate(pieces, 1):
        is_anchored = number == len(pieces) and pattern.endswith(b"$")
        start = len(path) - len(piece) if is_anchored else path.lower().find(piece.lower(), end)
        respelt[start : (end := start + len(piece))] = piece
    return bytes(respelt)


def _void_rules(subject: Subject) -> Iterator[Guess]:
    """A line that would block the URL, were it written as a rule must be."""
    for position in range(min(len(subject.lines), _RULES_READ)):
        raw = subject.lines[position].raw
        for name, value, why in islice(_mendings(raw), 1):
            if not matches(encode(NOT_SENT, value), subject.path):
                continue
            mended = subject.edited({position: b"Disallow: %b\n" % value})
            yield Guess(
                name,
                f"Line {position + 1} ({quoted(raw.strip())}) does not block this: {why}.",
                (position,),
                ((mended, subject.query, "disallow"), (for_everyone(raw), subject.query, "allow")),
            )


def _mendings(raw: bytes) -> Iterator[tuple[str, bytes, str]]:
    """Each flaw of a Disallow line, with the path that was meant."""
    line = read_line(raw)
    if line.key == "comment":
        line = read_line(raw.lstrip(b"# \t"))
        if line.name.lower() == b"disallow" and line.has_colon and line.value.startswith(b"/"):
            yield "commented-out", line.value, "it is a comment"
    elif line.key != "disallow":
        return
    elif not line.value:
        yield "empty-disallow", b"/", "a Disallow with no path blocks nothing"
    elif line.value.startswith((b"/", b"*")):
        if line.name.lower() != b"disallow":
            yield "misspelt-key", line.value, "the key is not spelt `Disallow`"
        if not line.has_colon:
            yield "missing-colon", line.value, "it has no colon"
    elif (path := without_origin(line.value)) != line.value:
        yield "full-url-rule", path or b"/", "a rule takes a path, not a full URL"
    else:
        yield "no-leading-slash", b"/" + line.value, "a rule's path must start with `/`"
