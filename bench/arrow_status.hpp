// Turns Arrow's statuses into exceptions.
#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <stdexcept>
#include <utility>

namespace zipflow::bench {

inline void must(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <class Value>
Value must(arrow::Result<Value> result) {
  must(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace zipflow::bench
