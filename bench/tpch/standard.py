"""The standard text of each query, and what can be read off it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

TABLES = ("region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem")


def named_in(text: str, names: Iterable[str]) -> list[str]:
    words = set(re.findall(r"\w+", text))
    return [name for name in names if name in words]


def stock_fraction(scale: float) -> Decimal:
    """Q11's parameter, which shrinks as the tables grow."""
    return round(Decimal("0.0001") / Decimal(str(scale)), 10)


@dataclass(frozen=True)
class Query:
    name: str
    template: str

    def text(self, scale: float) -> str:
        return self.template.format(fraction=f"{stock_fraction(scale):f}")

    @property
    def tables(self) -> list[str]:
        return named_in(self.template, TABLES)

    @property
    def ordered_by(self) -> list[str]:
        """Columns of the answer."""
        found = re.search(r"^ORDER BY (.*)", self.template, re.MULTILINE)
        return [term.split()[0] for term in found[1].split(",")] if found else []

    @property
    def limit(self) -> int | None:
        found = re.search(r"LIMIT (\d+)$", self.template)
        return int(found[1]) if found else None


def _read_queries() -> dict[str, Query]:
    parts = re.split(r"\n-- (q\d+)\n", Path(__file__).with_name("queries.sql").read_text())
    return {name: Query(name, text.strip()) for name, text in zip(parts[1::2], parts[2::2], strict=True)}


QUERIES = _read_queries()
