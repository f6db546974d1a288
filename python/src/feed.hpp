// A sequence of Arrow arrays, whether a load, Python code or another library's stream makes them.
#pragma once

#include <functional>
#include <mutex>
#include <stop_token>

#include "arrow.hpp"
#include "calls.hpp"

namespace zipflow::python {

// Copies share their place in the sequence, and any number of threads may use them at once.
class Feed {
 public:
  // Runs without the GIL. Empty at the end.
  using Pull = std::function<std::optional<ArrowData>()>;

  Feed(Schema schema, Device device, Pull pull, std::stop_source stop = {})
      : state_(std::make_shared<State>(std::move(schema), device, std::move(pull), std::move(stop))) {}

  const Schema& schema() const { return state_->schema; }
  Device device() const { return state_->device; }
  // A request makes `next` throw `cancelled` from then on.
  const std::stop_source& stop() const { return state_->stop; }

  // Call it without the GIL.
  std::optional<ArrowData> next() const;

  // A C stream passes on only the message of an exception, so the exception itself is left in `failure`.
  template <class CStream>
  void export_stream(CStream* out, std::exception_ptr* failure = nullptr) const;

  // Runs a call of the library that takes a stream, and throws the feed's own exceptions as they were.
  template <class Call>
  auto consume(const Call& call) const {
    std::exception_ptr failure;
    return without_gil(
        [&] {
          const auto stream = make_owned<ArrowArrayStream>();
          export_stream(stream.get(), &failure);
          try {
            return call(stream.get());
          } catch (const Error&) {
            if (failure) std::rethrow_exception(failure);
            throw;
          }
        },
        stop());
  }

 private:
  struct State {
    Schema schema;
    Device device;
    Pull pull;
    std::stop_source stop;
    std::mutex mutex;
  };

  std::shared_ptr<State> state_;
};

}  // namespace zipflow::python
