// The host as a device. All work is done when it is queued, so streams and events are null.
#pragma once

#include "device/backend.hpp"

namespace zipflow::detail {

// What this process could still take, within the limit of its control group.
u64 available_host_bytes();

class HostBackend final : public Backend {
 public:
  MemoryTraits memory_traits() override;
  Memory allocate_pinned(u64 bytes) override { return allocate_host(bytes); }

  Memory reserve_addresses(u64 bytes) override;
  // Pages come when they are first touched.
  Slab create_slab(u64) override { return 0; }
  void release_slab(Slab) noexcept override {}
  void map(u8* address, u64 bytes, Slab slab) override;
  void unmap(u8* address, u64 bytes) noexcept override;

  Stream create_stream() override { return nullptr; }
  void destroy_stream(Stream) noexcept override {}
  Event record(Stream) override { return nullptr; }
  void destroy_event(Event) noexcept override {}
  bool is_complete(Event) noexcept override { return true; }
  void wait(Stream, Event) override {}
  void finish_event(Event) override {}
  void finish_stream(Stream) override {}

  void copy(void* to, const void* from, u64 bytes, Stream) override { std::memcpy(to, from, bytes); }
};

}  // namespace zipflow::detail
