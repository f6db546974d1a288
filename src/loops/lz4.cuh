// Decodes an LZ4 block that also keeps the rules for its end. liblz4 then takes it at any capacity that fits.
#pragma once

#include "codecs/lz4/decode.cuh"

namespace zf::loops {

struct Lz4Elements : lz4::BriefElements {
  static constexpr u32 least_last_literals = 5;
  static constexpr u32 last_match_margin = 12;  // from its start to the end of the output
  // No match with more bytes than these after it can break a rule.
  static constexpr u32 tail_bytes = 1 + last_match_margin - lz4::least_match;

  // If more than a token and literals follow, the next match is the one that can fail.
  static constexpr lz::Element read(lz::Reader& block) {
    const lz::Element element = lz4::Elements::read(block);
    if (element.cause != Cause::none || element.is_last) return element;
    const bool is_clear =
        block.left() > least_last_literals && element.match_size + block.left() > last_match_margin;
    return is_clear ? element : lz::Element{Cause::damaged};
  }
};

struct Lz4 {
  using Target = lz::WarpTarget<Lz4Elements>;
  using Shared = Target::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    Target target(shared, sink);
    return target.finish(target.decode({source.bytes, source.size}, Lz4Elements::tail_bytes));
  }
};

}  // namespace zf::loops
