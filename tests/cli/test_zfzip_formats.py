"""zfzip's streams, against the real gzip, pigz, zstd, lz4 and tar."""

import os
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import pyarrow as pa
import pytest
from compressors import ZFZIP, attempt, mixed, output

TEXT = b"one line of many\n" * 1000


@pytest.mark.parametrize(
    ("flags", "readers"),
    [
        ("", ["gzip", "pigz"]),
        ("-0 -i -b 32", ["gzip", "pigz"]),
        ("--rsyncable --fast", ["gzip"]),
        ("--single-member -b 100", ["gzip", "pigz"]),
        ("-z", ["pigz"]),
        ("--format zstd", ["zstd"]),
        ("--format=zstd -R -1", ["zstd"]),
        ("--format lz4", ["lz4"]),
        ("--format lz4 -3 -R -b 64", ["lz4"]),
        ("--format snappy -6", []),
    ],
)
def test_the_stock_tools_read_it_and_threads_do_not_change_it(flags, readers):
    for raw in [b"", mixed()]:
        stream = output(f"zfzip {flags} -p 7", raw)
        assert output(f"zfzip {flags} --processes=1", raw) == stream
        for reader in ["zfzip", *readers]:
            assert output(f"{reader} -dc", stream) == raw


@pytest.mark.parametrize(
    "writer",
    ["gzip -1", "pigz -1 -i -R", "pigz -0", "pigz -1 -z", "zstd", "zstd -1 --no-check --long=27"]
    + ["lz4", "lz4 -B4 -BD", "lz4 -B5 -BX --content-size", "lz4 --no-frame-crc -B4", "lz4 -l"],
)
def test_it_reads_the_stock_tools(writer):
    Path("raw").write_bytes(mixed())
    streams = [
        attempt(f"{writer} -c {file}", data).stdout for file, data in [("raw", b""), ("", b""), ("", TEXT)]
    ]
    for threads in [1, 3]:
        assert output(f"zfzip -d -p{threads}", b"".join(streams)) == mixed() + TEXT
    cut = attempt("zfzip -d", streams[0][:-5])
    assert (cut.returncode, b"cut short" in cut.stderr) == (1, True)
    assert mixed().startswith(cut.stdout)


def test_a_single_member_is_whole_for_one_call_of_inflate():
    for flags, window in [("--single-member", 31), ("-z", 15)]:
        inflater = zlib.decompressobj(window)
        assert inflater.decompress(output(f"zfzip -1 {flags}", mixed())) == mixed()
        assert (inflater.eof, inflater.unused_data) == (True, b"")


def test_snappy_chunks_are_those_of_the_framing_format():
    stream, raw = output("zfzip --format snappy", TEXT * 5), b""
    assert stream.startswith(b"\xff\6\0\0sNaPpY")
    at = 10
    while at < len(stream):
        end = at + 4 + int.from_bytes(stream[at + 1 : at + 4], "little")
        size = min(65536, 5 * len(TEXT) - len(raw))
        raw += pa.decompress(stream[at + 8 : end], size, "snappy", asbytes=True)
        at = end
    assert raw == TEXT * 5


def test_bgzf_and_every_field_of_a_header():
    def member(raw, flags, fields):
        body = zlib.compress(raw, 1)[2:-4] + struct.pack("<II", zlib.crc32(raw), len(raw))
        header = struct.pack("<3sBIBB", b"\x1f\x8b\x08", flags, 0, 0, 255) + fields(len(body))
        return header + (struct.pack("<H", zlib.crc32(header) & 0xFFFF) if flags & 2 else b"") + body

    def bgzf(size):
        return struct.pack("<H2sHH", 6, b"BC", 2, size + 17)

    blocks = [mixed()[at : at + 65280] for at in range(0, len(mixed()), 65280)]
    stream = b"".join(member(block, 4, bgzf) for block in [*blocks, b""])
    stream += member(TEXT, 30, lambda _: b"\4\0XY\0\0name\0comment\0")
    assert output("zfzip -d", stream) == output("gzip -d", stream) == mixed() + TEXT


@pytest.mark.parametrize("raw", [TEXT, bytes(range(256))], ids=["compressed", "stored"])
def test_a_snappy_chunk_is_not_skipped_for_one_wrong_bit(raw):
    stream = output("zfzip --format snappy", raw)
    damaged = attempt("zfzip -d", stream + bytes([stream[10] ^ 0x80]) + stream[11:])
    assert (damaged.returncode, damaged.stdout) == (1, raw)
    skippable = b"\x80\0\0\0" + b"\x80\5\0\0four\0" + b"\x81\7\0\0comment"
    assert output("zfzip -d", stream + skippable + stream[10:]) == raw * 2


@pytest.mark.parametrize("level", [1, 5, 6, 9])
def test_force_does_not_copy_damaged_zlib(level):
    stream = zlib.compress(TEXT, level)
    for damaged in [stream[:-1], stream[: len(stream) // 2], stream[:2] + b"\7" + stream[3:]]:
        for before in [b"", stream]:
            assert attempt("zfzip -dcf", before + damaged).returncode == 1
    assert output("zfzip -dcf", b"x^2 +\ty^2\r\n") == b"x^2 +\ty^2\r\n"


@pytest.mark.parametrize(("name", "kept"), [("gzip", 1), ("zstd", 3), ("lz4", 2)])
def test_force_does_not_copy_a_cut_magic_number(name, kept):
    stream = output(f"zfzip --format {name}", TEXT)
    cut = attempt("zfzip -dcf", stream + stream[:kept])
    assert (cut.returncode, cut.stdout) == (1, TEXT)
    assert output("zfzip -dcf", stream[:kept]) == stream[:kept]


@pytest.mark.parametrize("flags", ["-B4 --no-frame-crc", "-B4 -BD --no-frame-crc", "-l"])
def test_an_lz4_distance_of_0_gives_zeros_and_nothing_stale(flags):
    earlier = b"S" * (1 << 20)
    frame = output(f"lz4 -qc {flags}", earlier)
    header, end = (frame[:4], b"") if flags == "-l" else (frame[:7], bytes(4))
    for token, more, length in [(0x10, b"", 4), (0x1E, b"", 18), (0x1F, b"\xc8", 219)]:
        for last in [b"\xc0" + b"b" * 12, b"\xf0\x55" + b"b" * 100]:
            block = bytes([token]) + b"a\0\0" + more + last
            stream = output("lz4 -qc -B4", earlier) + header + struct.pack("<I", len(block)) + block + end
            assert output("zfzip -d -p1", stream) == earlier + b"a" + bytes(length) + b"b" * last.count(b"b")


def test_levels():
    def size(flags):
        return len(output(f"zfzip {flags}", mixed()[:300_000]))

    assert size("-0") > size("--fast") == size("-1") > size("") == size("-6") > size("-9") > size("-11")
    assert size("-9") == size("--best") == size("-1 -9") == size("-1c9")
    assert size("--format zstd -9") > size("--format zstd -c19") == size("--best --format zstd")


@pytest.mark.parametrize(("program", "flag"), [("", "--gzip"), (" --format zstd", "--zstd")])
def test_tar(program, flag):
    Path("tree").mkdir()
    Path("tree/data").write_bytes(mixed())
    output(f"tar -I '{ZFZIP}{program}' -cf ours tree")
    output(f"tar {flag} -cf theirs tree")
    assert output(f"tar {flag} -xOf ours") == mixed()
    for archive in ["ours", "theirs"]:
        assert output(f"tar -I '{ZFZIP}{program}' -xOf {archive}") == mixed()


@pytest.mark.parametrize("writer", ["zfzip -1", "zfzip -1 -z", "zstd -1", "lz4 -BD"])
def test_a_bomb_takes_little_memory(writer):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (96 << 20, 96 << 20))

    with Path("zeros").open("wb") as zeros:
        zeros.truncate(200_000_000)
    with Path("zeros").open("rb") as zeros:
        stream = attempt(f"{writer} -c" + " -p2" * writer.startswith("zfzip"), stdin=zeros, preexec_fn=limit)
    listing = attempt("zfzip -lq -p2", stream.stdout, preexec_fn=limit)
    assert listing.stdout.split()[1] == b"200000000", stream.stderr + listing.stderr


def test_pipes_that_do_not_block():
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    back, forth = os.pipe()
    os.set_blocking(forth, False)
    stream = output("zfzip --format lz4", mixed())
    Path("stream").write_bytes(stream)
    with (
        subprocess.Popen([ZFZIP, "-d"], stdin=reading, stdout=forth) as process,
        subprocess.Popen(["cat", "stream"], stdout=writing),
        os.fdopen(back, "rb") as result,
    ):
        for descriptor in [reading, writing, forth]:
            os.close(descriptor)
        assert result.read() == mixed()
    assert process.returncode == 0


def test_only_a_named_gpu_opens_the_driver():
    env = os.environ | {"LD_DEBUG": "libs", "CUDA_VISIBLE_DEVICES": ""}
    for flags in ["", "--device auto", "--device cpu"]:
        loaded = attempt(f"zfzip {flags}", TEXT, env=env).stderr
        assert [name in loaded for name in [b"libdeflate", b"libcuda", b"libarrow"]] == [True, False, False]
    refused = attempt("zfzip --device cuda", TEXT, env=env)
    assert (refused.returncode, refused.stdout) == (1, b"")
    assert b"libcuda" in refused.stderr
    assert b"zfzip: cuda" in refused.stderr
