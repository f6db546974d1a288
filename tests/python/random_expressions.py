"""Seeded random expressions over a random table, with no more brackets than SQL's precedence needs.

What stands «in these marks» is for DuckDB alone.
"""

import datetime
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
from random_tables import DAY_SECONDS, TICKS, random_day, random_integer, random_text

OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(8)
NUMBERS = ["integer", "decimal", "float"]
KINDS = [*NUMBERS, "text", "boolean", "date", "timestamp"]
EPOCH = datetime.datetime(1970, 1, 1)
EXACT = Context(prec=1000)
ARITHMETIC = {
    "+": EXACT.add,
    "-": EXACT.subtract,
    "*": EXACT.multiply,
    "//": EXACT.divide_int,
    "%": EXACT.remainder,
}


@dataclass(frozen=True)
class Expression:
    sql: str
    level: int = ATOM
    # For arithmetic on integers and decimals: from a row's number and a list, which gets what overflows.
    exact: Callable[[int, list], Decimal | int | None] | None = None
    scale: int | None = None  # of a decimal

    def __str__(self):
        return self.sql

    def within(self, level):
        return self.sql if self.level >= level else f"({self.sql})"


def quoted(text):
    return "'{}'".format(text.replace("'", "''"))


def number_literal(value):
    if isinstance(value, float):
        sql = f"{value:.17e}" if math.isfinite(value) else f"'{value}'::DOUBLE"
        return Expression(sql, SIGN if sql.startswith("-") else ATOM)
    sql = f"{Decimal(value):f}"
    is_integer = "." not in sql and -(2**63) <= value < 2**63
    scale = None if is_integer else len(sql.partition(".")[2])
    level = SIGN if sql.startswith("-") else ATOM
    if scale == 0:  # DuckDB's own type for it would have more than 38 digits.
        sql = f"«CAST(»{sql}« AS DECIMAL(38, 0))»"
    return Expression(sql, level, lambda *_: value, scale)


def common_scale(expressions, combine=max):
    scales = [each.scale for each in expressions if each.scale is not None]
    return combine(scales) if scales else None


def rescaled(expressions):
    """Where the types may need over 38 digits, DuckDB would round or use doubles. A cast fails instead."""
    scale = common_scale(expressions)
    if scale is None:
        return expressions
    return [replace(each, sql=f"«CAST(»{each}« AS DECIMAL(38, {scale}))»") for each in expressions]


def exact_result(symbol, left, right, scale):
    least, end = (
        (-(2**63), 2**63)
        if scale is None
        else (Decimal(f"{1 - 10**38}e-{scale}"), Decimal(f"1e{38 - scale}"))
    )

    def exact(row, overflows):
        operands = [left.exact(row, overflows), right.exact(row, overflows)]
        is_null = None in operands or (symbol in ("//", "%") and operands[1] == 0)
        result = None if is_null else ARITHMETIC[symbol](*operands)
        # But for a product, the operands are brought to the result's scale.
        for value in filter(None, [result] if symbol == "*" else [result, *operands]):
            if not least <= value < end:
                overflows.append(value)
        return result

    return exact


def infix(left, symbol, right):
    level = SUM if symbol in "+-" else PRODUCT
    return Expression(f"{left.within(level)} {symbol} {right.within(level + 1)}", level)


def arithmetic(left, symbol, right):
    """Of integers and decimals."""
    if symbol == "*" and (common_scale([left, right], sum) or 0) > 38:
        symbol = "+"
    scale = common_scale([left, right], sum if symbol == "*" else max)
    exact = left.exact and right.exact and exact_result(symbol, left, right, scale)
    left, right = rescaled([left, right]) if symbol == "%" else (left, right)
    return replace(infix(left, symbol, right), exact=exact, scale=scale)


def negated(operand):
    return replace(arithmetic(number_literal(0), "-", operand), sql=f"-{operand.within(ATOM)}", level=SIGN)


class Generator:
    def __init__(self, rng, table):
        self.rng = rng
        self.table = table
        self.keys = {}  # as the scan takes them
        self.key_lists = {}

    def chance(self, share):
        return self.rng.random() < share

    def word(self, keyword):
        return keyword.lower() if self.chance(0.2) else keyword

    def maybe_not(self):
        return self.word("NOT ") if self.chance(0.3) else ""

    def pick(self, kind):
        return self.rng.choice([column for column in self.table.columns if column.kind == kind] or [None])

    def named(self, column):
        name = self.rng.choices([column.name, column.name.upper(), f'"{column.name}"'], [8, 1, 1])[0]
        if column.kind not in ("integer", "decimal"):
            return Expression(name)
        values, scale = column.values, getattr(column.type, "scale", 0) if column.kind == "decimal" else None
        return Expression(name, ATOM, lambda row, _: values[row], scale)

    def literal(self, kind, column=None):
        """Mostly a value that is in the table, so that equality and the edges of statistics are met."""
        rng, column = self.rng, column or self.pick(kind)
        value = rng.choice(column.values) if column and column.values and self.chance(0.6) else None
        if kind in NUMBERS:
            small = random_integer(rng, -(2**63), 2**63 - 1, self.chance(0.1))
            fresh = {
                "integer": small,
                "decimal": Decimal(f"{small}e-{rng.randint(1, 3)}"),
                "float": small / 8,
            }
            return number_literal(fresh[kind] if value is None else value)
        if kind == "text":
            return Expression(quoted(random_text(rng) if value is None else value))
        if kind == "boolean":
            return Expression(self.word(rng.choice(["TRUE", "FALSE"])))
        if kind == "date":
            day = EPOCH.date() + datetime.timedelta(random_day(rng, True) if value is None else value)
            return Expression(rng.choice(["DATE '{}'", "CAST('{}' AS DATE)", "'{}'::DATE"]).format(day))
        seconds = random_day(rng, False) * DAY_SECONDS + Fraction(rng.randrange(4), 2)
        seconds = seconds if value is None else Fraction(value, TICKS[column.type.unit])
        return Expression(f"TIMESTAMP '{EPOCH + datetime.timedelta(microseconds=int(seconds * 10**6))}'")

    def expression(self, kind, depth):
        if depth <= 0 or self.chance(0.15):
            column = self.pick(kind)
            return self.named(column) if column and self.chance(0.75) else self.literal(kind)
        return self.choice(kind, depth - 1) if self.chance(0.15) else getattr(self, kind)(depth - 1)

    def beside(self, kinds, depth):
        """An expression of each kind. Among floats, a decimal has so few digits that it converts exactly
        alike: the engines' conversions may differ in the last bit."""
        return [
            self.short_decimal(depth)
            if kind == "decimal" and "float" in kinds
            else self.expression(kind, depth)
            for kind in kinds
        ]

    def short_decimal(self, depth):
        while True:
            each = self.expression("decimal", min(depth, self.rng.randrange(2)))
            if each.exact is None or (each.scale or 0) > 10:
                continue
            values = (each.exact(row, []) or 0 for row in range(self.table.arrow.num_rows))
            if all(abs(value) * 10 ** (each.scale or 0) < 2**24 for value in values):
                return each

    def kin(self, kind, count):
        """That kind and others that become it, in any order."""
        narrower = NUMBERS[: NUMBERS.index(kind) + 1] if kind in NUMBERS else [kind]
        return self.rng.sample([kind, *self.rng.choices(narrower, k=count - 1)], count)

    def choice(self, kind, depth):
        values = self.beside(self.kin(kind, self.rng.randint(2, 3)), depth)
        values, scale = (values, None) if kind == "float" else (rescaled(values), common_scale(values))
        if self.chance(0.15):
            values.insert(self.rng.randint(0, len(values)), "NULL")
        if self.chance(0.35):
            return Expression(f"{self.word('COALESCE')}({', '.join(map(str, values))})", scale=scale)
        otherwise = f" ELSE {values.pop()}" if self.chance(0.7) else ""
        if self.chance(0.3):
            column = self.pick(self.rng.choice(["integer", "text", "date"]))
            subject, tests = f" {self.named(column)}", [self.literal(column.kind, column) for _ in values]
        else:
            subject, tests = "", [self.expression("boolean", max(depth, 1)) for _ in values]
        branches = "".join(f" WHEN {test} THEN {value}" for test, value in zip(tests, values, strict=True))
        return Expression(f"{self.word('CASE')}{subject}{branches}{otherwise} END", scale=scale)

    def combined(self, kind, symbols, depth):
        if self.chance(0.1):
            return negated(self.expression(kind, depth))
        left, right = self.beside(self.kin(kind, 2), depth)
        return (infix if kind == "float" else arithmetic)(left, self.rng.choice(symbols), right)

    def exact_arithmetic(self, depth):
        if depth == 0 or self.chance(0.2):
            return self.expression(self.rng.choice(["integer", "decimal"]), 0)
        left, right = self.exact_arithmetic(depth - 1), self.exact_arithmetic(depth - 1)
        symbols = ["+", "-", "*", "%", *(["//"] if left.scale is right.scale is None else [])]
        return negated(left) if self.chance(0.1) else arithmetic(left, self.rng.choice(symbols), right)

    def integer(self, depth):
        if self.chance(0.75):
            return self.combined("integer", ["+", "-", "*", "//", "%"], depth)
        if self.chance(0.3):
            return infix(self.expression("date", depth), "-", self.expression("date", depth))
        moment = self.expression(self.rng.choice(["date", "timestamp"]), depth)
        spelling = self.rng.choice(["{}({})", "extract({} FROM {})"])
        return Expression(spelling.format(self.word(self.rng.choice(["YEAR", "MONTH", "DAY"])), moment))

    def decimal(self, depth):
        return self.combined("decimal", ["+", "-", "*", "+", "-", "*", "%"], depth)

    def float(self, depth):
        if self.chance(0.6):
            return self.combined("float", ["+", "-", "*", "/", "+", "-", "*", "/", "%"], depth)
        _, number, divisor = self.beside(["float", *self.rng.choices(NUMBERS, k=2)], depth)
        if self.chance(0.6):
            return infix(number, "/", divisor)
        return Expression(self.rng.choice([f"CAST({number} AS DOUBLE)", f"{number.within(ATOM)}::DOUBLE"]))

    def text(self, depth):
        def place():
            return self.rng.randint(-4, 14) if self.chance(0.8) else f"{self.named(self.pick('integer'))} % 9"

        spellings = ["({}, {})", "({}, {}, {})", "({} FROM {})", "({} FROM {} FOR {})"]
        arguments = self.rng.choice(spellings).format(self.expression("text", depth), place(), place())
        return Expression(self.word("SUBSTRING") + arguments)

    def date(self, depth):
        days = self.rng.randint(0, 400) if self.chance(0.6) else "days"
        return infix(self.expression("date", depth), self.rng.choice("+-"), Expression(str(days)))

    def timestamp(self, depth):
        kind, unit = self.rng.choice(["date", "timestamp"]), self.rng.choice(["DAY", "DAY", "MONTH", "YEAR"])
        start = self.expression(kind, depth) if unit == "DAY" else self.literal(kind)
        interval = Expression(f"INTERVAL '{self.rng.randint(0, 40)}' {self.word(unit)}")
        return infix(start, self.rng.choice("+-"), interval)

    def boolean(self, depth):
        makers = [
            self.logic,
            self.comparison,
            self.between,
            self.among,
            self.like,
            self.null_test,
            self.keyed,
        ]
        return self.rng.choices(makers, [6 if depth > 0 else 0, 8, 2, 2, 3, 1, 1])[0](depth)

    def logic(self, depth):
        if self.chance(0.25):
            return Expression(f"{self.word('NOT')} {self.expression('boolean', depth).within(NOT)}", NOT)
        level, word = self.rng.choice([(OR, "OR"), (AND, "AND")])
        operands = [self.expression("boolean", depth).within(level) for _ in range(self.rng.randint(2, 3))]
        return Expression(f" {self.word(word)} ".join(operands), level)

    def own_values(self, depth, count):
        """Arithmetic, and literals of values that it takes."""
        value, rows = self.exact_arithmetic(depth), self.table.arrow.num_rows
        overflows = []
        taken = [rows and value.exact(self.rng.randrange(rows), overflows) for _ in range(count)]
        return [value, *(number_literal(0 if overflows else each or 0) for each in taken)]

    def column_and_literals(self, column, count):
        literals = [self.literal(column.kind, column) for _ in range(count)]
        if column.kind in ("date", "timestamp") and self.chance(0.3):
            literals = [Expression(quoted(each.sql.split("'")[1])) for each in literals]
        return [self.named(column), *(Expression("NULL") if self.chance(0.05) else each for each in literals)]

    def comparable(self, depth, count):
        """Mostly with literals, which is what statistics and dictionaries can answer."""
        kind = self.rng.choice([*KINDS, "integer", "decimal", "text"])
        if self.chance(0.15):
            operands = self.own_values(1, count)
        elif self.chance(0.5):
            operands = self.column_and_literals(self.pick(kind), count)
        else:
            # DuckDB brings a whole list to one type, which rounds otherwise than comparing pair by pair.
            families = [NUMBERS if count == 1 else NUMBERS[:2], ["date", "timestamp"], [kind]]
            kinds = next(family for family in families if kind in family)
            operands = self.beside(self.rng.choices(kinds, k=count + 1), depth)
        return [operand.within(SUM) for operand in operands]

    def comparison(self, depth):
        left, right = self.rng.sample(self.comparable(depth, 1), 2)
        return Expression(
            f"{left} {self.rng.choice(['=', '<>', '!=', '<', '<=', '>', '>='])} {right}", COMPARISON
        )

    def between(self, depth):
        value, low, high = self.comparable(depth, 2)
        return Expression(f"{value} {self.maybe_not()}BETWEEN {low} AND {high}", COMPARISON)

    def among(self, depth):
        value, *others = self.comparable(min(depth, 1), self.rng.choice([1, 2, 3, 3, 12]))
        return Expression(f"{value} {self.maybe_not()}IN ({', '.join(others)})", COMPARISON)

    def like(self, depth):
        column, escape = self.pick("text"), self.rng.choice(["", "", "!", "\\"])
        sample = self.rng.choice([*filter(None, column.values[:50]), random_text(self.rng)])
        pieces = [escape + letter if letter in "%_" + escape else letter for letter in sample]
        for _ in range(self.rng.randrange(4)):
            first, wildcard = self.rng.randint(0, len(pieces)), self.rng.choice("%%_")
            pieces[first : first + (1 if wildcard == "_" else self.rng.choice([0, 2, 99]))] = [wildcard]
        value = self.named(column) if self.chance(0.7) else self.expression("text", depth)
        pattern = quoted("".join(pieces)) + (f" ESCAPE {quoted(escape)}" if escape else "")
        return Expression(f"{value} {self.maybe_not()}{self.word('LIKE')} {pattern}", COMPARISON)

    def null_test(self, depth):
        value = self.any(depth).within(SUM)
        return Expression(f"{value} IS {self.maybe_not()}NULL", COMPARISON)

    def keyed(self, depth):
        column, name = self.pick("integer"), f"keys{len(self.keys)}"
        form = self.rng.choice(["int64", "int32", "mask", "bitmap"])
        least, end = {"int64": (-(2**63), 2**63), "int32": (-(2**31), 2**31)}.get(form, (0, 1001))
        found = [value for value in column.values[:200] if value is not None and least <= value < end]
        keys = [
            self.rng.randrange(4),
            *self.rng.choices(found, k=self.rng.choice([1, 5, 40]) if found else 0),
        ]
        mask = np.isin(np.arange(max(keys) + 1), keys) if form in ("mask", "bitmap") else None
        self.keys[name] = np.array(keys, form) if mask is None else mask if form == "mask" else pa.array(mask)
        self.key_lists[name] = keys
        value = self.named(column) if self.chance(0.7) else self.expression("integer", depth)
        return Expression(f"{value.within(SUM)} {self.maybe_not()}IN ${name}", COMPARISON)

    def any(self, depth):
        if self.chance(0.15):
            return self.named(self.rng.choice(self.table.columns))
        return self.expression(self.rng.choice([*KINDS, *NUMBERS]), depth)
