// Runs the passes of entries.cuh on a compressor's device.
#pragma once

#include "frames/arrays/entries.cuh"
#include "frames/arrays/shape.hpp"
#include "frames/compressor.hpp"

namespace zipflow::detail {

inline constexpr std::string_view array_pass_source = "#include \"frames/arrays/pass_kernel.cuh\"\n";

// Loads it, the first time.
Function array_pass_kernel(Card& card);

// Returns the sum of its steps, of which there is at least one.
u64 run_pass(Compressor& compressor, zf::arrays::Pass pass);

// What is wrong with the offsets, indices or views of one array, whose stored buffers are at `addresses`.
// Null if nothing is.
const char* find_bad_entries(Compressor& compressor, const Field& field, const ArrayShape& shape,
                             std::span<const u8* const> addresses);

// Throws `invalid_argument` if any are bad in a surveyed tree.
void require_good_entries(Compressor& compressor, const Field& field, const ArrayShape& shape);

// Arrow's last buffer of views, where both the host and the device can read it.
Memory data_sizes_buffer(const Compressor& compressor, const ArrayShape& shape);

}  // namespace zipflow::detail
