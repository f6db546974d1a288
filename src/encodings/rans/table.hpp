// The kernel that turns stored frequencies into a decoder's table, for words and for bytes.
#pragma once

#include "codecs/rans/rans.hpp"
#include "ir/graph.hpp"

namespace zipflow::detail::rans {

inline constexpr Step table_step{.name = "BuildRansTable",
                                 .header = "codecs/rans/rans.cuh",
                                 .pattern = Pattern::grouped,
                                 .writes = true,
                                 .shared_bytes = weights_shared_bytes + 8 * kibibyte,
                                 .threads = 512};

// The table, and the stage that writes it.
inline std::pair<Argument, StageId> lower_table(const Buffer& frequencies, u64 alphabet, u64 precision,
                                                Graph& graph) {
  const Argument table = graph.scratch(device_table_bytes(precision));
  return {table, graph.add({.step = &table_step, .domain = graph.whole_tiles(1)},
                           {table, frequencies, frequencies.size, alphabet, precision})};
}

}  // namespace zipflow::detail::rans
