// Raising errors, and adding the file and the place to them on the way up.
#pragma once

#include <fmt/core.h>

#include <new>
#include <string>
#include <string_view>

#include "zipflow/error.hpp"

namespace zipflow::detail {

template <class... Values>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Values...> format, Values&&... values) {
  throw Error(code, fmt::vformat(format, fmt::make_format_args(values...)));
}

// Appends the text of `errno`.
[[noreturn]] void fail_system(std::string_view action);
[[noreturn]] void fail_corrupt(const char* cause);

// For what stored bytes claim.
inline void require_intact(bool holds, const char* cause) {
  if (!holds) [[unlikely]] {
    fail_corrupt(cause);
  }
}

// Text from a user or a file, with control characters escaped so that a message stays one line.
std::string printable(std::string_view text);
std::string in_quotes(std::string_view text);

// Runs `work`, and puts `place()` before the message of any error. Failed allocations become errors too.
template <class Place, class Work>
decltype(auto) at_place(const Place& place, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", place(), error.what());
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::out_of_memory, "{}: out of memory", place());
  }
}

}  // namespace zipflow::detail
