"""zipflow-bench as a user runs it, at a tiny scale and with no GPU."""

import importlib.util
import json
import os
import subprocess
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parents[2]
BENCH = Path(os.environ.get("ZIPFLOW_BIN", ROOT / "build" / "release" / "bin")) / "zipflow-bench"
FIELD_TYPES = {
    "suite": str,
    "case": str,
    "subject": str,
    "median_ms": float,
    "raw_bytes": int,
    "stored_bytes": int,
    "verified": bool,
    "gpu": str,
}


def bench(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [BENCH, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
    )


def measure(folder: Path, *arguments: object) -> list[dict[str, Any]]:
    output = folder / "records.jsonl"
    result = bench(*arguments, "--data", folder, "--json", output)
    assert result.returncode == 0, result.stderr
    records = [json.loads(line) for line in output.read_text().splitlines()]
    for record in records:
        assert {name: type(record[name]) for name in FIELD_TYPES} == FIELD_TYPES
        assert record["verified"]
        assert record["min_ms"] <= record["median_ms"] <= record["max_ms"]
        assert record["case"] in result.stdout
    return records


def assert_one_line(result: subprocess.CompletedProcess[str], status: int, text: str) -> None:
    assert result.returncode == status
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert line.startswith("zipflow-bench: ")
    assert text in line


def test_cpu_measures_both_subjects_on_the_same_types(tmp_path: Path) -> None:
    records = measure(tmp_path, "cpu", "--scale", 0.002, "--threads", "1,2", "--runs", 5)
    assert [(record["case"], record["subject"]) for record in records] == [
        (f"lineitem/{operation}/{threads}", subject)
        for operation in ("pack", "decode")
        for threads in (1, 2)
        for subject in ("zipflow", "pyarrow")
    ]
    for ours, peer in zip(records[::2], records[1::2], strict=True):
        assert ours["types"] == peer["types"]
        assert ours["runs"] == peer["runs"] == 5
        assert 0 < ours["stored_bytes"] < ours["raw_bytes"] == peer["raw_bytes"]
        assert ours["raw_bytes"] / ours["rows"] == pytest.approx(136.8, abs=1)
    assert [path.name for path in tmp_path.glob("*/*")] == ["lineitem.parquet"]


def seed_orders(folder: Path, scale: str, rows: int) -> None:
    """Puts a table where the benchmark finds it, which is much quicker than generating one."""
    (folder / f"sf{scale}").mkdir()
    table = pa.table({"key": range(rows), "clerk": [f"clerk {row % 7}" for row in range(rows)]})
    pq.write_table(table, folder / f"sf{scale}" / "orders.parquet", row_group_size=300)


def test_cases_and_subjects_narrow_a_run_on_reused_data(tmp_path: Path) -> None:
    seed_orders(tmp_path, "1", rows=1000)
    records = measure(tmp_path, "cpu", "--threads=1", "--cases=orders", "--subjects=zipflow")
    assert [(record["case"], record["subject"], record["rows"]) for record in records] == [
        ("orders/pack/1", "zipflow", 1000),
        ("orders/decode/1", "zipflow", 1000),
    ]


def test_memory_compares_two_scales(tmp_path: Path) -> None:
    seed_orders(tmp_path, "1", rows=100)
    seed_orders(tmp_path, "10", rows=1000)
    small, large = measure(tmp_path, "memory", "--cases=orders")
    assert (small["case"], large["case"]) == ("orders/sf1", "orders/sf10")
    assert large["growth"] == pytest.approx(large["peak_bytes"] / small["peak_bytes"])


@pytest.mark.parametrize(
    "suite", ["load", "decode", "load,decode", "codecs", "encodings", "plugins", "spill", "live"]
)
def test_gpu_suites_say_what_is_missing(tmp_path: Path, suite: str) -> None:
    assert_one_line(bench(suite, "--data", tmp_path), 1, "GPU")
    assert not list(tmp_path.iterdir())


def test_codec_cases_are_checked_before_the_gpu_is() -> None:
    known = "lz4,zstd/decode,deflate/encode/text,snappy/decode/skewed/ragged,table-rans/decode/source"
    known += ",gzip/encode/text,snappy-framed/decode/skewed/ragged"
    assert_one_line(bench("codecs", "--cases", known), 1, "GPU")
    assert_one_line(bench("codecs", "--cases", "lz4/dec"), 2, "lz4/dec")


@pytest.mark.parametrize(
    "cases",
    [
        "skewed/compress,skewed/compress+spill,random/compress+spill",
        "sorted,low-cardinality/compress+spill/pageable,lineitem,bfloat16",
        "stress",
        "stress/full-card",
    ],
)
def test_spill_accepts_its_cases_and_subjects(tmp_path: Path, cases: str) -> None:
    subjects = "zipflow,zipflow-reused,zipflow-roomy,zipflow-call,raw,nvcomp,nvcomp-dense"
    result = bench("spill", "--cases", cases, "--subjects", subjects, "--seconds", 1, "--data", tmp_path)
    assert_one_line(result, 1, "GPU")


@pytest.mark.parametrize(
    "cases", ["pinned,pageable,random", "alternating,small/1MiB,to-host", "pinned/2-cores"]
)
def test_live_accepts_its_cases_and_subjects(tmp_path: Path, cases: str) -> None:
    subjects = "zipflow,zipflow-forced,raw,staged,best"
    result = bench("live", "--cases", cases, "--subjects", subjects, "--traces", tmp_path, "--data", tmp_path)
    assert_one_line(result, 1, "GPU")


def test_all_goes_on_past_the_suites_that_fail(tmp_path: Path) -> None:
    output = tmp_path / "records.jsonl"
    output.write_text("an earlier run\n")
    subjects = "zipflow,unfused"  # which tpch lacks
    flags = ["--scale", 0.01, "--subjects", subjects, "--threads", 1, "--runs", 5, "--input", __file__]
    result = bench("all", *flags, "--data", tmp_path, "--json", output)
    assert result.returncode == 1
    assert result.stderr.endswith(
        "failed: load,decode,tuning,codecs,encodings,plugins,spill,live,recompile\n"
    )
    records = [json.loads(line) for line in output.read_text().splitlines()]
    assert {record["suite"] for record in records} == {"tpch", "ingest", "cpu", "memory", "zfzip"}
    assert {record["threads"] for record in records if record["suite"] == "cpu"} == {1}


def test_an_unwritable_report_fails_before_any_work(tmp_path: Path) -> None:
    assert_one_line(bench("cpu", "--json", tmp_path / "absent" / "records.jsonl"), 1, "records.jsonl")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ([], "suite"),
        (["sprint"], "sprint"),
        (["all,cpu"], "all"),
        (["all", "--cases", "orders"], "--cases"),
        (["cpu", "--colour"], "--colour"),
        (["cpu", "--runs", "1"], "--runs"),
        (["cpu", "--scale", "0"], "--scale"),
        (["cpu", "--cases", "invoices"], "invoices"),
        (["load", "--subjects", "zipflow,gzip"], "gzip"),
        (["spill", "--cases", "skewed/spill"], "skewed/spill"),
        (["spill", "--cases", "zipf"], "zipf"),
        (["spill", "--cases", "orders"], "orders"),
        (["spill", "--seconds", "0"], "--seconds"),
        (["live", "--cases", "orders"], "orders"),
        (["live", "--cases", "pin"], "pin"),
        (["tpch", "--cases", "q23"], "q23"),
        (["tpch", "--cases", "q2/capped"], "q2/capped"),
        (["tpch", "--cases", "orders"], "orders"),
        (["tpch", "--subjects", "pyarrow"], "pyarrow"),
        (["cpu", "--cases", "q1"], "q1"),
        (["encodings", "--cases", "random"], "random"),
        (["load", "--cases", "skewed/compress"], "skewed/compress"),
    ],
)
def test_bad_usage_exits_with_2(arguments: list[str], text: str) -> None:
    assert_one_line(bench(*arguments), 2, text)


def test_help_names_every_suite() -> None:
    result = bench("--help")
    assert result.returncode == 0
    suites = ("load", "decode", "codecs", "encodings", "spill", "live", "tpch", "cpu", "memory")
    assert all(f"\n  {suite} " in result.stdout for suite in suites)


def test_zfzip_races_its_peers(tmp_path: Path) -> None:
    flags = ["--input", __file__, "--cases", "gzip/compress,lz4,scaling/decompress", "--threads", "1,3"]
    records = measure(tmp_path, "zfzip", *flags, "--runs", 5)
    assert [(record["case"], record["subject"], record["threads"]) for record in records[1::2]] == [
        ("gzip/compress", "pigz", 3),
        ("lz4/compress", "lz4", 3),
        ("lz4/decompress", "lz4", 3),
        ("lz4/decompress-stock", "lz4", 3),
        ("scaling/decompress/1", "pigz", 1),
        ("scaling/decompress/3", "pigz", 3),
    ]
    assert {record["subject"] for record in records[::2]} == {"zipflow"}
    assert all(record["stored_bytes"] < record["raw_bytes"] for record in records)
    assert bench("zfzip", "--cases", "xz").returncode == 2


def test_recompile_says_what_is_missing() -> None:
    result = bench("recompile")
    assert result.returncode == 1
    assert "needs a" in result.stderr


def test_ingest_verifies_both_subjects(tmp_path: Path) -> None:
    cases = ["parquet-snappy", "parquet-zstd/duckdb", "hdf5"]
    cases += ["zarr"] if importlib.util.find_spec("zarr") else []
    records = measure(tmp_path, "ingest", "--scale", 0.002, "--cases", ",".join(cases))
    assert [(record["case"], record["subject"]) for record in records] == [
        (case, subject) for case in cases for subject in ("cpu", "zipflow")
    ]
    assert all(0 < record["stored_bytes"] < record["raw_bytes"] for record in records)
    assert_one_line(bench("ingest", "--cases", "q1"), 2, "q1 is not a case of ingest")
