"""Prints the README's chart as SVG, from the table of loads in docs/benchmarks.md."""

import re
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/benchmarks.md"
ROW = re.compile(r"^\| (\w+) \| [^|]* \| ([\d.]+) ms \| ([\d.]+) ms \| \*\*([\d.]+) ms\*\* \|", re.MULTILINE)
# The colours are those of the TPC-H chart.
SUBJECTS = [("Raw copy", "#e69f00"), ("nvCOMP", "#009e73"), ("ZipFlow", "#0072b2")]
TITLE = "TPC-H at scale factor 10, from pinned host memory to columns on an H200; shorter is better"
WIDTH, TOP, LEFT, LONGEST, BAR, GAP = 760, 38, 150, 530, 17, 12


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{words}</text>'


def bars(top: int, table: str, times: list[str]) -> Iterator[str]:
    """The raw copy of each table has the same length."""
    yield text(12, top + BAR + 13, table, ' font-weight="bold"')
    for place, ((subject, colour), time) in enumerate(zip(SUBJECTS, times, strict=True)):
        y, length = top + place * BAR, LONGEST * float(time) / float(times[0])
        yield text(LEFT - 6, y + 13, subject, ' text-anchor="end"')
        yield f'<rect x="{LEFT}" y="{y + 1}" width="{length:.0f}" height="{BAR - 2}" fill="{colour}"/>'
        yield text(LEFT + length + 6, y + 13, f"{time} ms")


def chart() -> Iterator[str]:
    rows = ROW.findall(PAGE.read_text(encoding="utf-8").partition("\n## Load\n")[2].partition("\n#")[0])
    group = len(SUBJECTS) * BAR + GAP
    size = f'width="{WIDTH}" height="{TOP + len(rows) * group}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    yield f'<rect {size} fill="white"/>'
    yield text(12, 22, TITLE, ' font-size="14"')
    for place, (table, *times) in enumerate(rows):
        yield from bars(TOP + place * group, table, times)
    yield "</svg>"


if __name__ == "__main__":
    print(*chart(), sep="\n")
