// Steps that read and write global memory. `out` is where the chunk's first value goes; chunks of nested
// columns start anywhere, so nothing relies on more than a value's own alignment.
#pragma once

#include "simt/block.cuh"
#include "simt/bytes.cuh"

namespace zf {

template <u32 Width>
struct WordOf;
template <>
struct WordOf<1> {
  using Type = u8;
};
template <>
struct WordOf<2> {
  using Type = u16;
};
template <>
struct WordOf<4> {
  using Type = u32;
};
template <>
struct WordOf<8> {
  using Type = u64;
};

template <class T, u32 Width>
struct Load {
  ZF_INLINE static auto make(Block&, Tile tile, const typename WordOf<Width>::Type* values) {
    return [first = values + tile.start](u32 i) -> T { return load(first + i); };
  }
};

// Passes on values that index something with `limit` entries.
template <class T>
struct Below {
  template <class Input>
  ZF_INLINE static auto make(Block& block, Tile, T limit, Input input) {
    return [=, &block](u32 i) -> T {
      const T value = input(i);
      return block.check(value < limit) ? value : 0;
    };
  }
};

// Of units, where no schedule says otherwise.
constexpr u32 usual_batch = 4;

// A `Compact` one is for kernels that hold many.
template <u32 Width, bool Compact = false>
struct Store {
  using Word = typename WordOf<Width>::Type;
  static constexpr u32 per_unit = unit_bytes / Width;
  static constexpr u32 tile_units = tile_size / per_unit;

  template <class Input>
  ZF_INLINE static Unit unit_at(u32 index, const Input& input) {
    Unit unit{};
    ZF_UNROLL
    for (u32 k = 0; k < per_unit; ++k) {
      const u64 value = static_cast<Word>(input(index * per_unit + k));
      unit.words[k * Width / 4] |= static_cast<u32>(value) << 8 * (k * Width % 4);
      if constexpr (Width == 8) unit.words[2 * k + 1] = value >> 32;
    }
    return unit;
  }

  template <u32 Batch = usual_batch, class Input>
  ZF_INLINE static void make(Block&, Tile tile, Word* out, Input input) {
    Word* first = out + tile.start;
    if (tile.count < tile_size || misalignment(first, unit_bytes) != 0) {
      ZF_NO_UNROLL
      for (u32 i = thread_index(); i < tile.count; i += block_threads)
        store(first + i, static_cast<Word>(input(i)));
      return;
    }
    write_tile<Batch>(reinterpret_cast<Unit*>(first), input);
  }

  // A thread computes several units before it stores one, so that their loads are in flight together.
  template <u32 Batch = usual_batch, class Input>
  ZF_INLINE static void write_tile(Unit* first, const Input& input) {
    constexpr u32 units = (tile_units + block_threads - 1) / block_threads;
    constexpr u32 batch = lesser(units, Batch);
    if (thread_index() >= tile_units) return;
    ZF_UNROLL_BY(Compact ? 1 : units)
    for (u32 done = 0; done < units; done += batch) {
      Unit values[batch];
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k) values[k] = unit_at((done + k) * block_threads + thread_index(), input);
      Unit* own = first + done * block_threads + thread_index();
      ZF_UNROLL
      for (u32 k = 0; k < batch; ++k) store(own + k * block_threads, values[k]);
    }
  }
};

// Values of `width` bytes, to an address that is no multiple of that.
template <class Input>
ZF_INLINE void store_bytes(u8* out, u32 width, Tile tile, const Input& input) {
  ZF_NO_UNROLL
  for (u32 i = thread_index(); i < tile.count; i += block_threads) {
    const u64 value = input(i);
    ZF_NO_UNROLL
    for (u32 k = 0; k < width; ++k)
      store(out + (tile.start + i) * width + k, static_cast<u8>(value >> 8 * k));
  }
}

// Wide decimals from 64-bit values.
template <u32 Width>
struct StoreExtended {
  template <class Input>
  ZF_INLINE static void make(Block&, Tile tile, Unit* out, Input input) {
    constexpr u32 units = Width / unit_bytes;
    Unit* first = out + u64{tile.start} * units;
    for (u32 unit = thread_index(); unit < tile.count * units; unit += block_threads) {
      const u64 value = input(unit / units);
      const u32 sign = static_cast<i64>(value) >> 63;
      const Unit low{{static_cast<u32>(value), static_cast<u32>(value >> 32), sign, sign}};
      store(first + unit, unit % units == 0 ? low : Unit{{sign, sign, sign, sign}});
    }
  }
};

// One 64-bit word of each wide decimal.
template <u32 Width>
struct StoreWord {
  template <class Input>
  ZF_INLINE static void make(Block&, Tile tile, u64* out, Input input) {
    for (u32 i = thread_index(); i < tile.count; i += block_threads) {
      store(out + u64{tile.start + i} * (Width / 8), u64{input(i)});
    }
  }
};

// Arrow offsets that start at `base`, with the entry that follows the chunk's last value.
template <u32 Width>
struct StoreOffsets {
  using Word = typename WordOf<Width>::Type;

  template <u32 Batch = usual_batch, class Ranges>
  ZF_INLINE static void make(Block& block, Tile tile, Word* out, Word base, Ranges ranges) {
    Store<Width>::template make<Batch>(block, tile, out,
                                       [=](u32 i) { return base + Range::of(ranges(i)).begin; });
    if (tile.last && thread_index() == 0) {
      store(out + tile.start + tile.count, static_cast<Word>(base + Range::of(ranges(tile.count - 1)).end));
    }
  }
};

// The lowest bit of each value, into a bitmap that starts as zeros. Neighbouring tiles may share a word.
struct StoreBits {
  template <class Input>
  ZF_INLINE static void make(Block&, Tile tile, u32* bitmap, u64 first_bit, Input input) {
    const u64 first = first_bit + tile.start;
    const u32 skew = first % warp_size;
    const u32 end = (skew + tile.count + warp_size - 1) / warp_size * warp_size;
    for (u32 bit = thread_index(); bit < end; bit += block_threads) {
      const u32 word = ballot(bit - skew < tile.count && (input(bit - skew) & 1) != 0);
      if (bit % warp_size == 0 && word != 0) atomic_or(bitmap + first / warp_size + bit / warp_size, word);
    }
  }
};

// An Arrow view holds a length, then 12 bytes inline or else a prefix, a buffer's index and an offset.
constexpr u32 view_inline_bytes = 12;
constexpr u32 view_prefix_bytes = 4;

struct StoreViews {
  template <class Ranges>
  ZF_INLINE static void make(Block& block, Tile tile, Unit* out, const u8* bytes, u32 total, u32 buffer_index,
                             Ranges ranges) {
    for (u32 i = thread_index(); i < tile.count; i += block_threads) {
      Range range = Range::of(ranges(i));
      if (!block.check(range.begin <= range.end && range.end <= total)) range = {0, 0};
      const bool is_inline = range.size() <= view_inline_bytes;
      const Unit text = load_bytes(bytes + range.begin, 0, is_inline ? range.size() : view_prefix_bytes);
      store(out + tile.start + i, Unit{{range.size(), text.words[0], is_inline ? text.words[1] : buffer_index,
                                        is_inline ? text.words[2] : range.begin}});
    }
  }
};

// Its domain has a value for each unit of the `total` bytes.
struct CopyBytes {
  ZF_INLINE static void make(Block&, Tile tile, u8* out, const u8* bytes, u32 total) {
    const u32 begin = tile.start * unit_bytes;
    write_bytes(
        out + begin, lesser(tile.count * unit_bytes, total - begin),
        [=](u32, u32 offset, u32 from, u32 to) { return load_bytes(bytes + begin + offset, from, to); });
  }
};

}  // namespace zf
