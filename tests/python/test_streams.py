"""Streams between files."""

import errno
import gzip
import io
import os
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import zipflow

RAW = b"one line of many\n" * 150_000 + random.Random(1).randbytes(50_000)


def encoded(codec, **options):
    target = io.BytesIO()
    zipflow.encode_stream(io.BytesIO(RAW), target, codec, **options)
    return target.getvalue()


@pytest.mark.parametrize("codec", ["gzip", "zlib", "zstd", "lz4_frame", "snappy_framed"])
def test_paths_and_files_give_the_same_stream(codec, tmp_path):
    (tmp_path / "raw").write_bytes(RAW)
    report = zipflow.encode_stream(tmp_path / "raw", str(tmp_path / "stream"), codec, threads=3)
    stream = (tmp_path / "stream").read_bytes()
    assert report == zipflow.StreamReport(codec, len(RAW), len(stream), False, "", 0)
    assert stream == encoded(codec, threads=1)
    assert bytes(zipflow.decode(stream, codec)) == RAW
    back = io.BytesIO()
    assert zipflow.decode_stream(tmp_path / "stream", back).codec == codec
    assert back.getvalue() == RAW


def test_options_and_the_report():
    stream = encoded("gzip", name="caf\udce9", modified=99, single_member=True, level=1, chunk_bytes=1 << 16)
    assert gzip.decompress(stream) == RAW
    report = zipflow.decode_stream(io.BytesIO(stream + b"junk"), io.BytesIO(), "gzip")
    assert report == zipflow.StreamReport("gzip", len(stream), len(RAW), True, "caf\udce9", 99)
    assert len({encoded("zstd"), encoded("zstd", level=-5), encoded("zstd", rsyncable=True)}) == 3
    copy = io.BytesIO()
    assert zipflow.decode_stream(io.BytesIO(RAW), copy, pass_through=True).codec is None
    assert copy.getvalue() == RAW


def test_a_writer_may_keep_its_bytes_or_take_only_some():
    class Keeper(list):
        write = list.append

    class Sipper(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += data[:100_000]
            return min(len(data), 100_000)

    keeper, sipper = Keeper(), Sipper()
    for target in [keeper, sipper]:
        zipflow.decode_stream(io.BytesIO(encoded("lz4_frame")), target, threads=2)
    assert b"".join(keeper) == sipper.taken == RAW


def test_a_path_appears_whole_or_not_at_all(tmp_path):
    stream, target = encoded("gzip"), tmp_path / "out"
    with pytest.raises(zipflow.CorruptError, match="cut short"):
        zipflow.decode_stream(io.BytesIO(stream[:-1]), target)
    with pytest.raises(FileNotFoundError, match="missing"):
        zipflow.decode_stream(tmp_path / "missing", target)
    assert list(tmp_path.iterdir()) == []
    target.write_bytes(stream)
    with pytest.raises(FileExistsError):
        zipflow.decode_stream(target, target)
    zipflow.decode_stream(target, target, overwrite=True)
    assert target.read_bytes() == RAW


def test_a_files_own_errors_come_out():
    with (
        Path("/dev/full").open("wb", buffering=0) as full,
        pytest.raises(OSError, match="No space") as raised,
    ):
        zipflow.encode_stream(io.BytesIO(RAW), full, "gzip", threads=2)
    assert raised.value.errno == errno.ENOSPC
    for source, target in [(io.StringIO("text"), io.BytesIO()), (RAW, io.BytesIO()), (io.BytesIO(), None)]:
        with pytest.raises(TypeError):
            zipflow.encode_stream(source, target, "gzip")
    with pytest.raises(zipflow.ArgumentError, match="has no streams"):
        encoded("deflate")


def test_two_calls_feed_each_other_through_a_pipe():
    reading, writing = os.pipe()

    def produce():
        with os.fdopen(writing, "wb") as pipe:
            zipflow.encode_stream(io.BytesIO(RAW), pipe, "gzip", level=0)

    producer = threading.Thread(target=produce)
    producer.start()
    back = io.BytesIO()
    with os.fdopen(reading, "rb") as pipe:
        zipflow.decode_stream(pipe, back)
    producer.join()
    assert back.getvalue() == RAW


@pytest.mark.parametrize("path", ["/dev/zero", "/dev/stdin"])
def test_ctrl_c_ends_a_call_that_works_or_waits(path, tmp_path):
    script = f"""
import signal, zipflow
signal.signal(signal.SIGINT, signal.default_int_handler)
file = open({path!r}, "rb", buffering=0)
class Source:
    def read(self, size):
        print(flush=True)
        self.read = file.read
        return b"first"
zipflow.encode_stream(Source(), "out", "gzip", threads=2)
"""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=env, **pipes) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
        assert b"KeyboardInterrupt" in process.stderr.read()
    assert list(tmp_path.iterdir()) == []
