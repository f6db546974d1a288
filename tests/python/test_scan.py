"""Scans from Python: their arguments, the data and keys that they take, and what they refuse."""

import gc
import weakref
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import zipflow

TOTALS = {"zone": ["north", "south", None], "trips": [1667, 1667, 1666]}


def columns_of(batch):
    table = pa.table(batch.to_cpu())
    table.validate(full=True)
    return table.to_pydict()


def test_rows_arrive_on_the_device_and_aggregates_on_the_cpu(trips, packed, device):
    rows = packed.scan("id, fare * 2 AS twice", "id >= 4998", device=device)
    assert (rows.device, columns_of(rows)) == (device, {"id": [4998, 4999], "twice": [25.5, 26.0]})
    totals = packed.scan("zone, count(*) AS trips", group_by="zone", device=device)
    assert (totals.device, columns_of(totals)) == ("cpu", TOTALS)
    assert columns_of(packed.scan(device=device)) == trips.to_pydict()
    assert columns_of(zipflow.scan(packed, "id", "id % 1000 = 7", row_groups=[3, 1], device=device)) == {
        "id": [3007, 1007]
    }


def test_batches(packed, device):
    reader = packed.scan_batches("id", "id % 2000 < 2", device=device)
    assert pa.schema(reader).names == ["id"]
    assert [columns_of(batch)["id"] for batch in reader] == [[0, 1], [2000, 2001], [4000, 4001]]
    assert list(packed.scan_batches(where="id < 0", device=device)) == []
    totals = packed.scan_batches("zone, count(*) AS trips", group_by="zone", device=device)
    assert pa.table(totals).to_pydict() == TOTALS


def test_the_options_of_a_load(packed, device):
    trace = zipflow.Trace()
    half = packed.scan("id * 0.5", narrow_decimals=True, threads=1, tune=False, trace=trace, device=device)
    assert pa.types.is_decimal64(pa.schema(half)[0].type)
    assert trace.bottleneck().startswith("bottleneck")
    assert packed.scan("id", "id < 10", device=device).stored_bytes < packed.load(["id"]).stored_bytes
    with pytest.raises(zipflow.OutOfMemoryError):
        packed.scan("id + 1", memory_limit=100, device=device)


def test_lists_are_joined(packed):
    batch = packed.scan(("zone", "count(*) AS trips"), group_by=["zone"])
    assert columns_of(batch) == TOTALS
    assert packed.scan(["id -- it's (", "fare /* it's ( */", "zone"]).column_names == ["id", "fare", "zone"]
    awkward = packed.scan(["'(,''' AS \")'\"", "coalesce(zone, ')') AS z"], "id = 2", [])
    assert columns_of(awkward) == {")'": ["(,'"], "z": [")"]}


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (["id", "'a", "b'"], r"select\[1\]: the quote at position 1 is not closed"),
        (['id AS "a', 'b"'], "the quote at position 7"),
        (["id /* a", "b */"], "the comment at position 4 is not closed"),
        (["coalesce(id", "fare)"], "the bracket at position 9 is not closed"),
        (["id) + (id"], "the bracket at position 3 closes nothing"),
        (["id", " "], "it is empty"),
        ([], "empty list"),
    ],
)
def test_no_item_takes_in_the_next(packed, items, message):
    with pytest.raises(zipflow.ArgumentError, match=message):
        packed.scan(items)


@pytest.mark.parametrize(
    "arguments",
    [
        {"select": 1},
        {"select": b"id"},
        {"group_by": [1]},
        {"where": ["id > 1"]},
        {"keys": [1]},
        {"keys": {1: []}},
    ],
)
def test_arguments_of_the_wrong_type(packed, arguments):
    with pytest.raises(TypeError, match=next(iter(arguments))):
        packed.scan(**arguments)


class OnlyStream:
    def __init__(self, table):
        self.table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__()


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table,
        lambda table: table.to_batches()[0],
        lambda table: table.to_reader(max_chunksize=700),
        lambda table: OnlyStream(pa.Table.from_batches(table.to_batches(700))),
        lambda table: {
            name: pa.chunked_array([table[name][:9], table[name][9:]]) for name in table.column_names
        },
        lambda table: zipflow.to_device(table),
        lambda table: {column.name: column for column in zipflow.to_device(table)},
        lambda table: zipflow.open(zipflow.pack_to_bytes(table, row_group_rows=700)).batches(),
    ],
)
def test_data_that_is_not_packed(trips, form):
    assert columns_of(zipflow.scan(form(trips), "zone, count(*) AS trips", group_by="zone")) == TOTALS
    assert columns_of(zipflow.scan(form(trips), where="id >= 1400")) == trips[1400:].to_pydict()


def test_a_stream_of_no_batches(trips):
    empty = pa.RecordBatchReader.from_batches(trips.schema, [])
    assert columns_of(zipflow.scan(empty, "count(*) AS n, max(zone) AS z")) == {"n": [0], "z": [None]}


def test_a_mapping_of_arrays(device):
    kinds = [f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64]]
    arrays = {kind: np.arange(20).astype(kind) for kind in [*kinds, "float16", "float32", "float64"]}
    arrays |= {
        "flag": np.arange(20) % 3 == 0,
        "strided": np.arange(40)[::2],
        "unaligned": np.frombuffer(b"x" + np.arange(20).tobytes(), "int64", offset=1),
        "text": pa.array(map(str, range(25)))[5:],
        "price": pa.array([Decimal(n).scaleb(-2) for n in range(20)]),
    }
    expected = pa.table(arrays).filter(arrays["flag"])
    data = arrays if device == "cpu" else {name: zipflow.to_device(a, device) for name, a in arrays.items()}
    result = zipflow.scan(data, where="flag")
    del data, arrays
    assert result.device == device
    assert pa.table(result.to_cpu()) == expected


def test_contiguous_columns_and_keys_are_not_copied():
    values = np.arange(5)
    for column in [values, pa.array(values), pa.chunked_array([values])]:
        (seen,) = zipflow._scan._record_batch({"x": column}, 0, 0).children()
        assert seen.values(8).address == zipflow._keys.key_set(column, 0).memory.address == values.ctypes.data


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ("t.zf", TypeError, "data must be a Table"),
        ({}, zipflow.ArgumentError, "no columns"),
        ({1: np.arange(2)}, TypeError, "name must be a str"),
        ({"a\0b": np.arange(2)}, zipflow.ArgumentError, "null character"),
        ({"a": [1, 2]}, TypeError, "column 'a': expected an array"),
        ({"a": np.arange(2), "b": np.arange(3)}, zipflow.ArgumentError, "'b': it has 3 rows, and 'a' has 2"),
        ({"a": np.zeros((2, 2))}, zipflow.ArgumentError, "'a': the array has 2 dimensions"),
        ({"a": np.zeros(2, "M8[s]")}, zipflow.UnsupportedError, "'a': .*pyarrow.array"),
        ({"a": np.zeros(2, ">i4")}, zipflow.UnsupportedError, "'a': .*>i4"),
        ({"a": np.ma.masked_all(2)}, zipflow.UnsupportedError, "'a': a masked array"),
        (pa.array([1]), zipflow.ArgumentError, "one column of int64"),
    ],
)
def test_data_that_is_refused(data, error, message):
    with pytest.raises(error, match=message):
        zipflow.scan(data)


def test_everything_lies_on_one_device(packed, gpu):
    on_gpu = zipflow.to_device(np.arange(2), gpu)
    with pytest.raises(zipflow.ArgumentError, match="'b': it is on cuda:0, and 'a' is on cpu"):
        zipflow.scan({"a": np.arange(2), "b": on_gpu})
    with pytest.raises(zipflow.ArgumentError, match="the data is on cuda:0, not on cpu"):
        zipflow.scan({"a": on_gpu}, device="cpu")
    with pytest.raises(zipflow.ArgumentError, match=r"keys\['k'\]: they are on cuda:0"):
        packed.scan(where="id IN $k", keys={"k": on_gpu}, device="cpu")


MASK = np.isin(np.arange(101), [3, 5, 100])
KEY_ARRAYS = [
    *(np.array([100, 3, 5, 3], kind) for kind in "bBhHiIlL"),
    *(pa.array([7, 100, 3, 5], kind)[1:] for kind in ["int8", "int32", "int64", "uint64"]),
    MASK,
    *(pa.array([True] * offset + MASK.tolist() + [True])[offset:-1] for offset in [0, 3, 8]),
    pa.chunked_array([[3], [], [5, 100]]),
    pa.array([None, 3, 5, 100])[1:],
    np.array([3, 0, 5, 0, 100])[::2],
]


def test_every_form_of_keys(packed, device):
    collections = [
        {3, 5, 100},
        [np.int8(3), 5, 100, -1, 2**63 - 1],
        (3, 5, 100),
        dict.fromkeys([3, 5, 100]).keys(),
    ]
    for keys in [*collections, *KEY_ARRAYS, *(zipflow.to_device(keys, device) for keys in KEY_ARRAYS)]:
        found = packed.scan("id", "id IN $wanted", keys={"wanted": keys}, device=device)
        assert columns_of(found) == {"id": [3, 5, 100]}, keys
    for keys in [[], range(0), np.array([]), pa.array([]), MASK[:0], MASK[:3]]:
        assert packed.scan(where="id NOT IN $none", keys={"none": keys}, device=device).rows == 5000
    negative = {"a": np.array([-3], "int8"), "b": range(-10, 0, 7)}
    assert columns_of(packed.scan("id", "-id IN $a AND -id IN $b", keys=negative, device=device)) == {
        "id": [3]
    }


@pytest.mark.parametrize(
    ("keys", "error", "message"),
    [
        (pa.array([1, None]), zipflow.ArgumentError, "1 null"),
        (pa.array([True, None, None]), zipflow.ArgumentError, "2 nulls"),
        (pa.array([1, None, 2])[1:], zipflow.ArgumentError, "1 null"),
        ([1, None], zipflow.ArgumentError, "a null"),
        ([-(2**63), 2**63], zipflow.ArgumentError, f" {2**63} does not fit int64"),
        (np.array([2**63], "uint64"), zipflow.ArgumentError, f" {2**63} does not fit int64"),
        (np.zeros((1, 1), int), zipflow.ArgumentError, "2 dimensions"),
        (np.array([1.0]), TypeError, "not float64"),
        (pa.array(["a"]), TypeError, "not string"),
        (pa.array([7]).dictionary_encode(), TypeError, "not dictionary"),
        ([True], TypeError, "a list that holds bool"),
        (b"12", TypeError, "not bytes"),
        (5, TypeError, "not int"),
    ],
)
def test_keys_are_refused_by_name(packed, keys, error, message):
    with pytest.raises(error, match=rf"^keys\['wanted'\]:.*{message}"):
        packed.scan(where="id IN $wanted", keys={"wanted": keys})


def test_a_reader_keeps_its_keys_and_outlives_its_table(packed):
    keys = np.array([1, 4001])
    alive = weakref.ref(keys)
    reader = packed.scan_batches("id", "id IN $k", keys={"k": keys})
    del keys
    packed.close()
    gc.collect()
    assert alive() is not None
    assert [columns_of(batch)["id"] for batch in reader] == [[1], [4001]]
    assert alive() is None
    with pytest.raises(zipflow.ArgumentError, match="closed"):
        zipflow.scan(packed)


@pytest.mark.parametrize(
    ("query", "clause", "position"),
    [
        ({"select": "id, nope"}, "select", 5),
        ({"select": "'日本語', nope"}, "select", 8),
        ({"select": "id, id + * 2"}, "select", 10),
        ({"select": "id, 'open"}, "select", 5),
        ({"select": "id, frobnicate(id)"}, "select", 5),
        ({"where": "id > 1 1"}, "where", 8),
        ({"where": "id > 1 AND id ? 2"}, "where", 15),
        ({"where": "id > 1 AND sum(id) > 1"}, "where", 12),
        ({"where": "id IN $absent"}, "where", 7),
        ({"select": "count(*)", "group_by": "zone, nope"}, "group.by", 7),
    ],
)
def test_a_message_has_the_clause_and_the_position(packed, query, clause, position):
    for scan in [packed.scan, packed.scan_batches]:
        with pytest.raises(zipflow.ArgumentError, match=rf"{clause}\b.*\b{position}\b"):
            scan(**query)


@pytest.mark.parametrize("count", [101, 100_000])
@pytest.mark.parametrize(
    ("before", "core", "after"),
    [
        ("(", "id", ")"),
        ("(", "id", ""),
        ("NOT ", "id > 1", ""),
        ("- ", "id", ""),
        ("", "id", " + id"),
        ("", "id", "::DOUBLE"),
        ("", "id", " IS NULL"),
        ("coalesce(id, ", "id", ")"),
        ("CASE WHEN TRUE THEN ", "id", " END"),
        ("TRUE IN (", "TRUE", ")"),
    ],
)
def test_deep_nesting_is_refused(packed, before, core, after, count):
    with pytest.raises(zipflow.Error, match="deep"):
        packed.scan(before * count + core + after * count)


def test_long_chains_are_not_deep(packed):
    assert packed.scan("id", " OR ".join(f"id = {n}" for n in range(300))).rows == 300
    assert packed.scan("id", f"id IN ({', '.join(map(str, range(0, 200_000, 2)))})").rows == 2500
    with pytest.raises(zipflow.UnsupportedError, match="operations"):
        packed.scan("id", " OR ".join(f"id * {n} = 7" for n in range(100_000)))


def test_overflow_and_too_many_groups_are_refused(packed):
    with pytest.raises(zipflow.UnsupportedError, match="overflow"):
        packed.scan(f"id * {2**62}")
    assert packed.scan(f"id * {2**62}", "id < 2").rows == 2
    with pytest.raises(zipflow.UnsupportedError, match="groups"):
        zipflow.scan({"x": np.arange(65_537)}, "count(*)", group_by="x")


@pytest.mark.parametrize(
    "where", ["a * 1 > {0} - 1", "coalesce(a, 0) = {0}", "a + 0 IN ({0})", "NOT a - 1 < {0} - 1"]
)
def test_statistics_do_not_assume_that_decimals_fit_64_bits(where):
    table = zipflow.open(zipflow.pack_to_bytes(pa.table({"a": [Decimal(10**20), Decimal(1)]})))
    assert columns_of(table.scan(where=where.format(10**20))) == {"a": [10**20]}


TEXTS = [
    "it's",
    "''",
    '"',
    "\\",
    "\\'",
    "a\0b",
    "\0",
    "a\nb\r",
    "*/",
    "/*",
    "--",
    "{}%s%n",
    "$k",
    "??/",
    "é😀",
]
TEXTS += ['"); asm("trap;"); //', "*/ #include <nothing>\n/*", ')"', "' OR TRUE OR '", "x" * 70_000]


@pytest.mark.parametrize("encode", [lambda texts: texts, pc.dictionary_encode])
def test_a_string_literal_stays_data(encode, device):
    table = pa.table({"text": encode(pa.array([*TEXTS, "a", ""]))})
    packed = zipflow.open(zipflow.pack_to_bytes(table))
    for text in TEXTS:
        literal = "'{}'".format(text.replace("'", "''"))
        pattern = literal.replace("%", "!%")
        where = f"text = {literal} AND text IN ('b', {literal}) AND text LIKE {pattern} ESCAPE '!'"
        found = packed.scan(["text", f"{literal} AS copy"], where, device=device)
        assert columns_of(found) == {"text": [text], "copy": [text]}


def test_a_name_in_quotes_stays_a_name(device):
    names = [text for text in TEXTS[:-1] if "\0" not in text]
    packed = zipflow.open(zipflow.pack_to_bytes(pa.table({name: [n] for n, name in enumerate(names)})))
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in names]
    found = packed.scan([f"{name} + 1 AS {name}" for name in quoted], device=device)
    assert columns_of(found) == {name: [n + 1] for n, name in enumerate(names)}
