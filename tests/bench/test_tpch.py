"""The tpch suite on the CPU: its plans against DuckDB, and all that it does around them."""

import json
import shutil
import sys
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zipflow
from test_bench import BENCH, bench, measure
from tpch import chart
from tpch.answers import difference, with_ties
from tpch.data import Data
from tpch.engine import Engine
from tpch.isolation import Failure, run_isolated
from tpch.machine import Machine
from tpch.plans import PLANS
from tpch.standard import QUERIES, TABLES, Query, named_in, stock_fraction
from tpch.subjects import SUBJECTS, Settings, make_feed
from tpch.summary import summary
from unlucky_worker import UnluckyWorker

# Small, and yet every query finds something.
SCALE = 0.025
EVERY_QUERY = list(QUERIES.values())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = Data(tmp_path_factory.mktemp("tpch"), SCALE)
    folder.prepare(EVERY_QUERY)
    return folder


@pytest.fixture
def own_data(data, tmp_path):
    shutil.copytree(data.folder, tmp_path / data.folder.name)
    return Data(tmp_path, SCALE)


def check_plans(data, subject):
    feed = make_feed(subject, Settings(data, "", 5, Path(), 0), Machine(), EVERY_QUERY)
    for query in EVERY_QUERY:
        feed.begin_case(None)
        engine = Engine(feed, {table: data.statistics(table) for table in query.tables}, data.scale)
        assert difference(query, PLANS[query.name](engine), data.answer(query)) is None, query.name
        # Packing is told of the columns that the text names, and none is worth fetching twice.
        assert sorted(engine.columns_read) == named_in(query.template, sorted(set(engine.columns_read)))
        assert 0 < engine.stored_bytes < engine.raw_bytes or subject == "raw"


def test_every_query_finds_something(data):
    assert list(QUERIES) == list(PLANS) == [f"q{number}" for number in range(1, 23)]
    for query in EVERY_QUERY:
        answer = data.answer(query)
        assert len(answer) > 0, query.name
        assert not any(column.null_count for column in answer.columns), query.name


@pytest.mark.parametrize("subject", [name for name in SUBJECTS if name.startswith("zipflow")])
def test_plans_agree_with_duckdb(data, subject):
    check_plans(data, subject)


def test_plans_need_no_order_of_rows(own_data):
    random = np.random.default_rng(7)
    for table in TABLES:
        (file,) = own_data.files(table)
        schema = pa.schema(
            field.with_type(pa.string()) if field.type == pa.string_view() else field
            for field in own_data.schema(table)
        )
        rows = pa.Table.from_batches(own_data.read(table, schema))
        pq.write_table(rows.take(random.permutation(len(rows))), file, row_group_size=50_000)
    check_plans(own_data, "raw")


def test_a_repeated_primary_key_is_refused(own_data):
    (file,), (statistics,) = own_data.files("partsupp"), own_data.folder.glob("reference/partsupp-*")
    pq.write_table(pa.table({"ps_partkey": [1, 1, 1], "ps_suppkey": [2, 3, 2]}), file)
    statistics.unlink()
    with pytest.raises(RuntimeError, match="partsupp repeats its primary key"):
        own_data.prepare(EVERY_QUERY)


def test_a_table_in_parts_is_the_same_table(data, tmp_path):
    parted = Data(tmp_path, SCALE, part_scale=SCALE / 2)
    parted.generate(["partsupp"])
    assert sorted(tmp_path.glob("*/*/*")) == parted.files("partsupp")
    assert len(parted.files("partsupp")) == 2
    assert parted.packed("partsupp").read_bytes() == data.packed("partsupp").read_bytes()


def test_the_command_records_each_case_of_each_subject(data):
    records = measure(
        data.root,
        "tpch",
        "--scale",
        SCALE,
        "--cases=q14,q6/capped,q6",
        "--subjects=duckdb,zipflow",
        "--runs=5",
    )
    assert [(record["subject"], record["case"], record["runs"]) for record in records] == [
        *(("zipflow", case, 5) for case in ("q6", "q6/capped", "q14")),
        *(("duckdb", case, 5) for case in ("q6", "q14")),
    ]
    assert records[0]["raw_bytes"] == records[3]["raw_bytes"] == 28 * data.statistics("lineitem").rows
    assert records[1]["memory_limit"] == records[1]["raw_bytes"] // 10


def test_a_wrong_answer_fails_the_run_and_loses_no_other(own_data, tmp_path):
    (file,) = own_data.folder.glob("reference/q6-*")
    (revenue,) = pq.ParquetFile(file).read()["revenue"].to_pylist()
    pq.write_table(pa.table({"revenue": [revenue + Decimal("0.0001")]}), file)
    output = tmp_path / "records.jsonl"
    options = "--scale", SCALE, "--cases=q6,q14", "--subjects=raw", "--data", tmp_path, "--json", output
    result = bench("tpch", *options)
    assert result.returncode == 1
    assert f"WRONG tpch q6 raw: row 1 is ({revenue!r},)" in result.stderr
    records = map(json.loads, output.read_text().splitlines())
    assert [(record["case"], record["verified"]) for record in records] == [("q6", False), ("q14", True)]


def test_nvcomp_needs_a_gpu(tmp_path):
    result = bench("tpch", "--subjects=nvcomp", "--data", tmp_path)
    assert result.returncode == 1
    assert "nvcomp needs a GPU" in result.stderr
    assert not list(tmp_path.iterdir())


def test_an_error_in_the_library_of_nvcomp_reaches_python(data):
    library = BENCH.parents[1] / "bench" / "libzipflow-bench-nvcomp.so"
    if not library.exists() or zipflow.diagnose().gpus:
        pytest.skip("needs a build with nvCOMP, and no GPU")
    with pytest.raises(RuntimeError, match="needs an NVIDIA GPU"):
        make_feed("nvcomp", Settings(data, "", 5, library, 0), Machine(), [QUERIES["q11"]])


def test_the_python_can_be_chosen(tmp_path, monkeypatch):
    python = tmp_path / "other-python"
    python.write_text('#!/bin/sh\necho "$PYTHONPATH $1 $2"\n')
    python.chmod(0o755)
    monkeypatch.setenv("ZIPFLOW_PYTHON", str(python))
    monkeypatch.setenv("PYTHONPATH", "/wheels")
    build = BENCH.resolve().parents[1]
    assert bench("tpch").stdout == f"{build}/bench:{build}/python:/wheels -m tpch\n"


def test_the_fraction_of_q11_follows_the_scale():
    assert stock_fraction(1) == Decimal("0.0001")
    assert "* 0.0000010000\n" in QUERIES["q11"].text(100)


RANKING = Query("ranking", "SELECT name, score, share FROM players\nORDER BY score DESC\nLIMIT 3")
A, B, C, D, E = ("a", 9, 0.1), ("b", 7, 0.2), ("c", 7, 0.3), ("d", 7, 0.4), ("e", 1, 0.5)


def players(*rows):
    return pa.table(list(zip(*rows, strict=True)), names=["name", "score", "share"])


@pytest.mark.parametrize(
    ("rows", "is_right"),
    [
        ([A, B, C], True),
        ([A, D, B], True),
        ([("a", 9, 0.1 + 1e-16), B, C], True),
        ([("a", 9, 0.1 + 1e-10), B, C], False),
        ([("a", 9, float("nan")), B, C], False),
        ([("a", 9, None), B, C], False),
        ([("A", 9, 0.1), B, C], False),
        ([B, A, C], False),
        ([B, C, D], False),
        ([A, B, B], False),
        ([A, B, E], False),
        ([A, B], False),
        ([A, B, C, D], False),
    ],
)
def test_only_ties_and_rounding_may_differ(rows, is_right):
    reference = with_ties(RANKING, players(A, B, C, D, E))
    assert reference == players(A, B, C, D)
    assert (difference(RANKING, players(*rows), reference) is None) == is_right


def test_a_failure_costs_only_its_case():
    cases = ["work", "raise", "work", "spoil", "work", "crash", "work"]
    names, results = zip(*run_isolated(UnluckyWorker, cases, timeout=100), strict=True)
    assert list(names) == cases
    reasons = [failure.reason for failure in results[1::2]]
    assert reasons == ["ValueError: raise", "ValueError: spoil", "its process ended with -9"]
    first, after_raise, after_spoil, after_crash = (result["process"] for result in results[::2])
    assert first == after_raise != after_spoil != after_crash


def test_a_hang_and_a_failed_set_up_are_failures():
    results = dict(run_isolated(UnluckyWorker, ["hang", "no set-up", "work"], timeout=0.01))
    assert "--timeout" in results["hang"].reason
    assert results["no set-up"] == results["work"] == Failure("MemoryError: too large")


def record(subject, case, median_ms, **others):
    usual = {"suite": "tpch", "gpu": "A <card>", "scale": 10.0, "verified": True, "stored_bytes": 0}
    return {**usual, "subject": subject, "case": case, "median_ms": median_ms, **others}


RECORDS = [
    record("zipflow", "q1", 99.0),
    record("zipflow", "q1", 2.0, link_ms=1.6, stored_bytes=10),
    record("zipflow", "q1/capped", 2.1, memory_limit=200e6),
    record("zipflow", "q2", 4.0, stored_bytes=10),
    record("zipflow", "q3", 8.0, verified=False),
    record("nvcomp", "q1", 3.0, stored_bytes=20),
    *(record("duckdb", case, time) for case, time in (("q1", 8.0), ("q2", 64.0), ("q3", 500.0))),
    {"suite": "load"},
]


def test_the_summary_compares_the_latest_verified_records():
    assert summary(RECORDS).split("\n  ") == [
        "TPC-H at scale factor 10 on A <card>, with geometric means",
        "zipflow over nvcomp: 1.50x as fast (target 1.3x), 2.00x fewer bytes, in 1 of 22 queries",
        "zipflow over duckdb: 8.00x as fast (target 8x), in 2 of 22 queries",
        "q1: 1.25x the link's time for its bytes (target 1.15x)",
        "q1 within 200 MB: 1.05x its time (target 1.1x)",
    ]


def draw(records, folder, monkeypatch):
    (folder / "records.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    monkeypatch.setattr(
        sys, "argv", ["chart", str(folder / "records.jsonl"), "-o", str(folder / "chart.svg")]
    )
    chart.main()
    return ElementTree.parse(folder / "chart.svg").getroot()


def test_the_chart_places_each_time_on_a_log_scale(tmp_path, monkeypatch):
    marks = {
        path[0].text: [float(number) for number in path.get("transform")[len("translate(") : -1].split()]
        for path in draw(RECORDS, tmp_path, monkeypatch)
        if len(path) and ":" in path[0].text
    }
    assert len(marks) == 6
    two, four, eight = (
        marks[f"{name}.00 ms"] for name in ("ZipFlow, q1: 2", "ZipFlow, q2: 4", "DuckDB, q1: 8")
    )
    assert two[0] == eight[0] < four[0]
    assert two[1] - four[1] == pytest.approx(four[1] - eight[1], abs=0.2)
    assert chart.TOP < marks["DuckDB, q3: 500.00 ms"][1] < two[1] < chart.BOTTOM


def test_the_chart_does_not_mix_scales(tmp_path, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        draw([*RECORDS, record("zipflow", "q1", 20.0, scale=100.0)], tmp_path, monkeypatch)
    assert "scale factor 100" in capsys.readouterr().err
