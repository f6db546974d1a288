"""Draws each query's time for each subject as SVG: python -m tpch.chart FILE... -o CHART.svg"""

import argparse
import math
from collections.abc import Iterator
from html import escape
from pathlib import Path

from .records import Results, read_records, results_of
from .standard import QUERIES

# A name, a colour of a palette that the colour-blind can tell apart, and a shape around the origin.
STYLES = {
    "duckdb": ("DuckDB", "#555555", "M-4-4h8v8h-8z"),
    "raw": ("Raw copy", "#e69f00", "M0-5l5 9h-10z"),
    "nvcomp": ("nvCOMP", "#009e73", "M0-6l5 6-5 6-5-6z"),
    "zipflow-decode": ("ZipFlow, decode only", "#56b4e9", "M0 5l5-9h-10z"),
    "zipflow": ("ZipFlow", "#0072b2", "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z"),
}
WIDTH, HEIGHT = 880, 400
LEFT, RIGHT, TOP, BOTTOM = 70, 865, 70, 370
STEP = (RIGHT - LEFT) / len(QUERIES)
LEGEND_Y, CHARACTER_WIDTH = 48, 7


def _text(x: float, y: float, anchor: str, text: str, size: int = 12) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">{escape(text)}</text>'


def _mark(subject: str, x: float, y: float, title: str) -> str:
    _, colour, shape = STYLES[subject]
    place = f"translate({x:.1f} {y:.1f})"
    return f'<path d="{shape}" fill="{colour}" transform="{place}"><title>{escape(title)}</title></path>'


def _elements(results: Results, times: dict[str, dict[str, float]]) -> Iterator[str]:
    powers = [math.log10(time) for each in times.values() for time in each.values()]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1

    def height(power: float) -> float:
        return BOTTOM - (power - low) / (high - low) * (BOTTOM - TOP)

    yield f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>'
    yield _text(LEFT, 24, "start", f"{results.title}: median time, lower is better", 15)
    for power in range(low, high + 1):
        yield f'<path d="M{LEFT} {height(power):.1f}H{RIGHT}" stroke="#cccccc"/>'
        yield _text(LEFT - 6, height(power) + 4, "end", f"{10.0**power:,g} ms")
    columns = {name: LEFT + (place + 0.5) * STEP for place, name in enumerate(QUERIES)}
    for name, x in columns.items():
        yield f'<path d="M{x:.1f} {TOP}V{BOTTOM}" stroke="#eeeeee"/>'
        yield _text(x, BOTTOM + 18, "middle", name.upper())
    legend_x = LEFT + 5
    for subject, each in times.items():
        label = STYLES[subject][0]
        yield _mark(subject, legend_x, LEGEND_Y, label)
        yield _text(legend_x + 10, LEGEND_Y + 4, "start", label)
        legend_x += CHARACTER_WIDTH * len(label) + 36
        for name, time in each.items():
            yield _mark(subject, columns[name], height(math.log10(time)), f"{label}, {name}: {time:.2f} ms")


def chart(results: Results) -> str:
    times = {
        subject: {name: record["median_ms"] for name, record in results.queries(subject).items()}
        for subject in STYLES
        if results.queries(subject)
    }
    if not times:
        raise ValueError(f"there is no query of {', '.join(STYLES)} to draw")
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">'
    )
    return "\n".join([start, *_elements(results, times), "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tpch.chart", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="from `zipflow-bench tpch --json`")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    found = results_of(read_records(arguments.files))
    if len(found) != 1:
        titles = "; ".join(results.title for results in found) or "nothing"
        parser.error(f"a chart shows one scale on one machine, and the verified records hold {titles}")
    arguments.output.write_text(chart(found[0]))


if __name__ == "__main__":
    main()
