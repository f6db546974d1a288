// Carries out a live transfer between the host and a GPU.
#pragma once

#include "live/direction.hpp"

namespace zipflow::detail::live {

// No run is empty. Returns the bytes that crossed the link.
u64 transfer(Card& card, Direction& direction, std::span<const Run> runs, const Settings& settings,
             const TransferOptions& options);

}  // namespace zipflow::detail::live
