// A load with everything done but the kernels, so that the tuner, benchmarks and tests can run just those,
// under any tuning.
#pragma once

#include "runtime/launches.hpp"

namespace zipflow::detail {

class PreparedLoad {
 public:
  // Uploads the chosen chunks, or pins them if the tuning reads host memory directly.
  PreparedLoad(std::shared_ptr<const Source> source, const Selection& selection, const LoadOptions& options,
               const Tuning& tuning);
  PreparedLoad(const std::shared_ptr<const Source>& source, const LoadOptions& options, const Tuning& tuning)
      : PreparedLoad(source, select(source->footer(), options), options, tuning) {}
  PreparedLoad(std::span<const std::byte> packed, const LoadOptions& options, const Tuning& tuning)
      : PreparedLoad(Source::open({reinterpret_cast<const u8*>(packed.data()), packed.size()}, nullptr),
                     options, tuning) {}
  PreparedLoad(const PreparedLoad&) = delete;
  PreparedLoad& operator=(const PreparedLoad&) = delete;
  ~PreparedLoad() { drain(card_->gpu(), stream_); }

  // What one with fused kernels takes of the device's memory.
  static u64 device_bytes(const Source& source, const Selection& selection, Card& card);

  // Only queues the kernels, and may be repeated.
  void launch();
  // Waits for them, and throws if one found damaged data.
  void check();

  Card& card() const { return *card_; }
  const Source& source() const { return *source_; }
  const OutputMemory& memory() const { return memory_; }
  const Work& work() const { return work_; }
  // All in one batch.
  const Launches& launches() const { return launches_; }
  std::span<u8> scratch() const { return {scratch_.get(), launches_.scratch_bytes()}; }
  void export_array(ArrowDeviceArray* out) const;
  std::uint64_t stored_bytes() const { return work_.stored_bytes; }
  // The encodings in the first chunk's plan that do any work.
  std::size_t stages() const;

 private:
  // The device's address of each task's chunk.
  std::vector<const u8*> place_chunks(bool on_host, const std::stop_token& stop);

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
