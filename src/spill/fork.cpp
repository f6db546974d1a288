#include "spill/fork.hpp"

namespace zipflow::detail {

Fork::Fork(Workspace& workspace)
    : workspace_(workspace),
      backend_(workspace.backend()),
      start_(fence_after(backend_, workspace.stream())) {}

Fork::~Fork() {
  for (Stream stream : busy_) {
    try {
      if (stream != workspace_.stream())
        wait_for(backend_, fence_after(backend_, stream), workspace_.stream());
    } catch (...) {
      detail::drain(backend_, stream);
    }
  }
}

void Fork::finish() {
  for (Stream stream : busy_) backend_.finish_stream(stream);
  busy_.clear();
  steps_.clear();
}

void Fork::drain() noexcept {
  for (Stream stream : busy_) detail::drain(backend_, stream);
}

// That of a step which it must follow anyway, or else the next.
Stream Fork::pick_stream(const Step& step) {
  for (const Step& earlier : steps_) {
    if (!earlier.input.empty() && earlier.conflicts_with(step)) return *earlier.stream;
  }
  return workspace_.stream(steps_.size() % Workspace::tracks);
}

template <class Work>
void Fork::run(Step step, const Work& work) {
  Stream stream = step.stream ? *step.stream : pick_stream(step);
  if (std::ranges::find(busy_, stream) == busy_.end()) {
    if (stream != workspace_.stream()) wait_for(backend_, start_, stream);
    busy_.push_back(stream);
  }
  for (const Step& earlier : steps_) {
    if (earlier.stream != stream && earlier.conflicts_with(step)) wait_for(backend_, earlier.fences, stream);
  }
  step.stream = stream;
  Step& queued = steps_.emplace_back(std::move(step));
  work(stream);
  queued.fences = fence_after(backend_, stream);
}

void Fork::encode(const Sampled& input, FramePart part, std::span<u8> frame, std::size_t slot) {
  std::optional<Stream> chain;
  if (part.after != nullptr) chain = steps_.front().stream;
  run({input.raw.subspan(part.offset, part.bytes), frame, chain},
      [&](Stream stream) { workspace_.encode(input, part, frame, slot, stream); });
}

void Fork::copy_frame(u8* to, std::span<const u8> frame) {
  run({frame, {to, frame.size()}, workspace_.stream(Workspace::tracks - 1)},
      [&](Stream stream) { workspace_.copy_frame(to, frame, 0, stream); });
}

void Fork::copy(u8* to, std::span<const u8> from) {
  run({from, {to, from.size()}}, [&](Stream stream) { backend_.copy(to, from.data(), from.size(), stream); });
}

std::span<const u8> Fork::set_apart(std::span<const u8> input, std::span<const u8> output) {
  if (!overlap(input, output)) return input;
  copy(workspace_.reserve().data(), input);
  return workspace_.reserve().first(input.size());
}

void Fork::decode(std::span<const u8> frame, std::span<u8> raw) {
  frame = set_apart(frame, raw);
  run({frame, raw}, [&](Stream stream) { workspace_.decode(frame, raw, stream); });
}

void Fork::move(u8* to, const u8* from, u64 bytes) {
  if (to != from) copy(to, set_apart({from, bytes}, {to, bytes}));
}

// It is the one step with no input, so no other is put on the courier's stream.
void Fork::fetch(Courier& courier, Extents& extents, std::span<u8> to) {
  run({{}, to, courier.stream()}, [&](Stream) { courier.fetch({to.data(), &extents}); });
}

}  // namespace zipflow::detail
