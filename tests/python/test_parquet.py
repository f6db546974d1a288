"""Parquet from pyarrow, DuckDB and Polars, read where it lies, against pyarrow's own reading."""

import base64
import datetime
import pickle
import struct
import uuid
from pathlib import Path

import arrow_types
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
import zipflow
from arrow_types import random_table

SAMPLES = Path(__file__).resolve().parents[3] / "shared/data/parquet"
FLAT = [kind for kind in arrow_types.ALL if kind not in arrow_types.NESTED]
FLAT += [pa.decimal128(5, 1), pa.decimal128(15, 2), pa.decimal256(12, 3)]
FLAT += [pa.dictionary(pa.uint16(), pa.large_string(), ordered=True), pa.dictionary(pa.int64(), pa.binary())]


def bits(column):
    array = column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
    if not pa.types.is_floating(array.type):
        return array
    return array.combine_chunks().view(getattr(pa, f"uint{array.type.bit_width}")())


def assert_same(batch, expected):
    ours = pa.table(batch.to_cpu())
    ours.validate(full=True)
    # Through the C interface too, which renames the entries of maps.
    schema = pa.Schema._import_from_c_capsule(expected.schema.__arrow_c_schema__())
    assert ours.schema.equals(schema, check_metadata=True), f"{ours.schema}\n\n{schema}"
    assert ours.num_rows == expected.num_rows
    for name, column, theirs in zip(ours.column_names, ours.columns, expected.columns, strict=True):
        assert bits(column).equals(bits(theirs)), name


def assert_reads(path, device="cpu", live=()):
    table = zipflow.open(path)
    assert [name for name, way in table.column_paths.items() if way != "direct"] == list(live)
    assert_same(table.load(device=device), pq.read_table(path))


@pytest.fixture(scope="module")
def flat():
    table = random_table(FLAT, 3000)
    return table.append_column("zoned", table["timestamp[s]"].cast(pa.timestamp("s", "Europe/Paris")))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


@pytest.mark.skipif(not SAMPLES.exists(), reason="there is no ../shared/data")
@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.parquet")), ids=lambda sample: sample.stem)
def test_the_formats_own_samples(sample, device):
    if "corrupt" in sample.name:
        with pytest.raises(zipflow.CorruptError, match="column 'a', row group 0: page 0: .* checksum"):
            zipflow.open(sample).load(device=device)
    else:
        assert_reads(sample, device, [f.name for f in pq.read_schema(sample) if pa.types.is_nested(f.type)])


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4"])
def test_pyarrows_codecs_and_pages(flat, path, device, codec, version):
    options = {"row_group_size": 1700, "data_page_size": 600, "write_batch_size": 100}
    pq.write_table(
        flat, path, compression=codec, data_page_version=version, write_page_checksum=True, **options
    )
    assert_reads(path, device)


@pytest.mark.parametrize(
    "options",
    [
        {"use_dictionary": False},
        {"dictionary_pagesize_limit": 40, "write_batch_size": 64},
        {"store_schema": False},
        {"version": "1.0", "coerce_timestamps": "ms", "allow_truncated_timestamps": True},
        {"use_deprecated_int96_timestamps": True},
        {"store_decimal_as_integer": True},
        {"write_statistics": False, "write_page_index": True},
    ],
    ids=lambda options: next(iter(options)),
)
def test_pyarrows_options(flat, path, device, options):
    pq.write_table(flat, path, **options)
    assert_reads(path, device)


@pytest.mark.parametrize(
    ("encoding", "kinds"),
    [
        ("DELTA_BINARY_PACKED", [*arrow_types.INTEGERS, *arrow_types.TIMES]),
        ("DELTA_LENGTH_BYTE_ARRAY", [*arrow_types.STRINGS, pa.binary()]),
        ("DELTA_BYTE_ARRAY", [*arrow_types.STRINGS, *arrow_types.BINARIES, *arrow_types.DECIMALS]),
        ("BYTE_STREAM_SPLIT", [*arrow_types.INTEGERS, *arrow_types.FLOATS, *arrow_types.DECIMALS]),
        ("RLE", [pa.bool_()]),
    ],
)
def test_pyarrows_encodings(path, device, encoding, kinds):
    pq.write_table(
        random_table(kinds, 3000), path, use_dictionary=False, column_encoding=encoding, data_page_size=999
    )
    assert_reads(path, device)


@pytest.mark.parametrize("rows", [0, 1])
def test_few_rows(flat, path, device, rows):
    pq.write_table(flat.slice(0, rows), path)
    assert_reads(path, device)


def test_required_columns_all_nulls_extensions_and_metadata(path, device):
    columns = {
        "required": pa.array(range(9)),
        "absent": pa.nulls(9, pa.string()),
        "id": pa.array([uuid.UUID(int=k).bytes for k in range(9)], pa.uuid()),
        "json": pa.array(["{}"] * 9, pa.json_()),
        "payload": pa.array(np.array([0x7FF8_0000_0000_0000 + k for k in range(9)]).view("f8")),
    }
    fields = [
        pa.field(n, c.type, n != "required", {"unit": n, "PARQUET:field_id": "7"}) for n, c in columns.items()
    ]
    table = pa.table(columns, pa.schema(fields, {"source": "test"}))
    for store_schema in [True, False]:
        pq.write_table(table, path, store_schema=store_schema)
        assert_reads(path, device)


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "zstd", "lz4"])
def test_duckdb(path, device, codec, version):
    values = """i, i % 7 = 0, (i % 200 - 100)::tinyint, (hash(i) % 65536)::usmallint, hash(i),
        (hash(i) >> 34)::uinteger, (hash(i) >> 35)::int * (i % 2 * 2 - 1)::int, i / 7, (i / 3)::float,
        i::hugeint, (i / 8)::decimal(4, 0), (-i / 8)::decimal(18, 3), (-i * 1e20)::decimal(38, 5),
        'text ' || i, 'kind ' || i % 5, md5(i::text)::blob, md5(i::text)::uuid, date '2000-01-01' + i::int,
        time '01:00' + to_seconds(i), to_timestamp(i), make_timestamp(i), make_timestamp(i)::timestamp_ns,
        to_days(i::int), 'b'::enum('a', 'b'), null::int"""
    relation = duckdb.sql(f"select {values} from range(5000) t(i)")
    with_nulls = ", ".join(
        f"if(hash(#1 + {k}) % 4 = 0, null, #{k + 1}) as c{k}" for k in range(len(relation.columns))
    )
    options = f"compression {codec}, parquet_version {version}, row_group_size 2048"
    duckdb.sql(f"copy (select {with_nulls} from relation) to '{path}' ({options})")
    assert_reads(path, device)


def test_duckdbs_wide_deltas_which_pyarrow_refuses(path, device):
    values = "select (hash(i) >> 32)::uinteger as a, (a::long - 2147483648)::int as b from range(5000) t(i)"
    duckdb.sql(f"copy ({values}) to '{path}' (parquet_version v2)")
    assert_same(zipflow.open(path).load(device=device), pa.table(duckdb.sql(values)))


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "zstd", "lz4"])
def test_polars(path, device, codec):
    polars = pytest.importorskip("polars")
    kinds = [pa.null(), pa.bool_(), *arrow_types.INTEGERS, *arrow_types.FLOATS[1:], pa.decimal128(38, 10)]
    kinds += [pa.decimal128(9, 2), *arrow_types.TIMES, pa.string(), pa.binary(), arrow_types.DICTIONARIES[0]]
    frame = polars.from_arrow(random_table(kinds, 3000))
    frame = frame.with_columns(level=polars.lit("low", polars.Enum(["low", "high"])))
    frame.write_parquet(path, compression=codec, row_group_size=1300, data_page_size=700)
    assert_reads(path, device)


def test_categories_keep_their_order_and_widen_when_they_must(path):
    def write(*parts):
        arrays = [pa.DictionaryArray.from_arrays(pa.array([1, None], pa.int8()), part) for part in parts]
        pq.write_table(pa.table({"c": pa.chunked_array(arrays)}), path, row_group_size=2)

    write(["unused", "z", "a"], ["a", "new"])
    ours = pa.array(zipflow.open(path).load(device="cpu")["c"])
    assert ours.equals(pq.read_table(path)["c"].combine_chunks())
    write(*([f"{part} {k}" for k in range(100)] for part in "ab"))
    ours = pa.array(zipflow.open(path).load(device="cpu")["c"])
    assert (ours.type.index_type, ours.to_pylist()) == (pa.int32(), ["a 1", None, "b 1", None])
    assert [batch.rows for batch in zipflow.open(path).batches(device="cpu", memory_limit=1 << 20)] == [2, 2]


def categories(entries, ordered=False):
    codes = pa.array(range(len(entries)), "int8")
    return pa.table({"c": pa.DictionaryArray.from_arrays(codes, entries, ordered=ordered), "x": codes})


def write_groups(path, tables):
    with pq.ParquetWriter(path, tables[0].schema) as writer:
        for table in tables:
            writer.write_table(table)


@pytest.mark.parametrize(("second", "ordered"), [(["lo", "hi", "top"], True), (["lo", "mid", "hi"], False)])
def test_categories_stay_ordered_only_if_their_row_groups_agree(path, second, ordered):
    write_groups(path, [categories(["lo", "hi"], True), categories(second, True)])
    table = zipflow.open(path)
    assert pa.table(table.load(device="cpu"))["c"].type.ordered == ordered
    batches = [pa.record_batch(batch) for batch in table.batches(device="cpu", memory_limit=1 << 26)]
    assert batches[-1]["c"].dictionary.to_pylist() == second


def test_a_scan_takes_more_categories_than_their_indices_can(path, device):
    write_groups(path, [categories([f"{group}.{k}" for k in range(100)]) for group in range(3)])
    found = pa.table(zipflow.open(path).scan("c", where="x = 99", device=device).to_cpu())
    assert found["c"].to_pylist() == ["0.99", "1.99", "2.99"]


def test_categories_count_against_the_memory_limit(path):
    write_groups(path, [categories([str(k) * 5000 for k in range(10, 20)])] * 100)
    table = zipflow.open(path)
    with pytest.raises(zipflow.OutOfMemoryError):
        table.load(device="cpu", memory_limit=4 << 20)
    assert sum(batch.rows for batch in table.batches(device="cpu", memory_limit=4 << 20)) == 1000


def test_live_columns_are_not_read_far_past_the_memory_limit(path):
    write_groups(path, [pa.table({"lists": [np.zeros(1 << 17, "int64")]})] * 64)
    table, usual = zipflow.open(path), pa.default_memory_pool()
    before = usual.total_bytes_allocated()
    with pytest.raises(zipflow.OutOfMemoryError):
        table.load(device="cpu", memory_limit=1 << 20)
    assert usual.total_bytes_allocated() - before < 32 << 20


def test_options_that_change_types(path, device):
    table = random_table([pa.decimal128(15, 2), pa.decimal128(19, 2), pa.string_view()], 500)
    wanted = table.cast(
        pa.schema(
            zip(table.column_names, [pa.decimal64(15, 2), pa.decimal128(19, 2), pa.string()], strict=True)
        )
    )
    for codec in ["snappy", "brotli"]:
        pq.write_table(table, path, compression=codec)
        assert_same(
            zipflow.open(path).load(device=device, narrow_decimals=True, views_as_offsets=True), wanted
        )


def test_a_folder_with_partitions(trips, tmp_path, device):
    table = trips.append_column("year", pa.array(np.arange(5000) % 3 + 2020))
    table = table.set_column(2, "zone", pa.array(["a b/c", "süd", None, "7"]).take(np.arange(5000) % 4))
    pq.write_to_dataset(table, tmp_path, partition_cols=["year", "zone"])
    (tmp_path / "_SUCCESS").touch()
    opened = zipflow.open(tmp_path)
    theirs = pyarrow.dataset.dataset(tmp_path, partitioning="hive").to_table()
    ours = pa.table(opened.load(device=device).to_cpu())
    assert ours.schema.types[2:] == [
        pa.dictionary(pa.int32(), pa.int32()),
        pa.dictionary(pa.int32(), pa.string()),
    ]
    assert ours.cast(theirs.schema).equals(theirs)
    found = opened.scan("zone, count(*) AS n", "year = 2021", "zone", device=device)
    assert pa.table(found).to_pydict() == {"zone": ["7", "a b/c", "süd", None], "n": [417, 417, 417, 416]}
    for where, rows in [("year = 2021", 1667), ("zone = 'süd' AND year > 2021", 417), ("zone < '8'", 1250)]:
        found = opened.scan("count(id) AS n", where, device=device)
        assert pa.table(found)["n"][0].as_py() == rows
        assert found.stored_bytes < 0.4 * opened.load(["id"], "cpu").stored_bytes


def test_only_over_2_gib_of_text_is_widened(path, device, is_small):
    rows = 2100
    size, kind, way = (1 << 10, pa.string(), "direct") if is_small else (1 << 20, pa.large_string(), "live")
    codes = pa.DictionaryArray.from_arrays(np.arange(rows) % 2, ["a" * size, "b" * size])
    pq.write_table(pa.table({"text": codes}), path, row_group_size=700, store_schema=False)
    text = pa.array(zipflow.open(path).load(device=device).to_cpu()["text"])
    assert (text.type, len(text), text[-1].as_py() == "b" * size) == (kind, rows, True)
    pq.write_table(pa.table({"text": codes}), path, store_schema=False)
    assert zipflow.open(path).column_paths == {"text": way}


def test_more_files_than_are_kept_open(trips, tmp_path):
    paths = [tmp_path / f"{k}.parquet" for k in range(100)]
    for k, each in enumerate(paths):
        pq.write_table(trips.slice(50 * k, 50), each, compression=["snappy", "zstd"][k % 2])
    table = zipflow.open(paths)
    assert_same(pickle.loads(pickle.dumps(table)).load(device="cpu"), trips)
    pq.write_table(trips, paths[7])
    with pytest.raises(zipflow.CorruptError, match=r"7\.parquet: .*changed after it was opened"):
        table.load(device="cpu")
    with pytest.raises(zipflow.ArgumentError, match="no files"):
        zipflow.open([])


def test_batches_bytes_and_what_only_packed_tables_do(trips, path, device):
    pq.write_table(trips, path, row_group_size=500)
    table = zipflow.open(path.read_bytes())
    assert (table.rows, table.row_group_rows, table.format_version) == (5000, [500] * 10, 0)
    assert pa.table(table).equals(trips)
    batches = [pa.table(each.to_cpu()) for each in table.batches(device=device, memory_limit=100_000)]
    assert 1 < len(batches) < 10
    assert pa.concat_tables(batches).equals(trips)
    assert_same(table.pin().load(["zone"], device, row_groups=[2]), trips.select(["zone"]).slice(1000, 500))
    assert table.describe("zone").parts[0].plan == "Snappy(PLAIN, RLE, RLE_DICTIONARY)"
    assert any("Inflate" in kernel.stages for kernel in table.explain("zone"))
    with pytest.raises(zipflow.OutOfMemoryError, match="load it in batches"):
        table.load(device=device, memory_limit=50_000)


@pytest.mark.parametrize("limit", [None, 3_000_000])
@pytest.mark.parametrize(
    "query",
    [
        ("zone, kind, count(*), sum(price), min(note), max(day)", "id % 3 <> 0", "zone, kind"),
        ("id, kind, note, price * 2", "note LIKE '%77%' OR kind IS NULL AND id < 40"),
        ("count(*)", "day > DATE '2000-03-01' AND price < -3"),
        ("count(*)", "fare > 1e9"),
        ("id", "note = 'note 99999'"),
        ("id", "id < 0"),
        ("count(*)",),
    ],
)
def test_a_scan_gives_what_it_does_on_a_packed_table(path, device, query, limit):
    rows = np.arange(100_000)
    table = pa.table(
        {
            "id": rows,
            "zone": pa.array(["north", "süd", None]).take(rows % 3),
            "kind": pa.array(["b", None, "a", "c"]).take(rows // 30_000).dictionary_encode(),
            "note": pa.array(np.char.add("note ", rows.astype(str))),
            "price": pa.array(rows // 1000 - 50, pa.int32()).cast(pa.decimal128(15, 2)),
            "day": pa.array(
                rows // 1000 + (datetime.date(2000, 1, 1) - datetime.date(1970, 1, 1)).days, pa.int32()
            ).cast(pa.date32()),
            "fare": np.where(rows == 500, np.nan, rows / 4),
        }
    )
    pq.write_table(table, path, row_group_size=5000)
    expected = pa.table(zipflow.scan(table, *query, device="cpu")).to_pylist()
    opened = zipflow.open(path)
    assert pa.table(opened.scan(*query, device=device, memory_limit=limit).to_cpu()).to_pylist() == expected
    batches = opened.scan_batches(*query, device=device, memory_limit=limit)
    assert [row for batch in batches for row in pa.table(batch.to_cpu()).to_pylist()] == expected


def test_a_scan_skips_row_groups_by_their_statistics(path):
    rows = np.arange(1000)
    columns = {
        "unsigned": (rows * 4_000_000).astype("u4"),
        "text": [f"é{row:03}" for row in rows],
        "decimal": pa.array(rows - 500, pa.int32()).cast(pa.decimal128(30, 2)),
        "real": rows / 2,
    }
    pq.write_table(pa.table(columns), path, row_group_size=100)
    table = zipflow.open(path)
    for where in ["unsigned > 3700000000", "text > 'é925'", "decimal < -426", "real < 37"]:
        found = table.scan("count(*) AS n", where, device="cpu")
        assert pa.table(found)["n"][0].as_py() == 74
        assert found.stored_bytes < 1.5 * table.describe(where.split()[0]).stored_bytes


def test_nested_and_brotli_columns_go_live(path, device):
    table = random_table(
        [pa.int64(), *arrow_types.NESTED[:2], pa.string(), arrow_types.NESTED[4], pa.float64()], 900
    )
    table = table.rename_columns(["id", "a.b", "views", "packed", "map", "real"]).replace_schema_metadata(
        {"a": "b"}
    )
    pq.write_table(table, path, row_group_size=400, compression={"packed": "brotli", "real": "zstd"})
    assert_reads(path, device, live=["a.b", "views", "packed", "map"])
    expected = pq.read_table(path)
    for opened in [zipflow.open(path), zipflow.open(path.read_bytes()).pin()]:
        assert "4 columns read by pyarrow" in repr(opened)
        assert pa.schema(opened) == expected.schema
        chosen = opened.load(iter(["map", "id", "a.b"]), device, row_groups=[2])
        assert_same(chosen, expected.select(["map", "id", "a.b"]).slice(800))
        assert chosen["id"].device == chosen["map"].device == device
        for k, batch in enumerate(opened.batches(device=device, memory_limit=1 << 20)):
            assert_same(batch, expected.slice(400 * k, 400))
    narrowed = pa.table(opened.load(["map", "views"], "cpu", narrow_decimals=True, views_as_offsets=True))
    assert narrowed["map"].type.item_type.value_type == pa.decimal64(10, 2)
    assert narrowed["views"].type.value_type == pa.string()
    assert narrowed.to_pylist() == expected.select(["map", "views"]).to_pylist()
    counts = opened.scan("count(packed) AS texts, count(id) AS ids", device=device, row_groups=[0, 1, 2])
    assert pa.table(counts).to_pylist() == [
        {"texts": 900 - table["packed"].null_count, "ids": 900 - table["id"].null_count}
    ]
    with pytest.raises(zipflow.ArgumentError, match="unknown column 'x'"):
        opened.load(["x", "map"])
    with pytest.raises(zipflow.ArgumentError, match="no row group 3"):
        opened.load(row_groups=[3])
    with pytest.raises(zipflow.OutOfMemoryError):
        opened.load(memory_limit=1000)


@pytest.mark.parametrize(
    ("name", "write"), [("t.orc", pyarrow.orc.write_table), ("t.csv", pyarrow.csv.write_csv)]
)
def test_other_formats_go_live(trips, tmp_path, device, name, write):
    table = trips.select(["id", "fare"])
    write(table, str(tmp_path / name))
    opened = zipflow.open(tmp_path / name)
    assert (opened.rows, opened.column_paths) == (5000, {"id": "live", "fare": "live"})
    assert_same(opened.load(device=device), table)
    assert opened.load([], device).rows == 5000
    assert pa.table(opened.scan("max(id) AS last", device=device)).to_pylist() == [{"last": 4999}]


def test_flat_columns_need_no_pyarrow(run_script, path):
    pq.write_table(pa.table({"id": [1, 2], "tags": [[1], []]}), path)
    printed = run_script(
        """
        import zipflow
        table = zipflow.open("t.parquet")
        print(table.load(["id"], "cpu").rows)
        try:
            table.load()
        except zipflow.UnsupportedError as error:
            print(error)
        """,
        "-S",
    )
    assert printed == "2\nt.parquet: column 'tags' needs Arrow's reader, since it is nested"


def test_a_cut_or_changed_file_is_an_error_or_reads_as_it_was(path):
    table = random_table(
        [pa.int64(), pa.string_view(), arrow_types.DICTIONARIES[0], pa.timestamp("us", "UTC")], 40
    )
    pq.write_table(table, path, write_page_checksum=True, write_statistics=False)
    whole = path.read_bytes()
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    expected = pa.table(zipflow.open(whole))
    for place in range(4, len(whole)):
        with pytest.raises(zipflow.Error):
            zipflow.open(whole[:place])
        changed = whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        try:
            batch = zipflow.open(changed).load(device="cpu", memory_limit=1 << 20)
        except zipflow.Error:
            continue
        # No checksum covers the names and types in the footer.
        assert place >= footer or pa.table(batch).equals(expected), place


def repeating_schema(count):
    """An Arrow schema whose fields are all one table, and so are that field's pairs of metadata."""

    def table(offsets, body):
        directory = struct.pack(f"<{len(offsets) + 2}H", 4 + 2 * len(offsets), 4 + len(body), *offsets)
        return directory + struct.pack("<i", len(directory)) + body

    def list_before(directory_bytes):
        return struct.pack(f"<{count + 1}I", count, *range(4 * count + directory_bytes, directory_bytes, -4))

    message = struct.pack("<I", 16) + table([0, 4, 8, 0], struct.pack("<2I", 1, 12))
    message += table([0, 4], struct.pack("<I", 4)) + list_before(20)
    message += table([0] * 6 + [4, 0], struct.pack("<I", 4)) + list_before(4) + table([], b"")
    return base64.b64encode(struct.pack("<iI", -1, len(message)) + message)


def test_an_arrow_schema_cannot_multiply_its_lists(path):
    def write(count):
        table = pa.table({"a": [1]})
        with pq.ParquetWriter(path, table.schema, store_schema=False) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata({"ARROW:schema": repeating_schema(count)})

    write(3)
    assert zipflow.open(path).rows == 1
    write(2000)
    with pytest.raises(zipflow.CorruptError, match="Arrow schema is damaged"):
        zipflow.open(path)
