"""Reading WARC files."""

import gzip as gzip_module
import io
import os

import pytest

from robotsdiff.robots.real_files import RealFile
from robotsdiff.sources.warc import read_warc
from support import small_files
from support.archives import capture, warc_bytes


def read(data):
    items = list(read_warc(io.BytesIO(data), "a.warc"))
    skipped = {item.reason: item.count for item in items if not isinstance(item, RealFile)}
    return [item.body for item in items if isinstance(item, RealFile)], skipped


@pytest.mark.parametrize("gzip", [True, False])
def test_what_is_skipped_is_counted_by_reason(gzip):
    broken = bytearray(capture("broken", os.urandom(3000), gzip=gzip))
    del broken[-900:-800]
    zipped = gzip_module.compress(b"zipped")
    records = [
        capture("plain", b"\xff\r", headers=[("X-Crawler-Content-Encoding", "gzip")], gzip=gzip),
        capture("gone", b"", "404 Not Found", gzip=gzip),
        capture("moved", b"", "301 Moved", gzip=gzip),
        capture("cut", b"a", warc_headers={"WARC-Truncated": "length"}, gzip=gzip),
        capture("short", b"a", headers=[("Content-Length", "9")], gzip=gzip),
        capture("half", zipped[:-6], headers=[("Content-Encoding", "gzip")], gzip=gzip),
        bytes(broken),
        capture("zipped", zipped, headers=[("Content-Encoding", "gzip")], gzip=gzip),
        capture("huge", bytes(17 << 20), gzip=gzip),
        capture(
            "chunked",
            b"2\r\nab\r\n0\r\n\r\n",
            headers=[("Transfer-Encoding", "chunked")],
            gzip=gzip,
        ),
        capture("last", os.urandom(3000), gzip=gzip)[:-500],
    ]
    assert read(b"".join(records)) == (
        [b"\xff\r", b"zipped", b"ab"],
        {"non-2xx": 2, "truncated": 3, "damaged": 2, "larger than the limit of 16 MiB": 1},
    )


def test_a_warc_gzipped_as_a_whole_reads_too():
    assert read(gzip_module.compress(warc_bytes(small_files(3), gzip=False))) == (
        small_files(3),
        {},
    )
