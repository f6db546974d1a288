// Frames on the CPU. A segment is a task, and segments lie in their order, so the bytes do not depend on the
// threads. Only a few segments for each thread are held in memory at a time.
#include <atomic>

#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "frames/segment.hpp"

namespace zipflow::detail {
namespace {

template <class Byte>
std::span<Byte> segment_of(std::span<Byte> raw, u32 segment) {
  return raw.subspan(segment * frames::segment_bytes, frames::bytes_in_segment(raw.size(), segment));
}

// A plain segment holds no bytes of its own, since they can be copied straight from the input.
LooseSegment encode_segment(std::span<const u8> raw, frames::Recipe recipe) {
  if (recipe.method != frames::Method::plain) {
    LooseSegment segment =
        recipe.is_plan() ? encode_plan_segment(raw, recipe) : encode_entropy_segment(raw, recipe);
    if (segment.bytes.size() < raw.size()) return segment;
  }
  return {.record = {.recipe = frames::plain_recipe}};
}

std::span<const u8> content_of(const LooseSegment& segment, std::span<const u8> raw) {
  return segment.record.recipe.method == frames::Method::plain ? raw : segment.bytes;
}

void lay_segment(const LooseSegment& segment, std::span<const u8> content, u8* frame) {
  u8* out = frame + segment.record.tables;
  std::memcpy(out, content.data(), content.size());
  std::fill(out + content.size(), out + frames::padded(content.size()), 0);
  for (const LooseSegment::Positions& positions : segment.positions)
    shift_positions(out, positions, segment.record.tables);
}

void decode_segment(std::span<const u8> frame, u32 segment, std::span<u8> raw) {
  const auto record = load_at<frames::Record>(&frame[frames::record_offset(segment)]);
  require_intact(
      record.recipe.is_valid() && record.tables % frame_alignment == 0 && record.tables <= frame.size(),
      "a segment's record is impossible");
  if (record.recipe.is_plan()) return decode_plan_segment(frame, record, raw);
  if (record.recipe.method == frames::Method::entropy) return decode_entropy_segment(frame, record, raw);
  require_intact(raw.size() <= frame.size() - record.tables, "a segment is out of range");
  std::copy_n(&frame[record.tables], raw.size(), raw.begin());
}

// Encoding a segment takes several temporary blocks of up to 4 MiB. glibc gives free memory back to the
// system once there is twice as much as the largest block that it has seen freed, so every segment would
// fault its pages in again, and threads would queue for the process's page tables. This block is never
// touched.
void let_the_heap_keep_temporaries() {
  constexpr u64 block_bytes = 16 * frames::segment_bytes;
  void* volatile block = std::malloc(block_bytes);
  std::free(block);
}

class CpuFrameCodec final : public FrameCodec {
 public:
  explicit CpuFrameCodec(unsigned threads) : threads_(threads) {}

  void sample(const Sampled& input, u32 width, Stream) override {
    constexpr u32 segments_a_thread = 4;
    const u32 segments = frames::segment_count(input.raw.size());
    ThreadPool(threads_for(segments / segments_a_thread)).run(segments, [&](std::size_t segment) {
      input.forecasts[segment] = forecast_segment(segment_of(input.raw, segment), width);
      input.choices()[segment].recipe = input.forecasts[segment].recipe;
    });
  }

  void encode(const Sampled& input, FramePart part, std::span<u8> frame, u64* stored, Stream) override {
    *stored = 0;
    if (part.after != nullptr && *part.after == 0) return;
    const std::span<const u8> raw = input.raw.subspan(part.offset, part.bytes);
    const u64 end = encode_segments(
        raw, part.plain ? nullptr : input.choices() + part.offset / frames::segment_bytes, frame);
    if (end + zf::unit_bytes > frame.size()) return;
    *stored = end + zf::unit_bytes;
    frames::Header header{.magic = frames::magic,
                          .version = frames::version,
                          .size = static_cast<u32>(*stored),
                          .raw = static_cast<u32>(raw.size()),
                          .following = part.following};
    std::ranges::copy(raw.subspan(frames::body_bytes(raw.size())), reinterpret_cast<u8*>(&header.tail));
    store_at(frame.data(), header);
    store_at(&frame[end], zf::Unit{});
  }

  void copy_frame(u8* to, std::span<const u8> frame, const u64* stored, Stream) override {
    std::memcpy(to, frame.data(), *stored);
  }

  void decode(std::span<const u8> frame, std::span<u8> raw, u32* status, Stream) override {
    try {
      decode_frame(frame, raw);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::corrupt) throw;
      *status = 1;
    }
  }

  void add_checksum(std::span<const u8> frame, u64* sum, Stream) override {
    constexpr u64 task_words = 256 * kibibyte;
    const u64 words = frame.size() / sizeof(u64);
    std::atomic<u64> total = 0;
    ThreadPool(threads_for(words / task_words)).run(divide_up(words, task_words), [&](std::size_t task) {
      u64 part = 0;
      for (u64 index = task * task_words; index < std::min(words, (task + 1) * task_words); ++index)
        part += frames::checksum_term(load_at<u64>(frame.data(), index), index);
      total += part;
    });
    store_at(sum, load_at<u64>(sum) + total);
  }

 private:
  unsigned threads_for(u64 tasks) const {
    return tasks <= 1 ? 1 : std::min<u64>(thread_count(threads_), tasks);
  }

  // Returns where the segments end, and stops writing once that is beyond the frame.
  u64 encode_segments(std::span<const u8> raw, const frames::Choice* choices, std::span<u8> frame) const {
    constexpr u32 held_a_thread = 4;
    const u32 count = frames::segment_count(raw.size());
    if (count > 1) let_the_heap_keep_temporaries();
    ThreadPool pool(threads_for(raw.size() / frames::segment_bytes));
    const u32 most_held = pool.size() == 1 ? 1 : held_a_thread * pool.size();
    u64 end = frames::record_offset(count);
    for (u32 first = 0; first < count; first += most_held) {
      std::vector<LooseSegment> held(std::min(count - first, most_held));
      const auto content = [&](u32 k) { return content_of(held[k], segment_of(raw, first + k)); };
      pool.run(held.size(), [&](std::size_t k) {
        held[k] = encode_segment(segment_of(raw, first + k),
                                 choices ? choices[first + k].recipe : frames::Recipe{});
      });
      for (u32 k = 0; k < held.size(); ++k)
        held[k].record.tables = std::exchange(end, end + frames::padded(content(k).size()));
      if (end > frame.size()) break;
      pool.run(held.size(), [&](std::size_t k) {
        store_at(&frame[frames::record_offset(first + k)], held[k].record);
        lay_segment(held[k], content(k), frame.data());
      });
    }
    return end;
  }

  void decode_frame(std::span<const u8> frame, std::span<u8> raw) const {
    const u32 segments = frames::segment_count(raw.size());
    require_intact(smallest_frame(raw.size()) <= frame.size(), "a frame is too short");
    const auto header = load_at<frames::Header>(frame.data());
    require_intact(header.raw == raw.size(), "a frame has another size than its buffer");
    ThreadPool(threads_for(raw.size() / frames::segment_bytes)).run(segments, [&](std::size_t segment) {
      decode_segment(frame, segment, segment_of(raw, segment));
    });
    const std::span<u8> tail = raw.subspan(frames::body_bytes(raw.size()));
    std::copy_n(reinterpret_cast<const u8*>(&header.tail), tail.size(), tail.begin());
  }

  unsigned threads_;
};

}  // namespace

std::shared_ptr<FrameCodec> make_cpu_codec(unsigned threads) {
  return std::make_shared<CpuFrameCodec>(threads);
}

}  // namespace zipflow::detail
