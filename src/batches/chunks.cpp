#include "batches/chunks.hpp"

#include <numeric>

#include "base/thread_pool.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail {
namespace {

using zf::ChunkJob;

constexpr u64 most_wave_chunks = u64{1} << 30;
constexpr u64 least_thread_bytes = 256 * kibibyte;
// A thread takes small chunks in runs of about this size, since it takes the pool's lock for each run.
constexpr u64 run_bytes = 64 * kibibyte;

struct Wave {
  u64 first = 0;
  u64 count = 0;
  u64 scratch_bytes = 0;
};

// It remembers the last answer, since most batches are cut to one size.
class ScratchSizes {
 public:
  explicit ScratchSizes(const Crew& crew) : crew_(crew) {}

  u64 operator()(const ByteChunk& chunk) {
    if (crew_.has_scratch() && std::exchange(size_, chunk.input.size()) != chunk.input.size())
      bytes_ = crew_.scratch_bytes(size_);
    return bytes_;
  }

 private:
  const Crew& crew_;
  u64 size_ = ~u64{0};
  u64 bytes_ = 0;
};

std::vector<Wave> cut_waves(const Crew& crew, const SizedChunks& chunks, const JobOrder& order, u64 limit) {
  const u64 longest = chunks.sizes.longest_input;
  const u64 most = crew.scratch_bytes(longest) * order.size();
  const bool is_even = most == 0 || longest * order.size() == chunks.sizes.total_input;
  if (is_even && most <= limit && order.size() <= most_wave_chunks) return {{0, order.size(), most}};

  std::vector<Wave> waves;
  Wave wave;
  ScratchSizes scratch_of(crew);
  for (u64 job = 0; job < order.size(); ++job) {
    const u64 own = scratch_of(chunks.all[order.chunk_of(job)]);
    if (own > limit)
      fail(ErrorCode::out_of_memory, "one chunk needs {} bytes of scratch, and the limit leaves {}", own,
           limit);
    if (wave.count == most_wave_chunks || own > limit - wave.scratch_bytes)
      waves.push_back(std::exchange(wave, {job}));
    ++wave.count;
    wave.scratch_bytes += own;
  }
  waves.push_back(wave);
  return waves;
}

void list_jobs(const Crew& crew, std::span<const ByteChunk> chunks, const JobOrder& order, Wave wave,
               u8* scratch, ChunkJob* jobs) {
  ScratchSizes scratch_of(crew);
  for (u64 job = wave.first; job < wave.first + wave.count; ++job) {
    const ByteChunk& chunk = chunks[order.chunk_of(job)];
    jobs[job] = {reinterpret_cast<const u8*>(chunk.input.data()), reinterpret_cast<u8*>(chunk.output.data()),
                 std::exchange(scratch, scratch + scratch_of(chunk)), static_cast<u32>(chunk.input.size()),
                 static_cast<u32>(std::min<u64>(chunk.output.size(), zf::most_chunk_bytes))};
  }
}

// Of the blocks that shared a chunk.
Outcome first_failure(std::span<const Outcome> outcomes) {
  return std::ranges::min(outcomes, {},
                          [](Outcome one) { return std::pair(one.cause == Cause::none, one.size); });
}

}  // namespace

// Powers of two are close enough.
JobOrder::JobOrder(const SizedChunks& chunks) : size_(chunks.all.size()) {
  if (chunks.sizes.longest_input * size_ <= 2 * chunks.sizes.total_input) return;

  constexpr std::size_t ranks = 65;
  const auto rank = [&](std::size_t k) { return std::countl_zero(u64{chunks.all[k].input.size()}); };
  std::array<std::size_t, ranks> next{};
  for (std::size_t k = 0; k < size_; ++k) ++next[rank(k)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  chunks_.resize(size_);
  for (std::size_t k = 0; k < size_; ++k) chunks_[next[rank(k)]++] = k;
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
    results.resize(order.size());
    const std::size_t blocks = outcomes.size() / order.size();
    for (std::size_t job = 0; job < order.size(); ++job)
      results[order.chunk_of(job)] = result_of(first_failure(outcomes.subspan(job * blocks, blocks)));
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

std::shared_ptr<PendingChunks> code_on_gpu(const DeviceCoder& coder, const SizedChunks& chunks,
                                           const std::shared_ptr<Card>& card, const CodecOptions& options) {
  auto pending = std::make_shared<PendingChunks>();
  const u64 count = chunks.all.size();
  if (count == 0) return pending;
  pending->card = card;
  const JobOrder& order = pending->order = JobOrder(chunks);
  const u64 limit = options.scratch_limit == 0 ? ~u64{0} : options.scratch_limit;
  const Crew crew(coder, chunks, card->limits(), limit);
  const u32 blocks = crew.blocks();
  pending->jobs = card->borrow_pinned(count * (sizeof(ChunkJob) + blocks * sizeof(Outcome)));
  auto* const jobs = reinterpret_cast<ChunkJob*>(pending->jobs.get());
  pending->outcomes = {reinterpret_cast<Outcome*>(jobs + count), count * blocks};

  const std::vector<Wave> waves = cut_waves(crew, chunks, order, limit);
  u64 scratch_bytes = 0;
  for (const Wave& wave : waves) scratch_bytes = std::max(scratch_bytes, wave.scratch_bytes);
  const std::string source = coder.source();
  const Function kernel = card->kernels().get(std::array<std::string_view, 1>{source}, 1)[0];
  const Memory scratch = scratch_bytes == 0
                             ? nullptr
                             : output_memory(card, {.stream = options.stream, .allocator = options.allocator})
                                   .on_device(scratch_bytes + crew.boards_bytes());
  try {
    auto* const boards = reinterpret_cast<zf::u64*>(scratch.get() + scratch_bytes);
    if (crew.boards_bytes() != 0) card->gpu().clear(boards, crew.boards_bytes(), options.stream);
    for (const Wave& wave : waves) {
      list_jobs(crew, chunks.all, order, wave, scratch.get(), jobs);
      const zf::WaveParameters parameters{&jobs[wave.first], &pending->outcomes[wave.first * blocks], boards,
                                          crew.board_words(), crew.block_scratch_bytes()};
      card->gpu().launch(kernel, {static_cast<u32>(wave.count), blocks, coder.threads},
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
