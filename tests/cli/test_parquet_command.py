"""`load`, `scan` and `inspect` of Parquet, and the paths that its columns take."""

from pathlib import Path

import arrow_types
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from arrow_types import random_table
from command import ROOT, refuse, report, succeed

SAMPLES = ROOT.parent / "shared/data/parquet"
ROWS = range(3000)
TRIPS = pa.table({"id": ROWS, "stops": [[row] for row in ROWS], "zone": [f"z{row % 3}" for row in ROWS]})


def write_mixed():
    pq.write_table(TRIPS, "t.parquet", row_group_size=1000, compression={"id": "zstd", "zone": "brotli"})


@pytest.mark.parametrize(
    "flags",
    [[], ["--memory-limit=2MB", "--row-groups=2,0"], ["--pin", "--narrow-decimals", "--views-as-offsets"]],
)
def test_every_type_is_verified(flags):
    # Arrow cannot write nested views, nor read lists of a fixed size that are null.
    nested = [kind for kind in arrow_types.NESTED if "view" not in str(kind) and "fixed" not in str(kind)]
    flat = [kind for kind in arrow_types.ALL if kind not in arrow_types.NESTED]
    pq.write_table(random_table(nested + flat, 900), "t.parquet", row_group_size=300)
    load = report("load", "t.parquet", "--verify", *flags)
    assert (load["path"], load["rows"]) == ("mixed", 600 if "--row-groups=2,0" in flags else 900)
    live = [column["name"] for column in load["columns"] if column["path"] == "live"]
    assert live == [str(kind) for kind in nested]


@pytest.mark.skipif(not SAMPLES.exists(), reason="there is no ../shared/data")
def test_the_formats_own_samples_are_verified():
    for sample in SAMPLES.glob("*.parquet"):
        if "corrupt" in sample.name:
            assert "checksum does not match" in refuse("load", sample)
        else:
            assert report("load", sample, "--verify")["verified"]


def test_each_column_names_its_path():
    write_mixed()
    assert report("load", "t.parquet")["columns"] == [
        {"name": "id", "path": "direct", "reason": None},
        {"name": "stops", "path": "live", "reason": "it is nested"},
        {"name": "zone", "path": "live", "reason": "it is compressed with Brotli"},
    ]
    assert (
        "'stops' read with Arrow and transferred live, since it is nested"
        in succeed("load", "t.parquet").stdout
    )
    assert report("load", "t.parquet", "--columns", "id")["path"] == "direct"
    assert report("load", "t.parquet", "--columns", "zone", "--verify")["path"] == "live"
    assert "Zstandard(PLAIN, RLE, RLE_DICTIONARY)" in succeed("inspect", "t.parquet").stdout
    assert "no row group 3" in refuse("load", "t.parquet", "--row-groups=3")
    assert "unknown column 'x'" in refuse("load", "t.parquet", "--columns=x")


def test_files_and_folders_under_a_limit():
    pq.write_to_dataset(TRIPS.drop_columns("stops"), "lake", partition_cols=["zone"], row_group_size=100)
    load = report("load", "lake", "--verify", "--memory-limit=40KB")
    assert load["rows"] == 3000
    assert 1 < load["batches"] < 30
    assert report("load", *Path("lake").glob("z*[01]/*"), "--verify")["rows"] == 2000
    assert succeed("scan", "lake", "--select=count(*) AS n", "--where=zone = 'z1'").stdout.split() == [
        '"n"',
        "1000",
    ]
    Path("lake/notes.txt").write_text("not a table at all")
    assert "notes.txt: " in refuse("load", "lake")


def test_verify_finds_a_difference():
    """Arrow's reader and the format disagree on the order of bits in BIT_PACKED levels."""
    pq.write_table(
        pa.table({"a": [None] * 4 + [0] * 4}), "t.parquet", compression="none", use_dictionary=False
    )
    header, runs = b"\x15\x10\x15\x00\x15\x06", b"\x02\x00\x00\x00\x03\xf0"
    whole = Path("t.parquet").read_bytes()
    assert (whole.count(header), whole.count(runs)) == (1, 1)
    Path("t.parquet").write_bytes(
        whole.replace(header, header[:-1] + b"\x08").replace(runs, b"\xf0" + bytes(5))
    )
    assert "column 'a': its values differ" in refuse("load", "t.parquet", "--verify")


def test_a_scan_reads_with_arrow_only_what_it_must():
    write_mixed()
    direct = succeed("scan", "t.parquet", "--select", "count(*) AS n", "--where", "id * 2 < 10")
    assert (direct.stdout.split(), direct.stderr) == (['"n"', "5"], "")
    live = succeed(
        "scan", "t.parquet", "--select", "id", "--where", "ZONE = 'z1' AND id % 1000 < 3", "--row-groups=1"
    )
    assert live.stdout.split() == ['"id"', "1000"]
    assert "column 'zone' was read with Arrow, since it is compressed with Brotli" in live.stderr
    succeed("scan", "t.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == TRIPS.to_pylist()
    Path("t.csv").write_text("a,b\n1,2\n3,4\n")
    assert succeed("scan", "t.csv", "--select", "sum(a * b) AS total").stdout.split() == ['"total"', "14"]


@pytest.mark.parametrize(
    "command",
    [
        "load lake/a.parquet lake/b/c.parquet --trace lake/b/c.parquet",
        "load lake --trace lake/a.parquet",
        "scan lake -o lake/b/c.parquet",
        "unpack lake -o lake/a.parquet",
    ],
)
def test_no_file_of_a_table_is_replaced(command):
    Path("lake/b").mkdir(parents=True)
    for name in ["lake/a.parquet", "lake/b/c.parquet"]:
        pq.write_table(TRIPS, name)
    assert "also an input" in refuse(*command.split(), "--force")
    for _ in range(2):
        succeed("load", "lake", "--trace", "lake/_trace.json", "--force")


def test_dictionaries_within_columns_are_verified():
    words = pa.dictionary(pa.int32(), pa.string())
    schema = pa.schema({"list": pa.list_(words), "pair": pa.struct({"a": words, "b": pa.float64()})})
    with pq.ParquetWriter("t.parquet", schema) as writer:
        for group in range(3):
            rows = [{"list": [f"{group}/{n}"], "pair": {"a": f"{n % 30 + group}", "b": n}} for n in range(50)]
            writer.write_table(pa.Table.from_pylist(rows, schema))
    assert report("load", "t.parquet", "--verify")["verified"]
