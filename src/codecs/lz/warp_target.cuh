// A warp as the target (see element.cuh) of a byte-aligned format.
//
// Nearly all elements are *brief*: their size follows from their first two bytes. Those are found a window at
// a time, and each lane reads a sequence or two pieces. Any other element, or one that is not whole, ends its
// window and is read by all lanes alike, with the code that the host uses. A format has
//
//   static constexpr bool has_sequences;          or else single pieces
//   static constexpr u32 most_step;
//   static u32 steps(u32 word, u32 following);    see Boundaries; right for a brief element, in range for any
//   static Brief<Sequence or Piece> read_brief(const u8* bytes);    reads at most `most_step` of them
//   static Element read(Reader& block);
#pragma once

#include "codecs/lz/boundaries.cuh"
#include "codecs/lz/element.cuh"
#include "codecs/lz/executor.cuh"
#include "codecs/lz/input.cuh"

namespace zf::lz {

template <class Content>
struct Brief {
  bool is_brief;  // if not, the content is junk
  Content content;
};

struct NoChecksum {
  struct Shared {};
};

template <class Format, class Checksum = NoChecksum>
class WarpTarget {
 public:
  static_assert(Format::most_step <= Boundaries::most_step);

  struct Parser {
    InputWindow<units_for_bits(8 * (Boundaries::window_bytes + Format::most_step)) * unit_bytes> window;
    Boundaries boundaries;
  };

  struct Shared {
    Executor::Shared executor;
    union {
      Parser parser;
      typename Checksum::Shared checksum;
    };
  };

  ZF_INLINE WarpTarget(Shared& shared, Sink sink)
      : shared_(shared), executor_(shared.executor, sink), output_(sink.bytes) {}

  ZF_INLINE u64 size() const { return executor_.size(); }
  ZF_INLINE u64 room() const { return executor_.room(); }
  ZF_INLINE void forget_history() { executor_.forget_history(); }
  ZF_INLINE Cause copy(Reader bytes) { return executor_.copy(bytes.bytes, static_cast<u32>(bytes.size)); }

  // Long elements tend to follow each other, and a window that one of them ends is mostly wasted.
  // Any that ends in the last `tail_bytes` goes through `read`.
  ZF_INLINE Cause decode(Reader block, u32 tail_bytes = 0) {
    const Source source{block.bytes, static_cast<u32>(block.size)};
    u32 position = static_cast<u32>(block.position);
    while (true) {
      Reader rest{source.bytes, source.size, position};
      const Element element = Format::read(rest);
      position = static_cast<u32>(rest.position);
      Cause cause = element.cause == Cause::none ? run_alone(element) : element.cause;
      if (cause == Cause::none && !element.is_last &&
          element.literal_size + element.match_size < long_element)
        cause = run_brief_elements({source.bytes, source.size - lesser(source.size, tail_bytes)}, position);
      if (cause != Cause::none || element.is_last) return cause;
    }
  }

  ZF_INLINE u32 checksum(Reader bytes) {
    return Checksum::of(shared_.checksum, bytes.bytes, static_cast<u32>(bytes.size));
  }

  ZF_INLINE u32 checksum_since(u64 start) {
    executor_.finish();
    return checksum({output_ + start, size() - start});
  }

  ZF_INLINE Outcome finish(Cause cause) {
    if (cause != Cause::none) return {cause};
    executor_.finish();
    return {cause, size()};
  }

 private:
  static constexpr u32 long_element = 128;
  static constexpr u32 lane_elements = Format::has_sequences ? 1 : 2;

  ZF_INLINE Cause run_alone(const Element& element) {
    const Sequence sequence{element.literals, static_cast<u32>(element.literal_size),
                            static_cast<u32>(lesser<u64>(element.match_size, ~0U)), element.distance};
    return executor_.run(lane_index() == 0 ? sequence : Sequence{});
  }

  // Stops at the first element that is not brief and whole, and leaves `position` there.
  ZF_INLINE Cause run_brief_elements(Source source, u32& position) {
    Parser& parser = shared_.parser;
    while (position < source.size) {
      const u32 entry = parser.window.fill(source, position);
      const u32 origin = position - entry;
      const Boundaries::Found found = parser.boundaries.template find<Format>(parser.window.words(), entry);
      u32 count = found.count;
      ZF_NO_UNROLL
      for (u32 first = 0; first < count; first += warp_size * lane_elements) {
        if (const Cause cause = run_batch(first, count, source.size - origin); cause != Cause::none)
          return cause;
      }
      position = origin + (count == found.count ? found.end : parser.boundaries.start(count));
      if (count != found.count) break;
    }
    return Cause::none;
  }

  // Lowers `count` to the first element that is not brief, or passes `end`.
  ZF_INLINE Cause run_batch(u32 first, u32& count, u32 end) {
    const u32 own_first = first + lane_index() * lane_elements;
    u32 own_count = count;
    const auto read = [&](u32 element) {
      const Parser& parser = shared_.parser;
      const u32 start = parser.boundaries.start(lesser(element, count - 1));
      const auto brief = Format::read_brief(parser.window.bytes() + start);
      const bool is_whole = start + parser.boundaries.step_at(start) <= end;
      if (!brief.is_brief || !is_whole) own_count = lesser(own_count, element);
      return brief.content;
    };
    if constexpr (Format::has_sequences) {
      Sequence own = read(own_first);
      count = warp_least(own_count);
      if (own_first >= count) own.literal_size = own.match_size = 0;
      return executor_.run(own);
    } else {
      Piece one = read(own_first);
      Piece other = read(own_first + 1);
      count = warp_least(own_count);
      if (own_first >= count) one.size = 0;
      if (own_first + 1 >= count) other.size = 0;
      return executor_.run_pieces(one, other);
    }
  }

  Shared& shared_;
  Executor executor_;
  const u8* output_;
};

}  // namespace zf::lz
