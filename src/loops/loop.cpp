#include "loops/loop.hpp"

#include "batches/framing.hpp"
#include "loops/program_card.hpp"

namespace zipflow::detail::loops {
namespace {

// A listing that has lost its way may never end.
constexpr u64 most_chunks = u64{1} << 22;
constexpr u64 spare_steps = 65536;
constexpr u64 steps_a_chunk = 256;

// Of cudaMemcpyKind and cudaError_t.
constexpr i32 host_to_device = 1;
constexpr i32 inferred_kind = 4;
constexpr i32 unknown_error = 999;

std::vector<Range> joined_inputs(std::span<const Chunk> chunks) {
  std::vector<Range> inputs;
  inputs.reserve(chunks.size());
  for (const Chunk& chunk : chunks) inputs.push_back(Range::of(chunk.input.data(), chunk.input.size()));
  std::ranges::sort(inputs, {}, &Range::begin);
  std::vector<Range> joined;
  for (const Range input : inputs) {
    if (joined.empty() || joined.back().end < input.begin) joined.emplace_back();
    joined.back() = joined.back().joined(input);
  }
  return joined;
}

}  // namespace

bool Loop::wants_list(bool may_start) noexcept try {
  if (has_listed_ || (!paid_last_time_ && lead_bytes_ < thresholds_.lead_bytes)) return false;
  has_listed_ = true;
  paid_last_time_ = false;
  if (!may_have_card(may_start)) return false;
  listing_ = Listing{};
  listing_->may_start = may_start;
  return true;
} catch (...) {
  return false;
}

bool Loop::can_read(Range range) noexcept {
  return ++listing_->steps <= spare_steps + steps_a_chunk * listing_->chunks.size() &&
         listing_->readable.holds(range);
}

std::optional<u64> Loop::list(Codec codec, std::span<const u8> input, u64 capacity) noexcept try {
  std::vector<Chunk>& chunks = listing_->chunks;
  if (chunks.empty()) listing_->codec = codec;
  if (codec != listing_->codec || chunks.size() == most_chunks || input.empty() ||
      input.size() > zf::most_chunk_bytes || !can_read(Range::of(input.data(), input.size())))
    return {};
  const auto [least, most] = likely_size(codec, input, capacity);
  if (most > zf::most_chunk_bytes) return {};
  chunks.push_back({input, most});
  return least;  // or a loop that runs until its buffer is full would be listed only in part
} catch (...) {
  return {};
}

// A capacity is often the size, but may be all that is left of the buffer.
std::pair<u64, u64> Loop::likely_size(Codec codec, std::span<const u8> input, u64 capacity) const {
  if (fills_capacity_) return {capacity, capacity};
  batches::StreamWindow stream(std::as_bytes(input));
  const batches::Outline outline = batches::outline_of(codec, stream);
  const bool is_stated = outline.end == input.size() && outline.pieces.size() == 1;
  if (!is_stated) return {std::min(smallest_size_, capacity), std::min(largest_size_, capacity)};
  const u64 size = std::min(outline.pieces[0].decoded_size, capacity);
  return {size, size};
}

bool Loop::pays(std::span<const Chunk> chunks) const {
  u64 bytes = 0;
  u64 largest = 1;
  for (const Chunk& chunk : chunks) {
    bytes += chunk.likely_size;
    largest = std::max(largest, chunk.likely_size);
  }
  return !chunks.empty() && bytes >= thresholds_.least_bytes && bytes / largest >= thresholds_.least_chunks;
}

void Loop::decode_listed() noexcept {
  const OutsideCapture outside;
  try {
    std::vector<Chunk>& chunks = listing_->chunks;
    if (const std::shared_ptr<Card> card = pays(chunks) ? program_card(listing_->may_start) : nullptr) {
      inputs_ = joined_inputs(chunks);
      debts_.reserve(chunks.size());
      batch_ = std::make_shared<Batch>(card, listing_->codec, std::move(chunks), lead_bytes_);
      next_ = 0;
      paid_last_time_ = true;
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the program's own library does the work
  }
  listing_.reset();
}

const Chunk* Loop::take_listed(const Call& call) {
  if (!batch_ || next_ == batch_->chunks().size()) return nullptr;
  const Chunk& chunk = batch_->chunks()[next_];
  if (call.codec != batch_->codec() || call.input != chunk.input.data() ||
      call.input_bytes != chunk.input.size())
    return nullptr;
  ++next_;
  return chunk.decoded != nullptr && call.has_room_for(chunk.size) ? &chunk : nullptr;
}

Answer Loop::decode(const Call& call) noexcept {
  if (const Chunk* chunk = take_listed(call)) {
    debts_.add(call, *chunk, batch_);
    return call.success(chunk->size);
  }
  debts_.make_way(call.reach(), false);
  const Answer answer = call.run();
  if (answer.succeeded) {
    lead_bytes_ += answer.size;
    smallest_size_ = std::min(smallest_size_, answer.size);
    largest_size_ = std::max(largest_size_, answer.size);
    fills_capacity_ = fills_capacity_ && answer.size == call.capacity;
  }
  return answer;
}

void Loop::write(Range range, bool is_sure) noexcept {
  if (batch_ && overlaps_any(inputs_, range)) forget_list();
  debts_.make_way(range, is_sure);
}

void Loop::leave() noexcept {
  forget_list();
  has_listed_ = false;
  lead_bytes_ = 0;
}

// The program's own function makes the copy, so its place among the streams and its errors are as they were.
std::optional<i32> Loop::copy_from_gpu(const CopyCall& call) try {
  if (call.kind != host_to_device && call.kind != inferred_kind) return {};
  const OutsideCapture outside;
  const std::shared_ptr<Card> card = program_card(false);
  if (!card) return {};
  const Residence target = card->gpu().locate(call.to);
  const bool is_on_another = target.kind == Residence::device && target.index != card->gpu().info().index;
  // A graph would read the buffer later.
  if (target.bytes_left < call.bytes || is_on_another || is_capturing(call.stream)) return {};
  CopyCall within_gpu = call;
  within_gpu.kind = inferred_kind;
  within_gpu.from = debts_.image_of(Range::of(call.from, call.bytes), *card);
  if (within_gpu.from == nullptr) return {};
  // A copy from the host waits too, and so reports a kernel that failed before it.
  card->gpu().finish_stream(call.stream);
  const i32 status = within_gpu.run();
  drain(card->gpu(), call.stream);
  return status;
} catch (...) {
  return {};
}

i32 Loop::copy(const CopyCall& call) noexcept {
  if (debts_.touches(Range::of(call.from, call.bytes)) && !debts_.has_defaulted()) {
    if (const std::optional<i32> status = copy_from_gpu(call)) return *status;
    debts_.pay_all();
  }
  const i32 status = call.run();
  return status == 0 && debts_.has_defaulted() ? unknown_error : status;
}

}  // namespace zipflow::detail::loops
