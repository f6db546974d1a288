#include "batches/side.hpp"

#include "runtime/loader.hpp"

namespace zipflow::detail::batches {
namespace {

// Enough chunks of 64 KiB to fill a card.
constexpr u64 most_staging_bytes = 1024 * mebibyte;

// Joins the copies of neighbours, within one region of the caller's memory.
class Copier {
 public:
  Copier(const Side& side, const MemoryMap& map) : side_(side), map_(map) {}

  void add(std::byte* to, std::span<const std::byte> from, const void* callers) {
    if (from.empty()) return;
    const MemoryMap::Region* region = &map_.region_of(callers);
    if (region != region_ || to != to_ + bytes_ || from.data() != from_ + bytes_) {
      flush();
      std::tie(region_, to_, from_) = std::tuple(region, to, from.data());
    }
    bytes_ += from.size();
  }

  void flush() { side_.copy(to_, from_, std::exchange(bytes_, 0)); }

 private:
  const Side& side_;
  const MemoryMap& map_;
  const MemoryMap::Region* region_ = nullptr;
  std::byte* to_ = nullptr;
  const std::byte* from_ = nullptr;
  u64 bytes_ = 0;
};

}  // namespace

std::shared_ptr<Card> card_behind(const MemoryMap& map) {
  if (map.gpu()) return card_for(*map.gpu());
  return map.has(Residence::shared) ? card_for({}) : nullptr;
}

Side::Side(Device device, const MemoryMap& map, const CodecOptions& options)
    : is_gpu_(device.kind == Device::Kind::cuda),
      map_(map),
      options_(options),
      link_(is_gpu_ ? card_for(device) : card_behind(map)) {
  if (!is_gpu_) finish();
}

bool Side::stages(std::span<const std::byte> bytes) const {
  if (bytes.empty() || (is_gpu_ && options_.device.kind == Device::Kind::cuda)) return false;
  return (map_.region_of(bytes.data()).kind == Residence::device) != is_gpu_;
}

Memory Side::allocate(u64 bytes) const {
  if (bytes == 0) return nullptr;
  if (!is_gpu_) return allocate_host(bytes);
  if (options_.scratch_limit != 0 && bytes >= options_.scratch_limit) {
    fail(ErrorCode::out_of_memory, "one chunk needs more than {} bytes of scratch, and the limit is {}",
         bytes, options_.scratch_limit);
  }
  return output_memory(link_, {.stream = options_.stream, .allocator = options_.allocator}).on_device(bytes);
}

u64 Side::staging_limit() const {
  if (!is_gpu_ || options_.scratch_limit == 0) return most_staging_bytes;
  return std::min(options_.scratch_limit / 2, most_staging_bytes);
}

void Side::copy(void* to, const void* from, u64 bytes) const {
  if (bytes != 0) link_->gpu().copy(to, from, bytes, options_.stream);
}

void Side::finish() const {
  if (link_) link_->gpu().finish_stream(options_.stream);
}

std::shared_ptr<PendingChunks> Side::code(const Task& task, const SizedChunks& chunks, u64 held_bytes) const {
  if (!is_gpu_) return code_on_cpu(task.codec, task.coding, chunks.all, options_);
  CodecOptions options = options_;
  if (options.scratch_limit != 0) options.scratch_limit -= held_bytes;
  return code_on_gpu(task.coder(), chunks, link_, options);
}

u64 Side::staging_bytes(const ByteChunk& chunk) const {
  return (stages(chunk.input) ? chunk.input.size() : 0) + (stages(chunk.output) ? chunk.output.size() : 0);
}

std::vector<ChunkResult> Side::code_staged(const Task& task, std::span<const ByteChunk> chunks) const {
  std::vector<ChunkResult> results;
  while (!chunks.empty()) {
    u64 count = 1;
    u64 bytes = staging_bytes(chunks[0]);
    while (count < chunks.size() && bytes + staging_bytes(chunks[count]) <= staging_limit())
      bytes += staging_bytes(chunks[count++]);
    code_slice(task, chunks.first(count), bytes, results);
    chunks = chunks.subspan(count);
  }
  return results;
}

void Side::code_slice(const Task& task, std::span<const ByteChunk> chunks, u64 bytes,
                      std::vector<ChunkResult>& results) const {
  const Memory staging = allocate(bytes);
  guard([&] {
    auto* next = reinterpret_cast<std::byte*>(staging.get());
    const auto take = [&](u64 size) { return std::span(std::exchange(next, next + size), size); };
    std::vector<ByteChunk> staged(chunks.begin(), chunks.end());
    Copier copier(*this, map_);
    const auto stage_inputs = [&] {
      for (ByteChunk& chunk : staged) {
        if (!stages(chunk.input)) continue;
        copier.add(next, chunk.input, chunk.input.data());
        chunk.input = take(chunk.input.size());
      }
    };
    // The raw bytes come first, so that chunks of a round size are aligned.
    if (task.coding == Coding::encode) stage_inputs();
    for (ByteChunk& chunk : staged) {
      if (stages(chunk.output)) chunk.output = take(chunk.output.size());
    }
    if (task.coding == Coding::decode) stage_inputs();
    copier.flush();
    if (!is_gpu_) finish();

    const std::shared_ptr<PendingChunks> pending = code(task, SizedChunks(staged), bytes);
    const std::span<const ChunkResult> own = pending->wait();
    for (std::size_t k = 0; k < chunks.size(); ++k) {
      std::byte* output = chunks[k].output.data();
      if (output != staged[k].output.data()) copier.add(output, staged[k].output.first(own[k].size), output);
    }
    copier.flush();
    finish();
    results.insert(results.end(), own.begin(), own.end());
  });
}

}  // namespace zipflow::detail::batches
