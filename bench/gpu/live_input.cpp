// Cuts the table, or noise, into the batches of a case.
#include "gpu/live_input.hpp"

#include <cstring>

#include "synthetic.hpp"

namespace zipflow::bench {
namespace {

constexpr std::uint64_t stream_batch_rows = 128 * kib;
constexpr std::uint64_t alternating_batch_bytes = 64'000'000;
constexpr std::uint64_t fewest_alternating_batches = 4;
constexpr std::size_t arrow_alignment = 64;
// Its numbers need a third of their bits.
constexpr std::size_t small_case_column = 1;

std::vector<RawBuffer> numbers_of(const Dataset& data) {
  std::vector<RawBuffer> numbers;
  std::ranges::copy_if(data.buffers, std::back_inserter(numbers),
                       [&](const RawBuffer& buffer) { return data.buffers_of(buffer.column).size() == 1; });
  return numbers;
}

std::uint64_t alternating_batch_rows(RawBuffers numbers, std::uint64_t rows) {
  std::uint64_t row_bytes = 0;
  for (const RawBuffer& buffer : numbers) row_bytes += buffer.width;
  return std::min(alternating_batch_bytes / row_bytes, rows / fewest_alternating_batches + 1);
}

LiveBatch alternate(RawBuffers numbers, RawBuffers noise, std::uint64_t rows, std::uint64_t batch_rows) {
  LiveBatch mixed{rows, rows_of(numbers, 0, rows)};
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    HostBuffer& memory = mixed.buffers[index].memory;
    memory = HostBuffer(memory.bytes().size());
    const std::size_t step = batch_rows * numbers[index].width;
    const std::vector<Bytes> parts = split(memory.bytes(), step);
    parallel_for(parts.size(), [&](std::size_t part) {
      const RawBuffer& source = part % 2 == 0 ? numbers[index] : noise[index];
      std::memcpy(parts[part].data(), &source.bytes()[part * step], parts[part].size());
    });
  }
  return mixed;
}

void count_from_zero(Bytes offsets) {
  const std::span values(reinterpret_cast<std::int32_t*>(offsets.data()),
                         offsets.size() / sizeof(std::int32_t));
  const std::int32_t first = values.front();
  for (std::int32_t& value : values) value -= first;
}

// Each batch gets buffers of its own, so no column lies end to end already.
std::vector<LiveBatch> copy_in_batches(const LiveBatch& whole, std::uint64_t batch_rows,
                                       std::vector<Bytes>& memory) {
  std::vector<LiveBatch> batches;
  std::vector<std::size_t> starts{0};
  for (std::uint64_t first = 0; first < whole.rows; first += batch_rows) {
    const std::uint64_t rows = std::min(batch_rows, whole.rows - first);
    batches.push_back({rows, rows_of(whole.buffers, first, rows)});
    starts.push_back(
        round_up(starts.back() + total_bytes(batches.back().buffers) + whole.buffers.size() * arrow_alignment,
                 arrow_alignment));
  }
  const HostBuffer block(starts.back());
  parallel_for(batches.size(), [&](std::size_t batch) {
    std::vector<RawBuffer>& buffers = batches[batch].buffers;
    for (std::size_t index = 0, start = starts[batch]; index < buffers.size(); ++index) {
      const Bytes source = buffers[index].bytes();
      buffers[index].memory = block.part(start, source.size());
      std::memcpy(buffers[index].bytes().data(), source.data(), source.size());
      if (holds_offsets(buffers, index)) count_from_zero(buffers[index].bytes());
      start += round_up(source.size(), arrow_alignment);
    }
  });
  memory = {block.bytes()};
  return batches;
}

template <class Struct>
Struct lend(Struct owned) {
  owned.release = [](Struct* lent) { lent->release = nullptr; };
  return owned;
}

}  // namespace

std::vector<RawBuffer> noise_like_numbers(const Dataset& data) {
  std::vector<RawBuffer> noise = numbers_of(data);
  const std::size_t page = 2 * mib;  // buffers that share one cannot be pinned apart
  const HostBuffer all =
      distribution("random").values((total_bytes(noise) + noise.size() * page) / sizeof(std::uint64_t));
  std::size_t start = 0;
  for (RawBuffer& buffer : noise) {
    buffer.memory = all.part(start, buffer.bytes().size());
    start += round_up(buffer.bytes().size(), page);
  }
  return noise;
}

ExportedBatch::ExportedBatch(const Dataset& data, const LiveBatch& batch) {
  ArrowArrayStream stream{};
  export_stream(data.raw_table(batch.buffers, batch.rows), &stream);
  const bool failed = stream.get_schema(&stream, &schema) != 0 || stream.get_next(&stream, &array) != 0;
  stream.release(&stream);
  if (failed || array.release == nullptr) throw std::runtime_error("cannot export a batch");
}

ExportedBatch::~ExportedBatch() {
  array.release(&array);
  schema.release(&schema);
}

LiveInput::LiveInput(const Dataset& data, const LiveCase& which, RawBuffers noise) {
  std::uint64_t rows = which.rows_of(data.rows);
  std::uint64_t batch_rows = stream_batch_rows;
  if (which.calls == LiveCase::one_buffer) {
    const RawBuffers column = data.buffers_of(small_case_column);
    rows = std::min(data.rows, which.buffer_bytes / column.front().width);
    whole = {rows, rows_of(column, 0, rows)};
  } else if (which.content == LiveCase::alternating) {
    const std::vector<RawBuffer> numbers = numbers_of(data);
    batch_rows = alternating_batch_rows(numbers, rows);
    whole = alternate(numbers, noise, rows, batch_rows);
  } else {
    whole = {rows, rows_of(which.content == LiveCase::noise ? noise : RawBuffers(data.buffers), 0, rows)};
  }

  if (which.calls == LiveCase::one_stream || which.calls == LiveCase::each_batch) {
    batches = copy_in_batches(whole, batch_rows, memory);
  } else {
    batches = {whole};
    for (const RawBuffer& buffer : whole.buffers) memory.push_back(buffer.bytes());
  }
  for (const LiveBatch& batch : batches) exported.emplace_back(data, batch);
}

ArrowArrayStream LiveInput::stream() const {
  struct Cursor {
    const std::deque<ExportedBatch>& batches;
    std::size_t next = 0;

    static Cursor& of(ArrowArrayStream* stream) { return *static_cast<Cursor*>(stream->private_data); }
  };
  return {.get_schema =
              [](ArrowArrayStream* stream, ArrowSchema* out) {
                *out = lend(Cursor::of(stream).batches.front().schema);
                return 0;
              },
          .get_next =
              [](ArrowArrayStream* stream, ArrowArray* out) {
                auto& [all, next] = Cursor::of(stream);
                *out = next < all.size() ? lend(all[next++].array) : ArrowArray{};
                return 0;
              },
          .get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; },
          .release =
              [](ArrowArrayStream* stream) {
                delete &Cursor::of(stream);
                stream->release = nullptr;
              },
          .private_data = new Cursor{exported}};
}

}  // namespace zipflow::bench
