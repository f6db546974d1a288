// Decodes Zstandard frames with one warp and no scratch.
//
// Throughout the decoder, a branch that depends on the lane is closed by a barrier before its function
// returns. The compiler can then tell that the lanes stay together, and guards no shuffle against their
// parting.
#pragma once

#include "codecs/checksums/xxhash.cuh"
#include "codecs/chunk.cuh"
#include "codecs/zstd/block_output.cuh"
#include "codecs/zstd/literals.cuh"

namespace zf::zstd {

class FrameDecoder {
 public:
  struct Shared {
    lz::Executor::Shared executor;
    LiteralsDecoder::Kept tree;
    SequencesDecoder::Kept distributions;
    union {
      LiteralsDecoder::Work literals;
      SequencesDecoder::Work sequences;
      Xxh64::Shared checksum;
    };
  };

  ZF_INLINE FrameDecoder(Shared& shared, lz::Executor& executor, u8* sink, const FrameHeader& header)
      : shared_(shared),
        executor_(executor),
        sink_(sink),
        header_(header),
        begin_(executor.size()),
        literals_(shared.tree, shared.literals),
        sequences_(shared.distributions, shared.sequences) {}

  // The input is past the frame's header.
  ZF_INLINE Cause decode(Input& input) {
    executor_.forget_history();
    BlockHeader block;
    do {
      block = read_block_header(input, header_.block_limit);
      const Cause cause = block.cause != Cause::none ? block.cause : decode_block(block);
      if (cause != Cause::none) return cause;
    } while (!block.is_last);
    executor_.finish();

    const u32 size = executor_.size() - begin_;
    if (header_.content_size != unknown_size && header_.content_size != size) return Cause::damaged;
    if (!header_.has_checksum) return Cause::none;
    if (input.left < checksum_bytes) return Cause::cut_short;
    const auto checksum = static_cast<u32>(Xxh64::of(shared_.checksum, sink_ + begin_, size));
    return input.number(checksum_bytes) == checksum ? Cause::none : Cause::wrong_checksum;
  }

 private:
  ZF_INLINE Cause decode_block(const BlockHeader& block) {
    const u64 content_left = header_.content_size - (executor_.size() - begin_);
    const auto most_bytes = static_cast<u32>(lesser<u64>(content_left, header_.block_limit));
    if (block.type == BlockType::compressed) return decode_compressed({block.body, block.size}, most_bytes);
    if (block.size > most_bytes) return Cause::damaged;
    return block.type == BlockType::raw ? executor_.copy(block.body, block.size)
                                        : executor_.fill(load(block.body), block.size);
  }

  ZF_INLINE Cause decode_compressed(Input input, u32 most_bytes) {
    const LiteralsSection section = read_literals_section(input);
    if (!section.is_sound || section.count > most_bytes) return Cause::damaged;
    if (section.count > executor_.room()) return Cause::too_small;
    Input literals = section.body;
    if (section.type != LiteralsType::raw) {
      u8* place = BlockOutput::waiting_place(executor_, sink_, section.count, most_bytes);
      if (!literals_.decode(section, place)) return Cause::damaged;
      literals = {place, section.count};
    }
    BlockOutput output(executor_, literals, most_bytes);
    const Cause cause = sequences_.decode(input, [&](SequenceSizes own) { return output.write(own); });
    return cause != Cause::none ? cause : output.write_rest();
  }

  Shared& shared_;
  lz::Executor& executor_;
  u8* sink_;
  FrameHeader header_;
  u32 begin_;
  LiteralsDecoder literals_;
  SequencesDecoder sequences_;
};

struct Decoder {
  using Shared = FrameDecoder::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8*, Source source, Sink sink) {
    lz::Executor executor(shared.executor, sink);
    Input input{source.bytes, source.size};
    do {
      const FrameHeader header = read_frame_header(input, input.left == source.size);
      if (header.cause != Cause::none) return {header.cause};
      if (header.skippable) continue;
      const Cause cause = FrameDecoder(shared, executor, sink.bytes, header).decode(input);
      if (cause != Cause::none) return {cause};
    } while (input.left != 0);
    return {Cause::none, executor.size()};
  }
};

}  // namespace zf::zstd
