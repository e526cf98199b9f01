"""The shell command that asks the same parsers the same query again."""

import base64
import glob
import gzip
import re
import shlex
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from robotsdiff.core.model import Case, Query
from robotsdiff.core.questions import ACCESS
from robotsdiff.parsers.specs import specs_like
from robotsdiff.report.masking import Mask, is_bundled
from robotsdiff.robots.urls import origin_of
from robotsdiff.sources.walk import BUNDLED, SWEEP
from robotsdiff.stores.run_format import RECORDED_AS, Header

_LONGEST_PRINTED_BODY = 400
_LONGEST_PACKED_BODY = 4000
_LARGEST_BODY_TO_PACK = 2 << 20
_LONGEST_ARGUMENT = 1000
_ARCHIVE = re.compile(r".*?\.(?:zip|tar|tgz|gz|bz2|xz)(?=/)", re.IGNORECASE)
# The sources of other commands are not files that `explain` reads.
_COMMANDS_ON_FILES = ("run", "diff", "check", "history", "explain")
# `printf '%b'` knows octal escapes in every shell, and hexadecimal ones only in some.
_PRINTF_ESCAPES = {byte: f"\\0{byte:03o}" for byte in (*range(0x20), *range(0x7F, 0x100))}
_PRINTF_ESCAPES |= {ord("\\"): "\\\\", ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t"}


class Command(NamedTuple):
    """A shell command, or a remark on why there is none."""

    text: str = ""
    remark: str = ""


class _Input(NamedTuple):
    pipe: str
    arguments: list[str]


def _printf(data: bytes) -> str:
    return f"printf '%b' {shlex.quote(data.decode('latin-1').translate(_PRINTF_ESCAPES))}"


def _quoted(argument: str) -> str:
    """A page changes raw control characters, and nobody can read them before pasting."""
    if argument.isprintable():
        return shlex.quote(argument)
    return f'"$({_printf(argument.encode("utf-8", "surrogateescape"))})"'


def _is_passable(argument: str) -> bool:
    is_kept_by_shell = "\0" not in argument and not argument.endswith("\n")
    return is_kept_by_shell and len(argument.encode()) <= _LONGEST_ARGUMENT


def _is_askable(query: Query) -> bool:
    return bool(origin_of(query.url)) and _is_passable(query.url) and _is_passable(query.agent)


class Commands:
    """Writes the commands of one page, naming nothing that its mask hides."""

    def __init__(self, header: Header, mask: Mask) -> None:
        self._header, self._mask = header, mask
        self._stand_ins = {
            # The spec of a commit names its repository.
            parser.spec: next(
                (spec for spec in specs_like(parser) if not (mask.hides and "@git+" in spec)),
                parser.name,
            )
            for parser in header.parsers
            if parser.spec.startswith(RECORDED_AS)
            or parser.spec.endswith("==latest")
            or mask.label(parser.spec) != parser.spec
        }

    def for_row(self, case: Case, query: Query, specs: Iterable[str]) -> Command:
        if is_bundled(self._header, case.source):
            return self._command(
                _Input("", [SWEEP if case.block else BUNDLED, "--case", case.id]), query, specs
            )
        # Only a written case's own file can ask what a command line cannot.
        needs_source = not (case.real or (query.kind == ACCESS and _is_askable(query)))
        is_long = len(case.body) > _LONGEST_PRINTED_BODY
        if (needs_source or is_long or case.served) and (found := self._from_source(case)):
            return self._command(found, query, specs)
        return self.piped(case, query, specs)

    def piped(self, case: Case, query: Query, specs: Iterable[str]) -> Command:
        """A command that holds the body itself, so that it works anywhere."""
        if case.served:
            return Command(remark="A served case needs its corpus file: give that to `explain`.")
        found = _printed(case.body) or (None if self._mask.hides else _packed(case.body))
        if self._mask.hides and (not found or self._mask.alters(case, query)):
            return Command(remark="The command is left out, because it could name a host or file.")
        if not found:
            return Command(remark="The file is too large for a command. run.jsonl holds it.")
        return self._command(found, query, specs)

    def _from_source(self, case: Case) -> _Input | None:
        header, source = self._header, case.source
        if self._mask.hides or header.command not in _COMMANDS_ON_FILES or source == "stdin":
            return None
        is_whole_file = case.real
        if archive := _ARCHIVE.match(source) if "://" not in source else None:
            source, is_whole_file = archive[0], False
        elif "://" in source and len(header.sources) == 1:
            source, is_whole_file = header.sources[0], False
        elif "://" in source or header.specs[0].startswith("old:"):
            return None
        # A backslash is an escape that stands for an invisible character of the name.
        if "\\" in source or not _is_passable(source + case.id):
            return None
        path = f"./{source}" if source.startswith("-") else source
        return _Input("", [path] if is_whole_file else [path, "--case", glob.escape(case.id)])

    def _command(self, found: _Input, query: Query, specs: Iterable[str]) -> Command:
        file, *options = found.arguments
        url, remark = [query.url], ""
        if query.kind != ACCESS:
            url, options = [], [*options, "--all"]
        elif not _is_askable(query):
            url, remark = [], "This query cannot go on a command line, so the file is explained."
        if _is_passable(query.agent) and (query.agent or url):
            options += ["--agent", query.agent]
        live = dict.fromkeys(self._stand_ins.get(spec, spec) for spec in specs)
        options += [word for spec in live for word in ("-p", spec)]
        words = " ".join(map(_quoted, [file, *url, *options]))
        return Command(f"{found.pipe}robotsdiff explain {words}", remark)


def _printed(body: bytes) -> _Input | None:
    return _Input(f"{_printf(body)} | ", ["-"]) if len(body) <= _LONGEST_PRINTED_BODY else None


@lru_cache(maxsize=1)
def _packed(body: bytes) -> _Input | None:
    if len(body) > _LARGEST_BODY_TO_PACK:
        return None
    packed = base64.b64encode(gzip.compress(body, 6, mtime=0)).decode()
    if len(packed) > _LONGEST_PACKED_BODY:
        return None
    return _Input(f"echo {packed} | base64 -d | gzip -d | ", ["-"])
