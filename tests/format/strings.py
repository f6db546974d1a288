"""The encodings of strings."""

import zlib

import pyarrow as pa
from buffers import cut, integers, joined, sizes_of, starts_of, streams_of, whole_tiles
from entropy import Rans, read_weights

BYTE_CODECS = {23: "lz4_raw", 24: "zstd", 28: "snappy", 29: "deflate"}


def decode_segment(codec, stream, size):
    if codec == "deflate":
        return zlib.decompress(stream, -zlib.MAX_WBITS)
    return pa.decompress(stream, size, codec, asbytes=True)


def slot_of(entries):
    return max((len(entry) + (not entry or entry[-1] < 32) for entry in entries), default=0)


def check_bytes(tiles, byte_starts):
    assert integers(byte_starts, 4) == starts_of(sum(map(len, tile)) for tile in tiles)
    return tiles


def decode_strings(decoder, plan, starts):
    def split(text, offsets):
        assert len(text) == offsets.total
        return cut(cut(text, starts_of(joined(decoder.tiles(offsets, starts)))), starts)

    def own(child):
        return decoder.tiles(child, whole_tiles(child.count))

    def vocabulary(child, slot):
        assert child.count <= 65536
        assert child.total <= 16 * 2**20
        return decoder.table(child, slot)

    match plan.id, plan.parameters, plan.buffers, plan.children:
        case 13, [], [text], [offsets]:  # plain
            return split(text, offsets)
        case 14, [slot], [byte_starts], _:  # dict
            return check_bytes(decoder.look_up(plan, starts, slot), byte_starts)
        case 15, [slot], [byte_starts], [codes, offsets, entries]:  # tokens
            assert codes.count <= plan.total
            tokens = vocabulary(entries, slot)
            tiles = check_bytes([[tokens[code] for code in tile] for tile in own(codes)], byte_starts)
            return split(b"".join(joined(tiles)), offsets)
        case 22, [segment], [word_starts, frequencies, streams], [offsets]:  # rans
            assert segment in [2**k for k in range(12, 19)]
            codec = Rans(read_weights(frequencies, 256), 12)
            sizes = sizes_of([*range(0, plan.total, segment), plan.total])
            segments = zip(streams_of(streams, word_starts, 2048), sizes, strict=True)
            return split(b"".join(codec.decode_bytes(*pair) for pair in segments), offsets)
        case 23 | 24 | 28 | 29, [segment], [byte_starts, streams], [offsets]:  # lz4, zstd, snappy, deflate
            assert segment in [2**k for k in range(12, 21)]
            sizes = sizes_of([*range(0, plan.total, segment), plan.total])
            segments = zip(cut(bytes(streams), integers(byte_starts, 4)), sizes, strict=True)
            return split(b"".join(decode_segment(BYTE_CODECS[plan.id], *pair) for pair in segments), offsets)
        case 26, [slot, *_], _, [codes, entries]:  # phrases
            assert codes.count <= plan.total + plan.count
            return cut(phrases(plan, own(codes), vocabulary(entries, slot)), starts)
        case 27, [], [byte_starts], [kept, rests]:  # prefix
            tiles = zip(decoder.tiles(kept, starts), own(rests), strict=True)
            return check_bytes([list(with_prefixes(*tile)) for tile in tiles], byte_starts)
        case _:
            raise AssertionError(f"unknown encoding {plan.id}")


def phrases(plan, code_tiles, vocabulary):
    _, first_ending, ending, opening, whole = plan.parameters
    assert max(plan.parameters[1:]) <= len(vocabulary)
    rows, tiles, marks, opens = [], [], [0], True
    for codes in code_tiles:
        tiles.append([])
        for code in codes:
            ends = code >= first_ending
            if opens:
                rows.append(b"")
            if ends:
                entry = vocabulary[(whole if opens else ending) + code - first_ending]
            else:
                entry = vocabulary[(opening if opens else 0) + code]
            rows[-1] += entry
            tiles[-1].append(entry)
            opens = ends
        marks.append(2 * len(rows) - (not opens))
    assert opens
    check_bytes(tiles, plan.buffers[0])
    assert integers(plan.buffers[1], 4) == marks
    return rows


def with_prefixes(kept, rests):
    value = b""
    for length, rest in zip(kept, rests, strict=True):
        assert length <= len(value)
        value = value[:length] + rest
        yield value
