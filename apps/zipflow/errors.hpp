// How the command fails: with an exception whose message names the file, the place and the cause.
#pragma once

#include <fmt/format.h>

#include <exception>
#include <new>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace zipflow::cli {

// Exit status 2; every other exception gives 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Runs `work`, and puts `place` in front of the message of whatever it throws.
template <class Work>
auto at_place(std::string_view place, Work&& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    fail("{}: out of memory", place);
  } catch (const std::exception& error) {
    if (std::string_view(error.what()).starts_with(fmt::format("{}:", place))) throw;
    fail("{}: {}", place, error.what());
  }
}

}  // namespace zipflow::cli
