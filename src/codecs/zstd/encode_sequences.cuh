// Writes a block's sequences section with a warp. Each lane makes the codes and bits of one sequence of 32,
// and between the two, three lanes walk the three tables' states.
#pragma once

#include "codecs/zstd/encode_fse.cuh"
#include "codecs/zstd/encode_parse.cuh"

namespace zf::zstd {

class SequencesWriter {
 public:
  // A table is built over its counts.
  union Table {
    u32 counts[fse_symbols];
    EncodingTable built;
  };

  struct Writing {
    BitWriter::Shared stage;
    Walk walks[field_count];
  };

  struct Shared {
    Table tables[field_count];
    union {
      EncodingTable::Work work;
      Writing writing;
    };
  };

  ZF_INLINE SequencesWriter(Shared& shared, const ParsedBlock& block, lz::Output& output)
      : shared_(shared), block_(block), count_(block.sequence_count()), output_(output) {}

  ZF_INLINE void append() {
    static_assert(encoded_block_bytes / ParsedBlock::record_bytes < three_byte_sequences);
    if (count_ >= two_byte_sequences) output_.append_number(two_byte_sequences + (count_ >> 8), 1);
    output_.append_number(count_, 1);
    if (count_ == 0) return;
    count_codes();
    const u32 modes_place = output_.reserve(1);
    u32 modes = 0;
    ZF_NO_UNROLL
    for (u32 field = 0; field < field_count; ++field)
      modes = (modes | static_cast<u32>(append_table(field))) << 2;
    output_.put_number(modes_place, modes, 1);
    append_stream();
  }

 private:
  struct Code {
    u32 symbol;
    u32 extra_bits;  // the value's lowest
  };

  // The inverses of the format's tables of baselines.
  ZF_INLINE static Code literal_size_code(u32 size) {
    if (size < 16) return {size, 0};
    if (size < 24) return {8 + size / 2, 1};
    if (size < 32) return {14 + size / 4, 2};
    if (size < 48) return {18 + size / 8, 3};
    if (size < 64) return {24, 4};
    return {18 + bit_width(size), bit_width(size) - 1};
  }

  ZF_INLINE static Code match_size_code(u32 excess) {
    if (excess < 32) return {excess, 0};
    if (excess < 40) return {16 + excess / 2, 1};
    if (excess < 48) return {26 + excess / 4, 2};
    if (excess < 64) return {32 + excess / 8, 3};
    if (excess < 96) return {36 + excess / 16, 4};
    if (excess < 128) return {42, 5};
    return {35 + bit_width(excess), bit_width(excess) - 1};
  }

  struct Codes {
    Code of[field_count];
    BitString extra;
  };

  ZF_INLINE Codes codes_of_turn(u32 turn) const {
    const ParsedSequence sequence = block_.sequence_of_turn(turn);
    const Code literal = literal_size_code(sequence.literal_size);
    const Code match = match_size_code(sequence.match_excess);
    const u32 offset_log = bit_width(sequence.offset_value) - 1;
    Codes codes{{literal, {offset_log, offset_log}, match}, {}};
    codes.extra.add(sequence.literal_size & low_mask(literal.extra_bits), literal.extra_bits);
    codes.extra.add(sequence.match_excess & low_mask(match.extra_bits), match.extra_bits);
    codes.extra.add(sequence.offset_value & low_mask(offset_log), offset_log);
    return codes;
  }

  ZF_INLINE void count_codes() {
    warp_barrier();
    ZF_UNROLL
    for (u32 field = 0; field < field_count; ++field)
      shared_.tables[field].counts[symbol_in(0)] = shared_.tables[field].counts[symbol_in(1)] = 0;
    warp_barrier();
    ZF_NO_UNROLL
    for (u32 turn = lane_index(); turn < count_; turn += warp_size) {
      const Codes codes = codes_of_turn(turn);
      ZF_UNROLL
      for (u32 field = 0; field < field_count; ++field)
        atomic_increment(&shared_.tables[field].counts[codes.of[field].symbol]);
    }
    warp_barrier();
  }

  // The predefined tables have every code that a block of ours can hold.
  ZF_INLINE TableMode append_table(u32 field) {
    const FieldRules& rules = field_rules[field];
    const PerSymbol counts = PerSymbol::read(shared_.tables[field].counts);
    StateCounts chosen = StateCounts::fitted(counts, rules.most_log);
    const Description description(chosen);
    const StateCounts predefined = StateCounts::predefined(rules);
    const bool is_run = chosen.log == 0;
    const u32 own_bits = is_run ? 8 : 8 * description.bytes() + chosen.bits_for(counts);
    TableMode mode = is_run ? TableMode::run : TableMode::described;
    if (predefined.bits_for(counts) <= own_bits) {
      mode = TableMode::predefined;
      chosen = predefined;
    } else if (is_run) {
      output_.append_number(bit_width(counts.nonzero()) - 1, 1);
    } else {
      description.append(shared_.writing.stage, output_);
    }
    shared_.tables[field].built.build(shared_.work, chosen);
    return mode;
  }

  ZF_INLINE void append_stream() {
    BitWriter writer(shared_.writing.stage, output_);
    u32 state = 0;  // lane `k` has that of field `k`
    ZF_NO_UNROLL
    for (u32 done = 0; done < count_; done += warp_size) {
      const u32 lane = lane_index();
      const u32 turn = done + lane;
      const Codes codes = codes_of_turn(lesser(turn, count_ - 1));
      ZF_UNROLL
      for (u32 field = 0; field < field_count; ++field)
        shared_.writing.walks[field].steps[lane] =
            shared_.tables[field].built.step_for(codes.of[field].symbol, turn == 0);
      warp_barrier();
      if (lane < field_count)
        state = shared_.writing.walks[lane].run<1>(shared_.tables[lane].built, state, 0,
                                                   lesser(count_ - done, warp_size));
      warp_barrier();
      writer.append_each(turn < count_ ? state_bits() : BitString{},
                         turn < count_ ? codes.extra : BitString{});
    }
    BitString last;
    ZF_UNROLL
    for (u32 field = field_count; field-- > 0;)
      shared_.tables[field].built.add_last_state(last, shuffle(state, field));
    writer.finish_marked(last);
  }

  ZF_INLINE BitString state_bits() const {
    BitString bits;
    const auto add = [&](const Walk& walk) {
      walk.steps[lane_index()].add_bits(bits, walk.states[lane_index()]);
    };
    add(shared_.writing.walks[offset_field]);
    add(shared_.writing.walks[match_size_field]);
    add(shared_.writing.walks[literal_size_field]);
    return bits;
  }

  Shared& shared_;
  const ParsedBlock& block_;
  u32 count_;
  lz::Output& output_;
};

}  // namespace zf::zstd
