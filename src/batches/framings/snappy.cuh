// Decodes a data chunk of framed Snappy, given with its header. The host has checked that header.
#pragma once

#include "codecs/snappy/decode.cuh"

namespace zf::batches {

struct SnappyPieceDecoder {
  using Target = snappy::FramedDecoder::Target;
  using Shared = Target::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    lz::Reader piece{source.bytes, source.size};
    const u32 type = piece.number(snappy::chunk_header_bytes) & 0xff;
    Target target(shared, sink);
    return target.finish(snappy::decode_data_chunk(target, type, piece.take(piece.left())));
  }
};

}  // namespace zf::batches
