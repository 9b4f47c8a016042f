"""Undoing Content-Encoding, never making much more than `max_size` bytes.

libcurl could do it, but its wheels lack zstd, and it refuses an encoding that it does not know,
where a browser shows the page.
"""

import sys
import zlib
from collections.abc import Callable
from typing import Protocol

from scraper.web.wire import Fault, Reply, too_large

_MAX_LAYERS = 4
# A finished stream copies the input that it leaves over, so many small ones need small helpings.
_HELPING = 16_384
_GZIP_MAGIC = b"\x1f\x8b"


def decoded(reply: Reply, max_size: int) -> bytes:
    body = reply.body
    declared = reply.headers.raw(b"content-encoding")
    if not (declared and body):
        return body
    names = [name.strip() for name in b",".join(declared).lower().split(b",")]
    if len(names) > _MAX_LAYERS:
        raise Fault("network", "the response has too many layers of compression")
    for name in reversed(names):
        if name in _DECODERS:
            body = _DECODERS[name](body, max_size + 1)
            if len(body) > max_size:
                raise too_large(max_size)
    return body


class _Stream(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: memoryview, max_length: int, /) -> bytes: ...


def _streams(
    data: bytes, limit: int, start: Callable[[], _Stream], error: type[Exception], magic: bytes
) -> bytes:
    """Decompresses one stream, and each further one that begins with `magic`."""
    view = memoryview(data)
    output = bytearray()
    stream = start()
    position = 0
    while position < len(data):
        helping = view[position : position + _HELPING]
        try:
            output += stream.decompress(helping, limit - len(output))
        except error as cause:
            raise _damaged() from cause
        position += len(helping) - len(stream.unused_data)
        if len(output) >= limit or (stream.eof and not data.startswith(magic, position)):
            return bytes(output)
        if stream.eof:
            stream = start()
    raise _damaged()


def _gzip(data: bytes, limit: int) -> bytes:
    return _streams(data, limit, lambda: zlib.decompressobj(31), zlib.error, _GZIP_MAGIC)


def _deflate(data: bytes, limit: int) -> bytes:
    # The standard asks for zlib's wrapper, and many servers leave it out.
    wrapped = int.from_bytes(data[:2]) % 31 == 0 and data[:1] and data[0] & 15 == zlib.DEFLATED
    bits = 15 if wrapped else -15
    return _streams(data, limit, lambda: zlib.decompressobj(bits), zlib.error, data[:2])


def _zstd(data: bytes, limit: int) -> bytes:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _streams(data, limit, zstd.ZstdDecompressor, zstd.ZstdError, b"\x28\xb5\x2f\xfd")


def _brotli(data: bytes, limit: int) -> bytes:
    import brotli  # type: ignore[import-untyped]

    stream = brotli.Decompressor()
    try:
        output: bytes = stream.process(data, output_buffer_limit=limit)
    except brotli.error as cause:
        raise _damaged() from cause
    if len(output) < limit and not stream.is_finished():
        raise _damaged()
    return output


def _damaged() -> Fault:
    return Fault("network", "the compressed response is damaged or cut short", transient=True)


_DECODERS = {b"gzip": _gzip, b"x-gzip": _gzip, b"deflate": _deflate, b"br": _brotli, b"zstd": _zstd}
