"""`zipflow scan`: what it prints and writes, the keys that it reads, and how it fails."""

import json
import os
import select
import signal
import subprocess
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import ZIPFLOW, pack_table, read_ipc, refuse, round_trip, run, succeed, unpack, write_ipc

READERS = {"o.parquet": pq.read_table, "o.arrow": read_ipc, "o.zf": unpack, "o.csv": round_trip}


def printed(*flags):
    result = succeed("scan", "t.zf", *flags)
    assert result.stderr == ""
    return result.stdout


def test_it_prints_csv(sales):
    assert (
        printed("--where", "id % 49998 < 1") == '"id","city","price"\n0,"Oslo",0.00\n49998,"Oslo",22285.00\n'
    )
    totals = printed("--select", "city, count(*) AS n", "--group-by", "city")
    assert totals == '"city","n"\n"Lima",16667\n"Oslo",16667\n,16666\n'
    assert printed("--select", "id, city", "--where", "id < 0") == '"id","city"\n'
    assert printed("--select", "id, city", "--where", "id * 2 = 99998") == '"id","city"\n49999,"Lima"\n'
    assert printed("--select", "-id AS x", "--where", "-id > -2") == '"x"\n0\n-1\n'
    succeed("unpack", "t.zf", "-o", "all.csv")
    assert printed() == Path("all.csv").read_text()


def test_the_options_of_load(sales):
    flags = ["--row-groups", "4,1", "--memory-limit", "64MiB", "--threads", 1, "--pin", "--no-tune"]
    query = ["--select", "id, price", "--where", "id % 10000 = 0", "--narrow-decimals", "--device", "cpu"]
    succeed("scan", "t.zf", *query, *flags, "-o", "o.arrow", "--trace", "t.json")
    assert read_ipc("o.arrow")["id"].to_pylist() == [40_000, 10_000]
    assert pa.types.is_decimal64(read_ipc("o.arrow")["price"].type)
    assert "scan" in [event["name"] for event in json.loads(Path("t.json").read_text())["traceEvents"]]
    assert "--force" in refuse("scan", "t.zf", "-o", "o.arrow")
    assert "--force" in refuse("scan", "t.zf", "--trace", "t.json")
    assert "also an input" in refuse("scan", "t.zf", "-o", "t.zf", "--force")
    assert "memory limit" in refuse("scan", "t.zf", "--where", "id > 0", "--memory-limit", "1KiB")


@pytest.mark.parametrize("output", READERS)
def test_outputs(sales, output):
    Path("t.zf").rename("sales.zf")
    report = succeed("scan", "sales.zf", "--select", "id, city", "--where", "id % 7 = 0", "-o", output).stdout
    assert report.startswith(f"{output}: 7,143 rows")
    assert READERS[output](output).to_pylist() == sales.select(["id", "city"]).to_pylist()[::7]
    succeed("scan", "sales.zf", "--where", "id < 0", "-o", output, "--force")
    empty = READERS[output](output)
    assert (empty.num_rows, empty.column_names) == (0, sales.column_names)


def test_text_stays_text_but_cannot_steer_a_terminal():
    texts = ["007", "", None, 'a,"b"\nc', "\x1b[2J", "é\t"]
    pack_table(pa.table({"n": range(len(texts)), "text": texts}))
    Path("printed.csv").write_text(printed())
    terminal, its_end = os.openpty()
    assert run("scan", "t.zf", stdout=its_end).returncode == 0
    shown = b""
    while b"\\x09" not in shown and select.select([terminal], [], [], 60)[0]:
        shown += os.read(terminal, 1000)
    os.close(terminal)
    os.close(its_end)
    assert b'4,"\\x1b[2J"' in shown
    assert round_trip("printed.csv")["text"].to_pylist() == texts


def test_standard_output_that_is_full_or_closed(sales):
    with Path("/dev/full").open("w") as full:
        assert "standard output: No space left" in refuse("scan", "t.zf", stdout=full)
    reader, writer = os.pipe()
    os.close(reader)
    result = run("scan", "t.zf", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, "")


def test_ctrl_c_leaves_nothing(sales):
    # Progress on a terminal tells us that the output has been started.
    terminal, its_end = os.openpty()
    command = [ZIPFLOW, "scan", "t.zf", "--row-groups", ",".join("0" * 20_000), "-o", "o.parquet"]
    with subprocess.Popen(
        command, stderr=its_end, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as process:
        shown = os.read(terminal, 100) if select.select([terminal], [], [], 60)[0] else b""
        process.send_signal(signal.SIGINT)
    os.close(terminal)
    os.close(its_end)
    assert b"scanning" in shown
    assert process.returncode == -signal.SIGINT
    assert sorted(map(str, Path().iterdir())) == ["in.arrow", "t.zf"]


def test_keys_from_every_kind_of_file(sales):
    Path("a=b.csv").write_text("id,note\n7,x\n40000,y\n")
    Path("bare.csv").write_text("7\n40000\n")
    Path("none.csv").write_text("id\n")
    pq.write_table(pa.table({"id": pa.array([7, 40_000, 7], pa.uint16())}), "k.parquet")
    write_ipc("k.arrow", pa.table({"sum": [Decimal(7), Decimal(40_000)]}))
    write_ipc("coded.arrow", pa.table({"id": pa.array([40_000, 7]).dictionary_encode()}))
    succeed("scan", "t.zf", "--where", "id IN (7, 40000)", "-o", "k.zf")
    query = ["--select", "id", "--where", "id IN $k AND id NOT IN $none", "--keys", "none=none.csv"]
    for name in ["a=b.csv", "k.parquet", "k.arrow", "coded.arrow", "k.zf"]:
        assert printed(*query, "--keys", f"k={name}") == '"id"\n7\n40000\n'
    bare = printed(
        "--select", "count(*) AS n", "--where", "id IN $k", "--keys", "k=bare.csv", "--header-line", 0
    )
    assert bare == '"n"\n2\n'


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (pa.array([1, None]), "key 2 is null"),
        (pa.array(["1"]), "keys must be integers, not string"),
        (pa.array([2**63], pa.uint64()), str(2**63)),
    ],
)
def test_keys_that_are_refused(sales, keys, message):
    write_ipc("k.arrow", pa.table({"x": keys}))
    error = refuse("scan", "t.zf", "--where", "id IN $k", "--keys", "k=k.arrow")
    assert error.startswith("zipflow: k.arrow: column 'x': ")
    assert message in error


def test_failures(sales):
    for flags in [
        "-o out.xlsx",
        "-o same.csv --trace ./same.csv",
        "--where TRUE --where FALSE",
        "--where",
        "--keys k",
        "--keys k=",
        "--keys =in.arrow",
        "--keys k=in.arrow --keys k=in.arrow",
    ]:
        refuse("scan", "t.zf", *flags.split(), status=2)
    message = refuse("scan", "t.zf", "--where", "id > 1 AND colour = 2", "-o", "o.csv", status=2)
    assert all(words in message for words in ["t.zf", "where", "12", "colour"])
    # In a late row group, once the output has been started.
    assert "overflow" in refuse("scan", "t.zf", "--select", f"id * {2**63 // 45_000}", "-o", "o.csv")
    failed = run("scan", "t.zf", "--select", f"sum(id * {2**62})")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert refuse("scan", "absent.zf").startswith("zipflow: absent.zf: ")
    assert refuse("scan", "t.zf", "--keys", "k=absent.csv").startswith("zipflow: absent.csv: ")
