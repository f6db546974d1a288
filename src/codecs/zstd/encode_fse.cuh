// FSE tables for encoding: a warp fits one to counts, prices it, describes it and builds it. Only the walk
// from state to state is serial.
#pragma once

#include "codecs/zstd/encode_bits.cuh"
#include "codecs/zstd/format.cuh"

namespace zf::zstd {

// Lane `k` holds symbols `k` and `32 + k`.
constexpr u32 lane_symbols = 2;
constexpr u32 fse_symbols = lane_symbols * warp_size;
constexpr u32 most_fse_states = 512;

ZF_INLINE u32 symbol_in(u32 half) { return half * warp_size + lane_index(); }

// Gives the lanes with one key consecutive places, in lane order, from that key's cursor.
ZF_INLINE u32 take_place(u32* cursors, u32 key) {
  const u32 alike = lanes_matching(key);
  const u32 place = cursors[key] + count_ones(alike & lanes_below());
  warp_barrier();
  if (bit_width(alike) == lane_index() + 1) cursors[key] = place + 1;
  warp_barrier();
  return place;
}

// A number for each symbol, in registers.
struct PerSymbol {
  u32 of[lane_symbols];

  ZF_INLINE static PerSymbol read(const u32* values) {
    return {{values[symbol_in(0)], values[symbol_in(1)]}};
  }
  ZF_INLINE u32 total() const { return warp_sum(of[0] + of[1]); }
  ZF_INLINE u64 nonzero() const { return ballot(of[0] != 0) | u64{ballot(of[1] != 0)} << warp_size; }

  ZF_INLINE PerSymbol sums_before() const {
    // Every sum fits 16 bits.
    const u32 through = warp_inclusive_sum(of[0] | of[1] << 16);
    const u32 first_half = shuffle(through, warp_size - 1) & 0xffff;
    return {{(through & 0xffff) - of[0], first_half + (through >> 16) - of[1]}};
  }
};

ZF_INLINE u32 count_symbols(u64 set) {
  return count_ones(static_cast<u32>(set)) + count_ones(static_cast<u32>(set >> 32));
}

// How many of 2^log states each symbol has.
struct StateCounts {
  PerSymbol states;
  u32 log;
  u64 rare;  // symbols whose one state stands for less

  ZF_INLINE static StateCounts predefined(const FieldRules& rules) {
    PerSymbol states;
    PerSymbol rare;
    ZF_UNROLL
    for (u32 half = 0; half < lane_symbols; ++half) {
      const Share share = symbol_in(half) < rules.codes ? rules.predefined[symbol_in(half)] : Share{0};
      rare.of[half] = share == rare_share ? 1 : 0;
      states.of[half] = share == rare_share ? 1 : static_cast<u32>(share);
    }
    return {states, rules.predefined_log, rare.nonzero()};
  }

  // The counts sum to between 1 and 2^13. A lone symbol gets a table of one state, which takes no bits.
  ZF_INLINE static StateCounts fitted(PerSymbol counts, u32 most_log) {
    const u32 total = counts.total();
    const u32 distinct = count_symbols(counts.nonzero());
    // With fewer than four symbols to a state, a larger table costs more to describe than it saves.
    const u32 wanted_log = greater(greater(bit_width(total / 8), bit_width(distinct)), least_table_log);
    StateCounts fit{{}, distinct == 1 ? 0 : lesser(wanted_log, most_log), 0};
    ZF_UNROLL
    for (u32 half = 0; half < lane_symbols; ++half) {
      const u32 count = counts.of[half];
      fit.states.of[half] = count == 0 ? 0 : greater(((count << fit.log) + total / 2) / total, 1U);
    }
    const u32 wanted = 1U << fit.log;
    for (u32 given = fit.states.total(); given != wanted; given = given < wanted ? given + 1 : given - 1)
      fit.move_state(counts, given < wanted);
    return fit;
  }

  // Of the symbols themselves.
  ZF_INLINE u32 bits_for(PerSymbol counts) const {
    PerSymbol costs;
    ZF_UNROLL
    for (u32 half = 0; half < lane_symbols; ++half)
      costs.of[half] = counts.of[half] * (log * log_scale - scaled_log(greater(states.of[half], 1U)));
    return costs.total() / log_scale;
  }

 private:
  static constexpr u32 log_scale = 256;

  // To within 0.01, in integers so that every machine makes the same choices.
  ZF_INLINE static u32 scaled_log(u32 value) {
    constexpr u32 bulge = 89;  // of the logarithm over its chord, in 256ths
    const u32 whole = bit_width(value) - 1;
    const u32 fraction = (value * log_scale >> whole) - log_scale;
    return whole * log_scale + fraction + bulge * fraction * (log_scale - fraction) / (log_scale * log_scale);
  }

  // Adds a state where it saves most, or takes one from where it saves least.
  ZF_INLINE void move_state(PerSymbol counts, bool add) {
    constexpr u32 precision = 11;
    constexpr u32 above_any_worth = 1U << 25;
    u32 best = 0;
    ZF_UNROLL
    for (u32 half = 0; half < lane_symbols; ++half) {
      const u32 own = states.of[half];
      if (own < (add ? 1U : 2U)) continue;
      const u32 worth = (counts.of[half] << precision) / (add ? 2 * own + 1 : 2 * own - 1);
      best = greater(best, (add ? worth + 1 : above_any_worth - worth) * fse_symbols + symbol_in(half));
    }
    const u32 chosen = warp_greatest(best) % fse_symbols;
    ZF_UNROLL
    for (u32 half = 0; half < lane_symbols; ++half) {
      if (symbol_in(half) == chosen) states.of[half] += add ? 1 : ~0U;
    }
  }
};

// A fitted distribution as the format writes it. A symbol's field depends only on the sum of those before it,
// so each lane makes its own.
class Description {
 public:
  ZF_INLINE explicit Description(const StateCounts& distribution) {
    const u64 present = distribution.states.nonzero();
    const PerSymbol before = distribution.states.sums_before();
    if (lane_index() == 0) fields_[0].add((distribution.log - least_table_log) % 16, 4);
    ZF_UNROLL
    for (u32 half = 0; half < lane_symbols; ++half) {
      const u32 symbol = symbol_in(half);
      const u32 states = distribution.states.of[half];
      const u64 ahead = present >> symbol;
      const bool follows_zero = symbol != 0 && (present >> (symbol - 1) & 1) == 0;
      if (ahead == 0 || (states == 0 && follows_zero)) continue;
      add_value(fields_[half], states + 1, (1U << distribution.log) + 1 - before.of[half]);
      if (states == 0) add_zeros(fields_[half], bit_width(~ahead & (ahead - 1)) - 1);
    }
  }

  ZF_INLINE u32 bytes() const { return (warp_sum(fields_[0].count + fields_[1].count) + 7) / 8; }

  ZF_INLINE void append(BitWriter::Shared& shared, lz::Output& output) const {
    BitWriter writer(shared, output);
    ZF_NO_UNROLL
    for (u32 half = 0; half < lane_symbols; ++half) writer.append_each(half == 0 ? fields_[0] : fields_[1]);
    writer.finish();
  }

 private:
  // The smallest values take a bit less.
  ZF_INLINE static void add_value(BitString& field, u32 value, u32 most) {
    const u32 width = bit_width(most);
    const u32 short_values = low_mask(width) - most;
    field.add(bit_width(value) == width ? value + short_values : value,
              value < short_values ? width - 1 : width);
  }

  // Two bits count further zeros, and 3 means that two more bits follow.
  ZF_INLINE static void add_zeros(BitString& field, u32 zeros) {
    const u32 ones = zeros / 3 * 2;
    field.value |= ((u64{1} << ones) - 1) << field.count;
    field.count += ones;
    field.add(zeros % 3, 2);
  }

  BitString fields_[lane_symbols];
};

// Lives in shared memory. States count from the table's size, and 0 is the state before the first symbol.
class EncodingTable {
 public:
  // What a symbol does to a state.
  struct alignas(4) Step {
    u16 bias;
    short origin;

    ZF_INLINE u32 width(u32 state) const { return (state + bias) >> bias_shift; }
    ZF_INLINE void add_bits(BitString& bits, u32 state) const {
      bits.add(state & low_mask(width(state)), width(state));
    }
  };

  struct Work {
    u32 cursors[fse_symbols];
    u16 first_turns[fse_symbols];
    u8 symbols[most_fse_states];
  };

  ZF_INLINE void build(Work& work, const StateCounts& distribution) {
    const PerSymbol starts = distribution.states.sums_before();
    const u32 size = 1U << distribution.log;
    warp_barrier();
    if (lane_index() == 0) log_ = distribution.log;
    ZF_UNROLL
    for (u32 half = 0; half < lane_symbols; ++half) {
      const u32 symbol = symbol_in(half);
      const u32 rare_before = count_symbols(distribution.rare & ((u64{1} << symbol) - 1));
      work.cursors[symbol] = starts.of[half];
      work.first_turns[symbol] = static_cast<u16>(starts.of[half] - rare_before);
      if ((distribution.rare >> symbol & 1) != 0)
        work.symbols[size - 1 - rare_before] = static_cast<u8>(symbol);
      set_step(symbol, distribution.states.of[half], starts.of[half], distribution.log);
    }
    warp_barrier();
    deal(work, size, size - count_symbols(distribution.rare));
    warp_barrier();
    ZF_NO_UNROLL
    for (u32 first = 0; first < size; first += warp_size) {
      // In a table of one state, the other lanes fill places that are never read.
      const u32 state = first + lane_index();
      next_[take_place(work.cursors, work.symbols[state % size])] = static_cast<u16>(size + state);
    }
    warp_barrier();
  }

  // A stream's first symbol takes no bits, and gets the state from which a decoder reads the most.
  ZF_INLINE Step step_for(u32 symbol, bool is_first) const {
    const Step step = steps_[symbol];
    if (!is_first) return step;
    const u32 most_bits = (step.bias >> bias_shift) + 1U;
    const u32 states = ((most_bits << bias_shift) - step.bias) >> most_bits;
    return {0, static_cast<short>(step.origin + static_cast<i32>(states))};
  }

  ZF_INLINE u32 after(u32 state, Step step) const {
    return next_[static_cast<i32>(state >> step.width(state)) + step.origin];
  }

  ZF_INLINE void add_last_state(BitString& bits, u32 state) const { bits.add(state & low_mask(log_), log_); }

 private:
  static constexpr u32 bias_shift = 10;

  // A state sheds `most_bits` or one less, whichever leaves it in [states, 2 * states).
  ZF_INLINE void set_step(u32 symbol, u32 states, u32 start, u32 log) {
    if (states == 0) return;
    const u32 most_bits = log + 1 - bit_width(states - 1);
    steps_[symbol] = {static_cast<u16>((most_bits << bias_shift) - (states << most_bits)),
                      static_cast<short>(start - states)};
  }

  ZF_INLINE static void deal(Work& work, u32 size, u32 common_states) {
    u32 dealt = 0;
    ZF_NO_UNROLL
    for (u32 first = 0; first < size; first += warp_size) {
      const u32 turn = first + lane_index();
      const u32 state = state_of_turn(turn, size);
      const bool counts = turn < size && state < common_states;
      const u32 counting = ballot(counts);
      if (counts) work.symbols[state] = symbol_of_turn(work, dealt + count_ones(counting & lanes_below()));
      dealt += count_ones(counting);
    }
  }

  ZF_INLINE static u8 symbol_of_turn(const Work& work, u32 turn) {
    u32 symbol = 0;
    ZF_UNROLL
    for (u32 stride = fse_symbols / 2; stride > 0; stride /= 2) {
      if (work.first_turns[symbol + stride] <= turn) symbol += stride;
    }
    return static_cast<u8>(symbol);
  }

  Step steps_[fse_symbols];
  u16 next_[most_fse_states];
  u32 log_;
};

// Up to 32 symbols of one table on their way to bits. Lives in shared memory.
struct Walk {
  EncodingTable::Step steps[warp_size];
  u16 states[warp_size];  // before each step
  u32 padding;            // puts adjacent walks in different banks

  // For one lane. Returns the state after every `Stride`-th step of [first, end).
  template <u32 Stride>
  ZF_INLINE u32 run(const EncodingTable& table, u32 state, u32 first, u32 end) {
    ZF_UNROLL_BY(4)
    for (u32 k = first; k < end; k += Stride) {
      states[k] = static_cast<u16>(state);
      state = table.after(state, steps[k]);
    }
    return state;
  }
};

}  // namespace zf::zstd
