#include "streams/coder.hpp"

#include "base/thread_pool.hpp"
#include "batches/side.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail::streams {
namespace {

// Enough to make a job's locks and wake-ups cheap.
constexpr u64 cpu_job_bytes = 512 * kibibyte;
// A thousand blocks, of which a warp codes each.
constexpr u64 gpu_job_bytes = 64 * mebibyte;
// One copies while the other's kernel runs.
constexpr unsigned gpu_workers = 2;
// Each has its slots, whether or not the input is long enough to start it.
constexpr unsigned most_stream_threads = 4096;

}  // namespace

Coder::Coder(const StreamOptions& options)
    : device_(options.device),
      card_(device_.kind == Device::Kind::cuda ? card_for(device_) : nullptr),
      threads_(std::min(thread_count(options.threads), most_stream_threads)),
      level_(options.level) {}

unsigned Coder::workers() const {
  if (threads_ == 1) return 0;
  return is_gpu() ? gpu_workers : threads_;
}

// Besides the job that is being filled and the one that is being written, each thread has one to go on to
// while a slow one holds up the writer.
std::size_t Coder::slots() const { return 2 + std::size_t{workers()} * (is_gpu() ? 1 : 2); }

u64 Coder::job_bytes() const { return is_gpu() ? gpu_job_bytes : cpu_job_bytes; }

std::vector<ChunkResult> Coder::run(const ByteCodec& codec, Coding coding,
                                    std::span<const ByteChunk> chunks) const {
  if (!is_gpu())
    return std::move(code_on_cpu(codec, coding, chunks, {.level = level_, .threads = 1})->results);
  const OwnedStream stream = card_->borrow_stream();
  // Its options name no device, so the side copies the chunks to the card and back.
  const batches::Task task{codec, coding, {.stream = stream.get()}};
  const batches::MemoryMap map(chunks);
  return batches::Side(device_, map, task.options).code_staged(task, chunks);
}

}  // namespace zipflow::detail::streams
