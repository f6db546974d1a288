"""Numbers, bit fields and tiles out of a plan's buffers."""

from itertools import accumulate, pairwise

import numpy as np

TILE = 2048


def integers(buffer, width):
    return np.frombuffer(buffer, f"<u{width}").tolist()


def signed(word, bits):
    return word - (word >> (bits - 1) << bits)


def fields(buffer, widths):
    """Fields of these widths, end to end and lowest bit first."""
    starts = starts_of(widths)
    assert starts[-1] <= 8 * len(buffer)
    return [
        int.from_bytes(buffer[begin // 8 : end // 8 + 1], "little") >> begin % 8 & (1 << end - begin) - 1
        for begin, end in pairwise(starts)
    ]


def padded_size(bits):
    """The bytes of a buffer of fields that lets a decoder load the words after the last."""
    return 4 * (bits // 32 + 3)


def starts_of(sizes):
    return [0, *accumulate(sizes)]


def sizes_of(starts):
    return [end - begin for begin, end in pairwise(starts)]


def cut(values, starts):
    assert (starts[0], starts[-1]) == (0, len(values))
    assert starts == sorted(starts)
    return [values[begin:end] for begin, end in pairwise(starts)]


def streams_of(buffer, word_starts, padding=0):
    """Cuts a buffer, less the zeros at its end, where a buffer of starts in u32 words says."""
    size = len(buffer) - padding
    assert buffer[size:] == bytes(padding)
    return cut(buffer[:size], [4 * start for start in integers(word_starts, 4)])


def whole_tiles(count):
    return [*range(0, count, TILE), count]


def joined(tiles):
    return [value for tile in tiles for value in tile]
