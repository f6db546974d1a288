// Finding the bytes that some rows of a caller's Arrow array have. The array has passed `check_tree`. All
// that this relies on besides is checked, but no entry is read other than the first and the last offset.
#pragma once

#include "frames/arrays/shape.hpp"
#include "zipflow/device.hpp"

namespace zipflow::detail {

// Of the whole tree, whose buffers the device must be able to address. It waits for a GPU's stream once for
// each level that has offsets or views.
ArrayShape survey_array(const Field& field, const ArrowArray& array, Device device, Stream stream);

// These survey one array that the CPU can read, and nothing below it. They ask no driver.
ArrayShape survey_rows(const Field& field, const ArrowArray& array, u64 first_row, u64 length);
ArrayShape survey_child(const Field& parent, const ArrayShape& shape, std::size_t index);

struct HeldBuffer {
  std::span<const u8> bytes;
  u32 width;
};

// Where the `stored_buffers` of a surveyed array are.
std::vector<HeldBuffer> held_buffers(const Type& type, const ArrayShape& shape);
// Of one that is not empty.
const u8* held_start(const Type& type, const ArrayShape& shape, std::size_t index);

}  // namespace zipflow::detail
