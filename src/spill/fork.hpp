// Spreads the steps of one spill or restore over the workspace's streams, so that one kernel fills the card
// while another tails off. The effect is that of running them in order on its main stream: a step waits for
// the earlier ones whose memory it shares, and the main stream waits for all, however the scope ends.
#pragma once

#include "spill/courier.hpp"
#include "spill/workspace.hpp"

namespace zipflow::detail {

class Fork {
 public:
  explicit Fork(Workspace& workspace);
  Fork(const Fork&) = delete;
  Fork& operator=(const Fork&) = delete;
  ~Fork();

  // The frame's size is in the workspace's `slot` after `finish`.
  void encode(const Sampled& input, FramePart part, std::span<u8> frame, std::size_t slot = 0);
  // Of the first slot, if it fitted. It runs beside the steps that follow.
  void copy_frame(u8* to, std::span<const u8> frame);
  // In these two the input may overlap the output if it fits the reserve. If they throw, it is as it was.
  void decode(std::span<const u8> frame, std::span<u8> raw);
  void move(u8* to, const u8* from, u64 bytes);
  void fetch(Courier& courier, Extents& extents, std::span<u8> to);
  // Waits for the steps so far.
  void finish();
  // The same while unwinding.
  void drain() noexcept;

 private:
  struct Step {
    std::span<const u8> input;
    std::span<const u8> output;
    std::optional<Stream> stream;
    Fences fences;

    bool conflicts_with(const Step& other) const {
      return overlap(output, other.output) || overlap(output, other.input) || overlap(input, other.output);
    }
  };

  template <class Work>
  void run(Step step, const Work& work);
  Stream pick_stream(const Step& step);
  void copy(u8* to, std::span<const u8> from);
  std::span<const u8> set_apart(std::span<const u8> input, std::span<const u8> output);

  Workspace& workspace_;
  Backend& backend_;
  const Fences start_;
  std::vector<Step> steps_;
  std::vector<Stream> busy_;
};

}  // namespace zipflow::detail
