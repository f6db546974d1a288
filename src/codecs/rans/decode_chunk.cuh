// The decoder of the codec `rans`: segments whose parts are byte streams.
#pragma once

#include "codecs/rans/bytes.cuh"
#include "codecs/segments/decode.cuh"

namespace zf::rans {

// In place of an AlignedStream.
class UnalignedStream {
 public:
  using Start = segments::Words;

  ZF_INLINE explicit UnalignedStream(Start start) : words_(start) {}

  ZF_INLINE static u32 lead_bytes(Start) { return 0; }
  ZF_INLINE static u64 own_state(Start start) {
    return start[2 * lane_index()] | u64{start[2 * lane_index() + 1]} << 32;
  }

  ZF_INLINE Unit fetch(u32 byte, u32 end) const {
    Unit fetched;
    ZF_UNROLL
    for (u32 k = 0; k < 4; ++k) fetched.words[k] = words_.begin(own_word(byte, k, end));
    return fetched;
  }

  ZF_INLINE void deliver(const Unit& fetched, u32 byte, u32 end, u32* half) const {
    ZF_UNROLL
    for (u32 k = 0; k < 4; ++k)
      half[k * warp_size + lane_index()] = words_.finish(own_word(byte, k, end), fetched.words[k]);
  }

 private:
  // Adjacent lanes take adjacent words, so that a load touches few lines.
  ZF_INLINE static u32 own_word(u32 byte, u32 k, u32 end) {
    return lesser(byte / 4 + k * warp_size + lane_index(), end - 1);
  }

  segments::Words words_;
};

struct PartDecoder {
  static constexpr char letter = segments::rans_letter;

  using Table = ByteTable;
  using Scratch = ByteTable::Scratch;
  using Workspace = ByteWindow;

  ZF_INLINE static bool build(Table& table, Scratch& scratch, const segments::Model& model) {
    return table.build(scratch, model.own_pair());
  }

  ZF_INLINE static bool decode(const Table& table, Workspace& window, segments::Words stream, u32 size,
                               u8* out, u32 count) {
    if (size < byte_state_words) return false;
    ByteDecoderOf<UnalignedStream> decoder(table, window, stream, size);
    decoder.decode(count, out);
    return decoder.ended();
  }
};

using ChunkDecoder = segments::Decoder<PartDecoder>;

}  // namespace zf::rans
