// The load that a careful user of nvCOMP would write: compacted chunks in pinned memory, copied in large
// pieces, each decoded on one of several streams while the next is on its way.
#pragma once

#include <optional>
#include <vector>

#include "peer/batch.hpp"

namespace zipflow::bench {

// A buffer as it waits in pinned host memory.
class StoredBuffer {
 public:
  // Not compressed: the raw bytes, which must be pinned.
  explicit StoredBuffer(const RawBuffer& raw) : memory_(raw.memory), chunks_{raw.bytes()} {}
  // Compacts what `compress` returned.
  StoredBuffer(const Gpu& gpu, const Codec& codec, const Chunks& compressed, double decode_ms);

  const Codec* codec() const { return codec_; }  // null if not compressed
  Bytes bytes() const { return memory_.bytes(); }
  double decode_ms() const { return decode_ms_; }
  // Where the chunks lie in a copy of `bytes`.
  Chunks chunks_in(Bytes copy) const;

 private:
  const Codec* codec_ = nullptr;
  HostBuffer memory_;
  Pin pin_ = pin({});
  Chunks chunks_;
  double decode_ms_ = 0;
};

class Pipeline {
 public:
  // Takes all that a load needs from the arena. A piece decodes to at most `piece_bytes`.
  Pipeline(const Gpu& gpu, const std::vector<const StoredBuffer*>& buffers, const std::vector<Bytes>& outputs,
           std::size_t piece_bytes);

  // Returns when the outputs are complete.
  void run() const;
  // Throws if a chunk of the last run failed.
  void check() const;

 private:
  struct Lane {
    OwnedStream stream = make_stream();
    std::size_t scratch_bytes = 0;
    Bytes scratch;
  };

  struct Piece {
    const std::byte* host = nullptr;
    Bytes device;
    std::optional<Decoder> decoder;
    std::size_t lane = 0;
    OwnedEvent arrived = make_event(cudaEventDisableTiming);
  };

  void add_pieces(const StoredBuffer& buffer, Bytes output, std::size_t piece_bytes);

  const Gpu& gpu_;
  std::vector<Lane> lanes_;
  std::vector<Piece> pieces_;
};

}  // namespace zipflow::bench
