#include "batches/chunks.hpp"

#include <numeric>

#include "base/thread_pool.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail {
namespace {

using zf::ChunkJob;

constexpr u64 scratch_alignment = 256;
constexpr u64 most_wave_chunks = u64{1} << 30;
constexpr u64 least_thread_bytes = 256 * kibibyte;
// A thread takes small chunks in runs of about this size, since it takes the pool's lock for each run.
constexpr u64 run_bytes = 64 * kibibyte;

struct Wave {
  u64 first = 0;
  u64 count = 0;
  u64 scratch_bytes = 0;
};

std::vector<Wave> cut_waves(const DeviceCoder& coder, std::span<const ChunkJob> jobs, u64 limit) {
  std::vector<Wave> waves;
  for (u64 job = 0; job < jobs.size(); ++job) {
    const u64 own = scratch_for(coder, jobs[job].input_size, jobs[job].capacity);
    if (own > limit)
      fail(ErrorCode::out_of_memory, "one chunk needs {} bytes of scratch, and the limit leaves {}", own,
           limit);
    if (waves.empty() || waves.back().count == most_wave_chunks || own > limit - waves.back().scratch_bytes)
      waves.push_back({job});
    ++waves.back().count;
    waves.back().scratch_bytes += own;
  }
  return waves;
}

void share_out_scratch(const DeviceCoder& coder, std::span<ChunkJob> jobs, u8* scratch) {
  for (ChunkJob& job : jobs) {
    job.scratch = scratch;
    scratch += scratch_for(coder, job.input_size, job.capacity);
  }
}

// Large chunks start first, so that small ones fill the time that those take. Powers of two are close enough.
std::vector<std::size_t> largest_first(std::span<const ByteChunk> chunks) {
  constexpr std::size_t ranks = 65;
  const auto rank = [&](std::size_t k) { return std::countl_zero(u64{chunks[k].input.size()}); };
  std::array<std::size_t, ranks> next{};
  for (std::size_t k = 0; k < chunks.size(); ++k) ++next[rank(k)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  std::vector<std::size_t> order(chunks.size());
  for (std::size_t k = 0; k < chunks.size(); ++k) order[next[rank(k)]++] = k;
  return order;
}

}  // namespace

u64 scratch_for(const DeviceCoder& coder, u64 input_size, u64 capacity) {
  if (coder.scratch_bytes == nullptr) return 0;
  return align_up(coder.scratch_bytes(input_size, std::min<u64>(capacity, zf::most_chunk_bytes)),
                  scratch_alignment);
}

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
  std::call_once(gathered, [&] {
    results.resize(chunk_of_job.size());
    for (std::size_t job = 0; job < chunk_of_job.size(); ++job)
      results[chunk_of_job[job]] = result_of(load_at<ChunkJob>(jobs.get(), job).outcome);
  });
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

std::shared_ptr<PendingChunks> code_on_gpu(const DeviceCoder& coder, std::span<const ByteChunk> chunks,
                                           const std::shared_ptr<Card>& card, const CodecOptions& options) {
  auto pending = std::make_shared<PendingChunks>();
  if (chunks.empty()) return pending;
  pending->card = card;
  pending->chunk_of_job = largest_first(chunks);
  pending->jobs = card->borrow_pinned(chunks.size() * sizeof(ChunkJob));
  const std::span jobs(reinterpret_cast<ChunkJob*>(pending->jobs.get()), chunks.size());
  std::ranges::transform(pending->chunk_of_job, jobs.begin(), [&](std::size_t k) {
    const auto& [input, output] = chunks[k];
    return ChunkJob{reinterpret_cast<const u8*>(input.data()),
                    reinterpret_cast<u8*>(output.data()),
                    nullptr,
                    static_cast<u32>(input.size()),
                    static_cast<u32>(std::min<u64>(output.size(), zf::most_chunk_bytes)),
                    {Cause::damaged}};
  });

  const std::vector<Wave> waves =
      cut_waves(coder, jobs, options.scratch_limit == 0 ? ~u64{0} : options.scratch_limit);
  u64 scratch_bytes = 0;
  for (const Wave& wave : waves) scratch_bytes = std::max(scratch_bytes, wave.scratch_bytes);
  const std::string source = coder.source();
  const Function kernel = card->kernels().get(std::array<std::string_view, 1>{source}, 1)[0];
  const Memory scratch = scratch_bytes == 0
                             ? nullptr
                             : output_memory(card, {.stream = options.stream, .allocator = options.allocator})
                                   .on_device(scratch_bytes);
  try {
    for (const Wave& wave : waves) {
      if (scratch) share_out_scratch(coder, jobs.subspan(wave.first, wave.count), scratch.get());
      const zf::WaveParameters parameters{&jobs[wave.first]};
      card->gpu().launch(kernel, {static_cast<u32>(wave.count), 1, coder.threads},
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
