"""The node of a plug-in, and the decoders of the four in examples/codecs."""

from itertools import accumulate
from operator import xor

from buffers import TILE, cut, integers, sizes_of

PLUGIN = 37


def varints(count, stream):
    stream = iter(stream)
    for _ in range(count):
        value = shift = 0
        while (byte := next(stream)) >= 0x80:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        yield value | byte << shift


def run_lengths(_, repeated, lengths):
    return [value for value, length in zip(repeated, lengths, strict=True) for _ in range(length)]


# Whether it counts its codes, how many settings it has, and its decoder.
EXAMPLES = {
    b"scale_offset": (False, 2, lambda _, steps, scale, offset: [offset + step * scale for step in steps]),
    b"xor_previous": (
        False,
        1,
        lambda _, changes, first: [first ^ bits for bits in accumulate(changes, xor)],
    ),
    b"run_lengths": (True, 0, run_lengths),
    b"varints": (True, 0, varints),
}


def decode_plugin(decoder, plan, starts):
    chunk, _, *name = plan.parameters
    counts, width, decode = EXAMPLES[b"".join(word.to_bytes(8, "little") for word in name).rstrip(b"\0")]
    code_starts, ends, settings = map(integers, plan.buffers, [4, 2, 8])
    if counts and len(plan.children) == 1:
        streams = [cut(decoder.table(plan.children[0]), code_starts)]
    else:
        streams = [decoder.tiles(child, code_starts if counts else starts) for child in plan.children]
    assert len(settings) == (len(starts) - 1) * (TILE // chunk) * width
    for tile, size in enumerate(sizes_of(starts)):
        values, begin = [], 0
        for index, first in enumerate(range(0, size, chunk), tile * (TILE // chunk)):
            count = min(chunk, size - first)
            end = ends[index] if counts else first + count
            codes = [stream[tile][begin:end] for stream in streams]
            values += decode(count, *codes, *settings[index * width : (index + 1) * width])
            begin = end
        yield values
