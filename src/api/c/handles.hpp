// What the C handles hold, and the conversions that several groups of functions share.
#pragma once

#include <utility>

#include "api/c/boundary.hpp"
#include "zipflow/zipflow.hpp"

struct zipflow_allocator {
  std::shared_ptr<zipflow::Allocator> value;
};
struct zipflow_stop {
  std::stop_source value;
};
struct zipflow_trace {
  std::shared_ptr<zipflow::Trace> value;
};
struct zipflow_table {
  zipflow::Table value;
};
struct zipflow_batch {
  zipflow::Batch value;
};
struct zipflow_reader {
  std::optional<zipflow::BatchReader> value;  // empty once a stream has its batches
};
struct zipflow_coding {
  zipflow::ChunkResults value;
};
struct zipflow_manager {
  zipflow::SpillManager value;
};
struct zipflow_buffer {
  zipflow::SpillHandle value;
};
struct zipflow_lease {
  zipflow::SpillLease value;
};

namespace zipflow::detail::c {

template <class Handle>
auto& held_by(Handle* handle, const char* name) {
  return required(handle, name)->value;
}

// The empty value for an optional handle that is null.
template <class Handle>
auto held_if_any(const Handle* handle) {
  return handle != nullptr ? handle->value : decltype(handle->value){};
}

inline std::stop_token token_of(const zipflow_stop* stop) {
  return stop != nullptr ? stop->value.get_token() : std::stop_token();
}

Device from_c(zipflow_device device);
zipflow_device to_c(Device device);
LoadOptions from_c(const zipflow_load_options* given);

const zipflow_bytes* hand_over(std::vector<std::byte> bytes);
const zipflow_bytes* hand_over(const std::string& text);

// Calls a caller's release callback at its end, so it is made before anything can fail.
class Context {
 public:
  Context(zipflow_release_callback release, void* context) noexcept : release_(release), context_(context) {}
  Context(Context&& other) noexcept
      : release_(std::exchange(other.release_, nullptr)), context_(other.context_) {}
  ~Context() {
    if (release_ != nullptr) release_(context_);
  }

  void* get() const { return context_; }

 private:
  zipflow_release_callback release_;
  void* context_;
};

// Releases an input stream that the C++ library never got to take.
inline Context release_at_end(ArrowArrayStream* input) noexcept {
  const auto release = [](void* context) {
    auto* stream = static_cast<ArrowArrayStream*>(context);
    if (stream != nullptr && stream->release != nullptr) stream->release(stream);
  };
  return {release, input};
}

}  // namespace zipflow::detail::c
