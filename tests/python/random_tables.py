"""Seeded random tables for scans: columns of every type that expressions take, with their awkward values."""

import math
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ["", "u"] for bits in [8, 16, 32, 64]]
DECIMALS = [
    pa.decimal32(4, 1),
    pa.decimal32(9, 9),
    pa.decimal64(15, 2),
    pa.decimal64(18, 0),
    pa.decimal128(15, 2),
    pa.decimal128(19, 4),
    pa.decimal128(38, 0),
    pa.decimal128(38, 10),
    pa.decimal256(30, 3),
]
TEXTS = [pa.string(), pa.large_string(), pa.string_view()]
TYPES = {
    "integer": [*INTEGERS, pa.dictionary(pa.int16(), pa.int32())],
    "decimal": DECIMALS,
    "float": [pa.float32(), pa.float64(), pa.float64(), pa.dictionary(pa.uint16(), pa.float64())],
    "text": [*TEXTS, pa.dictionary(pa.int16(), pa.string()), pa.dictionary(pa.int32(), pa.large_string())],
    "binary": [pa.binary(), pa.binary_view(), pa.binary(3)],
    "boolean": [pa.bool_()],
    "date": [pa.date32(), pa.date32(), pa.date64()],
    "timestamp": [*map(pa.timestamp, ["s", "ms", "us", "ns"]), pa.timestamp("us", "Asia/Tokyo")],
    "time": [pa.time32("s"), pa.time64("us")],
}
COLUMNS = {"integer": 4, "decimal": 3, "float": 2, "text": 3, "date": 2, "timestamp": 2}

WORDS = ["", "a", "A", "ab", "abab", "b ", "%", "_", "a%b", "a_b", "\\", "!", "it's", '"', "\n", "\x7f"]
WORDS += ["é", "naïve", "日本語", "😀", "\uffff", "longer than a view holds inline", "longer than a view"]
FLOATS = [0.0, -0.0, math.nan, -math.nan, math.inf, -math.inf, 5e-324, 1.7e308, -1.7e308, 3e38, 2.0**53, 0.1]
# Around 1970, leap days and centuries, and the first and last years of four digits.
DAYS = [0, -1, 59, 10_956, 10_957, 11_016, 11_017, -25_509, -25_508, 47_540, 47_541, -719_162, 2_932_896]
TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DAY_SECONDS = 86_400
PLANS = {
    "integer": ["bitpack", "rle", "delta", "dict", "patches", "huffman"],
    "text": ["plain", "dict", "dict(values=shared)", "dict(codes=rle)", "tokens", "phrases", "prefix"],
}


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    type: pa.DataType  # of its values, if it is a dictionary
    values: list  # dates as days, and times and timestamps as ticks


@dataclass(frozen=True)
class RandomTable:
    columns: list[Column]
    arrow: pa.RecordBatch  # a slice of a longer one
    plans: dict[str, str]


def random_integer(rng, least, most, is_wild):
    if is_wild and rng.random() < 0.3:
        return rng.choice([least, least + 1, most - 1, most, rng.randint(least, most)])
    reach = rng.choice([3, 100, 100, 100_000])
    return rng.randint(max(least, -reach), min(most, reach))


def random_text(rng):
    return "".join(rng.choices(WORDS, k=rng.choice([1, 1, 2, 3])))


def random_day(rng, is_wild):
    return rng.choice(DAYS) if is_wild and rng.random() < 0.3 else rng.randrange(10_900, 11_400)


def random_value(rng, kind, value_type, is_wild):
    match kind:
        case "integer":
            least = -(2 ** (value_type.bit_width - 1)) if pa.types.is_signed_integer(value_type) else 0
            return random_integer(rng, least, least + 2**value_type.bit_width - 1, is_wild)
        case "decimal":
            most = 10**value_type.precision - 1
            return Decimal(f"{random_integer(rng, -most, most, is_wild)}e{-value_type.scale}")
        case "float":
            usual = rng.choice([rng.randint(-5, 5) / 2, rng.randrange(10_000) / 100, rng.gauss(0, 100)])
            value = rng.choice(FLOATS) if is_wild and rng.random() < 0.3 else usual
            return pa.scalar(value, value_type).as_py()
        case "text":
            return random_text(rng)
        case "binary":
            length = 3 if pa.types.is_fixed_size_binary(value_type) else rng.choice([0, 1, 3, 14])
            return bytes(rng.choices(b"\0a\xff", k=length))
        case "boolean":
            return rng.random() < 0.5
        case "date":
            return random_day(rng, is_wild)
    ticks = TICKS[value_type.unit]
    # DuckDB rounds to microseconds before it finds the day.
    within_day = rng.choice(
        [0, 1, DAY_SECONDS * ticks - max(ticks // 10**6, 1), rng.randrange(DAY_SECONDS * ticks)]
    )
    # Nanoseconds reach only from 1677 to 2262.
    day = 0 if kind == "time" else max(-100_000, min(random_day(rng, is_wild), 100_000))
    return day * DAY_SECONDS * ticks + within_day


def order_of(value):
    return (True, 0) if value != value else (False, value)


def random_values(rng, kind, value_type, rows, may_be_wild=True):
    is_wild = may_be_wild and rng.random() < (0.3 if kind in ("integer", "decimal") else 0.6)
    pool = [random_value(rng, kind, value_type, is_wild) for _ in range(rng.choice([1, 4, 30, 30, 200]))]
    values = rng.choices(pool, k=rows)
    if rng.random() < 0.4:  # so that statistics skip row groups
        values.sort(key=order_of, reverse=rng.random() < 0.3)
    nulls = rng.choices(["none", "some", "a stretch", "all"], [8, 8, 3, 0.5])[0]
    if nulls == "some":
        return [None if rng.random() < 0.2 else value for value in values]
    first, end = {"none": (0, 0), "a stretch": (rows // 5, 4 * rows // 5), "all": (0, rows)}[nulls]
    return values[:first] + [None] * (end - first) + values[end:]


def arrow_array(values, stored_type):
    if pa.types.is_dictionary(stored_type):
        encoded = pa.array(values, stored_type.value_type).dictionary_encode(
            "encode" if len(values) % 2 else "mask"  # a null among the entries, or among the indices
        )
        return encoded.cast(stored_type)
    if stored_type == pa.date64():
        return pa.array(values, pa.date32()).cast(stored_type)
    return pa.array(values, stored_type)


def related_columns(rng, rows):
    """A column, and two that are stored in terms of it."""
    base = random_values(rng, "integer", pa.int32(), rows)
    later = [None if rng.random() < 0.1 else (value or 0) ^ rng.randrange(4) for value in base]
    days = [(value or 0) * 7919 % 1009 for value in base]
    named = {"base": base, "later": later, "days": days}
    return [Column(name, "integer", pa.int32(), values) for name, values in named.items()]


def random_table(rng, rows):
    offset = rng.randrange(10)
    columns = related_columns(rng, offset + rows)
    arrays = [pa.array(column.values, column.type) for column in columns]
    plans = {"later": "plus(@base)", "days": "lookup(@base)"}
    chosen = [(kind, rng.choice(types)) for kind, types in TYPES.items() for _ in range(COLUMNS.get(kind, 1))]
    has_nanoseconds = ("timestamp", pa.timestamp("ns")) in chosen
    for kind, stored_type in chosen:
        name, value_type = f"{kind[:3]}{len(columns)}", getattr(stored_type, "value_type", stored_type)
        # Neither engine can compare nanoseconds with a distant year.
        is_near = has_nanoseconds and kind in ("date", "timestamp") and value_type != pa.timestamp("ns")
        values = random_values(rng, kind, value_type, offset + rows, not is_near)
        # A scan takes the largest integers for decimals.
        columns.append(Column(name, "decimal" if value_type == pa.uint64() else kind, value_type, values))
        arrays.append(arrow_array(values, stored_type))
        if kind in PLANS and value_type == stored_type and rng.random() < 0.6:
            plans[name] = rng.choice(PLANS[kind])
    arrow = pa.record_batch(arrays, [column.name for column in columns]).slice(offset)
    sliced = [Column(column.name, column.kind, column.type, column.values[offset:]) for column in columns]
    return RandomTable(sliced, arrow, plans)
