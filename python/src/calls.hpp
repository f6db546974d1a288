// Crossing between Python and the library: the GIL, Ctrl-C, and threads that still work at exit.
#pragma once

#include <functional>
#include <stop_token>

#include "binding.hpp"

namespace zipflow::python {

// Before 3.14, Python ends a thread that wants the GIL during shutdown by unwinding it, which aborts the
// process at the first `noexcept` frame. If that happens in `work`, the thread sleeps, as in later versions.
void sleep_if_ended(const std::function<void()>& work);

void run_without_gil(const std::function<void()>& work, const std::stop_source& stop);

// Returns what `work` does, which may not touch Python. Ctrl-C and the interpreter's exit request a `stop`.
template <class Work>
auto without_gil(const Work& work, const std::stop_source& stop = std::stop_source(std::nostopstate)) {
  if constexpr (std::is_void_v<decltype(work())>) {
    run_without_gil(work, stop);
  } else {
    std::optional<decltype(work())> result;
    run_without_gil([&] { result.emplace(work()); }, stop);
    return std::move(*result);
  }
}

// Runs `work` from any thread. Throws `cancelled` if the interpreter is gone.
void with_gil(const std::function<void()>& work);

// Runs `release` with the GIL when the last copy goes, on any thread, unless the interpreter went first.
std::shared_ptr<void> release_with_gil(void* resource, void (*release)(void*));

// A reference of that kind to an object.
std::shared_ptr<void> keep(nb::handle object);

}  // namespace zipflow::python
