// Frames on a GPU. The kernels are the same for all data, since each reads its segment's recipe.
#include "frames/gpu_codec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/source.hpp"
#include "frames/codec.hpp"
#include "frames/entropy/layout.cuh"

namespace zipflow::detail {
namespace {

struct FrameKernel {
  const char* header;
  const char* body;
  const char* parameters;
  u32 threads = 128;
  u32 least_blocks = 1;  // on one processor at a time, which caps the registers
};

enum FrameStep {
  sample_step,
  begin_step,
  wide_step,
  narrow_step,
  entropy_step,
  finish_step,
  decode_step,
  checksum_step,
  copy_step
};

constexpr std::array frame_kernels{
    FrameKernel{"sample", "sample_segment", "SampleParameters", 128, 6},
    FrameKernel{"outline", "begin_frame", "EncodeParameters"},
    FrameKernel{"encode", "encode_plans<zf::u64>", "EncodeParameters", 128, 8},
    FrameKernel{"encode", "encode_plans<zf::u32>", "EncodeParameters", 128, 9},
    FrameKernel{"entropy/encode", "encode_entropy", "EncodeParameters", frames::entropy_encode_threads,
                frames::entropy_encode_occupancy},
    FrameKernel{"outline", "finish_frame", "EncodeParameters"},
    FrameKernel{"decode", "decode_frame", "DecodeParameters", 128, 10},
    FrameKernel{"passes", "add_checksum", "ChecksumParameters", 256},
    FrameKernel{"passes", "copy_frame", "CopyParameters", 256},
};

std::string source_of(const FrameKernel& kernel) {
  return CallingKernel{.header = fmt::format("frames/{}.cuh", kernel.header),
                       .function = fmt::format("frames::{}", kernel.body),
                       .parameters = fmt::format("frames::{}", kernel.parameters),
                       .threads = kernel.threads,
                       .scan_values = 8,
                       .resident_blocks = kernel.least_blocks}
      .source();
}

// An input with no segment still has a header.
u32 segments_or_one(u64 raw_bytes) { return std::max(frames::segment_count(raw_bytes), 1U); }

u32 pages_in_a_segment(u64 raw_bytes) {
  return std::clamp<u64>(divide_up(raw_bytes, frames::page_bytes), 1,
                         frames::segment_bytes / frames::page_bytes);
}

// In the order of frames::Encoder.
constexpr std::array encoder_steps{wide_step, narrow_step, entropy_step};
using EncoderColumns = std::array<u32, encoder_steps.size()>;

// The blocks that each encoder needs for a segment, or 0 if it has none.
EncoderColumns columns_for(FramePart part, std::span<const frames::Forecast> forecasts) {
  EncoderColumns columns{};
  for (const frames::Forecast& forecast : forecasts) {
    const frames::Recipe recipe = part.plain ? frames::plain_recipe : forecast.recipe;
    const frames::Encoder encoder = frames::encoder_of(recipe);
    u32& most = columns[static_cast<int>(encoder)];
    most = std::max(most, encoder == frames::Encoder::entropy ? frames::entropy_encode_blocks / recipe.width
                                                              : pages_in_a_segment(part.bytes));
  }
  return columns;
}

class GpuCodec final : public FrameCodec {
 public:
  explicit GpuCodec(std::shared_ptr<Card> card) : card_(std::move(card)) {
    const std::vector<std::string> sources = frame_kernel_sources();
    functions_ = card_->kernels().get(std::vector<std::string_view>(sources.begin(), sources.end()), 0);
  }

  void sample(const Sampled& input, u32 width, Stream stream) override {
    const u32 bytes = input.raw.size();
    StreamGuard guard(card_->gpu(), stream);
    if (const u32 segments = frames::segment_count(bytes)) {
      launch(sample_step, segments, 1, stream,
             frames::SampleParameters{input.raw.data(), bytes, width, input.choices(), input.forecasts});
    }
    guard.finish();
  }

  void encode(const Sampled& input, FramePart part, std::span<u8> frame, u64* stored,
              Stream stream) override {
    const u32 first = part.offset / frames::segment_bytes;
    const u32 segments = frames::segment_count(part.bytes);
    const u32 capacity = align_down(std::min<u64>(frame.size(), frames::max_frame_size), frame_alignment);
    if (capacity < smallest_frame(part.bytes)) {
      *stored = 0;
      return;
    }
    const EncoderColumns columns = columns_for(part, {input.forecasts + first, segments});
    const frames::EncodeParameters job{input.raw.data() + part.offset,
                                       static_cast<u32>(part.bytes),
                                       capacity - zf::unit_bytes,
                                       part.following,
                                       part.plain ? nullptr : input.choices() + first,
                                       frame.data(),
                                       reinterpret_cast<zf::u64*>(stored),
                                       reinterpret_cast<const zf::u64*>(part.after),
                                       std::ranges::count(columns, 0) + 1 < std::ssize(columns)};
    launch(begin_step, segments_or_one(part.bytes), 1, stream, job);
    for (std::size_t encoder = 0; encoder < columns.size(); ++encoder) {
      if (columns[encoder] != 0) launch(encoder_steps[encoder], columns[encoder], segments, stream, job);
    }
    launch(finish_step, segments_or_one(part.bytes), 1, stream, job);
  }

  void copy_frame(u8* to, std::span<const u8> frame, const u64* stored, Stream stream) override {
    launch(copy_step, divide_up(frame.size(), frames::pass_block_units * zf::unit_bytes), 1, stream,
           frames::CopyParameters{reinterpret_cast<zf::Unit*>(to),
                                  reinterpret_cast<const zf::Unit*>(frame.data()),
                                  reinterpret_cast<const zf::u64*>(stored)});
  }

  void decode(std::span<const u8> frame, std::span<u8> raw, u32* status, Stream stream) override {
    const u32 size = std::min<u64>(frame.size(), frames::max_frame_size);
    launch(decode_step, pages_in_a_segment(raw.size()), segments_or_one(raw.size()), stream,
           frames::DecodeParameters{frame.data(), size, static_cast<u32>(raw.size()), raw.data(), status});
  }

  void add_checksum(std::span<const u8> frame, u64* sum, Stream stream) override {
    const u32 units = frame.size() / zf::unit_bytes;
    launch(checksum_step, divide_up(units, frames::pass_block_units), 1, stream,
           frames::ChecksumParameters{reinterpret_cast<const zf::Unit*>(frame.data()), units,
                                      reinterpret_cast<zf::u64*>(sum)});
  }

 private:
  template <class Parameters>
  void launch(FrameStep step, u32 columns, u32 rows, Stream stream, const Parameters& parameters) {
    card_->gpu().launch(functions_[step], {columns, rows, frame_kernels[step].threads},
                        std::as_bytes(std::span(&parameters, 1)), stream);
  }

  std::shared_ptr<Card> card_;
  std::vector<Function> functions_;
};

}  // namespace

std::vector<std::string> frame_kernel_sources() {
  std::vector<std::string> sources(frame_kernels.size());
  std::ranges::transform(frame_kernels, sources.begin(), source_of);
  return sources;
}

std::shared_ptr<FrameCodec> make_gpu_codec(const std::shared_ptr<Card>& card) {
  return std::make_shared<GpuCodec>(card);
}

}  // namespace zipflow::detail
