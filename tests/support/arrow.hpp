// Between Data and the structs of the Arrow C interfaces.
#pragma once

#include "support/data.hpp"
#include "zipflow/table.hpp"

namespace zipflow::testing {

// Has the schema of the first batch. If `failure` is not empty, the stream ends with that error.
ArrowArrayStream stream_of(std::vector<Data> batches, const std::string& failure = "");

// Slices of one array, which all share its buffers.
struct Cut {
  u64 first = 0;
  u64 length = 0;
};
ArrowArrayStream stream_of_cuts(Data whole, const std::vector<Cut>& cuts);

// Copies an array in host memory, reading just the bytes that the specification says it has. Releases
// neither.
Data read_array(const ArrowSchema& schema, const ArrowArray& array);
// From any device.
Data read_batch(const Batch& batch);

}  // namespace zipflow::testing
