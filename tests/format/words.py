"""The encodings of words that need no other column. Values come out a tile at a time, before they wrap."""

from itertools import accumulate

import numpy as np
from buffers import cut, fields, integers, joined, padded_size, signed, sizes_of, streams_of
from entropy import Huffman, Rans, read_weights
from example_plugins import decode_plugin


def decode_words(decoder, plan, starts):
    sizes = sizes_of(starts)

    def children(starts):
        return decoder.words(plan, plan.children, starts)

    match plan.id, plan.parameters, plan.buffers:
        case 1, [width], [values]:  # plain
            assert 8 * width <= plan.bits
            yield from cut(integers(values, width), starts)
        case 2, [value], []:  # constant
            yield from ([value] * size for size in sizes)
        case 3, [], [widths, positions, bits]:  # bitpack
            for size, width, position in zip(sizes, widths, integers(positions, 4), strict=True):
                end = position + (size * width + 127) // 128
                assert width <= plan.bits
                assert 16 * (end + 1) <= len(bits)
                yield fields(bits[16 * position : 16 * end], [width] * size)
        case 4, [factor], [bases]:  # for
            for base, [steps] in zip(integers(bases, plan.bits // 8), children(starts), strict=True):
                yield [base + factor * step for step in steps]
        case 5, [], []:  # zigzag
            for [folded] in children(starts):
                yield [(word >> 1) ^ -(word & 1) for word in folded]
        case 6, [], [groups]:  # patches
            patches = decoder.words(plan, plan.children[1:], integers(groups, 4))
            bases = decoder.words(plan, plan.children[:1], starts)
            for [tile], (positions, values) in zip(bases, patches, strict=True):
                assert positions == sorted(set(positions))
                for position, value in zip(positions, values, strict=True):
                    tile[position] = value
                yield tile
        case 7, [], [bases]:  # delta
            for base, [deltas] in zip(integers(bases, plan.bits // 8), children(starts), strict=True):
                yield [base + total for total in accumulate(deltas)]
        case 8, [], [groups]:  # rle
            for runs in children(integers(groups, 4)):
                assert all(runs[-1])
                yield [value for value, length in zip(*runs, strict=True) for _ in range(length)]
        case 9, [], [groups]:  # ramp
            for runs in children(integers(groups, 4)):
                assert all(runs[-1])
                yield [start + j * stride for start, stride, n in zip(*runs, strict=True) for j in range(n)]
        case 10, [], []:  # dict
            yield from decoder.look_up(plan, starts)
        case 11, [exponent], []:  # alp
            for digits, corrections in children(starts):
                floats = np.array([float(signed(word, plan.bits)) / float(10**exponent) for word in digits])
                words = integers(floats.astype(f"<f{plan.bits // 8}"), plan.bits // 8)
                yield [word + correction for word, correction in zip(words, corrections, strict=True)]
        case 18, [_, _, alphabet, lane_values, longest, space], [_, weights, _, _]:  # huffman
            assert 64 <= lane_values <= 128
            codec = Huffman(read_weights(weights, alphabet), longest, space)
            yield from cut(from_symbols(plan, stream_symbols(plan, sizes, codec)), starts)
        case 19, [_, _, alphabet, lane_values, precision], [_, weights, _, _]:  # rans
            assert 64 <= lane_values <= 2048
            codec = Rans(read_weights(weights, alphabet), precision)
            yield from cut(from_symbols(plan, stream_symbols(plan, sizes, codec)), starts)
        case 20, [_, _, alphabet, digits], [packed, _]:  # radix
            yield from cut(from_symbols(plan, radix_symbols(packed, plan.count, alphabet, digits)), starts)
        case 21, [zeros], [positions, lows, widths, offsets]:  # bins
            lows = integers(lows, plan.bits // 8)
            assert len(lows) == len(widths) <= min(plan.count, 16384)
            for [codes], position in zip(children(starts), integers(positions, 4), strict=True):
                used = [widths[code] for code in codes]
                end = 4 * (position + (sum(used) + 31) // 32)
                assert end + 12 <= len(offsets)
                stream = offsets[4 * position : end]
                yield [
                    lows[c] + (offset << zeros) for c, offset in zip(codes, fields(stream, used), strict=True)
                ]
        case 37, _, _:
            yield from decode_plugin(decoder, plan, starts)
        case _:
            raise AssertionError(f"unknown encoding {plan.id}")


def from_symbols(plan, symbols):
    (base, shift, alphabet), low_bits = plan.parameters[:3], plan.buffers[-1]
    assert shift < plan.bits
    assert max(symbols, default=0) < alphabet <= 65536
    assert len(low_bits) == (padded_size(plan.count * shift) if shift else 0)
    lows = fields(low_bits, [shift] * plan.count)
    return [base + (symbol << shift) + low for symbol, low in zip(symbols, lows, strict=True)]


def stream_symbols(plan, sizes, codec):
    lane_values = plan.parameters[3]
    streams = list(zip(streams_of(plan.buffers[2], plan.buffers[0]), sizes, strict=True))
    assert all(size or not stream for stream, size in streams)
    return joined(codec.decode(stream, size, -(-size // lane_values)) for stream, size in streams if size)


def radix_symbols(packed, count, alphabet, digits):
    assert 1 <= digits <= 16
    assert alphabet**digits <= 2**32
    width, n = max(1, (alphabet**digits - 1).bit_length()), -(-count // digits)
    assert len(packed) == padded_size(n * width)
    fractions = fields(packed, [width] * n)
    rests = [fractions[g // digits] * alphabet ** (g % digits) % 2**width for g in range(count)]
    return [rest * alphabet >> width for rest in rests]
