// Decodes a block of an LZ4 frame, given with its size and its checksum. The host has checked that size.
#pragma once

#include "codecs/lz4/decode.cuh"

namespace zf::batches {

struct Lz4PieceDecoder {
  using Target = lz::WarpTarget<lz4::BriefElements>;
  union Shared {
    Xxh32::Shared checksum;
    Target::Shared target;
  };

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    lz::Reader piece{source.bytes, source.size};
    const bool is_stored = (piece.number(lz4::field_bytes) & lz4::stored_flag) != 0;
    const lz::Reader body = piece.take(piece.left() - lz4::field_bytes);
    if (Xxh32::of(shared.checksum, body.bytes, body.size) != piece.number(lz4::field_bytes))
      return {Cause::wrong_checksum};
    Target target(shared.target, sink);
    return target.finish(is_stored ? target.copy(body) : target.decode(body));
  }
};

}  // namespace zf::batches
