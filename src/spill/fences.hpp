// Queued work that may still use some memory. Whoever uses the memory next waits for it, and its own fence
// then stands for all that it waited for.
#pragma once

#include <algorithm>
#include <vector>

#include "device/backend.hpp"

namespace zipflow::detail {

using Fences = std::vector<OwnedEvent>;

// If no event can be had, this waits for the stream instead, and there is nothing left to fence.
inline Fences fence_after(Backend& backend, Stream stream) noexcept {
  try {
    return {record_event(backend, stream)};
  } catch (...) {
    drain(backend, stream);
    return {};
  }
}

inline void wait_for(Backend& backend, const Fences& fences, Stream stream) {
  for (const OwnedEvent& event : fences) backend.wait(stream, event.get());
}

inline void finish(Backend& backend, const Fences& fences) {
  for (const OwnedEvent& event : fences) backend.finish_event(event.get());
}

inline void supersede(Fences& fences, const Fences& waited, const Fences& later) {
  for (const OwnedEvent& event : waited) std::erase(fences, event);
  fences.insert(fences.end(), later.begin(), later.end());
}

// Puts a stream's work within a scope after the fences, and fences it in turn, however the scope ends.
class FencedUse {
 public:
  FencedUse(Backend& backend, Fences& fences, Stream stream)
      : backend_(backend), fences_(fences), waited_(fences), stream_(stream) {
    wait_for(backend, waited_, stream);
  }
  FencedUse(const FencedUse&) = delete;
  FencedUse& operator=(const FencedUse&) = delete;
  ~FencedUse() { supersede(fences_, waited_, fence_after(backend_, stream_)); }

 private:
  Backend& backend_;
  Fences& fences_;
  Fences waited_;
  Stream stream_;
};

}  // namespace zipflow::detail
