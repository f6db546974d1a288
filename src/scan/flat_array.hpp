// An Arrow array with no children, as addresses on either device.
#pragma once

#include "frames/arrays/shape.hpp"
#include "scan/operations/readings.cuh"
#include "scan/operations/scalar.hpp"

namespace zipflow::detail::scans {

struct FlatArray {
  Type type;
  u64 length = 0;
  u32 first_bit = 0;             // of both bitmaps
  const u8* validity = nullptr;  // null if there are no nulls
  const u8* entries = nullptr;   // bits, numbers, offsets, views or strings of a fixed size
  const u8* bytes = nullptr;     // that offsets point into, from the first offset on
  u64 first_offset = 0;
  u64 total = 0;                  // bytes of text, or of the data buffers of views
  std::vector<u64> view_buffers;  // the address and the size of each

  // `buffers` is where the device finds `view_buffers`.
  simt::Strings strings(const void* buffers) const;
};

// The shape is a survey's. The array's dictionary is left out.
FlatArray flat_array(const Field& field, const ArrayShape& shape);
// As plans decode them.
FlatArray flat_strings(u64 count, const void* offsets, const u8* bytes, u64 total);

// Whether its words stand for numbers with a sign.
inline bool is_signed(const Type& type) { return type.number != NumberClass::unsigned_integer; }

}  // namespace zipflow::detail::scans
