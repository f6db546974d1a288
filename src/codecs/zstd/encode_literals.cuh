// Writes a block's literals section with a warp: as a run, Huffman-coded, or raw, whichever is smallest.
#pragma once

#include "codecs/prefix_code.cuh"
#include "codecs/zstd/encode_fse.cuh"

namespace zf::zstd {

// A Huffman code as the format describes it: by the weights of all symbols before the last.
class TreeWriter {
 public:
  struct Shared {
    u32 counts[fse_symbols];
    EncodingTable table;
    EncodingTable::Work work;
    Walk walk;
  };

  // Returns false if neither form can hold the weights.
  ZF_INLINE static bool append(Shared& shared, BitWriter::Shared& stage, const u8* weights, u32 count,
                               lz::Output& output) {
    const u32 header = output.reserve(1);
    const u32 direct_bytes = (count + 1) / 2;
    const bool can_be_direct = count <= most_direct_weights;
    if (count >= chains) {
      append_coded(shared, stage, weights, count, output);
      const u32 coded_bytes = output.size() - header - 1;
      if (!can_be_direct || coded_bytes < direct_bytes) {
        output.put_number(header, coded_bytes, 1);
        return coded_bytes <= direct_weights_base;
      }
      output.rewind(header + 1);
    }
    output.put_number(header, direct_weights_base + count, 1);
    const u32 place = output.reserve(direct_bytes);
    ZF_NO_UNROLL
    for (u32 k = lane_index(); k < direct_bytes; k += warp_size)
      output.put_byte(place + k, u32{weights[2 * k]} << 4 | (2 * k + 1 < count ? weights[2 * k + 1] : 0U));
    return true;
  }

 private:
  static constexpr u32 most_direct_weights = 255 - direct_weights_base;
  // Even and odd weights have a state each.
  static constexpr u32 chains = 2;

  ZF_INLINE static PerSymbol count_weights(Shared& shared, const u8* weights, u32 count) {
    warp_barrier();
    shared.counts[symbol_in(0)] = shared.counts[symbol_in(1)] = 0;
    warp_barrier();
    ZF_NO_UNROLL
    for (u32 k = lane_index(); k < count; k += warp_size) atomic_increment(&shared.counts[weights[k]]);
    warp_barrier();
    PerSymbol counts = PerSymbol::read(shared.counts);
    // The weights end where a decoder runs out of bits, so a lone weight must not get all the states.
    if (count_symbols(counts.nonzero()) == 1 && lane_index() < 2) ++counts.of[0];
    return counts;
  }

  ZF_INLINE static void append_coded(Shared& shared, BitWriter::Shared& stage, const u8* weights, u32 count,
                                     lz::Output& output) {
    const StateCounts distribution =
        StateCounts::fitted(count_weights(shared, weights, count), most_weights_log);
    Description(distribution).append(stage, output);
    shared.table.build(shared.work, distribution);
    BitWriter writer(stage, output);
    u32 state = 0;
    ZF_NO_UNROLL
    for (u32 done = 0; done < count; done += warp_size) {
      const u32 turn = done + lane_index();
      const EncodingTable::Step step =
          shared.table.step_for(weights[turn < count ? count - 1 - turn : 0], turn < chains);
      shared.walk.steps[lane_index()] = step;
      warp_barrier();
      if (lane_index() < chains)
        state = shared.walk.run<chains>(shared.table, state, lane_index(), lesser(count - done, warp_size));
      warp_barrier();
      BitString bits;
      if (turn < count) step.add_bits(bits, shared.walk.states[lane_index()]);
      writer.append_each(bits);
    }
    BitString last;
    shared.table.add_last_state(last, shuffle(state, count % chains));
    shared.table.add_last_state(last, shuffle(state, (count - 1) % chains));
    writer.finish_marked(last);
  }
};

class LiteralsWriter {
 public:
  struct Shared {
    // A symbol's count, then its code above its length.
    u32 symbols[literal_symbols];
    // Its length, then its weight.
    u8 lengths[literal_symbols];
    u32 cursors[warp_size];
    BitWriter::Shared stage;
    union {
      PrefixCode<literal_symbols>::Shared code;
      TreeWriter::Shared tree;
    };
  };

  // The literals are in scratch, and aligned to a word. The rest of their last word may be read.
  ZF_INLINE LiteralsWriter(Shared& shared, const u8* literals, u32 count, lz::Output& output)
      : shared_(shared), literals_(literals), count_(count), output_(output) {}

  ZF_INLINE void append() {
    const Alphabet alphabet = count_literals();
    if (alphabet.distinct == 1) {
      append_plain_header(LiteralsType::run);
      output_.append_number(alphabet.last, 1);
      return;
    }
    const u32 start = output_.size();
    if (count_ >= least_coded_literals && append_coded(alphabet.last)) return;
    output_.rewind(start);
    append_plain_header(LiteralsType::raw);
    const u32 place = output_.reserve(count_);
    ZF_UNROLL_BY(4)
    for (u32 k = lane_index(); k < count_; k += warp_size)
      output_.put_byte(place + k, load_stored(literals_ + k));
  }

 private:
  static constexpr u32 least_coded_literals = 32;
  static constexpr u32 least_for_four_streams = 256;
  static constexpr u32 lane_literals = 4;
  static constexpr u32 length_bits = 4;

  struct Alphabet {
    u32 distinct;
    u32 last;
  };

  ZF_INLINE Alphabet count_literals() {
    warp_barrier();
    for (u32 symbol = lane_index(); symbol < literal_symbols; symbol += warp_size)
      shared_.symbols[symbol] = 0;
    warp_barrier();
    ZF_UNROLL_BY(2)
    for (u32 first = 4 * lane_index(); first < count_; first += 4 * warp_size) {
      const u32 word = load_stored(reinterpret_cast<const u32*>(literals_ + first));
      ZF_UNROLL
      for (u32 k = 0; k < 4; ++k) {
        if (first + k < count_) atomic_increment(&shared_.symbols[word >> 8 * k & 0xff]);
      }
    }
    warp_barrier();
    Alphabet own{};
    for (u32 symbol = lane_index(); symbol < literal_symbols; symbol += warp_size) {
      if (shared_.symbols[symbol] != 0) own = {own.distinct + 1, symbol};
    }
    return {warp_sum(own.distinct), warp_greatest(own.last)};
  }

  ZF_INLINE u32 plain_header_bytes() const { return count_ < 1U << 5 ? 1 : count_ < 1U << 12 ? 2 : 3; }

  ZF_INLINE void append_plain_header(LiteralsType type) {
    const u32 bytes = plain_header_bytes();
    const u32 size_fields = bytes == 1 ? count_ << 1 : count_ << 2 | (bytes == 2 ? 1 : 3);
    output_.append_number(static_cast<u32>(type) | size_fields << 2, bytes);
  }

  // Returns false, with anything written, unless this is smaller than the raw form.
  ZF_INLINE bool append_coded(u32 last_symbol) {
    PrefixCode<literal_symbols>::lengths_for(shared_.code, shared_.symbols, literal_symbols,
                                             longest_huffman_code, shared_.lengths);
    warp_barrier();
    // A smaller gain than this hardly pays for a tree, and slows the decoder.
    if (coded_bits() / 8 > count_ - count_ / 64) return false;
    assign_codes();

    const u32 size_format = count_ < least_for_four_streams ? 0
                            : count_ < 1U << 10             ? 1
                            : count_ < 1U << 14             ? 2
                                                            : 3;
    const u32 header_bytes = 2 + greater(size_format, 1U);
    const u32 header = output_.reserve(header_bytes);
    if (!TreeWriter::append(shared_.tree, shared_.stage, shared_.lengths, last_symbol, output_)) return false;
    append_streams(size_format == 0 ? 1 : 4);

    const u32 size_bits = 4 * header_bytes - 2;
    const u64 sizes = count_ | u64{output_.size() - header - header_bytes} << size_bits;
    output_.put_number(header, static_cast<u32>(LiteralsType::huffman) | size_format << 2 | sizes << 4,
                       header_bytes);
    return output_.size() - header < plain_header_bytes() + count_;
  }

  ZF_INLINE u32 coded_bits() const {
    u32 bits = 0;
    for (u32 symbol = lane_index(); symbol < literal_symbols; symbol += warp_size)
      bits += shared_.symbols[symbol] * shared_.lengths[symbol];
    return warp_sum(bits);
  }

  // Codes rise from the longest to the shortest, and by symbol among those of one length.
  ZF_INLINE void assign_codes() {
    shared_.cursors[lane_index()] = 0;
    warp_barrier();
    for (u32 symbol = lane_index(); symbol < literal_symbols; symbol += warp_size)
      atomic_increment(&shared_.cursors[shared_.lengths[symbol]]);
    warp_barrier();
    // Each lane has one length. The code is complete, so longer codes take all the room that is left.
    const u32 codes = lane_index() == 0 ? 0 : shared_.cursors[lane_index()];
    const u32 longest = bit_width(ballot(codes != 0)) - 1;
    const u32 spare_bits = longest - lesser(lane_index(), longest);
    shared_.cursors[lane_index()] = ((1U << longest) - warp_inclusive_sum(codes << spare_bits)) >> spare_bits;
    warp_barrier();
    ZF_NO_UNROLL
    for (u32 first = 0; first < literal_symbols; first += warp_size) {
      const u32 symbol = first + lane_index();
      const u32 length = shared_.lengths[symbol];
      shared_.symbols[symbol] = take_place(shared_.cursors, length) << length_bits | length;
      shared_.lengths[symbol] = static_cast<u8>(length == 0 ? 0 : longest + 1 - length);
    }
    warp_barrier();
  }

  ZF_INLINE void append_streams(u32 streams) {
    const u32 jump_table = output_.reserve(streams == 1 ? 0 : jump_table_bytes);
    const u32 share = (count_ + streams - 1) / streams;
    ZF_NO_UNROLL
    for (u32 stream = 0; stream < streams; ++stream) {
      const u32 start = output_.size();
      append_stream(literals_ + stream * share, lesser(share, count_ - stream * share));
      if (stream + 1 < streams) output_.put_number(jump_table + 2 * stream, output_.size() - start, 2);
    }
  }

  ZF_INLINE void append_stream(const u8* literals, u32 count) {
    BitWriter writer(shared_.stage, output_);
    ZF_NO_UNROLL
    for (u32 done = 0; done < count; done += warp_size * lane_literals) {
      const u32 first = done + lane_index() * lane_literals;
      BitString bits;
      ZF_UNROLL
      for (u32 k = 0; k < lane_literals; ++k) {
        // Clamping the index, where a branch would do, keeps the loads in flight together.
        const u32 found = shared_.symbols[load_stored(literals + (count - 1 - lesser(first + k, count - 1)))];
        const u32 code = first + k < count ? found : 0;
        bits.add(code >> length_bits, code & low_mask(length_bits));
      }
      writer.append_each(bits);
    }
    writer.finish_marked();
  }

  Shared& shared_;
  const u8* literals_;
  u32 count_;
  lz::Output& output_;
};

}  // namespace zf::zstd
