// Decoded Arrow arrays, on any device.
#pragma once

#include <vector>

#include "base/memory.hpp"
#include "format/schema.hpp"

namespace zipflow::detail {

struct OutputBuffer {
  Memory memory;  // null for the validity of an array with no nulls
  u64 size = 0;
};

// Each buffer is a block of its own, so a consumer can free one column and keep another.
struct OutputArray {
  u64 length = 0;
  u64 nulls = 0;
  std::vector<OutputBuffer> buffers;
  std::vector<OutputArray> children;
  std::vector<OutputArray> dictionary;
};

template <class AnyOutputArray, class Visit>
void for_each_buffer(AnyOutputArray& array, const Visit& visit) {
  for (auto& buffer : array.buffers) visit(buffer);
  for (auto& child : array.children) for_each_buffer(child, visit);
  for (auto& values : array.dictionary) for_each_buffer(values, visit);
}

u64 buffer_bytes(const OutputArray& array);

// The data is complete, so there is no event to wait for.
void export_array(const OutputArray& array, ArrowDeviceType type, i64 device_id, ArrowDeviceArray* out);

}  // namespace zipflow::detail
