"""The standard byte codecs, against other readers and writers of their formats."""

import gzip
import struct
import typing
import zlib

import numpy as np
import pyarrow as pa
import pytest
import zipflow

CODECS = typing.get_args(zipflow.Codec)
TEXT = b"".join(b"row %d of the table\n" % (row * row % 1009) for row in range(12_000))


def by_arrow(name):
    codec = pa.Codec(name)
    return lambda raw: codec.compress(raw, asbytes=True), lambda data: codec.decompress(
        data, len(TEXT), asbytes=True
    )


def raw_deflate(raw):
    compressor = zlib.compressobj(wbits=-15)
    return compressor.compress(raw) + compressor.flush()


OTHERS = {
    "lz4_block": by_arrow("lz4_raw"),
    "lz4_frame": by_arrow("lz4"),
    "snappy_raw": by_arrow("snappy"),
    "zstd": by_arrow("zstd"),
    "deflate": (raw_deflate, lambda data: zlib.decompress(data, -15)),
    "zlib": (zlib.compress, zlib.decompress),
    "gzip": (gzip.compress, gzip.decompress),
}


def on(device, raw):
    return zipflow.to_device(np.frombuffer(raw, "uint8"), device=device)


@pytest.mark.parametrize("codec", CODECS)
def test_a_buffer_comes_back(codec, device):
    for raw in (b"", TEXT):
        encoded = zipflow.encode(raw, codec, device=device)
        assert encoded.device == device
        assert len(encoded) <= zipflow.encoded_bound(len(raw), codec)
        decoded = zipflow.decode(encoded, codec, device=device)
        assert (decoded.device, decoded.tobytes()) == (device, raw)


@pytest.mark.parametrize("codec", OTHERS)
def test_other_libraries_agree(codec, device):
    write, read = OTHERS[codec]
    assert read(zipflow.encode(TEXT, codec, device=device).tobytes()) == TEXT
    assert zipflow.decode(write(TEXT), codec, device=device).tobytes() == TEXT


def test_bgzf_states_its_size_and_other_gzip_is_tried():
    def member(raw):
        body = raw_deflate(raw) + struct.pack("<II", zlib.crc32(raw), len(raw))
        return b"\x1f\x8b\x08\x04" + bytes(6) + struct.pack("<H2sHH", 6, b"BC", 2, len(body) + 17) + body

    stream = member(TEXT[:60_000]) + member(TEXT[60_000:100_000]) + member(b"")
    assert bytes(zipflow.decode(stream, "gzip")) == TEXT[:100_000]
    with pytest.raises(zipflow.TooSmallError, match="states 100000"):
        zipflow.decode(stream, "gzip", out=bytearray(10))
    assert bytes(zipflow.decode(gzip.compress(bytes(1 << 21)), "gzip")) == bytes(1 << 21)


def test_gzip_that_states_a_wrong_size_still_decodes():
    members = gzip.compress(TEXT[:5000])[10:] + gzip.compress(b"end")
    # The size in the first header takes in the second member, whose trailer then states too little.
    stream = b"\x1f\x8b\x08\x04" + bytes(6) + struct.pack("<H2sHH", 6, b"BC", 2, len(members) + 17) + members
    assert bytes(zipflow.decode(stream, "gzip")) == gzip.decompress(stream)


def test_out_is_filled_from_its_start():
    values = np.arange(50_000).reshape(100, -1)
    room = bytearray(zipflow.encoded_bound(values.nbytes, "zstd", chunk_bytes=4096))
    encoded = zipflow.encode(values, "zstd", out=room, level=-1, chunk_bytes=4096, threads=2)
    assert room.startswith(bytes(encoded))
    restored = np.empty_like(values)
    assert len(zipflow.decode(encoded, "zstd", out=restored)) == values.nbytes
    assert np.array_equal(restored, values)


@pytest.mark.parametrize("codec", CODECS)
def test_a_batch_comes_back(codec, device):
    encoded = zipflow.encode_chunks(zipflow.Chunks(on(device, TEXT), 50_000), codec, device=device)
    decoded = zipflow.decode_chunks(encoded, codec, 50_000, device=device)
    assert b"".join(chunk.tobytes() for chunk in decoded) == TEXT
    assert decoded.is_done()
    assert decoded[-1].device == device
    assert not decoded.errors
    assert decoded.sizes == [50_000] * (len(encoded) - 1) + [len(TEXT) % 50_000]


def test_a_chunk_fails_alone(device):
    good = zlib.compress(TEXT[:1000])
    data = on(device, good + good)
    chunks = zipflow.Chunks(data, np.array([len(good), 30, len(good)]), offsets=[len(good), 0, 0])
    decoded = zipflow.decode_chunks(chunks, "zlib", [1000, 1000, 999], device=device)
    assert decoded[0].tobytes() == TEXT[:1000]
    assert decoded.sizes == [1000, 0, 0]
    assert {k: type(error) for k, error in decoded.errors.items()} == {
        1: zipflow.CorruptError,
        2: zipflow.TooSmallError,
    }
    for use in (decoded.wait, lambda: decoded[1], lambda: zipflow.encode_chunks(decoded, "zstd")):
        with pytest.raises(zipflow.CorruptError, match="chunk 1: the stream"):
            use()


def test_lists_serve_as_chunks_and_as_out():
    rooms = [bytearray(100), np.empty(20, "int64")]
    encoded = zipflow.encode_chunks([b"abc" * 9, b""], "gzip", out=rooms)
    assert rooms[0].startswith(bytes(encoded[0]))
    whole = bytearray(27)
    zipflow.decode_chunks(list(encoded), "gzip", out=zipflow.Chunks(whole, [27, 0])).wait()
    assert whole == b"abc" * 9
    assert list(zipflow.encode_chunks([], "gzip")) == []


@pytest.mark.parametrize(
    ("kind", "words", "call"),
    [
        (zipflow.ArgumentError, "use one of lz4_block", lambda: zipflow.encode(b"", "lz4")),
        (zipflow.ArgumentError, "the level is 99", lambda: zipflow.encode(b"", "gzip", level=99)),
        (TypeError, "level must be", lambda: zipflow.encode(b"", "gzip", level=1.5)),
        (zipflow.ArgumentError, "read-only", lambda: zipflow.encode(b"", "gzip", out=bytes(99))),
        (zipflow.TooSmallError, "5 bytes", lambda: zipflow.encode(b"", "gzip", out=bytearray(5))),
        (zipflow.CorruptError, "decode_buffer", lambda: zipflow.decode(b"not a stream at all", "zstd")),
        (TypeError, "a list of arrays", lambda: zipflow.encode_chunks(b"abc", "gzip")),
        (zipflow.ArgumentError, "sizes or out", lambda: zipflow.decode_chunks([], "gzip")),
        (zipflow.ArgumentError, "1 chunks, and 2", lambda: zipflow.decode_chunks([b"a"], "gzip", [1, 1])),
        (zipflow.ArgumentError, "negative", lambda: zipflow.Chunks(b"abc", [1, -1])),
        (zipflow.ArgumentError, "above 0", lambda: zipflow.Chunks(b"abc", 0)),
        (
            zipflow.ArgumentError,
            "chunk 1 ends",
            lambda: zipflow.encode_chunks(zipflow.Chunks(b"abc", [2, 2]), "zstd"),
        ),
        (
            zipflow.ArgumentError,
            "overlap",
            lambda: zipflow.encode_chunks([b"a", b"b"], "zstd", out=[bytearray(99)] * 2),
        ),
    ],
)
def test_refusals(kind, words, call):
    with pytest.raises(kind, match=words):
        call()
