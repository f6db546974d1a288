// Streams batches into a .zf file: cuts row groups, encodes their columns on many threads, and writes in
// order. The bytes depend on the rows and the options, and not on the threads or on how the rows were
// batched.
#pragma once

#include <functional>
#include <span>

#include "writer/arrow_input.hpp"
#include "zipflow/pack.hpp"

namespace zipflow::detail {

using ByteSink = std::function<void(std::span<const std::byte>)>;

PackProgress write_table(InputStream& input, const ByteSink& sink, const PackOptions& options);

}  // namespace zipflow::detail
