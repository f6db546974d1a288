#include "spill/workspace.hpp"

#include <atomic>

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

constexpr std::size_t events_at_start = 256;

// In whole segments.
u64 scratch_for(u64 largest_buffer) {
  const u64 bytes = Sampled::scratch_bytes(std::min<u64>(largest_buffer, frames::max_frame_bytes));
  return align_up(bytes, frames::segment_bytes);
}

}  // namespace

Workspace::Workspace(Backend& backend, FrameCodec& codec, u64 bytes, u64 largest_buffer)
    : backend_(backend),
      codec_(codec),
      reserve_bytes_(bytes - scratch_for(largest_buffer)),
      pool_(backend, bytes, bytes),
      memory_(pool_.take(bytes)),
      results_(backend.allocate_pinned(sizeof(Results))) {
  if (!memory_) fail(ErrorCode::out_of_memory, "the device has no room for a reserve of {} bytes", bytes);
  new (results_.get()) Results{};
  for (OwnedStream& stream : streams_) stream = make_stream(backend);
  // The device keeps them for later.
  Fences events(events_at_start);
  for (OwnedEvent& event : events) event = record_event(backend, stream());
}

Sampled Workspace::sample(std::span<const u8> raw, u32 width) {
  const Sampled input{raw, memory_.data() + reserve().size(), results().forecasts};
  if (frames::segment_count(raw.size()) != 0) codec_.sample(input, width, stream());
  return input;
}

void Workspace::encode(const Sampled& input, FramePart part, std::span<u8> frame, std::size_t slot,
                       Stream stream) {
  codec_.encode(input, part, frame, &results().stored[slot], stream);
}

void Workspace::copy_frame(u8* to, std::span<const u8> frame, std::size_t slot, Stream stream) {
  codec_.copy_frame(to, frame, &frame_size(slot), stream);
}

void Workspace::decode(std::span<const u8> frame, std::span<u8> raw, Stream stream) {
  codec_.decode(frame, raw, &results().status, stream);
}

void Workspace::check_decoded() {
  if (std::atomic_ref(results().status).load(std::memory_order_relaxed) != 0)
    fail(ErrorCode::corrupt,
         "a compressed buffer was overwritten in memory, and its restored bytes are wrong");
}

}  // namespace zipflow::detail
