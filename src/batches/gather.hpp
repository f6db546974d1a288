// Joins coded chunks into one stream: on threads, or in one launch.
#pragma once

#include "batches/placement.cuh"
#include "device/card.hpp"
#include "zipflow/codecs.hpp"

namespace zipflow::detail::batches {

using zf::batches::Placement;

std::string gather_source();

// On the CPU if the card is null. It is done when it returns.
void gather(std::span<const Placement> placements, const std::shared_ptr<Card>& card,
            const CodecOptions& options);

}  // namespace zipflow::detail::batches
