// Fits the pieces of live transfers to a card and its host, by timing them.
#pragma once

#include "device/race.hpp"
#include "live/settings.hpp"
#include "zipflow/transfer.hpp"

namespace zipflow::detail::live {

// Those that are forced, or else what tuning found, or else the defaults.
Settings settings_for(Card& card, bool leaves_host);

// Both ways, with a sample of `bytes`.
std::vector<TunedSetting> tune_transfers(const std::shared_ptr<Card>& card, u64 bytes,
                                         const TransferOptions& options);

}  // namespace zipflow::detail::live
