// A GPU with what the process keeps for it between loads: kernels, pinned memory and streams.
#pragma once

#include <map>

#include "device/kernel_cache.hpp"

namespace zipflow::detail {

// Smaller copies do not fill the link. Larger pieces need fewer launches, each of which fills the card.
struct PieceSizes {
  u64 smallest = 4 * mebibyte;
  u64 largest = 64 * mebibyte;
};

// Blocks of memory keep their card alive.
class Card : public std::enable_shared_from_this<Card> {
 public:
  Card(std::unique_ptr<Gpu> gpu, const std::filesystem::path& cache_folder)
      : gpu_(std::move(gpu)), kernels_(*gpu_, cache_folder) {}

  // Opens it once. Throws `no_device` if it cannot be used.
  static std::shared_ptr<Card> open(int index);
  // Makes `open` return another card, such as a fake one; null undoes that.
  static void substitute(int index, std::shared_ptr<Card> card);
  // Opens no card, and does not start the driver.
  static Residence locate(const void* address);

  Gpu& gpu() { return *gpu_; }
  KernelCache& kernels() { return kernels_; }
  // Only to be changed while no load runs.
  PieceSizes piece_sizes;

  // Freed in the order of `stream`.
  Memory allocate(u64 bytes, Stream stream);
  Memory allocate_pinned(u64 bytes);
  // From a pool, since pinning is slower than the copies that need it. Queued work must not outlive the
  // block.
  Memory borrow_pinned(u64 bytes);
  // From a pool too.
  OwnedStream borrow_stream();

 private:
  std::unique_ptr<Gpu> gpu_;
  KernelCache kernels_;
  std::mutex mutex_;
  std::multimap<u64, Memory> idle_pinned_;
  u64 idle_bytes_ = 0;
  std::vector<OwnedStream> idle_streams_;
};

}  // namespace zipflow::detail
