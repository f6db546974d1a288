"""The format's pages are enough: a decoder written from them alone reads what the command writes."""

import re
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from reference_decoder import TILE, parse, read_table

sys.path.append(str(Path(__file__).parents[1] / "cli"))

from arrow_types import ALL, random_table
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
]
FLOAT_PLANS = ["plain", "alp(bitpack, bitpack)", "alp(for(bitpack), patches(bitpack, bitpack, bitpack))"]
STRING_PLANS = ["plain(lengths(rle))", "dict(plain, bitpack)", "dict(tokens, rle)", "tokens(bitpack)"]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ZIPFLOW_CACHE_DIR", str(tmp_path / "cache"))


def float_bits(column):
    words = pa.type_for_alias(f"uint{column.type.bit_width}")
    return pa.chunked_array([chunk.view(words) for chunk in column.chunks], words)


def check(path, expected):
    """Decodes the file, compares it with `expected`, and returns the encoding ids in its row groups."""
    data = Path(path).read_bytes()
    actual = read_table(data)
    actual.validate(full=True)
    assert_same(actual, expected)
    for ours, theirs in zip(actual.columns, expected.columns, strict=True):
        if pa.types.is_floating(ours.type):
            assert float_bits(ours).equals(float_bits(theirs))
    _, row_groups, _ = parse(data)
    return set().union(*[group.ids() for group in row_groups])


def pack_and_check(table, *flags):
    pack_table(table, "--row-group-rows", GROUP_ROWS, *flags)
    return check("t.zf", table)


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


def test_forced_plans_cover_every_documented_encoding():
    rng = np.random.default_rng(1)
    words = ["", "a", "naïve ", "line\n", "\0", "longer than any one token "]
    text = np.array(["".join(words[k] for k in row) for row in rng.integers(0, 6, (ROWS, 3))], object)
    cases = [(np.full(ROWS, -5), "constant")]
    cases += [(integers(rng, dtype), plan) for dtype in ["i1", "u4", "i8"] for plan in WORD_PLANS]
    cases += [(floats(rng, dtype), plan) for dtype in ["f4", "f8"] for plan in FLOAT_PLANS]
    cases += [(text, plan) for plan in STRING_PLANS]
    nulls = np.arange(ROWS) % 1000 // 10 == 7
    table = pa.table({f"c{k}": pa.array(values, mask=nulls) for k, (values, _) in enumerate(cases)})
    used = pack_and_check(table, *[f"--plan=c{k}={plan}" for k, (_, plan) in enumerate(cases)])
    page = (ROOT / "docs/format.md").read_text(encoding="utf-8")
    assert used == {int(number) for number in re.findall(r"^\| (\d+) \| \[", page, re.MULTILINE)}


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.name)
def test_golden_file(path):
    check(path, unpack(path))


@pytest.mark.parametrize("rows", [0, 1, 300])
def test_every_type(rows):
    table = random_table(ALL, rows).replace_schema_metadata({"origin": "test"})
    pack_table(table, "--row-group-rows", 200)
    check("t.zf", table)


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
