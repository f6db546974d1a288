// Running out of one kind of memory is no error here: there is usually another way.
#pragma once

#include "base/error.hpp"

namespace zipflow::detail {

// False if the action ran out of memory.
template <class Action>
bool unless_refused(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return false;
  }
}

}  // namespace zipflow::detail
