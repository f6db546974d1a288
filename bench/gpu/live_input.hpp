// The data of a `live` case as a producer would hold it: record batches in the raw layout.
#pragma once

#include <deque>

#include "dataset.hpp"
#include "gpu/live_cases.hpp"

namespace zipflow::bench {

struct LiveBatch {
  std::uint64_t rows = 0;
  std::vector<RawBuffer> buffers;
};

// A batch in Arrow's C structs. They are made ahead, since that is the producer's work.
class ExportedBatch {
 public:
  ExportedBatch(const Dataset& data, const LiveBatch& batch);
  ExportedBatch(const ExportedBatch&) = delete;
  ExportedBatch& operator=(const ExportedBatch&) = delete;
  ~ExportedBatch();

  ArrowSchema schema{};
  ArrowArray array{};
};

struct LiveInput {
  LiveInput(const Dataset& data, const LiveCase& which, RawBuffers noise);

  // Lends all batches. Releasing it, or what it gives, frees nothing.
  ArrowArrayStream stream() const;

  LiveBatch whole;  // what the batches join to
  std::vector<LiveBatch> batches;
  std::deque<ExportedBatch> exported;
  std::vector<Bytes> memory;  // holds all batches
};

// Random bytes in the shape of the table's columns of numbers.
std::vector<RawBuffer> noise_like_numbers(const Dataset& data);

}  // namespace zipflow::bench
