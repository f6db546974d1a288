// Cancellation. Long work asks between its pieces, and unwinds as it does for any other error.
#pragma once

#include <stop_token>

#include "base/error.hpp"

namespace zipflow::detail {

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) fail(ErrorCode::cancelled, "cancelled by the caller");
}

}  // namespace zipflow::detail
