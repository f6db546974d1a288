"""The format's pages are enough: a decoder written from them alone reads what the command writes."""

import re
import sys
from decimal import Decimal
from itertools import combinations_with_replacement, product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from buffers import TILE
from container import parse
from example_plugins import PLUGIN
from plans import COLUMN, SHARED
from reference_decoder import read_table
from relations import RELATIONS

sys.path.append(str(Path(__file__).parents[1] / "cli"))

from arrow_types import ALL, DECIMALS, DICTIONARIES, NESTED, random_table
from command import ROOT, assert_same, pack_table, unpack

ROWS = 3 * TILE + 100
GROUP_ROWS = 2 * TILE + 7
GOLDEN = sorted((ROOT / "tests/golden").glob("*.zf"))

WORD_PLANS = [
    "plain",
    "bitpack",
    "for(bitpack)",
    "zigzag(bitpack)",
    "patches(bitpack, delta(bitpack), for(bitpack))",
    "delta(zigzag(bitpack))",
    "rle(patches(bitpack, plain, plain), rle(bitpack, bitpack))",
    "ramp(dict(bitpack, bitpack), zigzag(plain), bitpack)",
    "dict(delta(bitpack), rle(bitpack, bitpack))",
    "dict(shared, huffman)",
    "huffman",
    "rans",
    "radix",
    "bins(huffman)",
    "patches(rans, radix, huffman)",
    "patches(radix, rans, bins(radix))",
]
FLOAT_PLANS = ["plain", "alp(bitpack, bitpack)", "alp(for(bitpack), patches(bitpack, bitpack, bitpack))"]
STRING_PLANS = [
    "plain(lengths(rle))",
    "dict(plain, bitpack)",
    "dict(tokens, rle)",
    "dict(shared, radix)",
    "tokens(bitpack)",
    "tokens(huffman, lengths, shared)",
    "rans",
    "phrases(bitpack, plain)",
    "phrases(huffman, shared)",
    "prefix(bitpack, plain)",
    "prefix(rans, phrases)",
    "lz4",
    "zstd",
    "dict(snappy, bitpack)",
    "prefix(bitpack, deflate)",
]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ZIPFLOW_CACHE_DIR", str(tmp_path / "cache"))


def float_bits(column):
    words = pa.type_for_alias(f"uint{column.type.bit_width}")
    return pa.chunked_array([chunk.view(words) for chunk in column.chunks], words)


def check(path, expected):
    """Decodes the file, compares it with `expected`, and returns its parts."""
    data = Path(path).read_bytes()
    actual = read_table(data)
    actual.validate(full=True)
    assert_same(actual, expected)
    for ours, theirs in zip(actual.columns, expected.columns, strict=True):
        if pa.types.is_floating(ours.type):
            assert float_bits(ours).equals(float_bits(theirs))
    return parse(data)


def pack_and_check(table, *flags):
    pack_table(table, "--row-group-rows", GROUP_ROWS, *flags)
    return check("t.zf", table)


def pack_with_plans(columns, *flags):
    """Takes each column's values and plan by its name."""
    table = pa.table({name: values for name, (values, _) in columns.items()})
    return pack_and_check(table, *[f"--plan={name}={plan}" for name, (_, plan) in columns.items()], *flags)


def nodes_of(file):
    return [node for group in file.row_groups for node in group.nodes()]


def ids_of(file):
    return {node.id for node in nodes_of(file)}


def documented_ids():
    """Those that need no plug-in."""
    page = (ROOT / "docs/format.md").read_text(encoding="utf-8")
    return {int(number) for number in re.findall(r"^\| (\d+) \| \[", page, re.MULTILINE)} - {PLUGIN}


def integers(rng, dtype):
    """Runs and ramps around zero, with outliers in all tiles but the first, which so has no patches."""
    values = np.cumsum(np.repeat(rng.integers(-2, 3, ROWS), 9)[:ROWS]).astype(dtype) * 3
    limits = np.iinfo(dtype)
    values[:TILE] = np.arange(TILE) // 16
    values[TILE::97] = rng.integers(limits.min, limits.max, len(values[TILE::97]), dtype)
    values[-2:] = limits.min, limits.max
    return values


def floats(rng, dtype):
    """Prices, with arbitrary bit patterns, special values and a NaN with a payload."""
    values = (rng.integers(-99_999, 99_999, ROWS) / 100).astype(dtype)
    values[::50] = np.frombuffer(rng.bytes(values[::50].nbytes), dtype)
    values[:5] = np.nan, np.inf, -np.inf, -0.0, np.finfo(dtype).smallest_subnormal
    values[5:6] = np.frombuffer(b"\xff" * values.itemsize, dtype)
    return values


def test_every_encoding_that_needs_no_other_column():
    rng = np.random.default_rng(1)
    words = ["", "a", "naïve ", "line\n", "\0", "longer than any one token "]
    text = np.array(["".join(words[k] for k in row) for row in rng.integers(0, 6, (ROWS, 3))], object)
    cases = [(np.full(ROWS, -5), "constant")]
    cases += [(integers(rng, dtype), plan) for dtype in ["i1", "u4", "i8"] for plan in WORD_PLANS]
    cases += [(floats(rng, dtype), plan) for dtype in ["f4", "f8"] for plan in FLOAT_PLANS]
    cases += [(text, plan) for plan in STRING_PLANS]
    nulls = np.arange(ROWS) % 1000 // 10 == 7
    columns = {f"c{k}": (pa.array(values, mask=nulls), plan) for k, (values, plan) in enumerate(cases)}
    assert ids_of(pack_with_plans(columns)) == documented_ids() - {COLUMN, *RELATIONS}


@pytest.mark.parametrize("rows", [1, 65])
@pytest.mark.parametrize("kinds", [1, 2, 11])
def test_entropy_codes_of_few_symbols(rows, kinds):
    values = np.arange(rows) % kinds - 1
    columns = {plan: (values, plan) for plan in ["huffman", "rans", "radix", "bins"]}
    columns |= {
        f"text {plan}": (["a" * (n + 1) for n in values], plan) for plan in ["rans", "phrases", "prefix"]
    }
    assert ids_of(pack_with_plans(columns)) >= {18, 19, 20, 21, 22, 26, 27}


def test_huffman_codes_longer_than_a_prefix():
    values = np.random.default_rng(2).zipf(1.2, ROWS) % 5000
    _, _, _, _, longest, _ = nodes_of(pack_with_plans({"skewed": (values, "huffman")}))[0].parameters
    assert longest > 10


def related_columns(source_type, target_type):
    """Every relation, on sources with negative values and nulls. Each 501st row breaks them all."""
    rng = np.random.default_rng(3)
    key = np.repeat(rng.integers(-20, 20, ROWS) * 6, rng.integers(1, 7, ROWS))[:ROWS].astype(source_type)
    noise, code = rng.integers(0, 3, ROWS), rng.integers(0, 30, ROWS) + np.arange(ROWS) // 1000
    wide = key.astype("i8")

    def with_strays(values):
        values = values.astype(target_type)
        values[::501] = np.frombuffer(rng.bytes(values[::501].nbytes), target_type)
        return values

    return {
        "key": (pa.array(key, mask=np.arange(ROWS) % 777 == 5), "for(bitpack)"),
        "plus": (with_strays(wide + noise), "plus(@key, bitpack)"),
        "minus": (with_strays(noise - wide), "minus(@key, plain)"),
        "sum": (with_strays(2 * wide + noise), "plus(@plus, plus(@key, bitpack))"),
        "times": (with_strays(wide * noise), "times(@key, bitpack, bitpack)"),
        "runs": (with_strays(wide * wide + noise), "runs(@key, bitpack, huffman)"),
        "position": (with_strays(noise), "position(@key, bitpack)"),
        "one of three": (with_strays(wide * wide + noise), "lookup(@key, bitpack, plain, plain)"),
        "function": (with_strays(wide * wide), "lookup(@key, rans, shared, bitpack)"),
        "paid": (wide / 100, "alp(for(bitpack), bitpack)"),
        "owed": ((5000 - wide) / 100, "alp(minus(@paid:digits, bitpack), bitpack)"),
        "town": ([f"town {k}" for k in code], "dict(shared, bitpack)"),
        "county": (
            [f"county {k // 4}" for k in code],
            "dict(shared, lookup(@town:codes, bitpack, shared, plain))",
        ),
    }


@pytest.mark.parametrize(("source", "target"), [("i1", "i8"), ("u2", "i4"), ("i4", "u8"), ("i8", "i2")])
def test_references(source, target):
    file = pack_with_plans(related_columns(source, target))
    assert ids_of(file) >= {COLUMN, *RELATIONS}
    references = [node.parameters for node in nodes_of(file) if node.id == COLUMN]
    assert {child for _, child, _, _ in references} == {0, 1, 2}
    assert any(node.children[3].count for node in nodes_of(file) if node.id == 36), "no strays"
    tables = [{n.parameters[0] for n in g.nodes() if n.id in SHARED} for g in file.row_groups]
    assert tables == [set(range(len(file.shared)))] * 2


def test_references_that_the_planner_finds():
    columns = {name: (values, "auto") for name, (values, _) in related_columns("i2", "i8").items()}
    assert COLUMN in ids_of(pack_with_plans(columns))


def test_golden_files_use_every_documented_encoding():
    assert set().union(*[ids_of(check(path, unpack(path))) for path in GOLDEN]) == documented_ids()


@pytest.mark.parametrize("rows", [0, 1, 300])
def test_every_type(rows):
    table = random_table(ALL, rows).replace_schema_metadata({"origin": "test"})
    pack_table(table, "--row-group-rows", 200)
    check("t.zf", table)


def test_which_types_have_bounds():
    table = random_table([*ALL, pa.decimal128(18, 2)], 30)
    table = table.append_column("no numbers", pa.nulls(30, "f8")).append_column(
        "no text", pa.nulls(30, "utf8")
    )
    arrays = pack_and_check(table).row_groups[0].children
    without = [pa.null(), pa.float16(), *DECIMALS[2:], *DICTIONARIES, *NESTED, "no numbers", "no text"]
    assert [name for name, array in zip(table.column_names, arrays, strict=True) if not array.bounds] == [
        *map(str, without)
    ]


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_bounds_of_every_mix_of_special_floats(kind):
    special = [np.nan, np.copysign(np.nan, -1), np.inf, -np.inf, -0.0, 1e-45, 0.1, -0.1, -7, 7]
    values = np.array([*combinations_with_replacement(special, 3)], kind).ravel()
    table = pa.table({"x": values, "nulls": pa.array(values, mask=np.arange(len(values)) % 3 == 0)})
    pack_table(table, "--row-group-rows", 3)
    assert all(array.bounds for group in check("t.zf", table).row_groups for array in group.children)


def test_bounds_of_every_pair_of_awkward_strings():
    awkward = [None, b"", b"\0", b"a", b"a\0b", b"\x80", b"seven b", b"eight by", b"eight byt", b"\xff" * 9]
    values = [value for pair in product(awkward, repeat=2) for value in pair][2:]
    table = pa.table({str(kind): pa.array(values, kind) for kind in [pa.binary(), pa.binary_view()]})
    pack_table(table, "--row-group-rows", 2)
    assert all(array.bounds for group in check("t.zf", table).row_groups for array in group.children)


def test_nesting_over_several_tiles():
    trip = pa.struct({"stops": pa.list_(pa.string()), "flags": pa.list_(pa.bool_(), 2)})
    pack_and_check(random_table([trip, pa.map_(pa.string(), pa.int16())], ROWS))


@pytest.mark.parametrize("kind", [pa.decimal128(38, 0), pa.decimal256(76, 0)], ids=str)
def test_wide_decimals(kind):
    ranges = [(2**31, 2**32 - 1), (-5, 5), (-(2**63), 2**63 - 1), (0, 2**63), (1 - 10**kind.precision, 7)]
    pack_and_check(pa.table({str(ends): pa.array(map(Decimal, ends * 9), kind) for ends in ranges}))


def test_dictionaries_within_dictionaries():
    def coded(values):
        return pa.DictionaryArray.from_arrays(pa.array([2, None, 0, 1], pa.int8()), values)

    pair = pa.StructArray.from_arrays([coded(pa.array(["a", "b", "c"])), coded(pa.array([7, 8, 9]))], "xy")
    pack_and_check(pa.table({"outer": coded(pair), "last": coded(pa.array([0.5, 1.5, None]))}))


@pytest.mark.parametrize(
    ("place", "message"), [(20, "header"), (64, "chunk checksum"), (-25, "footer checksum"), (-1, "trailer")]
)
def test_damage_is_noticed(place, message):
    data = bytearray(GOLDEN[0].read_bytes())
    data[place] ^= 1
    with pytest.raises(AssertionError, match=message):
        read_table(bytes(data))
