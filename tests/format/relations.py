"""The encodings of words that read another column. Values come out a tile at a time, before they wrap."""

from itertools import groupby

from buffers import integers, signed

RELATIONS = range(31, 37)


def run_lengths(source):
    return [len(list(run)) for _, run in groupby(source)]


def decode_relation(decoder, plan, starts):
    sources = decoder.source(plan.children[0], starts)

    def rows(*children):
        """For each tile, its source and then its values in each of these children."""
        return [(s, *tile) for s, tile in zip(sources, decoder.words(plan, children, starts), strict=True)]

    def groups(child):
        return decoder.words(plan, [child], integers(plan.buffers[0], 4))

    match plan.id, plan.parameters, plan.buffers, plan.children[1:]:
        case 31, [], [], [rest]:  # plus
            for tile in rows(rest):
                yield [r + s for s, r in zip(*tile, strict=True)]
        case 32, [], [], [rest]:  # minus
            for tile in rows(rest):
                yield [r - s for s, r in zip(*tile, strict=True)]
        case 33, [shift, inverse], [], [quotient, rest]:  # times
            assert shift < 64
            for tile in rows(quotient, rest):
                yield [(signed(s, 64) >> shift) * inverse * q + r for s, q, r in zip(*tile, strict=True)]
        case 34, [], [_], [rest, bases]:  # runs
            for (source, rests), [tile] in zip(rows(rest), groups(bases), strict=True):
                spread = [base for base, n in zip(tile, run_lengths(source), strict=True) for _ in range(n)]
                yield [base + r for base, r in zip(spread, rests, strict=True)]
        case 35, [], [], [rest]:  # position
            for source, rests in rows(rest):
                positions = [j for n in run_lengths(source) for j in range(n)]
                yield [j + r for j, r in zip(positions, rests, strict=True)]
        case 36, [base, keys], [_], [choices, entries, strays]:  # lookup
            table = decoder.table(entries)
            assert keys < 2**31
            planes = [table[start : start + keys] for start in range(0, len(table), max(keys, 1))]
            assert all(len(plane) == keys > 0 for plane in planes)
            for (source, chosen), [tile] in zip(rows(choices), groups(strays), strict=True):
                assert len(tile) == chosen.count(0)
                stray = iter(tile)
                pairs = zip(source, chosen, strict=True)
                yield [planes[c - 1][(s - base) % 2**64] if c else next(stray) for s, c in pairs]
        case _:
            raise AssertionError(f"malformed relation {plan.id}")
