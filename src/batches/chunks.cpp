#include "batches/chunks.hpp"

#include "base/thread_pool.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 least_thread_bytes = 256 * kibibyte;
// A thread takes small chunks in runs of about this size, since it takes the pool's lock for each run.
constexpr u64 run_bytes = 64 * kibibyte;

}  // namespace

u64 raw_bytes_of(Coding coding, const ByteChunk& chunk) {
  constexpr u64 likely_ratio = 4;
  if (coding == Coding::encode) return chunk.input.size();
  return std::min(chunk.output.size(), likely_ratio * chunk.input.size());
}

unsigned threads_for(u64 bytes, u64 chunks, unsigned requested) {
  const u64 useful = std::min(bytes / least_thread_bytes, chunks);
  return useful <= 1 ? 1 : std::min<u64>(useful, thread_count(requested));
}

PendingChunks::~PendingChunks() {
  try {
    if (done) card->gpu().finish_event(done.get());
  } catch (...) {  // NOLINT(bugprone-empty-catch): no one is left to tell
  }
}

std::span<const ChunkResult> PendingChunks::wait() {
  if (!done) return results;
  card->gpu().finish_event(done.get());
  std::call_once(gathered, [&] { results = roster->results(lists.get()); });
  return results;
}

std::shared_ptr<PendingChunks> code_on_cpu(const ByteCodec& codec, Coding coding,
                                           std::span<const ByteChunk> chunks, const CodecOptions& options) {
  auto pending = std::make_shared<PendingChunks>();
  pending->results.resize(chunks.size());
  const auto code_one = [&](const ByteChunk& chunk) {
    const std::span input(reinterpret_cast<const u8*>(chunk.input.data()), chunk.input.size());
    const std::span output(reinterpret_cast<u8*>(chunk.output.data()), chunk.output.size());
    return coding == Coding::decode ? codec.decode(input, output)
                                    : codec.encode(input, output, options.level.value_or(codec.levels.usual));
  };
  std::vector<std::size_t> run_starts{0};
  u64 bytes = 0;
  for (u64 k = 0, run_end = run_bytes; k < chunks.size(); ++k) {
    bytes += raw_bytes_of(coding, chunks[k]);
    if (bytes < run_end && k + 1 < chunks.size()) continue;
    run_starts.push_back(k + 1);
    run_end = bytes + run_bytes;
  }
  const std::size_t runs = run_starts.size() - 1;
  ThreadPool(threads_for(bytes, runs, options.threads)).run(runs, [&](std::size_t run) {
    for (std::size_t k = run_starts[run]; k < run_starts[run + 1]; ++k)
      pending->results[k] = result_of(code_one(chunks[k]));
  });
  return pending;
}

std::shared_ptr<PendingChunks> code_on_gpu(const DeviceCoder& coder, const SizedChunks& chunks,
                                           const std::shared_ptr<Card>& card, const CodecOptions& options) {
  auto pending = std::make_shared<PendingChunks>();
  if (chunks.all.empty()) return pending;
  pending->card = card;
  const u64 limit = options.scratch_limit == 0 ? ~u64{0} : options.scratch_limit;
  const Roster& roster = pending->roster.emplace(coder, chunks, card->limits(), limit);
  pending->lists = card->borrow_pinned(roster.lists_bytes());

  const std::string source = coder.source();
  const Function kernel = card->kernels().get(std::array<std::string_view, 1>{source}, 1)[0];
  const Memory scratch = roster.scratch_bytes() == 0
                             ? nullptr
                             : output_memory(card, {.stream = options.stream, .allocator = options.allocator})
                                   .on_device(roster.scratch_bytes() + roster.boards_bytes());
  try {
    if (roster.boards_bytes() != 0)
      card->gpu().clear(scratch.get() + roster.scratch_bytes(), roster.boards_bytes(), options.stream);
    for (const Roster::Wave& wave : roster.waves()) {
      const zf::WaveParameters parameters =
          roster.enlist(wave, chunks.all, pending->lists.get(), scratch.get());
      card->gpu().launch(kernel, {static_cast<u32>(wave.blocks), 1, coder.threads},
                         std::as_bytes(std::span(&parameters, 1)), options.stream);
    }
    pending->done = record_event(card->gpu(), options.stream);
  } catch (...) {
    drain(card->gpu(), options.stream);
    throw;
  }
  return pending;
}

}  // namespace zipflow::detail
