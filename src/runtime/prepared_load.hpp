// A load with everything done but the kernels, so that benchmarks and tests can run just those, under any
// tuning.
#pragma once

#include "runtime/launches.hpp"

namespace zipflow::detail {

class PreparedLoad {
 public:
  // Uploads the chosen columns, or pins them if the tuning reads host memory directly.
  PreparedLoad(std::span<const std::byte> packed, const LoadOptions& options, const Tuning& tuning);
  PreparedLoad(const PreparedLoad&) = delete;
  PreparedLoad& operator=(const PreparedLoad&) = delete;
  ~PreparedLoad() { drain(card_->gpu(), stream_); }

  // Only queues the kernels, and may be repeated.
  void launch();
  // Waits for them, and throws if one found damaged data.
  void check();

  const Work& work() const { return work_; }
  void export_array(ArrowDeviceArray* out) const;
  std::uint64_t stored_bytes() const { return work_.stored_bytes; }
  // The encodings in the first chunk's plan that do any work.
  std::size_t stages() const;

 private:
  std::shared_ptr<const Source> source_;
  std::shared_ptr<Card> card_;
  Stream stream_;
  OutputMemory memory_;
  Work work_;
  std::vector<u8> task_tracks_;
  Launches launches_;
  Memory input_;
  Memory table_;
  Memory scratch_;
  Tracks tracks_;
};

}  // namespace zipflow::detail
