// Reads the description of an FSE table, and builds the table for decoding with the whole warp.
#pragma once

#include "codecs/zstd/headers.cuh"
#include "simt/scan.cuh"

namespace zf::zstd {

// After a plain load, whose address may be a lane's own, the compiler would no longer know that the lanes
// agree.
struct SourceMemory {
  using Size = u32;
  ZF_INLINE static u8 at(const u8* address) { return load(address); }
};

using Input = Cursor<SourceMemory>;

// Lives in shared memory. The shares fill 2^log states exactly. With a log of 0, only the last symbol occurs.
struct Distribution {
  Share shares[match_size_codes];
  u8 symbols;
  u8 log;
};

// A table's entry. Its two counts of bits are bytes in which those of three entries add up with no carry, and
// the lower serves as a funnel shift's count as it stands.
struct FseEntry {
  static constexpr u32 extra_shift = 8;
  static constexpr u32 symbol_shift = 16;
  static constexpr u32 prefix_shift = 22;
  static constexpr u32 most_symbols = 1 << (prefix_shift - symbol_shift);

  u32 word;

  // The next state is `prefix`, followed by `state_bits` from the stream.
  ZF_INLINE static FseEntry of(u32 symbol, u32 extra_bits, u32 prefix, u32 state_bits) {
    return {state_bits | extra_bits << extra_shift | symbol << symbol_shift | prefix << prefix_shift};
  }

  ZF_INLINE u32 state_bits() const { return word & 0xff; }
  ZF_INLINE u32 extra_bits() const { return pick_bytes(word, 0, 0x4441); }
  ZF_INLINE u32 symbol() const { return (word >> symbol_shift) % most_symbols; }

  // Takes its bits off the top of `window`.
  ZF_INLINE u32 next_state(u32& window) const {
    const u32 state = funnel_left(window, word >> prefix_shift, word);
    window = funnel_left(0, window, word);
    return state;
  }
};

// Bits beyond the input are zero.
class ForwardBits {
 public:
  ZF_INLINE explicit ForwardBits(Input input) : input_(input) {}

  ZF_INLINE u32 take(u32 count) {
    ZF_NO_UNROLL
    for (; held_ < count; held_ += 8, ++bytes_read_) {
      if (bytes_read_ < input_.left) bits_ |= u32{load(input_.bytes + bytes_read_)} << held_;
    }
    const u32 value = bits_ & low_mask(count);
    bits_ >>= count;
    held_ -= count;
    return value;
  }

  ZF_INLINE u32 bytes_read() const { return bytes_read_; }

 private:
  Input input_;
  u32 bits_ = 0;
  u32 held_ = 0;
  u32 bytes_read_ = 0;
};

// A number from 0 to `most`. The low ones take a bit less.
ZF_INLINE u32 take_up_to(ForwardBits& bits, u32 most) {
  const u32 width = bit_width(most) - 1;
  const u32 long_values = most + 1 - (1U << width);
  const u32 value = bits.take(width);
  return value + long_values < 1U << width ? value : value + bits.take(1) * long_values;
}

// False if it is damaged. All lanes read the same bits, which costs no more than if one did.
ZF_INLINE bool read_distribution(Distribution& distribution, Input& input, u32 most_symbols, u32 most_log) {
  constexpr u32 more_zeros = 3;
  ForwardBits bits(input);
  const u32 log = least_table_log + bits.take(4);
  if (log > most_log) return false;
  // Each lane keeps the shares of two symbols.
  i32 low_share = 0;
  i32 high_share = 0;
  u32 symbol = 0;
  for (u32 states_left = 1U << log; states_left != 0; ++symbol) {
    if (symbol >= most_symbols) return false;
    const i32 share = static_cast<i32>(take_up_to(bits, states_left + 1)) - 1;
    if (symbol == lane_index()) low_share = share;
    if (symbol == lane_index() + warp_size) high_share = share;
    states_left -= share == rare_share ? 1 : share;
    for (u32 zeros = more_zeros; share == 0 && zeros == more_zeros && symbol < most_symbols; symbol += zeros)
      zeros = bits.take(2);
  }
  if (bits.bytes_read() > input.left) return false;
  input.skip(bits.bytes_read());
  distribution.shares[lane_index()] = static_cast<Share>(low_share);
  if (lane_index() + warp_size < symbol)
    distribution.shares[lane_index() + warp_size] = static_cast<Share>(high_share);
  if (lane_index() == 0) {
    distribution.symbols = static_cast<u8>(symbol);
    distribution.log = static_cast<u8>(log);
  }
  warp_barrier();
  return true;
}

// Lives in shared memory. Until the last step, a table's entries hold only their symbols.
class FseBuilder {
 public:
  template <class ExtraBits>
  ZF_INLINE void build(FseEntry* table, const Distribution& distribution, const ExtraBits& extra_bits_of) {
    const u32 log = distribution.log;
    if (log == 0) {
      const u32 symbol = distribution.symbols - 1U;
      if (lane_index() == 0) table[0] = FseEntry::of(symbol, extra_bits_of(symbol), 0, 0);
    } else {
      deal(table, 1U << log, place_rare_symbols(table, distribution));
      link(table, log, extra_bits_of);
    }
    warp_barrier();
  }

 private:
  // Returns how many states are left for the others.
  ZF_INLINE u32 place_rare_symbols(FseEntry* table, const Distribution& distribution) {
    u32 common_states = 1U << distribution.log;
    u32 dealt = 0;
    ZF_NO_UNROLL
    for (u32 first = 0; first < FseEntry::most_symbols; first += warp_size) {
      const u32 symbol = first + lane_index();
      const i32 share = symbol < distribution.symbols ? distribution.shares[symbol] : 0;
      const bool is_rare = share == rare_share;
      const u32 rare_lanes = ballot(is_rare);
      if (is_rare) table[common_states - 1 - count_ones(rare_lanes & lanes_below())].word = symbol;
      common_states -= count_ones(rare_lanes);
      const u32 end = dealt + warp_inclusive_sum<u32>(is_rare ? 0 : share);
      dealt_through_[symbol] = static_cast<u16>(end);
      next_ordinal_[symbol] = static_cast<u16>(is_rare ? 1 : share);
      dealt = shuffle(end, warp_size - 1);
    }
    warp_barrier();
    return common_states;
  }

  ZF_INLINE u32 symbol_dealt_at(u32 rank) const {
    u32 symbol = 0;
    ZF_UNROLL
    for (u32 stride = FseEntry::most_symbols / 2; stride != 0; stride /= 2) {
      if (dealt_through_[symbol + stride - 1] <= rank) symbol += stride;
    }
    return symbol;
  }

  ZF_INLINE void deal(FseEntry* table, u32 states, u32 common_states) const {
    u32 dealt = 0;
    ZF_NO_UNROLL
    for (u32 first = 0; first < states; first += warp_size) {
      const u32 state = state_of_turn(first + lane_index(), states);
      const u32 landing = ballot(state < common_states);
      if (state < common_states)
        table[state].word = symbol_dealt_at(dealt + count_ones(landing & lanes_below()));
      dealt += count_ones(landing);
    }
    warp_barrier();
  }

  // A symbol's states, in rising order, have ordinals from its share up. A state reads as many bits as make
  // its ordinal a number of log + 1 bits, which without the highest is the next state.
  template <class ExtraBits>
  ZF_INLINE void link(FseEntry* table, u32 log, const ExtraBits& extra_bits_of) {
    ZF_NO_UNROLL
    for (u32 first = 0; first < 1U << log; first += warp_size) {
      const u32 state = first + lane_index();
      const u32 symbol = table[state].word;
      const u32 peers = lanes_matching(symbol);
      const u32 ordinal = next_ordinal_[symbol] + count_ones(peers & lanes_below());
      const u32 prefix_bits = bit_width(ordinal) - 1;
      table[state] =
          FseEntry::of(symbol, extra_bits_of(symbol), ordinal & low_mask(prefix_bits), log - prefix_bits);
      warp_barrier();
      if (peers >> lane_index() == 1) next_ordinal_[symbol] = static_cast<u16>(ordinal + 1);
      warp_barrier();
    }
  }

  u16 dealt_through_[FseEntry::most_symbols];
  u16 next_ordinal_[FseEntry::most_symbols];
};

}  // namespace zf::zstd
