#include "batches/gather.hpp"

#include "base/checksum.hpp"
#include "base/thread_pool.hpp"
#include "batches/chunks.hpp"

namespace zipflow::detail::batches {
namespace {

void gather_on_cpu(std::span<const Placement> placements, unsigned threads) {
  u64 bytes = 0;
  for (const Placement& placement : placements) bytes += placement.size();
  ThreadPool(threads_for(bytes, placements.size(), threads)).run(placements.size(), [&](std::size_t k) {
    const Placement& placement = placements[k];
    u8* end = std::copy_n(placement.prefix, placement.prefix_size, placement.target);
    end = std::copy_n(placement.body, placement.body_size, end);
    if (placement.has_checksum) store_at(end, xxh32({placement.body, placement.body_size}));
  });
}

}  // namespace

std::string gather_source() {
  return CallingKernel{"batches/gather.cuh", "batches::gather", "batches::GatherParameters", 32}.source();
}

void gather(std::span<const Placement> placements, const std::shared_ptr<Card>& card,
            const CodecOptions& options) {
  if (!card) return gather_on_cpu(placements, options.threads);
  const Function kernel = card->kernels().get(std::array{KernelKey{gather_source()}}, 1)[0];
  const Memory pinned = card->borrow_pinned(placements.size_bytes());
  std::memcpy(pinned.get(), placements.data(), placements.size_bytes());
  const zf::batches::GatherParameters parameters{reinterpret_cast<const Placement*>(pinned.get())};
  StreamGuard guard(card->gpu(), options.stream);
  card->gpu().launch(kernel, {static_cast<u32>(placements.size()), 1, zf::warp_size},
                     std::as_bytes(std::span(&parameters, 1)), options.stream);
  guard.finish();
}

}  // namespace zipflow::detail::batches
