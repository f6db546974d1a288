"""Packing, opening and loading, from each library that users hold their tables in."""

import gc
import json
import pickle
import sys
from decimal import Decimal

import arrow_types
import numpy as np
import pyarrow as pa
import pytest
import zipflow
from command import assert_same


def round_trip(data, **options):
    return zipflow.open(zipflow.pack_to_bytes(data, **options)).load(device="cpu")


def test_every_type_survives(device):
    table = arrow_types.random_table(arrow_types.ALL, 300).replace_schema_metadata({"k": "v"})
    if device != "cpu":  # each plan is a kernel to compile
        table = table.select(range(0, table.num_columns, 4))
    batch = zipflow.open(zipflow.pack_to_bytes(table)).load(device=device)
    assert batch.device == device
    assert_same(pa.table(batch.to_cpu()), table)
    assert not any("'" in column.type for column in batch), "a type has no name"


def test_pandas():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {"n": [1, 2], "s": ["a", None], "c": pandas.Categorical(["x", "y"])}, index=[7, 3]
    )
    assert pa.table(round_trip(frame)).to_pandas().equals(frame)


def test_polars():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"n": [1, None], "s": ["a" * 20, None], "l": [[1.5], []]})
    assert polars.DataFrame(round_trip(frame)).equals(frame)


def test_duckdb():
    connection = pytest.importorskip("duckdb").connect()
    relation = connection.sql("select i, i::varchar as s from range(5000) t(i)")
    table = zipflow.open(zipflow.pack_to_bytes(relation, row_group_rows=1000))
    connection.register("packed", table)
    assert connection.sql("select sum(i), max(s) from packed").fetchall() == [(12497500, "999")]


def test_batches_readers_and_our_own_objects_pack(trips, packed, device):
    for source in trips.to_batches()[0], trips.to_reader(700), packed, packed.load(device=device):
        assert pa.table(round_trip(source)).equals(trips)
    assert pa.table(round_trip(packed.batches(device=device))).equals(trips)


@pytest.mark.parametrize("table", [pa.table({"x": pa.array([], pa.int8())}), pa.table({"x": [1]}).select([])])
def test_no_rows_or_no_columns(table):
    packed = zipflow.open(zipflow.pack_to_bytes(table))
    assert pa.table(packed.load(device="cpu")).shape == table.shape
    assert sum(packed.row_group_rows) == table.num_rows


def test_facts_need_no_decoding(trips, packed, tmp_path):
    assert (packed.rows, packed.row_groups, packed.row_group_rows) == (5000, 5, [1000] * 5)
    assert (packed.column_names, packed.format_version) == (trips.column_names, 1)
    assert packed.stored_bytes == (tmp_path / "trips.zf").stat().st_size
    assert pa.schema(packed) == trips.schema


def test_columns_and_row_groups_come_in_the_order_given(trips, packed, device):
    batch = packed.load(["zone", "id"], device, row_groups=np.array([3, 0]), threads=1, tune=False)
    expected = pa.concat_tables([trips.slice(3000, 1000), trips.slice(0, 1000)]).select(["zone", "id"])
    assert pa.table(batch.to_cpu()).equals(expected)
    assert (len(batch), batch.column_names, batch[-1].name) == (2000, ["zone", "id"], "id")
    assert (batch["zone"].null_count, batch["zone"].type) == (666, "string")
    assert 0 < batch.stored_bytes < batch.nbytes < sys.getsizeof(batch)
    assert "id" in batch
    assert "fare" not in batch


def test_types_can_arrive_narrower():
    table = pa.table(
        {"d": pa.array([Decimal("1.5")], pa.decimal128(9, 1)), "v": pa.array(["a"], "string_view")}
    )
    batch = zipflow.open(zipflow.pack_to_bytes(table)).load(narrow_decimals=True, views_as_offsets=True)
    assert pa.schema(batch).types == [pa.decimal64(9, 1), pa.string()]


def test_batches_fit_the_limit(trips, packed):
    assert [batch.rows for batch in packed.batches()] == [1000] * 5
    batches = list(packed.batches(device="cpu", memory_limit=80_000))
    assert 1 < len(batches) < 5
    assert all(batch.nbytes <= 80_000 for batch in batches)
    assert pa.concat_tables(map(pa.table, batches)).equals(trips)
    with pytest.raises(MemoryError):
        packed.load(memory_limit=1000)


def test_a_reader_streams_what_is_left(trips, packed):
    reader = packed.batches(device="cpu")
    next(reader)
    assert pa.table(reader).equals(trips.slice(1000))
    assert list(reader) == []


def test_options_reach_the_packer(trips, tmp_path):
    seen = []
    options = {"plans": {"id": "plain"}, "row_group_rows": 2500, "target": "resident", "independent": True}
    done = zipflow.pack(trips, tmp_path / "t.zf", progress=seen.append, **options)
    assert [progress.rows for progress in seen] == [2500, 5000]
    assert done == (5000, (tmp_path / "t.zf").stat().st_size)
    assert zipflow.pack_to_bytes(trips, threads=1, **options) == (tmp_path / "t.zf").read_bytes()
    table = zipflow.open(tmp_path / "t.zf")
    assert [part.plan for part in table.describe("id", 1).parts] == ["plain"]
    assert table.describe("zone").nulls == 833
    assert "void kernel(" in table.explain("fare")[0].source


def test_a_file_is_replaced_unless_forbidden(trips, packed, tmp_path):
    with pytest.raises(FileExistsError):
        zipflow.pack(trips, tmp_path / "trips.zf", overwrite=False)
    zipflow.pack(packed.batches(["id"], "cpu"), tmp_path / "trips.zf")
    assert zipflow.open(tmp_path / "trips.zf").column_names == ["id"]


def test_pinned_and_uploaded_copies_need_no_file(trips, packed, tmp_path, device):
    copies = [packed.pin(device)] + ([] if device == "cpu" else [packed.upload(device)])
    (tmp_path / "trips.zf").write_bytes(b"")
    for table in copies:
        assert pa.table(table.load(device=device).to_cpu()).equals(trips)


def test_results_outlive_their_table_and_its_bytes(trips):
    table = zipflow.open(bytearray(zipflow.pack_to_bytes(trips, row_group_rows=1000)))
    fares, reader = np.asarray(table.load(device="cpu")["fare"]), pa.RecordBatchReader.from_stream(table)
    table.close()
    del table
    gc.collect()
    assert np.array_equal(fares, trips["fare"])
    assert reader.read_all().equals(trips)


def test_bytes_are_held_until_the_table_is_closed(trips):
    data = bytearray(zipflow.pack_to_bytes(trips))
    table = zipflow.open(data)
    with pytest.raises(BufferError):
        data.clear()
    table.close()
    data.clear()


def test_a_closed_table_raises(packed):
    packed.close()
    packed.close()
    assert (packed.closed, repr(packed)) == (True, "<zipflow.Table, closed>")
    for use in (
        zipflow.Table.load,
        zipflow.Table.batches,
        zipflow.Table.pin,
        pa.table,
        pickle.dumps,
        zipflow.tune,
    ):
        with pytest.raises(ValueError, match="closed"):
            use(packed)


def test_pickles(trips, packed, device):
    for table in packed, zipflow.open(zipflow.pack_to_bytes(trips)):
        assert pa.table(pickle.loads(pickle.dumps(table))).equals(trips)
    batch = packed.load(device=device)
    assert len(pickle.dumps(batch)) < batch.nbytes / 2
    restored, zones = pickle.loads(pickle.dumps([batch, batch["zone"]]))
    assert (restored.device == "cpu") == (device == "cpu")
    assert pa.table(restored.to_cpu()).equals(trips)
    assert (zones.name, pa.array(zones.to_cpu())) == ("zone", trips["zone"].chunk(0))


def test_a_column_of_structs_pickles_as_a_column():
    points = pa.array([{"x": 1}, {"x": 2}])
    column = zipflow.open(zipflow.pack_to_bytes(pa.table({"p": points}))).load(device="cpu")["p"]
    restored = pickle.loads(pickle.dumps(column))
    assert (type(restored), restored.name, pa.array(restored)) == (zipflow.Column, "p", points)


def test_repr(trips):
    data = zipflow.pack_to_bytes(trips)
    columns = "\n  id    int64\n  fare  float64\n  zone  string"
    size = f"{len(data) / 1000:.1f} kB"
    table = zipflow.open(data)
    assert repr(table) == f"<zipflow.Table in memory: 5,000 rows, 3 columns, 1 row group, {size}>{columns}"
    assert repr(table.load(device="cpu")).endswith(f"kB>{columns}")
    assert repr(table.batches(device="cpu")) == f"<zipflow.BatchReader on cpu: 3 columns>{columns}"


def test_hostile_names_stay_text():
    names = ["\x1b[2J", "two\nlines", "\u202eevil", "", "x" * 1000, *(f"c{k}" for k in range(100))]
    nested = pa.array([{"\x07\n": 1}])
    batch = round_trip(pa.table([nested] * len(names), names=names))
    lines = repr(batch).split("\n")
    assert len(lines) == 22
    assert all(line.isprintable() and len(line) < 120 for line in [*lines, repr(batch[0])])
    assert batch.column_names == names


def test_a_name_that_is_not_utf8_can_be_loaded():
    rows = pa.record_batch([[1]], names=[b"a\xff"]).to_struct_array()
    table = zipflow.open(zipflow.pack_to_bytes(rows))
    assert table.load(table.column_names).column_names == ["a\udcff"]
    assert repr(table).endswith(r"'a\udcff'  int64")


def test_a_trace_names_the_bottleneck(packed):
    trace = zipflow.Trace()
    packed.load(trace=trace)
    assert trace.bottleneck().startswith("bottleneck: ")
    assert "load" in {event["name"] for event in json.loads(trace.json())["traceEvents"]}


def test_columns_that_are_read_apart_do_not_refer_to_each_other():
    placed = np.random.default_rng(1).integers(0, 1 << 20, 30_000)
    orders = pa.table({"placed": placed, "sent": placed + placed % 7})

    def references(sets):
        table = zipflow.open(zipflow.pack_to_bytes(orders, read_together=sets))
        return sum(len(table.describe(name).source_columns) for name in orders.column_names)

    assert (references([("placed", "sent")]), references([["placed"], ["sent"]])) == (1, 0)
    with pytest.raises(TypeError, match="each set of read_together must be a list, not str"):
        references(["placed", "sent"])
    with pytest.raises(zipflow.ArgumentError, match="'colour'"):
        references([["sent", "colour"]])
