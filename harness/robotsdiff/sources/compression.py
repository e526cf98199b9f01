"""Files compressed with gzip, bzip2 or xz, told by their content."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from robotsdiff.core import limits
from robotsdiff.core.errors import InputError, LimitError

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError)
ENDINGS = re.compile(r"\.(gz|gzip|bz2|xz)$", re.IGNORECASE)
# Zstandard, LZ4, lzip, compress, raw LZMA, 7-Zip and RAR.
_NOT_UNPACKED = re.compile(
    rb"\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|LZIP\x01|\x1f\x9d|\x5d\0\0|7z\xbc\xaf|Rar!\x1a"
)


class _Method(NamedTuple):
    name: str
    magic: bytes
    open: Callable[[IO[bytes]], Any]
    decompressor: Callable[[], Any]


_METHODS = (
    _Method("gzip", rb"\x1f\x8b", gzip.open, lambda: zlib.decompressobj(zlib.MAX_WBITS | 16)),
    _Method("bzip2", rb"BZh[1-9]", bz2.open, bz2.BZ2Decompressor),
    _Method("xz", rb"\xfd7zXZ", lzma.open, lzma.LZMADecompressor),
)


def _method_of(start: bytes) -> _Method | None:
    return next((method for method in _METHODS if re.match(method.magic, start)), None)


def decompressed(stream: IO[bytes]) -> Any:
    """The content as a stream, for an archive, which checks its own end."""
    method = _method_of(stream.read(8))
    stream.seek(0)
    return method.open(stream) if method else stream


def unpacked(data: bytes, name: str, limit: int) -> bytes:
    """The whole content of a compressed file. Any other file comes back as it is."""
    if method := _method_of(data):
        try:
            data = _inflated(data, method, name, limit)
        except DAMAGE as error:
            raise InputError(
                f"{name}: a damaged {method.name} file ({error}). Make it again."
            ) from None
    if _method_of(data) or _NOT_UNPACKED.match(data):
        raise InputError(
            f"{name}: compressed twice, or by a method other than gzip, bzip2 and xz. "
            "Unpack it first."
        )
    return data


def _inflated(data: bytes, method: _Method, name: str, limit: int) -> bytes:
    # Not by `open`: bz2 and lzma drop a damaged second stream without a word.
    stream, content, decompressor = io.BytesIO(data), bytearray(), method.decompressor()
    rest = b""
    while piece := rest or stream.read(4 * limits.KIB):
        rest = b""
        if decompressor.eof:
            # Zeros are padding. Anything else must be a further stream.
            if not (piece := piece.lstrip(b"\0")):
                continue
            decompressor = method.decompressor()
        content += decompressor.decompress(piece, limit + 1 - len(content))
        if len(content) > limit:
            raise LimitError(
                f"{name}: unpacks to more than the limit of {limit // limits.MIB} MiB. "
                "Check that it is the right file."
            )
        rest = decompressor.unused_data
    if not decompressor.eof:
        raise EOFError("it ends early")
    return bytes(content)
