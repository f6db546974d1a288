// Joins coded chunks into one stream: on threads, or in one launch.
#pragma once

#include "batches/placement.cuh"
#include "device/card.hpp"
#include "zipflow/codecs.hpp"

namespace zipflow::detail::batches {

using zf::batches::Placement;

inline constexpr std::string_view gather_source =
    "namespace zf {\nconstexpr unsigned block_threads = 32;\nconstexpr unsigned scan_values = 1;\n}\n\n"
    "#include \"batches/gather.cuh\"\n\n"
    "ZF_KERNEL void kernel(ZF_PARAMETERS(zf::batches::GatherParameters) parameters) {\n"
    "  zf::batches::gather(parameters);\n}\n";

// On the CPU if the card is null. It is done when it returns.
void gather(std::span<const Placement> placements, const std::shared_ptr<Card>& card,
            const CodecOptions& options);

}  // namespace zipflow::detail::batches
