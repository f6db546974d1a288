// A manager of GPU memory that makes room by compressing buffers, and moves them only if that is not enough.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "zipflow/device.hpp"

namespace zipflow {

namespace detail {
class Manager;
struct HandleState;
struct LeaseState;
}  // namespace detail

// Where a buffer is, nearest first. With no GPU, `device` and `compressed` are host memory, and the next
// tier is the disk.
enum class Tier { device, compressed, pinned, pageable, disk };

struct SpillOptions {
  Device device;
  // Budgets in bytes. Those that are unset follow from the machine.
  std::optional<std::uint64_t> device_budget;      // for the pool, compressed buffers too; in whole slabs
  std::optional<std::uint64_t> compressed_budget;  // within that
  std::optional<std::uint64_t> pinned_budget;
  std::optional<std::uint64_t> pageable_budget;
  std::optional<std::uint64_t> disk_budget;
  // If empty: the system's folder for temporary files.
  std::filesystem::path folder;
  // False moves buffers as they are.
  bool compress = true;
};

struct BufferOptions {
  // Lower ones are spilled first.
  int priority = 0;
  // Of an element: 1, 2, 4 or 8 bytes. 0 guesses it.
  unsigned width = 0;
};

struct TierCounters {
  std::uint64_t budget = 0;
  std::uint64_t bytes = 0;  // taken now
  std::uint64_t peak_bytes = 0;
  std::uint64_t raw_bytes = 0;  // of the data in it now
  std::uint64_t arrivals = 0;
};

struct SpillCounters {
  TierCounters device, compressed, pinned, pageable, disk;
  std::uint64_t pool_bytes = 0;  // held from the driver
  std::uint64_t free_bytes = 0;  // the part of those that one allocation can take
  std::uint64_t reserve_bytes = 0;
};

// Keeps a buffer on the device and in its place. Work that uses it must be queued on the lease's stream, or
// ordered before it, by the time that the lease ends. The stream must outlive the lease.
class SpillLease {
 public:
  SpillLease(SpillLease&&) noexcept;
  SpillLease& operator=(SpillLease&&) noexcept;
  ~SpillLease();

  std::byte* data() const;
  std::size_t size() const;
  // For code whose streams are not known: it will end after all the work that its GPU has been given by then,
  // and no longer needs its stream.
  void lend();

 private:
  friend class SpillHandle;
  explicit SpillLease(std::unique_ptr<detail::LeaseState> state);
  std::unique_ptr<detail::LeaseState> state_;
};

// Owns a buffer. Copies share it, and it lives until the last copy and the last lease are gone.
class SpillHandle {
 public:
  std::size_t size() const;
  // The furthest tier that holds a part of it.
  Tier tier() const;
  void set_priority(int priority) const;

  // Restores it if need be. `stream` waits for that, and for the work of every lease that has ended. The
  // address may differ from one lease to the next.
  SpillLease lease(Stream stream = nullptr) const;
  // Copies it to `size()` bytes of the device's memory, in the order of `stream`, and leaves it in its tier.
  void read(void* to, Stream stream = nullptr) const;
  // Starts to restore it, and does not wait.
  void prefetch() const;
  // Sends it at least as far as `tier`, unless it is leased. What does not compress goes further.
  void spill(Tier tier) const;
  // For `start_store`: waits until the data has been read, and throws if that failed. So does every other
  // call but `size`.
  void wait() const;

 private:
  friend class SpillManager;
  explicit SpillHandle(std::shared_ptr<detail::HandleState> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::HandleState> state_;
};

// Copies share one manager, and any number of threads may use it at once.
class SpillManager {
 public:
  // Takes the reserve, the streams and the kernels.
  explicit SpillManager(const SpillOptions& options = {});

  Device device() const;

  // An uninitialised buffer. Spills others to make room.
  SpillHandle allocate(std::size_t bytes, const BufferOptions& options = {}) const;
  // A buffer with a copy of `data`, which is on the device or the host, made in the order of `stream`.
  SpillHandle copy(const void* data, std::size_t bytes, const BufferOptions& options = {},
                   Stream stream = nullptr) const;
  // As `copy` and then `spill`, for data on the device. It is compressed on its way in, so the pool need not
  // hold it raw. This may wait for `stream`, but not for a move to pinned memory.
  SpillHandle store(const void* data, std::size_t bytes, Tier tier, const BufferOptions& options = {},
                    Stream stream = nullptr) const;
  // The same on a background thread, once the stream's work so far is done. The data must stay as it is until
  // the handle's `wait` has returned, or the handle is gone.
  SpillHandle start_store(const void* data, std::size_t bytes, Tier tier, const BufferOptions& options = {},
                          Stream stream = nullptr) const;
  // For blocks that stay put, and live no longer than the manager. It spills handles to make room.
  std::shared_ptr<Allocator> allocator() const;

  // Returns the net bytes that became free in the pool: less than asked only if nothing more can be spilled.
  std::size_t try_free(std::size_t bytes) const;
  // Gives up to about `bytes` of the pool's free memory back to the driver, and returns how much. Slow.
  std::size_t trim(std::size_t bytes = SIZE_MAX) const;
  // For another allocator that has just failed to get `bytes`: spills if need be, and trims. True if the
  // driver got any memory back, so that a retry makes sense.
  bool reclaim(std::size_t bytes) const;

  SpillCounters counters() const;

 private:
  friend class detail::Manager;
  explicit SpillManager(std::shared_ptr<detail::Manager> manager) : manager_(std::move(manager)) {}
  std::shared_ptr<detail::Manager> manager_;
};

}  // namespace zipflow
