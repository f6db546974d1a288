// The steps that read and write global memory. memory.cuh says what their arguments are.
#pragma once

#include "ir/graph.hpp"

namespace zipflow::detail {

inline constexpr std::string_view memory_header = "ir/memory.cuh";

// The constant of these is a value's width in bytes.
inline constexpr Step load_step{.name = "Load", .header = memory_header, .trivial = true};
inline constexpr Step store_step{.name = "Store", .header = memory_header, .writes = true, .batches = true};
inline constexpr Step store_extended_step{"StoreExtended", memory_header, Pattern::parallel, true};
inline constexpr Step store_word_step{"StoreWord", memory_header, Pattern::parallel, true};
inline constexpr Step store_offsets_step{
    .name = "StoreOffsets", .header = memory_header, .writes = true, .batches = true};

inline constexpr Step store_bits_step{"StoreBits", memory_header, Pattern::parallel, true};
inline constexpr Step store_views_step{"StoreViews", memory_header, Pattern::parallel, true};
inline constexpr Step copy_bytes_step{"CopyBytes", memory_header, Pattern::parallel, true};
inline constexpr Step below_step{"Below", memory_header};

inline constexpr u32 view_bytes = 16;
inline constexpr u32 view_inline_bytes = 12;

// Writes an Arrow view of each string; long ones point into data buffer `buffer_index`.
inline StageId store_views(Graph& graph, const LoweredRanges& strings, u64 total, u64 buffer_index,
                           Argument out) {
  return graph.add({.step = &store_views_step, .domain = strings.domain, .after = strings.bytes_writer},
                   {out, strings.bytes, total, buffer_index}, {strings.ranges});
}

}  // namespace zipflow::detail
