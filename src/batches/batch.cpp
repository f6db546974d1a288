#include "batches/batch.hpp"

#include "base/error.hpp"
#include "batches/choice.hpp"

namespace zipflow::detail::batches {
namespace {

// The GPU tries those whose inputs it can take. The CPU gets the rest, and those that wanted more room.
std::vector<ChunkResult> code_with_large_chunks(const Task& task, const Side& gpu, const MemoryMap& map,
                                                std::span<const ByteChunk> chunks) {
  const u64 most = task.most_gpu_bytes;
  std::vector<ByteChunk> tried(chunks.begin(), chunks.end());
  for (ByteChunk& chunk : tried)
    chunk = chunk.input.size() > most
                ? ByteChunk{}
                : ByteChunk{chunk.input, chunk.output.first(std::min(chunk.output.size(), most))};
  std::vector<ChunkResult> results = gpu.code_staged(task, tried);

  std::vector<std::size_t> places;
  std::vector<ByteChunk> large;
  for (std::size_t k = 0; k < chunks.size(); ++k) {
    const bool wants_room = chunks[k].output.size() > most && results[k].error == ErrorCode::too_small;
    if (chunks[k].input.size() <= most && !wants_room) continue;
    places.push_back(k);
    large.push_back(chunks[k]);
  }
  const std::vector<ChunkResult> rest = Side(Device::cpu(), map, task.options).code_staged(task, large);
  for (std::size_t k = 0; k < rest.size(); ++k) results[places[k]] = rest[k];
  return results;
}

}  // namespace

void require_level(const ByteCodec& codec, std::optional<int> level) {
  const auto [least, usual, most] = codec.levels;
  if (!level || (least <= *level && *level <= most)) return;
  if (least == most)
    fail(ErrorCode::invalid_argument, "the level is {}, and {} has no levels", *level, codec.name);
  fail(ErrorCode::invalid_argument, "the level is {}; those of {} are {} to {}", *level, codec.name, least,
       most);
}

std::shared_ptr<PendingChunks> code_batch(const Task& task, std::span<const ByteChunk> chunks) {
  const MemoryMap map(chunks);
  const Side side(choose_device(task, map, [&] { return demand_of(task, chunks, map); }), map, task.options);
  const bool is_all_on_gpu = side.card() && !map.has(Residence::pageable) && !map.has(Residence::shared);
  if (is_all_on_gpu && map.sizes().longest() <= task.most_gpu_bytes)
    return side.code(task, {chunks, map.sizes()});

  std::vector<ByteChunk> trimmed(chunks.size());
  std::ranges::transform(chunks, trimmed.begin(), [&](ByteChunk chunk) { return task.trimmed(chunk); });
  chunks = trimmed;
  const SizedChunks sized(chunks);
  const bool has_large = side.card() && sized.sizes.longest() > task.most_gpu_bytes;
  const bool has_staged = std::ranges::any_of(
      chunks, [&](const ByteChunk& chunk) { return side.stages(chunk.input) || side.stages(chunk.output); });
  if (!has_large && !has_staged) return side.code(task, sized);
  auto done = std::make_shared<PendingChunks>();
  done->results =
      has_large ? code_with_large_chunks(task, side, map, chunks) : side.code_staged(task, chunks);
  return done;
}

}  // namespace zipflow::detail::batches
