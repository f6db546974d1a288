// What a manager is made from: the machine that it runs on, and every budget and size, with the defaults
// filled in.
#pragma once

#include "spill/policy.hpp"
#include "spill/spill_file.hpp"
#include "zipflow/spill.hpp"

namespace zipflow::detail {

// Tests give their own parts, and smaller sizes.
struct SpillMachine {
  Device device;
  std::shared_ptr<Backend> backend;
  std::shared_ptr<FrameCodec> codec;
  std::optional<Speeds> speeds;     // measured if unset
  std::shared_ptr<SpillFile> file;  // made in the options' folder if null

  // Throws unless the device can address the caller's bytes.
  std::function<void(Device, std::span<const u8>, const char* name)> require_reach = [](auto...) {};
  // Makes some stream wait for the work that all have been given, and cannot fail.
  std::function<Stream()> stream_after_all = [] { return nullptr; };

  u64 largest_reserve = 64 * mebibyte;
  u64 chunk_bytes = 64 * mebibyte;  // of host memory
  u64 bounce_bytes = 2 * mebibyte;  // smaller copies do not fill the link
  unsigned most_threads = 16;       // and neither do fewer threads

  static SpillMachine open(Device device);
};

struct SpillSettings {
  SpillSettings(const SpillOptions& options, SpillMachine parts);

  SpillMachine machine;
  MemoryTraits traits;
  bool compress = true;
  u64 reserve_bytes = 0;
  u64 slab_bytes = 0;
  u64 device_budget = 0;
  u64 compressed_budget = 0;
  u64 pinned_budget = 0;
  u64 pageable_budget = 0;
  u64 disk_budget = 0;
};

}  // namespace zipflow::detail
