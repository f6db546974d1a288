// Finds nvCOMP's best configuration for each buffer of a table.
//
// In an overlapped load the link and the decoders work at once, so it takes about the larger of the sum of
// the copy times and the sum of the decode times. Both are estimated on samples, and the choice is exact.
#pragma once

#include <map>
#include <vector>

#include "gpu/gpu.hpp"
#include "peer/codecs.hpp"

namespace zipflow::bench {

// One way to store one buffer, with estimates for all of it.
struct Choice {
  const Codec* codec = nullptr;  // null: not compressed
  double stored_bytes = 0;
  double decode_ms = 0;
};

// Some of the buffers, by their places.
using Selection = std::vector<std::size_t>;

// Minimise max(copy time, `decode_weight` * decode time).
struct Goal {
  double decode_weight = 1;
  bool may_block_host = true;
};

class Search {
 public:
  // Tries every configuration on a sample of every buffer. The codecs live as long as this object.
  Search(const Gpu& gpu, RawBuffers buffers, int deflate_level);

  // A codec for each of the buffers that are loaded together.
  std::vector<const Codec*> assign(const Selection& selection, const Goal& goal) const;
  // Those that compress the buffer at all, the fastest to decode first.
  std::vector<Choice> by_decode_speed(std::size_t buffer) const;
  // For a configuration that turns out to fail on the whole buffer.
  void reject(std::size_t buffer, const Codec* codec);

 private:
  void try_codec(const Gpu& gpu, const Codec& codec, unsigned width);

  RawBuffers buffers_;
  double link_bytes_per_ms_;
  std::map<unsigned, std::vector<Codec>> codecs_;  // by element width
  std::vector<std::vector<Choice>> choices_;       // by buffer
};

}  // namespace zipflow::bench
