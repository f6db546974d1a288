"""Decodes a plan: its tiles, the roles of its children, and what it reaches outside itself."""

from buffers import integers, joined, starts_of, whole_tiles
from container import OFFSETS, STRINGS, WORD64
from relations import RELATIONS, decode_relation
from strings import decode_strings, slot_of
from words import decode_words

LENGTHS, COLUMN = 12, 30
SHARED = SHARED_WORDS, SHARED_STRINGS = 16, 17


class Decoder:
    """Takes a row group's columns, and each shared table with its values. Other chunks have neither."""

    def __init__(self, columns=(), shared=()):
        self.columns, self.shared = columns, shared
        self.following = []
        self.targets = {}

    def tiles(self, plan, starts):
        """A list for each tile that `starts` marks out: of words, of lengths (for offsets) or of bytes."""
        if plan.kind == STRINGS:
            tiles = decode_strings(self, plan, starts)
            assert sum(map(len, joined(tiles))) == plan.total
        elif plan.kind == OFFSETS:
            assert plan.id == LENGTHS, f"unknown encoding {plan.id}"
            tiles = self.tiles(plan.children[0], starts)
            assert integers(plan.buffers[0], 4) == starts_of(map(sum, tiles))
            assert sum(joined(tiles)) == plan.total
        else:
            decode = decode_relation if plan.id in RELATIONS else decode_words
            modulus = 1 << plan.bits
            tiles = [[word % modulus for word in tile] for tile in decode(self, plan, starts)]
        assert starts_of(map(len, tiles)) == starts
        assert starts[-1] == plan.count
        return tiles

    def words(self, parent, children, starts):
        """For each tile, a list from each of these children of *words*."""
        assert all(child.bits <= parent.bits for child in children)
        return list(zip(*[self.tiles(child, starts) for child in children], strict=True))

    def whole(self, plan):
        """All values of a root, or of a child with the role *own*."""
        return joined(self.tiles(plan, whole_tiles(plan.count)))

    def table(self, plan, slot=None):
        """All values of a child with the role *table*. A table of strings has its parent's `slot`."""
        if plan.id in SHARED:
            table, entries = self.shared[plan.parameters[0]]
            assert (plan.kind, plan.count, plan.total) == (
                table.plan.kind,
                table.plan.count,
                table.plan.total,
            )
            assert (plan.id == SHARED_STRINGS) == (plan.kind == STRINGS)
            assert plan.parameters[1:] == ([table.slot] if plan.kind == STRINGS else [])
            slot = table.slot
        else:
            entries = self.whole(plan)
        assert slot >= slot_of(entries) if plan.kind == STRINGS else not slot
        return entries

    def look_up(self, plan, starts, slot=None):
        """The tiles of a dict, of words or strings."""
        values, codes = plan.children
        if values.id not in SHARED:
            assert values.count <= plan.count
            assert values.kind != STRINGS or values.total <= plan.total
        entries = self.table(values, slot)
        return [[entries[code] for code in tile] for tile in self.tiles(codes, starts)]

    def source(self, plan, starts):
        """The tiles of a relation's source."""
        assert (plan.id, plan.kind, starts) == (COLUMN, WORD64, whole_tiles(plan.count))
        column, child, mask, sign = plan.parameters
        assert column not in self.following, "a cycle of references"
        if (column, child) not in self.targets:
            root = self.columns[column].values[0]
            self.following.append(column)
            self.targets[column, child] = self.tiles(root.children[child - 1] if child else root, starts)
            self.following.pop()
        return [[((word & mask ^ sign) - sign) % 2**64 for word in t] for t in self.targets[column, child]]
