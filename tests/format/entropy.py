"""The codecs of src/codecs: tables of weights, Huffman and rANS."""

from bisect import bisect_right

from buffers import fields, integers, padded_size, starts_of


def read_weights(table, alphabet):
    assert 1 <= alphabet <= 65536
    headers = table[: 2 * ((alphabet + 63) // 64)]
    leasts = [headers[symbol // 64 * 2] for symbol in range(alphabet)]
    widths = [headers[symbol // 64 * 2 + 1] for symbol in range(alphabet)]
    assert max(widths) <= 16
    bits = 8 * len(headers) + sum(widths)
    assert len(table) == padded_size(bits)
    assert int.from_bytes(table, "little") >> bits == 0
    return [least + field for least, field in zip(leasts, fields(table[len(headers) :], widths), strict=True)]


class Huffman:
    def __init__(self, weights, longest, space):
        assert max(weights) - 1 <= longest <= 20
        assert 0 < space == sum(2 ** (weight - 1) for weight in weights if weight)
        self.symbols = [[] for _ in range(longest + 1)]
        for symbol, weight in enumerate(weights):
            if weight:
                self.symbols[longest + 1 - weight].append(symbol)
        self.first_prefix = starts_of(-(-len(s) * 1024 // 2**length) for length, s in enumerate(self.symbols))
        assert self.first_prefix[-1] <= 1024

    def decode(self, stream, count, lanes):
        bits = "".join(f"{word:032b}" for word in integers(stream, 4))

        def number(start, width):
            return int(bits[start : start + width].ljust(width, "0") or "0", 2)

        least, width = number(0, 12), number(12, 4)
        sizes = [least + number(16 + lane * width, width) for lane in range(lanes)]
        at = 16 + lanes * width
        symbols = [None] * count
        for lane, size in enumerate(sizes):
            end = at + size
            for i in range(lane, count, lanes):
                length = bisect_right(self.first_prefix, number(at, 10)) - 1
                first_code = self.first_prefix[length] * 2**length // 1024
                symbols[i] = self.symbols[length][number(at, length) - first_code]
                at += length
            assert at == end
        assert bits[at:] == "0" * (-at % 32)
        return symbols


class Rans:
    def __init__(self, frequencies, precision):
        assert precision <= 16
        assert sum(frequencies) == 2**precision
        assert max(frequencies) < 65536
        self.precision, self.frequency, self.first = precision, frequencies, starts_of(frequencies)
        self.owner = [symbol for symbol, frequency in enumerate(frequencies) for _ in range(frequency)]

    def step(self, rest, slot):
        """The symbol that has this slot, and the state that it leaves."""
        symbol = self.owner[slot]
        return symbol, self.frequency[symbol] * rest + slot - self.first[symbol]

    def decode(self, stream, count, lanes):
        states, refills = integers(stream[: 4 * lanes], 4), iter(integers(stream[4 * lanes :], 2))
        symbols = []
        for i in range(count):
            symbol, x = self.step(*divmod(states[i % lanes], 2**self.precision))
            symbols.append(symbol)
            states[i % lanes] = x * 65536 + next(refills) if x < 65536 else x
        assert states == [65536] * lanes
        assert list(refills) in ([], [0])
        return symbols

    def decode_bytes(self, stream, count):
        assert max(self.frequency) < 4096
        states, refills = integers(stream[:256], 8), iter(integers(stream[256:], 4))
        assert max(states) < 2**56
        text = bytearray(count + -count % 64)
        for k in range(0, count, 64):
            for j, x in enumerate(states):
                text[k + 32 + j], rest = self.step(x >> 24, (x >> 12) % 4096)
                text[k + j], x = self.step(rest, x % 4096)
                states[j] = x * 2**32 + next(refills) if x < 2**24 else x
        assert states == [2**24] * 32
        assert not list(refills)
        return bytes(text[:count])
