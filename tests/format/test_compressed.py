"""The pages in src/frames are enough: a decoder written from them alone reads the golden files."""

from pathlib import Path

import numpy as np
from compressed import BINNED, ENTROPY, PACKED, PATCHED, PLAIN, read_array, read_buffer
from container import Reader

GOLDEN = Path(__file__).parents[1] / "golden"


def shrinkable_bytes(size, width):
    """As in tests/support/compression.cpp."""
    row = np.arange(size // width + 1)
    values = np.where(row % 509 == 7, 3 << 4 * width + 1, row // 37 % 3 + row // 1000 % 2)
    return values.astype(f"<u{width}").tobytes()[:size]


def test_golden_buffers():
    used = set()
    for path in GOLDEN.glob("*.zfb"):
        stream = Reader(path.read_bytes())
        while stream.tell() < path.stat().st_size:
            raw, segments = read_buffer(stream)
            assert raw == shrinkable_bytes(len(raw), segments[0].width)
            used |= {(segment.method, segment.filters) for segment in segments}
    plans = {(method, filters) for method in (PACKED, PATCHED, BINNED) for filters in range(4)}
    assert used == {(PLAIN, 0), (ENTROPY, 0), *plans}


def golden_row(row):
    """As in tests/compress_golden_test.cpp."""
    text, first_item = chr(ord("a") + row % 26) * (row % 4 * 5), sum(k % 3 for k in range(row))
    return {
        "text": text if row % 3 == 1 else None,
        "view": text,
        "flag": row % 3 == 1,
        "code": ["x", "", "yz"][row % 3],
        "list": list(range(first_item, first_item + row % 3)),
        "pair": [2 * row, 2 * row + 1],
        "null": None,
    }


def test_golden_arrays():
    arrays = [read_array(path.read_bytes()) for path in GOLDEN.glob("*.zfa")]
    assert arrays
    for array in arrays:
        array.validate(full=True)
        assert array.to_pylist() == [golden_row(row) for row in range(11, 28)]
