// Writes the rows that a filter keeps, in order, with no block waiting for another. It takes four phases:
// mark and count the rows of each tile; measure their text; turn counts into starts; write.
//
// A kernel that meets damaged data leaves its marks and counts unwritten, so every write checks its room.
#pragma once

#include "ir/memory.cuh"
#include "scan/gpu/formula.cuh"
#include "scan/operations/readings.cuh"
#include "simt/marks.cuh"

namespace zf::scans {

constexpr u32 tile_mark_words = tile_size / warp_size;

ZF_INLINE bool is_marked(const u32* marks, Tile tile, u32 i) {
  return (load(marks + tile.index * tile_mark_words + i / warp_size) >> i % warp_size & 1) != 0;
}

// Returns the tile's sum, which it also stores and adds to its slice's.
ZF_INLINE u64 count_tile(Tile tile, BlockScan<u64>& scan, u64 own, u64* counts, u64* total) {
  const u64 sum = scan.sum(own, 0).total;
  if (thread_index() == 0) store(counts + tile.index, sum);
  if (thread_index() == 0 && sum != 0) atomic_add(in_global_memory(total), sum);
  return sum;
}

struct MarkRows {
  using Shared = BlockScan<u64>;

  template <class Accepts>
  ZF_INLINE static void make(Block&, Tile tile, Shared& scan, u32* marks, u64* counts, u64* total, u64* fault,
                             Accepts accepts) {
    Faults faults;
    u32 own = 0;
    ZF_NO_UNROLL
    for (u32 i = thread_index(); i < tile_size; i += block_threads) {
      const bool is_kept = i < tile.count && faults.is_true(accepts(i));
      const u32 bits = ballot(is_kept);
      if (lane_index() == 0) store(marks + tile.index * tile_mark_words + i / warp_size, bits);
      own += is_kept ? 1 : 0;
    }
    faults.report(fault);
    count_tile(tile, scan, own, counts, total);
  }
};

// `fixed` is one more than the size of every string, or 0 if they vary.
ZF_INLINE u32 size_to_write(const Value<Text>& text, u32 fixed) {
  return fixed != 0 ? fixed - 1 : text.state == valid ? text.value.size : 0;
}

struct MeasureText {
  using Shared = BlockScan<u64>;

  template <class Formula>
  ZF_INLINE static void make(Block&, Tile tile, Shared& scan, const u32* marks, u64* counts, u64* total,
                             u64* fault, u32 fixed, Formula formula) {
    u64 own = 0;
    ZF_NO_UNROLL
    for (u32 i = thread_index(); i < tile.count; i += block_threads) {
      if (is_marked(marks, tile, i)) own += size_to_write(formula(i), fixed);
    }
    if (count_tile(tile, scan, own, counts, total) > Strings::longest)
      atomic_raise(in_global_memory(fault), too_much_text);
  }
};

// One block does a slice.
struct FindStarts {
  using Shared = BlockScan<u64>;

  ZF_INLINE static void make(Block&, Tile, Shared& scan, const u64* totals, u32 slice, const u64* counts,
                             u32 tiles, u64* starts) {
    u64 own = 0;
    for (u32 earlier = thread_index(); earlier < slice; earlier += block_threads)
      own += load(totals + earlier);
    scan.over_tile(
        tiles, scan.sum(own, 1).total, [&](u32 tile) { return load(counts + tile); },
        [&](u32 tile, u64 start, u64) { store(starts + tile, start); });
  }
};

// Where a tile's rows go, and what every output has beside its values.
struct Target {
  const u32* marks;
  const u64* starts;
  u64 capacity;
  u32* validity;  // cleared; null if no value can be
  u64* nulls;
  u64* fault;
};

// Lives in shared memory.
class KeptRows {
 public:
  // Calls write(round, place, is_row, value) in every thread, with adjacent places in adjacent threads and a
  // multiple of 32 in each warp's first.
  template <class Formula, class Write>
  ZF_INLINE void write_all(Block& block, Tile tile, const Target& target, const Formula& formula,
                           const Write& write) {
    const u32 count = list(block, tile, target.marks);
    const u64 start = load(target.starts + tile.index);
    if (count == 0 || start > target.capacity || count > target.capacity - start) return;
    const u32 skew = start % warp_size;
    Faults faults;
    u32 nulls = 0;
    ZF_NO_UNROLL
    for (u32 round = 0; round * block_threads < skew + count; ++round) {
      const u32 slot = round * block_threads + thread_index();
      const bool is_row = slot - skew < count;
      decltype(formula(0)) value{{}, null};
      if (is_row) value = formula(rows_[slot - skew]);
      if (!faults.is_valid(value)) value.value = {};
      nulls += is_row && value.state != valid ? 1 : 0;
      if (target.validity != nullptr) set_bits(target.validity, start - skew + slot, value.state == valid);
      write(round, start - skew + slot, is_row, value);
    }
    faults.report(target.fault);
    nulls = warp_sum(nulls);
    if (lane_index() == 0 && nulls != 0) atomic_add(in_global_memory(target.nulls), u64{nulls});
  }

  // Neighbouring tiles may share a word.
  ZF_INLINE static void set_bits(u32* bitmap, u64 place, bool bit) {
    const u32 word = ballot(bit);
    if (lane_index() == 0 && word != 0) atomic_or(in_global_memory(bitmap + place / warp_size), word);
  }

 private:
  ZF_INLINE u32 list(Block& block, Tile tile, const u32* marks) {
    marks_.mark_where(block, tile.count, [&](u32 i) { return is_marked(marks, tile, i); });
    for (u32 i = thread_index(); i < tile.count; i += block_threads) {
      if (marks_.test(i)) rows_[marks_.latest(i)] = i;
    }
    barrier();
    return marks_.total();
  }

  Marks marks_;
  u16 rows_[tile_size];
};

// Numbers are cut or extended to `Width` bytes. Booleans go to a bitmap that is cleared.
template <u32 Width>
struct WriteValues {
  using Shared = KeptRows;

  ZF_INLINE static void write(u8* out, u64 place, bool, bool value) {
    KeptRows::set_bits(reinterpret_cast<u32*>(out), place, value);
  }

  template <class T>
  ZF_INLINE static void write(u8* out, u64 place, bool is_row, T value) {
    if (!is_row) return;
    if constexpr (Width <= sizeof(u64)) {
      using Word = typename WordOf<Width>::Type;
      store(reinterpret_cast<Word*>(out) + place, static_cast<Word>(value));
    } else {
      Unit* units = reinterpret_cast<Unit*>(out) + place * (Width / unit_bytes);
      store(units, bit_copy<Unit>(i128{value}));
      if constexpr (Width > unit_bytes) store(units + 1, bit_copy<Unit>(i128{value < 0 ? -1 : 0}));
    }
  }

  template <class Formula>
  ZF_INLINE static void make(Block& block, Tile tile, Shared& rows, const u32* marks, const u64* starts,
                             u64 capacity, u32* validity, u64* nulls, u64* fault, u8* out, Formula formula) {
    rows.write_all(block, tile, {marks, starts, capacity, validity, nulls, fault}, formula,
                   [&](u32, u64 place, bool is_row, auto value) { write(out, place, is_row, value.value); });
  }
};

// `Width` is that of an offset. The first is cleared, and strings of a fixed size have none.
template <u32 Width>
struct WriteText {
  using Offset = typename WordOf<Width>::Type;

  struct Shared {
    KeptRows rows;
    BlockScan<u32> scan;
  };

  // A warp's strings lie end to end, so its lanes go over bytes, however long each string is.
  ZF_INLINE static void copy(u8* out, u32 begin, u32 total, Text text) {
    ZF_NO_UNROLL
    for (u32 done = 0; done < total; done += warp_size) {
      const u32 at = done + lane_index();
      const u32 owner = last_lane_within(begin, at);
      const u32 within = at - shuffle(begin, owner);
      const auto* bytes = reinterpret_cast<const u8*>(shuffle(reinterpret_cast<u64>(text.bytes), owner));
      const u32 size = shuffle(text.size, owner);
      if (at < total) store(out + at, within < size ? bytes[within] : u8{0});
    }
  }

  template <class Formula>
  ZF_INLINE static void make(Block& block, Tile tile, Shared& shared, const u32* marks, const u64* starts,
                             u64 capacity, u32* validity, u64* nulls, u64* fault, Offset* offsets, u8* bytes,
                             const u64* byte_starts, u64 byte_capacity, u32 fixed, Formula formula) {
    u64 start = load(byte_starts + tile.index);
    const auto write = [&](u32 round, u64 place, bool is_row, Value<Text> text) {
      const u32 size = is_row ? size_to_write(text, fixed) : 0;
      const Sums<u32> sums = shared.scan.sum(size, round);
      if (is_row && fixed == 0) store(offsets + place + 1, static_cast<Offset>(start + sums.before + size));
      const u32 before_warp = shuffle(sums.before, 0);
      const u32 total = warp_sum(size);
      const u64 first = start + before_warp;
      if (total <= Strings::longest && first <= byte_capacity && total <= byte_capacity - first)
        copy(bytes + first, sums.before - before_warp, total, text.value);
      start += sums.total;
    };
    shared.rows.write_all(block, tile, {marks, starts, capacity, validity, nulls, fault}, formula, write);
  }
};

}  // namespace zf::scans
