"""`load --trace`, the bottleneck line, and the ranges that a profiler sees."""

import json
import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pytest
from command import BIN, ZIPFLOW, pack_table, refuse, report, run, succeed

BOTTLENECK = r"bottleneck: [\w ,-]+ \d+% of [\d.]+ m?s( \(.+\))?"


def read_trace(path):
    """The spans, having checked that each is on a named track, and that a track's spans nest."""
    events = json.loads(Path(path).read_text())["traceEvents"]
    named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
    spans = [event for event in events if event["ph"] != "M"]
    open_until = defaultdict(list)
    for span in sorted(spans, key=lambda span: (span["ts"], -span["dur"])):
        assert span["ph"] == "X"
        assert (span["pid"], span["tid"]) in named
        start, end = round(span["ts"] * 1000), round((span["ts"] + span["dur"]) * 1000)
        assert 0 <= start <= end
        if span["cat"] in {"call", "host"}:
            outer = open_until[span["tid"]] = [time for time in open_until[span["tid"]] if time > start]
            assert all(end <= time for time in outer), span
            outer.append(end)
    return spans


def named(spans, name):
    return [span for span in spans if span["name"] == name]


@pytest.mark.parametrize(
    "flags", [[], ["--repeat", 2, "--verify"], ["--memory-limit", "1.5MB"], ["--no-tune"]]
)
def test_trace_holds_one_load(sales, flags):
    load = report("load", "t.zf", "--trace", "t.json", *flags)
    spans = read_trace("t.json")
    assert len(named(spans, "load")) == load["batches"]
    assert sum(span["args"]["bytes"] for span in named(spans, "read and check")) >= load["stored_bytes"]
    assert (load["trace"], load["path"]) == ("t.json", "packed")
    assert load["bottleneck"] == json.loads(Path("t.json").read_text())["otherData"]["summary"]


@pytest.mark.parametrize("file", ["t.zf", "in.arrow"])
def test_every_load_names_its_bottleneck(sales, file):
    assert re.fullmatch(BOTTLENECK, succeed("load", file).stdout.splitlines()[-1])
    assert re.fullmatch(BOTTLENECK, report("load", file)["bottleneck"])


def test_trace_of_a_transfer(sales):
    succeed("load", "in.arrow", "--trace", "t.json", "--verify")
    assert len(named(read_trace("t.json"), "to_device")) == 1


def test_hostile_names_stay_text():
    name = '"}]\\\x1b[2J\n</script>'
    pack_table(pa.table({name: range(1000)}))
    file, trace = name.replace("/", "") + ".zf", name.replace("/", "") + ".json"
    Path("t.zf").rename(file)
    assert "\x1b" not in succeed("load", file, "--trace", trace).stdout
    assert named(read_trace(trace), "load")
    assert report("load", file, "--trace", trace, "--force")["trace"] == trace


def test_trace_is_written_as_other_outputs_are(sales):
    Path("t.json").write_text("mine")
    assert "--force" in refuse("load", "t.zf", "--trace", "t.json")
    assert Path("t.json").read_text() == "mine"
    assert "also an input" in refuse("load", "t.zf", "--trace", "t.zf", "--force")
    assert "absent/t.json" in refuse("load", "t.zf", "--trace", "absent/t.json")
    assert "absent.zf" in refuse("load", "absent.zf", "--trace", "new.json")
    assert "colour" in refuse("load", "t.zf", "--columns", "colour", "--trace", "new.json")
    assert "--trace" in refuse("load", "t.zf", "--force", status=2)
    assert "--trace" in refuse("load", "t.zf", "--trace", "", status=2)
    succeed("load", "t.zf", "--trace", "t.json", "--force")
    assert read_trace("t.json")


def test_a_load_that_fails_midway_leaves_its_trace(sales):
    damaged = bytearray(Path("t.zf").read_bytes())
    damaged[len(damaged) // 2] ^= 1
    Path("t.zf").write_bytes(damaged)
    result = run("load", "t.zf", "--trace", "t.json")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "damaged" in result.stderr
    (load,) = named(read_trace("t.json"), "load")
    assert load["args"] == {"failed": True}


@pytest.fixture(scope="module")
def ranges_of(tmp_path_factory):
    """Runs a program under a profiler of our own, checks that its ranges balance, and gives their names."""
    include = re.search(
        r"^ZIPFLOW_NVTX_INCLUDE:\w+=(.*)$", (BIN.parent / "CMakeCache.txt").read_text(), re.M
    )[1]
    if include.endswith("NOTFOUND"):
        pytest.skip("the build found no NVTX")
    listener = tmp_path_factory.mktemp("nvtx") / "listener.so"
    source = Path(__file__).with_name("nvtx_listener.cpp")
    subprocess.run(["g++", "-shared", "-fPIC", "-isystem", include, source, "-o", listener], check=True)

    def listen(*command):
        environment = {**os.environ, "NVTX_INJECTION64_PATH": str(listener)}
        lines = subprocess.run(command, capture_output=True, text=True, env=environment).stderr.splitlines()
        calls = [line.split("\t")[2:] for line in lines if line.startswith("nvtx\tZipFlow\t")]
        depths = defaultdict(int)
        for thread, call, _ in calls:
            depths[thread] += 1 if call == "push" else -1
            assert depths[thread] >= 0
        assert not any(depths.values())
        return {name for _, call, name in calls if call == "push"}

    return listen


def test_profilers_see_balanced_ranges(sales, ranges_of):
    assert "pack" in ranges_of(ZIPFLOW, "pack", "in.arrow", "-o", "again.zf")
    assert {"open", "pin", "load", "lay out", "wait"} <= ranges_of(ZIPFLOW, "load", "t.zf", "--pin")
    assert {"read and check", "decode"} <= ranges_of(ZIPFLOW, "unpack", "t.zf", "-o", "out.arrow")
    assert "load" in ranges_of(ZIPFLOW, "load", "t.zf", "--memory-limit", "1KiB")  # which fails
    assert "to_device" in ranges_of(ZIPFLOW, "load", "in.arrow")
    assert "to_host" in ranges_of(BIN / "transfer-array")
    assert {"spill", "restore"} <= ranges_of(BIN / "spill-on-failure")
