"""Killed at any moment, `pack` and `zfzip` lose no source and leave nothing partial under a real name."""

import gzip
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from command import ZIPFLOW
from compressors import ZFZIP, mixed, output

KILLS = 12


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def kill_at_random(command, start):
    """Runs it among the files `start`. Returns those of a whole run, and those that each kill left."""

    def launch():
        for path in Path().iterdir():
            path.unlink()
        for name, content in start.items():
            Path(name).write_bytes(content)
        return subprocess.Popen(command, stdout=subprocess.DEVNULL)

    process, began = launch(), time.monotonic()
    assert process.wait() == 0
    whole, seconds = contents(), time.monotonic() - began
    rng = random.Random(1)
    left = []
    for kill in range(KILLS):
        process = launch()
        # Names change near the end, so half of the kills aim there.
        time.sleep(seconds * rng.uniform(0.8 * (kill % 2), 1.1))
        sent = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM])
        process.send_signal(sent)
        assert process.wait() in (0, -sent)
        # SIGKILL can leave a hidden temporary file, which no one takes for the output.
        files = contents()
        hidden = [name for name in files if name.startswith(".") and name.endswith(".tmp")]
        left.append({name: files[name] for name in files if name not in hidden or sent != signal.SIGKILL})
    return whole, left


@pytest.mark.parametrize("old", [{}, {"t.zf": b"precious"}], ids=["new", "replacing"])
def test_pack(old):
    start = {"in.csv": b"a,b\n" + b"".join(b"%d,w%d\n" % (row, row % 97) for row in range(50_000)), **old}
    command = [ZIPFLOW, "pack", "in.csv", "-o", "t.zf", "--force", "--row-group-rows", "5000"]
    whole, left = kill_at_random(command, start)
    assert whole["t.zf"].startswith(b"\x89ZFLOW")
    assert all(files in (start, whole) for files in left)


@pytest.mark.parametrize("compresses", [True, False])
def test_zfzip(compresses):
    plain, packed = {"a": mixed()}, {"a.gz": output("zfzip -n", mixed())}
    assert gzip.decompress(packed["a.gz"]) == plain["a"]
    start, end = (plain, packed) if compresses else (packed, plain)
    whole, left = kill_at_random([ZFZIP, "-n" if compresses else "-d", *start], start)
    assert whole == end
    assert all(files in (start, start | end, end) for files in left)
