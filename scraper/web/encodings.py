"""Undoing Content-Encoding, piece by piece, so that a decompression bomb stops at `max_size`.

libcurl could do it, but its wheels lack zstd, and it refuses an encoding that it does not know,
where a browser shows the page.
"""

import os
import sys
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import IO, Protocol

from scraper.web.headers import Headers
from scraper.web.wire import Fault, Reply, too_large

_MAX_LAYERS = 4
# A decompressor copies its unused input, so large reads would be slow for many small streams.
_READ_SIZE = 16_384
_PIECE_SIZE = 262_144


def decoded(reply: Reply, max_size: int) -> bytes:
    body = reply.body.read()
    for layer in layers_of(reply.headers):
        body = body and b"".join(pieces(BytesIO(body), layer, max_size))
    return body


def layers_of(headers: Headers) -> list[bytes]:
    """The encodings to undo, outermost first."""
    declared = headers.raw(b"content-encoding")
    if not declared:
        return declared
    names = [name.strip() for name in b",".join(declared).lower().split(b",")]
    if len(names) > _MAX_LAYERS:
        raise Fault("network", "the response has too many layers of compression")
    return [name for name in reversed(names) if name in _DECODERS]


def pieces(source: IO[bytes], layer: bytes, max_size: int) -> Iterator[bytes]:
    size = 0
    for piece in _DECODERS[layer](source):
        if (size := size + len(piece)) > max_size:
            raise too_large(max_size)
        yield piece


class _Stream(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def _streams(
    source: IO[bytes], start: Callable[[], _Stream], error: type[Exception], magic: bytes
) -> Iterator[bytes]:
    """Decompresses one stream, and each further one that begins with `magic`."""
    stream, data = start(), source.read(_READ_SIZE)
    while True:
        try:
            piece = stream.decompress(data, _PIECE_SIZE)
        except error as cause:
            raise _damaged() from cause
        yield piece
        if stream.eof:
            source.seek(-len(stream.unused_data), os.SEEK_CUR)
            stream, data = start(), source.read(_READ_SIZE)
            if not data.startswith(magic):
                return
        elif len(piece) == _PIECE_SIZE:
            # zlib hands back the input that it has not got to, and zstd keeps it.
            data = getattr(stream, "unconsumed_tail", b"")
        elif not (data := source.read(_READ_SIZE)):
            raise _damaged()


def _gzip(source: IO[bytes]) -> Iterator[bytes]:
    return _streams(source, lambda: zlib.decompressobj(31), zlib.error, b"\x1f\x8b")


def _deflate(source: IO[bytes]) -> Iterator[bytes]:
    start = source.read(2)
    source.seek(0)
    # The standard asks for zlib's wrapper, and many servers leave it out.
    wrapped = int.from_bytes(start) % 31 == 0 and start and start[0] & 15 == zlib.DEFLATED
    return _streams(source, lambda: zlib.decompressobj(15 if wrapped else -15), zlib.error, start)


def _zstd(source: IO[bytes]) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _streams(source, zstd.ZstdDecompressor, zstd.ZstdError, b"\x28\xb5\x2f\xfd")


def _brotli(source: IO[bytes]) -> Iterator[bytes]:
    import brotli  # type: ignore[import-untyped]

    stream = brotli.Decompressor()
    while not stream.is_finished():
        data = source.read(_READ_SIZE) if stream.can_accept_more_data() else b""
        try:
            piece = stream.process(data, output_buffer_limit=_PIECE_SIZE)
        except brotli.error as cause:
            raise _damaged() from cause
        if not (data or piece or stream.is_finished()):
            raise _damaged()
        yield piece


def _damaged() -> Fault:
    return Fault("network", "the compressed response is damaged or cut short", transient=True)


_DECODERS = {b"gzip": _gzip, b"x-gzip": _gzip, b"deflate": _deflate, b"br": _brotli, b"zstd": _zstd}
