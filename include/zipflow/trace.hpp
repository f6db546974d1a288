// A timeline of loads and transfers: what each thread and each stream did, and when.
#pragma once

#include <memory>
#include <string>

namespace zipflow {

namespace detail {
class Recorder;
class Timeline;
}  // namespace detail

// Give one to any number of calls, on any threads, in their options. A call shows once it has returned or
// thrown. It keeps the first million spans or so.
class Trace {
 public:
  Trace();

  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  // In the Chrome trace format, which Perfetto opens.
  std::string json() const;
  // One line for people, such as "bottleneck: the link, busy 96% of 13.7 ms (decoding on the GPU 61%)".
  std::string bottleneck() const;

 private:
  friend class detail::Recorder;
  std::shared_ptr<detail::Timeline> timeline_;
};

}  // namespace zipflow
