// A GPU with what the process keeps for it between loads: kernels, what was tuned, pinned memory and streams.
#pragma once

#include <map>

#include "device/kernel_cache.hpp"
#include "device/schedule_book.hpp"

namespace zipflow::detail {

// Smaller copies do not fill the link. Larger pieces need fewer launches, each of which fills the card.
struct PieceSizes {
  u64 smallest = 4 * mebibyte;
  u64 largest = 64 * mebibyte;
};

// Blocks of memory keep their card alive.
class Card : public std::enable_shared_from_this<Card> {
 public:
  Card(std::unique_ptr<Gpu> gpu, const std::filesystem::path& kernel_folder,
       const std::filesystem::path& tuning_folder)
      : gpu_(std::move(gpu)), kernels_(*gpu_, kernel_folder), tuned_(*gpu_, tuning_folder) {}

  // Opens it once. Throws `no_device` if it cannot be used.
  static std::shared_ptr<Card> open(int index);
  // Null unless it is open already.
  static std::shared_ptr<Card> if_open(int index);
  // Makes `open` return another card, such as a fake one; null undoes that.
  static void substitute(int index, std::shared_ptr<Card> card);
  // Opens no card, and does not start the driver.
  static Residence locate(const void* address);
  // Whether `locate` would call every address pageable, since nothing in the process has used a GPU.
  static bool is_all_pageable();

  Gpu& gpu() { return *gpu_; }
  const CardLimits& limits() const { return limits_; }
  KernelCache& kernels() { return kernels_; }
  TunedSettings& tuned() { return tuned_; }
  ScheduleBook& schedules() { return schedules_; }
  // Held while kernels are timed, since two passes at once would spoil each other's times.
  std::mutex tuning;
  // Only to be changed while no load runs.
  PieceSizes piece_sizes;
  u64 large_work_bytes = 1024 * mebibyte;  // a load that decodes as much earns a light pass of the tuner

  // Freed in the order of `stream`.
  Memory allocate(u64 bytes, Stream stream);
  Memory allocate_pinned(u64 bytes);
  // From a pool, since pinning is slower than the copies that need it. Queued work must not outlive the
  // block.
  Memory borrow_pinned(u64 bytes);
  // From a pool too.
  OwnedStream borrow_stream();
  // One that does nothing but free blocks, so that it can wait for any work and delay none.
  Stream freeing_stream();

 private:
  std::unique_ptr<Gpu> gpu_;
  CardLimits limits_ = gpu_->limits();
  KernelCache kernels_;
  TunedSettings tuned_;
  ScheduleBook schedules_{tuned_, limits_};
  std::mutex mutex_;
  std::multimap<u64, Memory> idle_pinned_;
  u64 idle_bytes_ = 0;
  std::vector<OwnedStream> idle_streams_;
  OwnedStream freeing_stream_;
};

}  // namespace zipflow::detail
