"""Seeded random columns of every Arrow type that ZipFlow stores."""

import random
from decimal import Decimal

import pyarrow as pa

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ["", "u"] for bits in [8, 16, 32, 64]]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
DECIMALS = [pa.decimal32(9, 2), pa.decimal64(18, 4), pa.decimal128(38, 10), pa.decimal256(76, 0)]
TIMES = [pa.date32(), pa.date64(), pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")]
TIMES += [pa.timestamp("s"), pa.timestamp("ns"), pa.timestamp("us", "UTC"), pa.duration("ms")]
STRINGS = [pa.string(), pa.large_string(), pa.string_view()]
BINARIES = [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(5)]
DICTIONARIES = [pa.dictionary(pa.int8(), pa.string()), pa.dictionary(pa.int32(), pa.int64(), ordered=True)]
NESTED = [
    pa.list_(pa.int32()),
    pa.large_list(pa.string_view()),
    pa.list_(pa.float32(), 3),
    pa.struct([("a", pa.bool_()), ("b", pa.string_view())]),
    pa.map_(pa.string(), pa.list_(pa.decimal128(10, 2))),
    pa.list_(pa.struct([("tags", pa.list_(pa.list_(pa.int8(), 2))), ("none", pa.null())])),
    pa.list_(pa.dictionary(pa.int16(), pa.string())),
]
ALL = [
    pa.null(),
    pa.bool_(),
    *INTEGERS,
    *FLOATS,
    *DECIMALS,
    *TIMES,
    *STRINGS,
    *BINARIES,
    *DICTIONARIES,
    *NESTED,
]
WORDS = ["", "a", "NA", "007", "naïve", 'say "hi", twice', "two\nlines", "longer than a view holds inline"]


def random_value(rng, kind):
    if pa.types.is_null(kind):
        return None
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if kind in INTEGERS:
        least = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
        return rng.choice([least, least + 2**kind.bit_width - 1, rng.randrange(100)])
    if kind in FLOATS:
        return rng.choice([-0.0, float("inf"), float("nan"), 3.0, rng.random(), rng.randrange(10_000) / 100])
    if pa.types.is_decimal(kind):
        return Decimal(f"{rng.randrange(1 - 10**kind.precision, 10**kind.precision)}e{-kind.scale}")
    if kind in TIMES:
        return rng.randrange(86_400) * (86_400_000 if kind == pa.date64() else 1)
    if kind in STRINGS:
        return rng.choice(WORDS)
    if kind in BINARIES:
        return rng.randbytes(5 if kind == pa.binary(5) else rng.randrange(30))
    if pa.types.is_dictionary(kind):
        return rng.randrange(20) if kind.value_type == pa.int64() else rng.choice(WORDS)
    if pa.types.is_struct(kind):
        return {field.name: value_or_null(rng, field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(key, value_or_null(rng, kind.item_type)) for key in rng.sample(WORDS, rng.randrange(3))]
    length = kind.list_size if pa.types.is_fixed_size_list(kind) else rng.randrange(4)
    return [value_or_null(rng, kind.value_type) for _ in range(length)]


def value_or_null(rng, kind):
    return None if rng.random() < 0.2 else random_value(rng, kind)


def random_table(kinds, rows, seed=1):
    """A column of each kind, named after it, as a slice of a longer array."""
    rng = random.Random(seed)
    columns = [pa.array([value_or_null(rng, kind) for _ in range(rows + 3)], kind).slice(3) for kind in kinds]
    return pa.table(columns, names=[str(kind) for kind in kinds])
