"""Random queries over random tables give what DuckDB gives, packed and unpacked, on a GPU if there is one.

ZIPFLOW_TEST_SCALE multiplies the number of tables.
"""

import functools
import math
import os
import random
import re
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

import duckdb
import pyarrow as pa
import pytest
import zipflow
from random_expressions import NUMBERS, Generator
from random_tables import DAY_SECONDS, TICKS, random_table

# Rows, and those of a row group. The largest spans tiles.
SHAPES = [(150, 32), (0, 32), (97, 10), (1, 32), (200, 64), (4500, 2300), (64, 16), (130, 1000)]
SEEDS = range(len(SHAPES) * int(os.environ.get("ZIPFLOW_TEST_SCALE", 1)))
CASES = 30


def plain_values(column):
    """Equal if SQL takes them for equal, but for the sign of a zero. Dates and times are nanoseconds."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_temporal(column.type):
        units = {pa.date32(): Fraction(1, DAY_SECONDS), pa.date64(): 1000}
        factor = 10**9 // (units.get(column.type) or TICKS[column.type.unit])
        ticks = column.cast(pa.int32() if column.type.bit_width == 32 else pa.int64()).to_pylist()
        return [tick and tick * factor for tick in ticks]
    return column.to_pylist()


def rows_of(table):
    return list(zip(*map(plain_values, table.columns), strict=True))


def for_the_scan(sql):
    return re.sub("«.*?»", "", sql)


def scanned_rows(scan, query, keys):
    """None for an overflow."""
    query = [clause and for_the_scan(clause) for clause in query]
    try:
        result = scan(*query, keys=keys)
        batches = [result] if isinstance(result, zipflow.Batch) else list(result)
    except zipflow.Error as error:
        if isinstance(error, zipflow.UnsupportedError) and "overflow" in str(error):
            return None
        raise AssertionError(f"{error}: {query}") from None
    table = pa.Table.from_batches([pa.record_batch(batch.to_cpu()) for batch in batches], pa.schema(result))
    table.validate(full=True)
    return rows_of(table)


def same_value(ours, theirs):
    if isinstance(ours, float) or isinstance(theirs, float):
        return repr(ours) == repr(theirs)
    return ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)


def same_but_for_sign(ours, theirs):
    """Either zero may stand for a group, or be the least."""
    return same_value(ours, theirs) or (ours == 0 == theirs and type(ours) is type(theirs))


def nearly_same(ours, theirs):
    return same_value(ours, theirs) or (
        None not in (ours, theirs) and math.isclose(ours, theirs, rel_tol=1e-14)
    )


def exact_mean(values, count):
    """Rounded once, which DuckDB's sum is not."""
    if not all(map(math.isfinite, values)):
        return sum(value for value in values if not math.isfinite(value))
    total = sum(map(Fraction, values)) / count
    try:
        return float(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def is_sum_of(ours, values):
    return same_but_for_sign(ours, values and exact_mean(values, 1))


def is_average_of(ours, values):
    means = [exact_mean(values, len(values)), exact_mean(values, 1) / len(values)] if values else [None]
    return any(nearly_same(ours, mean) for mean in means)


@dataclass(frozen=True)
class Item:
    """Of a select."""

    sql: str
    agrees: object = same_value
    theirs: str = ""  # if DuckDB is asked for something else


def duckdb_type(column, is_wide):
    value_type = column.type
    if pa.types.is_decimal(value_type):
        return pa.decimal128(38 if is_wide else value_type.precision, value_type.scale)
    # It adds no BIGINT to a date.
    if pa.types.is_integer(value_type) and is_wide and column.name != "days":
        return pa.decimal128(38, 0) if value_type == pa.uint64() else pa.int64()
    if pa.types.is_timestamp(value_type):
        return pa.timestamp(value_type.unit)
    return pa.date32() if value_type == pa.date64() else value_type


class Trial:
    """One table in both engines."""

    def __init__(self, seed):
        rows, row_group_rows = SHAPES[seed % len(SHAPES)]
        self.seed, self.rng = seed, random.Random(seed)
        self.table = table = random_table(self.rng, rows)
        self.cases = CASES if 1 < rows < 1000 else CASES // 3
        packed = zipflow.pack_to_bytes(table.arrow, row_group_rows=row_group_rows, plans=table.plans)
        self.packed = zipflow.open(packed)
        on_device = zipflow.to_device(table.arrow)
        self.unpacked = table.arrow if on_device.device == "cpu" else on_device
        self.outcomes = Counter()

        # Its optimiser rewrites arithmetic, and its filters on Arrow data take NaN for unordered.
        self.duckdb = duckdb.connect(config={"threads": 1})
        self.duckdb.execute("PRAGMA disable_optimizer; SET error_on_division_by_zero = false")
        for name, is_wide in [("narrow", False), ("wide", True)]:
            columns = {c.name: pa.array(c.values, duckdb_type(c, is_wide)) for c in table.columns}
            self.duckdb.from_arrow(pa.table(columns)).create(name)

    def ours(self, query, keys):
        packed = scanned_rows(self.rng.choice([self.packed.scan, self.packed.scan_batches]), query, keys)
        unpacked = scanned_rows(functools.partial(zipflow.scan, self.unpacked), query, keys)
        if unpacked is None and query[1]:
            return None  # Statistics may have spared the packed table the overflow in its filter.
        assert repr(packed) == repr(unpacked), query
        return packed

    def theirs(self, select, rest, key_lists):
        """With a scan's types if the table's own overflow. None if those do too."""
        for name in ["narrow", "wide"]:
            sql = f"SELECT {select} FROM {name} {rest}".replace("«", "").replace("»", "")
            sql = re.sub(r"\$(keys\d+)", lambda match: f"({str(key_lists[match[1]])[1:-1]})", sql)
            try:
                return rows_of(self.duckdb.sql(sql).to_arrow_table())
            except (duckdb.OutOfRangeException, duckdb.ConversionException):
                continue
        return None

    def check(self, generator, items, where=None, keys=0):
        """The first `keys` items are those of the groups."""
        places = ", ".join(str(place + 1) for place in range(keys))
        select = ", ".join(f"{item.sql} AS out{place}" for place, item in enumerate(items))
        # A bare number would be taken for a place.
        spellings = [
            [
                f"{k + 1}",
                f"out{k}",
                items[k].sql if re.search("[A-Za-df-z]", for_the_scan(items[k].sql)) else f"{k + 1}",
            ]
            for k in range(keys)
        ]
        query = [select, where, ", ".join(map(self.rng.choice, spellings))]
        rest = (f"WHERE {where}" if where else "") + (f" GROUP BY {places} ORDER BY {places}" if keys else "")
        ours = self.ours(query, generator.keys)
        theirs = self.theirs(", ".join(item.theirs or item.sql for item in items), rest, generator.key_lists)
        self.outcomes["compared" if theirs is not None else "overflowed"] += 1
        if theirs is None:
            return
        assert ours is not None, f"only the scan overflows: {query}"
        assert len(ours) == len(theirs), query
        for row, pair in enumerate(zip(ours, theirs, strict=True)):
            for item, our_value, their_value in zip(items, *pair, strict=True):
                assert item.agrees(our_value, their_value), (item.sql, row, our_value, their_value, query)

    def generators(self, name, least_compared=0.6):
        self.rng.seed(f"{name} {self.seed}")
        self.outcomes.clear()
        yield from (Generator(self.rng, self.table) for _ in range(self.cases))
        assert self.outcomes["compared"] >= least_compared * self.cases, self.outcomes


@pytest.fixture(scope="module", params=SEEDS)
def trial(request):
    return Trial(request.param)


def maybe_filter(generator):
    return generator.boolean(1).sql if generator.chance(0.4) else None


def random_aggregate(generator):
    rng = generator.rng
    function = rng.choice(["count", "sum", "sum", "avg", "min", "max", "built"])
    if function == "count":
        return Item(f"count({'*' if generator.chance(0.4) else generator.any(1)})")
    if function in ("min", "max"):
        return Item(f"{function}({generator.any(1)})", same_but_for_sign)
    kind = rng.choice(NUMBERS[:2] if function == "built" else NUMBERS)
    value = generator.expression(kind, rng.randrange(3))
    if function == "built":
        spellings = ["max({0}) - min({0})", "2 * sum({0}) + count(*)", "coalesce(sum({0}), 0) > count({0})"]
        return Item(rng.choice(spellings).format(value))
    if kind != "float":
        return Item(f"{function}({value})", same_value if function == "sum" else nearly_same)
    values = f"list({value}) FILTER (({value}) IS NOT NULL)"
    return Item(f"{function}({value})", is_sum_of if function == "sum" else is_average_of, values)


def test_filters(trial):
    for generator in trial.generators("filters"):
        items = [Item(column.name) for column in trial.rng.sample(trial.table.columns, 3)]
        trial.check(generator, items, generator.boolean(trial.rng.randrange(3)).sql)


def test_computed_columns(trial):
    for generator in trial.generators("computed"):
        items = [Item(generator.any(trial.rng.randint(1, 3)).sql) for _ in range(2)]
        trial.check(generator, items, maybe_filter(generator))


def test_aggregates(trial):
    for generator in trial.generators("aggregates"):
        keys = [generator.any(trial.rng.randrange(2)).sql for _ in range(trial.rng.choice([0, 1, 1, 2, 3]))]
        items = [Item(key, same_but_for_sign) for key in keys]
        items += [random_aggregate(generator) for _ in range(trial.rng.randint(1, 3))]
        trial.check(generator, items, maybe_filter(generator), len(keys))


def test_arithmetic_is_exact_or_overflows(trial):
    """Against Python, since a scan's types are wider than DuckDB's."""
    for generator in trial.generators("exact", least_compared=0.1):
        expression, overflows = generator.exact_arithmetic(3), []
        expected = [expression.exact(row, overflows) for row in range(trial.packed.rows)]
        actual = trial.ours([f"{expression}, ({expression})::DOUBLE", None], None)
        assert actual is not None or overflows, expression.sql
        for (exact, rounded), value in [] if actual is None else zip(actual, expected, strict=True):
            assert exact == value, expression.sql
            assert nearly_same(rounded, value), expression.sql
        trial.outcomes["compared" if actual is not None else "overflowed"] += 1
