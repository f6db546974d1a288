// Decodes Deflate, zlib and gzip with a warp. It refuses what zlib refuses.
#pragma once

#include "codecs/checksums/adler.cuh"
#include "codecs/checksums/crc.cuh"
#include "codecs/deflate/header_reader.cuh"
#include "codecs/deflate/token_reader.cuh"
#include "codecs/deflate/wrappers.cuh"
#include "codecs/lz/executor.cuh"

namespace zf::deflate {

// The inflater that wrappers.cuh describes.
class WarpInflater {
 public:
  using Size = u32;

  struct Shared {
    lz::Executor::Shared executor;
    BitWindow::Shared window;
    BlockTables tables;
    union {
      HeaderReader::Shared header;
      TokenReader::Shared tokens;
    };
  };

  ZF_INLINE WarpInflater(Shared& shared, Source source, Sink sink)
      : shared_(shared),
        source_(source),
        output_(sink.bytes),
        executor_(shared.executor, sink),
        reader_(shared.tokens) {}

  ZF_INLINE u32 input_size() const { return source_.size; }
  ZF_INLINE u32 output_size() const { return executor_.size(); }
  ZF_INLINE u32 byte(u32 offset) const { return load(source_.bytes + offset); }

  ZF_INLINE bool has_only_zeros_from(u32 offset) const {
    for (; offset < source_.size; offset += warp_size) {
      if (ballot(byte(lesser(offset + lane_index(), source_.size - 1)) != 0) != 0) return false;
    }
    return true;
  }

  ZF_INLINE Cause inflate(u32& offset) {
    executor_.forget_history();
    BitWindow window(shared_.window, source_, offset);
    for (bool last = false; !last;) {
      const u32 start = window.fill();
      const u32 position = start + block_header_bits;
      if (position > window.end()) return Cause::cut_short;
      const u32 header = window.field_at(start, block_header_bits);
      last = header % 2 != 0;
      const auto type = static_cast<BlockType>(header / 2);
      if (type == BlockType::reserved) return Cause::damaged;
      const Cause cause =
          type == BlockType::stored ? copy_block(window, position) : decode_block(window, type, position);
      if (cause != Cause::none) return cause;
    }
    executor_.finish();
    offset = window.whole_offset();
    return Cause::none;
  }

  ZF_INLINE u32 crc_of_input(u32 begin, u32 end) { return Crc32::of(source_.bytes + begin, end - begin); }
  ZF_INLINE u32 crc_of_output(u32 begin) { return Crc32::of(output_ + begin, output_size() - begin); }
  ZF_INLINE u32 adler_of_output() { return Adler32::of(output_, output_size()); }

 private:
  ZF_INLINE Cause copy_block(BitWindow& window, u32 position) {
    const u32 aligned = (position + 7) / 8 * 8;
    if (aligned + 32 > window.end()) return Cause::cut_short;
    const u32 size = window.field_at(aligned, 16);
    if (size + window.field_at(aligned + 16, 16) != most_stored_bytes) return Cause::damaged;
    window.consume_to(aligned + 32);
    const Source bytes = window.consume_bytes(size);
    const Cause cause = executor_.copy(bytes.bytes, bytes.size);
    return cause == Cause::none && bytes.size < size ? Cause::cut_short : cause;
  }

  ZF_INLINE Cause decode_block(BitWindow& window, BlockType type, u32 position) {
    if (type == BlockType::dynamic || !has_fixed_tables_) {
      HeaderReader header(shared_.header, window, position);
      if (const Cause cause = header.read(type, shared_.tables); cause != Cause::none) return cause;
      position = header.position();
      has_fixed_tables_ = type == BlockType::fixed;
    }
    window.consume_to(position);
    Stop stop = Stop::none;
    while (stop == Stop::none) {
      stop = reader_.read(window, shared_.tables);
      if (const Cause cause = run_tokens(); cause != Cause::none) return cause;
    }
    if (stop == Stop::end_of_block) return Cause::none;
    return stop == Stop::damaged ? Cause::damaged : Cause::cut_short;
  }

  ZF_INLINE Cause run_tokens() {
    ZF_NO_UNROLL
    for (u32 first = 0; first < reader_.count(); first += warp_size) {
      const u32 index = first + lane_index();
      const bool used = index < reader_.count();
      const Token token = reader_.token(used ? index : first);
      const Cause cause = executor_.run_tokens(token.literal_word(), used ? token.literal_size() : 0,
                                               used ? token.match_size() : 0, token.distance());
      if (cause != Cause::none) return cause;
    }
    return Cause::none;
  }

  Shared& shared_;
  Source source_;
  const u8* output_;
  lz::Executor executor_;
  TokenReader reader_;
  bool has_fixed_tables_ = false;
};

template <Wrapper Kind>
struct Decoder {
  using Shared = WarpInflater::Shared;

  ZF_INLINE static Outcome run(Shared& shared, u8* /*scratch*/, Source source, Sink sink) {
    WarpInflater inflater(shared, source, sink);
    return Unwrapper<WarpInflater>(inflater).run<Kind>();
  }
};

using RawDecoder = Decoder<Wrapper::none>;
using ZlibDecoder = Decoder<Wrapper::zlib>;
using GzipDecoder = Decoder<Wrapper::gzip>;

}  // namespace zf::deflate
