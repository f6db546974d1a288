// What the public handles hold.
#pragma once

#include "base/error.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail {

struct ReaderState {
  Field schema;
  Device device;
  std::function<std::optional<BatchState>()> next;  // empty at the end
};

// Errors name the table's file.
template <class Action>
decltype(auto) in_table(const Source& source, Action&& action) {
  return at_place([&] { return source.name(); }, action);
}

}  // namespace zipflow::detail
