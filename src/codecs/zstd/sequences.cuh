// Decodes the sequences section of a compressed block, 32 sequences at a time.
//
// Only the chain of states is serial. One lane follows it, stepping over the extra bits, and leaves a note
// for each sequence. Then each lane reads the extra bits of one.
#pragma once

#include "codecs/zstd/backward_bits.cuh"
#include "codecs/zstd/distances.cuh"
#include "codecs/zstd/fse_table.cuh"

namespace zf::zstd {

// One for each lane. Both sizes are 0 in an unused one.
struct SequenceSizes {
  u32 literal_size;
  u32 match_size;
  u32 distance;
};

class SequencesDecoder {
  struct alignas(unit_bytes) Note {
    FseEntry entries[field_count];
    u32 position;  // of its extra bits
  };

  static constexpr u32 most_sequence_bits =
      offset_codes - 1 + 2 * most_size_extra_bits + 2 * most_size_log + most_offset_log;
  static_assert(warp_size * most_sequence_bits <= BitRing::reach);

 public:
  // Lasts from block to block. A repeated table is built again, so that the literals can use its memory.
  struct Kept {
    Distribution distributions[field_count];
  };
  // Needed only during `decode`.
  struct Work {
    FseEntry literal_size_table[1 << most_size_log];
    FseEntry offset_table[1 << most_offset_log];
    FseEntry match_size_table[1 << most_size_log];
    union {
      FseBuilder builder;
      Note notes[warp_size];
    };
    BitRing::Shared ring;
  };

  // For one frame.
  ZF_INLINE SequencesDecoder(Kept& kept, Work& work) : kept_(kept), work_(work) {}

  // Calls execute(SequenceSizes) for each batch, until that returns a cause.
  template <class Execute>
  ZF_INLINE Cause decode(Input input, const Execute& execute) {
    u32 count = 0;
    if (!read_count(input, count)) return Cause::damaged;
    if (count == 0) return input.left == 0 ? Cause::none : Cause::damaged;
    if (!read_tables(input) || !BackwardStream::is_marked(input.bytes, input.left)) return Cause::damaged;

    const BackwardStream stream(input.bytes, input.left);
    BitRing bits(work_.ring, stream);
    bits.advance(0);
    Chain chain = start_chain(bits, stream.begin());
    ZF_NO_UNROLL
    for (u32 left = count; left != 0;) {
      const u32 batch = lesser(left, warp_size);
      left -= batch;
      bits.advance(chain.position);
      if (lane_index() == 0) follow(chain, bits, batch);
      chain.position = shuffle(chain.position, 0);
      warp_barrier();

      const Note note = work_.notes[lesser(lane_index(), batch - 1)];
      // The last sequence has no next states.
      const u32 end = shuffle(note.position + sum_of(note).extra_bits(), warp_size - 1);
      if (left == 0 ? end != stream.end() : end > stream.end()) return Cause::damaged;
      const Cause cause = execute(expand(note, bits, lane_index() < batch));
      if (cause != Cause::none) return cause;
    }
    return Cause::none;
  }

 private:
  // Only the first lane's states are kept up.
  struct Chain {
    u32 states[field_count];
    u32 position;
  };

  ZF_INLINE FseEntry* table(u32 field) const {
    if (field == offset_field) return work_.offset_table;
    return field == literal_size_field ? work_.literal_size_table : work_.match_size_table;
  }

  ZF_INLINE static bool read_count(Input& input, u32& count) {
    if (input.left == 0) return false;
    count = load(input.skip(1));
    if (count < two_byte_sequences) return true;
    const u32 more_bytes = count == 0xff ? 2 : 1;
    if (input.left < more_bytes) return false;
    count = ((count - two_byte_sequences) << 8) + static_cast<u32>(input.number(more_bytes));
    static_assert((0xff - two_byte_sequences) << 8 == three_byte_sequences);
    return true;
  }

  ZF_INLINE bool read_tables(Input& input) {
    if (input.left == 0) return false;
    const u32 modes = load(input.skip(1));
    if (modes % 4 != 0) return false;
    warp_barrier();
    ZF_NO_UNROLL
    for (u32 field = 0; field < field_count; ++field) {
      Distribution& distribution = kept_.distributions[field];
      const auto mode = static_cast<TableMode>((modes >> (6 - 2 * field)) % 4);
      if (!choose_distribution(distribution, mode, field_rules[field], input)) return false;
      const u8* extra_bits = field == literal_size_field ? literal_size_extra_bits : match_size_extra_bits;
      work_.builder.build(table(field), distribution,
                          [&](u32 code) -> u32 { return field == offset_field ? code : extra_bits[code]; });
    }
    has_distributions_ = true;
    return true;
  }

  ZF_INLINE bool choose_distribution(Distribution& distribution, TableMode mode, const FieldRules& rules,
                                     Input& input) const {
    if (mode == TableMode::repeated) return has_distributions_;
    if (mode == TableMode::described)
      return read_distribution(distribution, input, rules.codes, rules.most_log);
    const bool is_run = mode == TableMode::run;
    if (is_run && input.left == 0) return false;
    const u32 symbols = is_run ? load(input.skip(1)) + 1U : rules.codes;
    if (symbols > rules.codes) return false;
    // A run's shares are never read.
    ZF_NO_UNROLL
    for (u32 code = lane_index(); code < symbols; code += warp_size)
      distribution.shares[code] = rules.predefined[code];
    if (lane_index() == 0) {
      distribution.symbols = static_cast<u8>(symbols);
      distribution.log = static_cast<u8>(is_run ? 0 : rules.predefined_log);
    }
    warp_barrier();
    return true;
  }

  ZF_INLINE Chain start_chain(const BitRing& bits, u32 position) const {
    Chain chain{{}, position};
    ZF_UNROLL
    for (u32 field = 0; field < field_count; ++field) {
      const u32 log = kept_.distributions[field].log;
      chain.states[field] = leading_bits(bits.at(chain.position), log);
      chain.position += log;
    }
    return chain;
  }

  // Only its counts of bits mean anything.
  ZF_INLINE static FseEntry sum_of(const Note& note) {
    return {note.entries[0].word + note.entries[1].word + note.entries[2].word};
  }

  // For one lane. No bits can lead a state out of its table, so nothing is checked here.
  ZF_INLINE void follow(Chain& chain, const BitRing& bits, u32 count) {
    ZF_UNROLL_BY(4)
    for (u32 k = 0; k < count; ++k) {
      Note note;
      ZF_UNROLL
      for (u32 field = 0; field < field_count; ++field)
        note.entries[field] = table(field)[chain.states[field]];
      note.position = chain.position;

      const FseEntry sum = sum_of(note);
      u32 window = bits.at(note.position + sum.extra_bits());
      chain.position += sum.extra_bits() + sum.state_bits();
      chain.states[literal_size_field] = note.entries[literal_size_field].next_state(window);
      chain.states[match_size_field] = note.entries[match_size_field].next_state(window);
      chain.states[offset_field] = note.entries[offset_field].next_state(window);
      work_.notes[k] = note;
    }
  }

  ZF_INLINE SequenceSizes expand(const Note& note, const BitRing& bits, bool is_used) {
    const FseEntry literal = note.entries[literal_size_field];
    const FseEntry match = note.entries[match_size_field];
    const u32 offset_bits = note.entries[offset_field].extra_bits();
    const u32 offset_value = funnel_left(bits.at(note.position), 1, offset_bits);
    const u32 window = bits.at(note.position + offset_bits);
    const u32 match_size = match_size_baselines[match.symbol()] + leading_bits(window, match.extra_bits());
    const u32 literal_size = literal_size_baselines[literal.symbol()] +
                             leading_bits(window << match.extra_bits(), literal.extra_bits());
    // Only code 0 gives no literals, and asking that does not wait for the baseline.
    const u32 distance = distances_.resolve(is_used ? offset_value : 1, !is_used || literal.symbol() != 0);
    return {is_used ? literal_size : 0, is_used ? match_size : 0, distance};
  }

  Kept& kept_;
  Work& work_;
  RecentDistances distances_;
  bool has_distributions_ = false;
};

}  // namespace zf::zstd
