"""robots.txt captures in a WARC file, such as Common Crawl's, read as a stream."""

import io
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from robotsdiff.core import limits
from robotsdiff.core.errors import InputError
from robotsdiff.core.extras import require
from robotsdiff.core.model import Skipped
from robotsdiff.robots.real_files import RealFile
from robotsdiff.sources.warc_frames import DAMAGED, TOO_LARGE, frames

_TRUNCATED = "truncated"


def read_warc(stream: IO[bytes], source: str) -> Iterator[RealFile | Skipped]:
    """Each successful capture under its URL, then a count of the rest by reason."""
    require("warcio", "bulk", f"{source}: reading a WARC file")
    from warcio.recordloader import ArcWarcRecordLoader

    loader = ArcWarcRecordLoader(verify_http=False)
    left_out: Counter[str] = Counter()
    any_sound = False
    for frame in frames(stream):
        try:
            capture = frame if isinstance(frame, str) else _capture(loader, frame, source)
        except Exception:
            # warcio has no one error for a record that it cannot read.
            capture = DAMAGED
        any_sound |= capture != DAMAGED
        if isinstance(capture, RealFile):
            yield capture
        elif capture:
            left_out[capture] += 1
    if not any_sound:
        raise InputError(f"{source}: holds no readable WARC record. Download it again.")
    for reason, count in sorted(left_out.items()):
        yield Skipped(source, reason, count, intended=reason not in (DAMAGED, TOO_LARGE))


def _capture(loader: Any, frame: bytes, source: str) -> RealFile | str | None:
    """The file, or why it is left out, or None for a record that is no capture."""
    record = loader.parse_record_stream(io.BytesIO(frame), known_format="warc")
    if record.rec_type == "revisit":
        return "revisit without a body"
    if record.rec_type != "response":
        return None
    if record.http_headers is None:
        return "not HTTP"
    if not 200 <= int(record.http_headers.get_statuscode()) < 300:
        return "non-2xx"
    if record.rec_headers.get_header("WARC-Truncated") is not None:
        return _TRUNCATED
    body = _body(record)
    if isinstance(body, str):
        return body
    return RealFile(record.rec_headers.get_header("WARC-Target-URI") or source, body)


def _body(record: Any) -> bytes | str:
    from warcio.bufferedreaders import ChunkedDataReader

    def header(name: str) -> str:
        return str(record.http_headers.get_header(name) or "").strip().lower()

    is_chunked = header("Transfer-Encoding") == "chunked"
    body: bytes = (ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream).read()
    length = header("Content-Length")
    if not is_chunked and length.isdecimal() and len(body) < int(length):
        return _TRUNCATED
    if header("Content-Encoding") in ("gzip", "x-gzip", "deflate"):
        # Not by warcio, which would hand over a damaged stream's first part without a word.
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        body = inflater.decompress(body, limits.BODY_BYTES + 1)
        if not inflater.eof and len(body) <= limits.BODY_BYTES:
            return _TRUNCATED
    elif header("Content-Encoding") in ("br", "zstd"):
        return "unsupported content encoding"
    return TOO_LARGE if len(body) > limits.BODY_BYTES else body
