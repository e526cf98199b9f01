"""One robots.txt under each Content-Encoding that servers send, rightly or not."""

import gzip
import zlib

import brotli

from robotsdiff.core import limits
from robotsdiff.sources.content_encoding import zstd

BODY = b"User-agent: *\nDisallow: /vault\n"
GZIP = gzip.compress(BODY)
RAW_DEFLATE = zlib.compress(BODY, wbits=-zlib.MAX_WBITS)

READABLE = {
    "gzip": ("gzip", GZIP),
    "odd-case": ("X-GZip", GZIP),
    "gzip-and-newline": ("gzip", GZIP + b"\n"),
    "gzip-and-garbage": ("gzip", GZIP + b"<!-- cached -->"),
    "gzip-members": ("gzip", gzip.compress(BODY[:25]) + gzip.compress(BODY[25:])),
    "gzip-named-twice": ("gzip, gzip", GZIP),
    "gzip-twice": ("gzip, gzip", gzip.compress(GZIP)),
    "deflate": ("deflate", zlib.compress(BODY)),
    "raw-deflate": ("Deflate", RAW_DEFLATE),
    "raw-deflate-and-newline": ("deflate", RAW_DEFLATE + b"\r\n"),
    "br": ("br", brotli.compress(BODY)),
    "br-and-newline": ("BR", brotli.compress(BODY) + b"\r\n"),
    "zstd-frames": ("zstd", zstd.compress(BODY[:25]) + zstd.compress(BODY[25:]) + b"\n"),
    "stacked": ("gzip,identity , br", brotli.compress(GZIP)),
    "none": ("none", BODY),
    "charset": ("UTF-8", BODY),
    "charset-and-gzip": ("utf-8, gzip", GZIP),
    "blank": ("", BODY),
}
CUT = {
    "gzip": ("gzip", GZIP[:-14]),
    "gzip-checksum": ("gzip", GZIP[:-3]),
    "second-member": ("gzip", GZIP + GZIP[:12]),
    "raw-deflate": ("deflate", RAW_DEFLATE[:-6]),
    "br": ("br", brotli.compress(BODY)[:-7]),
    "zstd": ("zstd", zstd.compress(BODY)[:-6]),
}
UNDECODABLE = {
    "unknown": ("compress", b"\x1f\x9d\x90\x55\xe6\x94\x91"),
    "wrong-checksum": ("gzip", GZIP[:-8] + bytes(8)),
    "damaged-second-member": ("gzip", GZIP + GZIP[:-8] + bytes(8)),
    "another-than-named": ("zstd", GZIP),
    "endless-layers": ("gzip," * 50, GZIP),
}


def bombs():
    large = bytes(limits.BODY_BYTES + limits.MIB)
    packed = gzip.compress(large, 1)
    return {
        "gzip": packed,
        "gzip, gzip": gzip.compress(packed),
        "br": brotli.compress(large, quality=1),
        "zstd": zstd.compress(large),
    }
