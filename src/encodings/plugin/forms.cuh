// The steps that a plug-in's decoder is fitted into. llvm/lowering/source/host.hpp has the same for the CPU.
// A value that the decoder does not write is zero.
#pragma once

#include "encodings/plugin/iterations.cuh"

namespace zf::plugin {

template <class Codec, class T, u32 Width>
struct Elements {
  template <class... Stored>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile codes, Stored... stored) {
    return [&block, whole = whole_chunk<Codec, Width>(block, tile, codes, no_values, stored...)](u32 i) -> T {
      auto chunk = whole;
      assume(i < chunk.count);
      const T value = Codec::element(chunk, i, 0, nullptr);
      block.check(!chunk.failed);
      return value;
    };
  }
};

template <class Codec, class T, u32 Width>
struct Steps {
  // A column that fits 32 bits takes half the shared memory.
  using Kept = typename WordOf<Codec::writes_whole_values ? sizeof(T) : sizeof(typename Codec::Value)>::Type;

  struct Shared {
    TileOf<Kept> values;
    Iterations<Codec> iterations;
  };

  template <class... Stored>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile codes, Shared& shared, Stored... stored) {
    auto chunk = whole_chunk<Codec, Width>(block, tile, codes, &shared.values, stored...);
    if (!block.failed() && tile.count > 0) {
      u64 state[Codec::state_size] = {};
      shared.values.clear();
      barrier();
      if constexpr (Codec::writes_before) {
        if (thread_index() == 0) Codec::before(chunk, 0, 0, state);
        barrier();
      }
      const u32 count = shared.iterations.run(chunk, state, [&](u32 k, u64* own, bool is_real) {
        if (is_real) Codec::step(chunk, k, 0, own);
      });
      barrier();
      if constexpr (Codec::writes_after) {
        if (thread_index() == 0) Codec::after(chunk, count, 0, state);
        barrier();
      }
      block.check(!chunk.failed);
    }
    return [&shared](u32 i) -> T { return shared.values[i]; };
  }
};

// Where runs and the gaps between them start. Lives in shared memory. Clear, barrier, set, seal, then read.
class Boundaries {
 public:
  ZF_INLINE void clear() {
    for (u32 word = thread_index(); word < tile_size / 32; word += block_threads) words_[word].bits = 0;
  }

  ZF_INLINE void set(u32 index) { atomic_or(&words_[index / 32].bits, 1U << index % 32); }

  ZF_INLINE void seal() {
    barrier();
    if (thread_index() < warp_size) {
      Word* pair = words_ + 2 * thread_index();
      const u32 first = last_in(pair[0].bits, 64 * thread_index() + 31, 0);
      const u32 both = last_in(pair[1].bits, 64 * thread_index() + 63, first);
      const u32 below = shuffle_up(warp_fold<Later>(both), 1);
      pair[0].before = thread_index() == 0 ? 0 : below;
      pair[1].before = greater(pair[0].before, first);
    }
    barrier();
  }

  // The last one at or before `index`, or else 0.
  ZF_INLINE u32 latest(u32 index) const {
    const Word word = words_[index / 32];
    return last_in(word.bits << (31 - index % 32), index, word.before);
  }

 private:
  struct alignas(8) Word {
    u32 bits;
    u32 before;
  };
  struct Later {
    ZF_INLINE static u32 join(u32 one, u32 other) { return greater(one, other); }
  };

  // The highest of the bits stands for `top`.
  ZF_INLINE static u32 last_in(u32 bits, u32 top, u32 otherwise) {
    return bits == 0 ? otherwise : top - (32 - bit_width(bits));
  }

  Word words_[tile_size / 32];
};

// Each run leaves a note where it starts, and each value looks that up, so the work is balanced over values.
// The note is the run's value if it repeats one, and else its iteration plus one.
template <class Codec, class T, u32 Width>
struct Runs {
  using Note = typename WordOf<Codec::repeats ? sizeof(T) : 2>::Type;

  struct Shared {
    TileOf<Note> notes;
    Boundaries boundaries;
    Iterations<Codec> iterations;
  };

  template <class... Stored>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile codes, Shared& shared, Stored... stored) {
    auto whole = whole_chunk<Codec, Width>(block, tile, codes, no_values, stored...);
    if (!block.failed() && tile.count > 0) {
      u64 state[Codec::state_size] = {};
      shared.notes.clear();
      shared.boundaries.clear();
      barrier();
      shared.iterations.run(whole, state,
                            [&](u32 k, u64* own, bool is_real) { note_run(whole, k, own, is_real, shared); });
      shared.boundaries.seal();
      block.check(!whole.failed);
    }
    return [=, &block, &shared](u32 i) -> T {
      const u32 start = shared.boundaries.latest(i);
      const Note note = shared.notes[start];
      if constexpr (Codec::repeats) {
        return note;
      } else {
        auto chunk = whole;
        const T value = Codec::element(chunk, greater<u32>(note, 1) - 1, i - start, nullptr);
        block.check(note == 0 || !chunk.failed);
        return note == 0 ? 0 : value;
      }
    };
  }

  // It reads before it branches, so that the loads of a thread's runs are in flight together.
  template <class Chunk>
  ZF_INLINE static void note_run(Chunk& whole, u32 k, u64* state, bool is_real, Shared& shared) {
    Chunk chunk = whole;
    const u64 length = Codec::run_length(chunk, k, 0, state);
    whole.failed |= is_real && chunk.failed;
    const u64 start = Codec::run_start(chunk, k, 0, state);
    const Note note = Codec::repeats ? Codec::element(chunk, k, 0, state) : k + 1;
    const bool fits = !chunk.failed && start < chunk.count && length <= chunk.count - start;
    whole.failed |= is_real && length != 0 && !fits;
    if (!is_real || length == 0 || !fits) return;
    shared.notes[start] = note;
    shared.boundaries.set(start);
    shared.boundaries.set(static_cast<u32>(start + length) % tile_size);
  }
};

template <class Codec, class T, u32 Width>
struct Chunks {
  using Shared = TileOf<typename Codec::Value>;

  template <class... Stored>
  ZF_INLINE static auto make(Block& block, Tile tile, Tile codes, Shared& shared, u32 chunk_values,
                             Stored... stored) {
    const u32 chunks = tile_size / chunk_values;
    auto chunk = find_chunk<Codec, Width>(block, tile, codes, &shared, thread_index() % chunks, chunk_values,
                                          stored...);
    shared.clear();
    barrier();
    if (!block.failed() && thread_index() < chunks && chunk.count > 0) {
      Codec::whole(chunk, 0, 0, nullptr);
      block.check(!chunk.failed);
    }
    barrier();
    return [&shared](u32 i) -> T { return shared[i]; };
  }
};

}  // namespace zf::plugin
