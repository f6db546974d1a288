// Decodes Zstandard frames, but none with a block that some release of libzstd refuses though it is sound. No
// encoder has a reason to write those.
#pragma once

#include "codecs/zstd/decode.cuh"

namespace zf::loops {

struct Zstd {
  using Shared = zstd::Decoder::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* scratch, Source source, Sink sink) {
    if (!is_usual({source.bytes, source.size})) return {Cause::damaged};
    return zstd::Decoder::run(shared, scratch, source, sink);
  }

 private:
  ZF_INLINE static bool is_usual(zstd::Input input) {
    while (input.left != 0) {
      const zstd::FrameHeader frame = zstd::read_frame_header(input, true);
      if (frame.cause != Cause::none) return false;
      for (bool is_over = frame.skippable; !is_over;) {
        const zstd::BlockHeader block = zstd::read_block_header(input, frame.block_limit);
        if (block.cause != Cause::none) return false;
        if (block.type == zstd::BlockType::compressed && !is_usual_block({block.body, block.size}))
          return false;
        is_over = block.is_last;
      }
      if (frame.has_checksum) input.skip(lesser(input.left, zstd::checksum_bytes));
    }
    return true;
  }

  // Not empty nor as large as can be, with no Huffman code for nothing and no count of 0 in two bytes.
  ZF_INLINE static bool is_usual_block(zstd::Input block) {
    constexpr u32 least_block_bytes = 3;
    if (block.left < least_block_bytes || block.left == zstd::most_block_bytes) return false;
    const zstd::LiteralsSection literals = zstd::read_literals_section(block);
    if (!literals.is_sound || (literals.count == 0 && literals.type != zstd::LiteralsType::raw)) return false;
    return block.left < 2 || block.number(2) != zstd::two_byte_sequences;
  }
};

}  // namespace zf::loops
