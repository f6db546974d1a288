// A wave of chunks is encoded into slots, each of the bound's size, and then gathered into the stream.
#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "batches/batch.hpp"
#include "batches/buffers.hpp"
#include "batches/choice.hpp"
#include "batches/framing.hpp"

namespace zipflow::detail::batches {
namespace {

constexpr u64 usual_chunk_bytes = 64 * kibibyte;
constexpr u64 most_margin_bytes = zf::batches::most_prefix_bytes + zf::batches::checksum_bytes;
// A thread's share of a wave.
constexpr u64 thread_wave_bytes = 4 * mebibyte;

// How a buffer is cut. An empty one is one empty chunk.
struct Cut {
  Cut(const Framing& framing, u64 input_bytes, u64 wanted) : codec(*framing.chunk_codec) {
    require_chunk_bytes(wanted);
    chunk_bytes = framing.allowed_chunk_bytes(wanted == 0 ? usual_chunk_bytes : wanted);
    chunks = std::max<u64>(divide_up(input_bytes, chunk_bytes), 1);
    longest = std::min(chunk_bytes, input_bytes);
    slot_bytes = align_up(codec.bound(longest), zf::unit_bytes);
    last_slot_bytes = codec.bound(input_bytes - (chunks - 1) * chunk_bytes);
  }

  // With the stream's opening and closing.
  u64 bound() const { return (chunks - 1) * slot_bytes + last_slot_bytes + (chunks + 2) * most_margin_bytes; }
  u64 bound_of_one() const { return slot_bytes + 3 * most_margin_bytes; }

  const ByteCodec& codec;
  u64 chunk_bytes;
  u64 chunks;
  u64 longest;
  u64 slot_bytes;
  u64 last_slot_bytes;
};

std::span<const u8> as_unsigned(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const u8*>(bytes.data()), bytes.size()};
}

class BufferEncoder {
 public:
  BufferEncoder(const Framing& framing, ByteChunk buffer, const CodecOptions& options)
      : framing_(framing),
        buffer_(buffer),
        cut_(framing, buffer.input.size(), options.chunk_bytes),
        task_{cut_.codec, Coding::encode, options},
        map_({&buffer_, 1}),
        side_(choose_device(task_, map_, [&] { return demand(); }), map_, task_.options),
        input_room_(side_.stages(buffer.input) ? cut_.longest : 0),
        output_room_(side_.stages(buffer.output) ? cut_.bound_of_one() : 0) {}

  u64 run() {
    const u64 room = cut_.slot_bytes + input_room_ + output_room_;
    const u64 wave = wave_chunks(room);
    held_bytes_ = wave * room;
    const Memory memory = side_.allocate(held_bytes_);
    slots_ = reinterpret_cast<std::byte*>(memory.get());
    staged_input_ = slots_ + wave * cut_.slot_bytes;
    staged_output_ = staged_input_ + wave * input_room_;
    side_.guard([&] {
      for (u64 first = 0; first < cut_.chunks; first += wave)
        write(encode(first, std::min(wave, cut_.chunks - first)));
    });
    return written_;
  }

 private:
  Demand demand() const {
    Demand whole = demand_of(task_, {&buffer_, 1}, map_);
    whole.chunks = cut_.chunks;
    whole.longest = cut_.longest;
    whole.least_gpu_scratch =
        2 * std::max(cut_.longest + 2 * cut_.bound_of_one(), scratch_for(task_.coder(), cut_.longest));
    return whole;
  }

  // The waves are of one size, since a small last one would take as long as the others.
  u64 wave_chunks(u64 room) const {
    u64 most = side_.staging_limit() / room;
    if (!side_.card()) {
      const u64 threads = thread_count(task_.options.threads);
      most = threads * std::clamp<u64>(most / threads, 1, divide_up(thread_wave_bytes, cut_.chunk_bytes));
    }
    return divide_up(cut_.chunks, divide_up(cut_.chunks, std::max<u64>(most, 1)));
  }

  std::vector<Placement> encode(u64 first, u64 count) {
    const auto part = [&](std::span<const std::byte> bytes, u64 chunk, u64 chunks) {
      const u64 start = chunk * cut_.chunk_bytes;
      return bytes.subspan(start, std::min(bytes.size() - start, chunks * cut_.chunk_bytes));
    };
    std::span<const std::byte> input = part(buffer_.input, first, count);
    if (input_room_ != 0) {
      side_.copy(staged_input_, input.data(), input.size());
      input = {staged_input_, input.size()};
      if (!side_.card()) side_.finish();
    }
    std::vector<ByteChunk> chunks(count);
    for (u64 k = 0; k < count; ++k)
      chunks[k] = {part(input, k, 1), {slots_ + k * cut_.slot_bytes, cut_.slot_bytes}};
    const std::shared_ptr<PendingChunks> pending = side_.code(task_, SizedChunks(chunks), held_bytes_);
    const std::span<const ChunkResult> results = pending->wait();

    std::vector<Placement> placements;
    if (first == 0) placements.push_back(framing_.opening(buffer_.input.size(), cut_.chunk_bytes));
    for (u64 k = 0; k < count; ++k) {
      placements.push_back(framing_.place(as_unsigned(chunks[k].input),
                                          as_unsigned(chunks[k].output.first(size_or_throw(results[k])))));
    }
    if (first + count == cut_.chunks) placements.push_back(framing_.closing);
    return placements;
  }

  void write(std::vector<Placement> placements) {
    const std::span<std::byte> rest = buffer_.output.subspan(written_);
    auto* const start = reinterpret_cast<u8*>(output_room_ != 0 ? staged_output_ : rest.data());
    u64 size = 0;
    for (Placement& placement : placements) {
      if (placement.size() > rest.size() - size) {
        fail(ErrorCode::too_small, "the output has {} bytes, and up to {} are needed", buffer_.output.size(),
             cut_.bound());
      }
      placement.target = start + size;
      size += placement.size();
    }
    gather(placements, side_.card(), task_.options);
    if (output_room_ != 0) {
      side_.copy(rest.data(), start, size);
      side_.finish();
    }
    written_ += size;
  }

  const Framing& framing_;
  const ByteChunk buffer_;
  const Cut cut_;
  const Task task_;
  const MemoryMap map_;
  const Side side_;
  // For each chunk of a wave; 0 if it is not staged.
  const u64 input_room_;
  const u64 output_room_;
  u64 held_bytes_ = 0;
  std::byte* slots_ = nullptr;
  std::byte* staged_input_ = nullptr;
  std::byte* staged_output_ = nullptr;
  u64 written_ = 0;
};

}  // namespace

u64 size_or_throw(const ChunkResult& result) {
  if (result.error) fail(*result.error, "{}", result.cause);
  return result.size;
}

u64 buffer_bound(const ByteCodec& codec, u64 input_bytes, const CodecOptions& options) {
  const Framing framing = framing_of(codec.id);
  return framing.place == nullptr ? codec.bound(input_bytes)
                                  : Cut(framing, input_bytes, options.chunk_bytes).bound();
}

u64 encode_whole(const ByteCodec& codec, ByteChunk buffer, const CodecOptions& options) {
  const Framing framing = framing_of(codec.id);
  if (framing.place != nullptr) return BufferEncoder(framing, buffer, options).run();
  return size_or_throw(code_batch({codec, Coding::encode, options}, {&buffer, 1})->wait()[0]);
}

}  // namespace zipflow::detail::batches
