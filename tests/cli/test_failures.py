"""Bad input, bad usage and a failing system give one clear line and leave nothing partial."""

import os
import random
import resource
import select
import signal
import struct
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from command import ZIPFLOW, assert_same, pack_table, refuse, report, run, succeed, unpack, write_ipc
from xxhash import xxh3_64_intdigest

READERS = [["inspect"], ["load"], ["unpack", "-o", "out.parquet"]]


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "frobnicate",
        "pack in.csv",
        "pack in.csv -o t.zf --threads -1",
        "pack in.csv -o t.zf --row-group-rows 0",
        "pack in.csv -o t.zf --plan dict(codes=bitpack)",
        "pack in.csv -o t.zf --delimiter ab",
        "unpack t.zf -o out.xlsx",
        "inspect t.zf --row-group 1",
        "load t.zf --device tpu",
        "load t.zf --memory-limit lots",
        "load t.zf --row-groups 0,x",
        "tune --device cpu",
        "doctor --verbose",
    ],
)
def test_bad_usage_exits_with_2(arguments):
    refuse(*arguments.split(), status=2)


@pytest.mark.parametrize("command", [*READERS, ["pack", "-o", "t.zf"]])
def test_missing_file(command):
    assert refuse(*command, "absent").startswith("zipflow: absent: ")


@pytest.mark.parametrize("command", READERS)
def test_unknown_column(sales, command):
    message = refuse(*command, "t.zf", "--columns", "id,nope")
    assert message.count("t.zf") == 1
    assert "nope" in message


@pytest.mark.parametrize("command", READERS)
def test_cut_file(sales, command):
    whole = Path("t.zf").read_bytes()
    for size in [0, 5, len(whole) // 2, len(whole) - 1]:
        Path("cut.zf").write_bytes(whole[:size])
        assert "cut.zf" in refuse(*command, "cut.zf")


@pytest.mark.parametrize("command", READERS)
def test_newer_version(sales, command):
    newer = bytearray(Path("t.zf").read_bytes())
    newer[8:12] = (1000).to_bytes(4, "little")  # it follows the magic bytes
    Path("new.zf").write_bytes(newer)
    assert "new.zf: format version 1000 is newer" in refuse(*command, "new.zf")


@pytest.mark.parametrize("command", [*READERS, ["scan"]])
def test_a_small_file_that_claims_gigabytes_is_refused_under_a_memory_cap(command):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))

    pack_table(pa.table({"x": [7] * 99}), "--plan", "x=constant")
    whole = Path("t.zf").read_bytes()
    # The row group, the array and the plan each have the count, which becomes 2^31 - 1.
    footer = whole[64:-24]
    assert footer.count(99) == 3
    footer = footer.replace(bytes([99]), b"\xff\xff\xff\xff\x07")
    trailer = struct.pack("<QQ", len(footer), xxh3_64_intdigest(footer)) + whole[-8:]
    Path("t.zf").write_bytes(whole[:64] + footer + trailer)
    assert "claims to decode to 17179869176 bytes" in refuse(*command, "t.zf", preexec_fn=cap_memory)


def test_a_flipped_bit_gives_an_error_or_the_right_table(sales):
    whole = Path("t.zf").read_bytes()
    rng = random.Random(1)
    refused = 0
    for position in [0, len(whole) - 1, len(whole) - 100, *rng.sample(range(len(whole)), 12)]:
        damaged = bytearray(whole)
        damaged[position] ^= 1 << rng.randrange(8)
        Path("bad.zf").write_bytes(damaged)
        if run("load", "bad.zf").returncode == 0:
            assert_same(unpack("bad.zf"), sales)
        else:
            assert refuse("unpack", "bad.zf", "-o", "never.arrow").count("bad.zf") == 1
            refused += 1
    assert refused >= 10


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("in.parquet", pq.write_table),
        ("in.orc", pyarrow.orc.write_table),
        ("in.arrow", lambda table, path: write_ipc(path, table)),
        ("in.arrows", lambda table, path: write_ipc(path, table, pa.ipc.new_stream)),
    ],
)
def test_cut_input(name, write):
    write(pa.table({"x": range(10_000)}), name)
    os.truncate(name, Path(name).stat().st_size // 2)
    assert refuse("pack", name, "-o", "t.zf").startswith(f"zipflow: {name}: ")


def test_ipc_offsets_that_point_outside_the_text():
    write_ipc("in.arrow", pa.table({"text": ["x" * 77, "y"]}))
    whole = Path("in.arrow").read_bytes()
    Path("in.arrow").write_bytes(whole.replace(b"\0\0\0\0M\0\0\0N", b"\0\0\0\0M\0\0\x70N"))
    assert "in.arrow: column 'text'" in refuse("pack", "in.arrow", "-o", "t.zf")


def test_inputs_with_different_schemas():
    write_ipc("1.arrow", pa.table({"x": [1]}))
    write_ipc("2.arrow", pa.table({"x": [0.5]}))
    message = refuse("pack", "1.arrow", "2.arrow", "-o", "t.zf")
    assert "2.arrow: column 1 is 'x' of type double, but in 1.arrow it is 'x' of type int64" in message


@pytest.mark.parametrize("plan", ["id=nope", "nope=bitpack"])
def test_bad_plan(sales, plan):
    assert "'nope'" in refuse("pack", "in.arrow", "-o", "u.zf", "--plan", plan)


@pytest.mark.parametrize(
    ("output", "column"),
    [("out.csv", pa.array([[1]])), ("out.csv", pa.array([b"\xff"])), ("out.parquet", pa.array([{}]))],
)
def test_a_type_that_the_output_cannot_hold(output, column):
    pack_table(pa.table({"fine": [1], "awkward": column}))
    assert "column 'awkward'" in refuse("unpack", "t.zf", "-o", output)


@pytest.mark.parametrize(
    ("command", "source", "output"), [("pack", "in.arrow", "u.zf"), ("unpack", "t.zf", "u.csv")]
)
def test_only_force_overwrites(sales, command, source, output):
    Path(output).write_text("precious")
    assert "--force" in refuse(command, source, "-o", output)
    assert Path(output).read_text() == "precious"
    succeed(command, source, "-o", output, "--force")
    assert Path(output).read_bytes() != b"precious"


def test_force_spares_inputs_and_special_files(sales):
    Path("link.zf").symlink_to("in.arrow")
    os.mkfifo("pipe.zf")
    for output in ["./in.arrow", "link.zf"]:
        assert "also an input" in refuse("pack", "in.arrow", "-o", output, "--force")
    assert "not a regular file" in refuse("pack", "in.arrow", "-o", "pipe.zf", "--force")
    assert "not a regular file" in refuse("pack", "pipe.zf", "-o", "u.zf")


@pytest.mark.parametrize("output", ["u.zf", "u.parquet", "u.arrow", "u.csv"])
def test_a_full_disk_keeps_the_old_output(sales, output):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

    Path(output).write_text("precious")
    command = ["pack", "in.arrow"] if output == "u.zf" else ["unpack", "t.zf"]
    message = refuse(*command, "-o", output, "--force", preexec_fn=limit_file_size)
    assert message.startswith(f"zipflow: {output}: ")
    assert "File too large" in message
    assert Path(output).read_text() == "precious"


def test_standard_output_that_is_full_or_closed(sales):
    with Path("/dev/full").open("w") as full:
        assert "No space left" in refuse("inspect", "t.zf", stdout=full)
    reader, writer = os.pipe()
    os.close(reader)
    result = run("inspect", "t.zf", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, "")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing(lineitem, sent):
    # Progress on a terminal tells us that the output has been started; a minute of input remains after that.
    terminal, its_end = os.openpty()
    command = [ZIPFLOW, "pack", *[lineitem.with_suffix(".parquet")] * 1000, "-o", "t.zf"]
    with subprocess.Popen(
        command, stderr=its_end, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as process:
        shown = os.read(terminal, 100) if select.select([terminal], [], [], 60)[0] else b""
        process.send_signal(sent)
    os.close(terminal)
    os.close(its_end)
    assert b"packing" in shown
    assert process.returncode == -sent
    assert list(Path().iterdir()) == []


def test_a_gpu_that_was_asked_for_must_exist(sales):
    assert "t.zf" in refuse("load", "t.zf", "--device", f"cuda:{len(report('doctor')['gpus'])}")


def test_tuning_needs_a_gpu(sales):
    absent = f"cuda:{len(report('doctor')['gpus'])}"
    assert "tuning needs a GPU" in refuse("tune", "t.zf", "--device", absent)
    assert refuse("tune", "absent.zf").startswith("zipflow: absent.zf: ")
    if report("doctor")["problem"] is not None:
        assert "needs a GPU" in refuse("tune")
        assert "needs a GPU" in refuse("pack", "absent.csv", "-o", "measured.zf", "--target", "measured")
