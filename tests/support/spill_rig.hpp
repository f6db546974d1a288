// A spill manager on a fake GPU, with small sizes and a trivial codec: the emulator is slow, and its fibers
// upset ThreadSanitizer.
#pragma once

#include <gtest/gtest.h>

#include <atomic>

#include "spill/manager.hpp"
#include "support/fake_gpu.hpp"

namespace zipflow::testing {

using detail::kibibyte;
using detail::mebibyte;
using RawBytes = std::vector<detail::u8>;

inline constexpr std::array spilled_tiers{Tier::compressed, Tier::pinned, Tier::pageable, Tier::disk};

// About `share` of it is noise, in short stretches, and the rest is zeros. No two seeds share a stretch.
RawBytes sparse_bytes(detail::u64 size, double share, detail::u64 seed = 1);
// Random words of 8 bytes, of which only the low `bits` are set.
RawBytes narrow_words(detail::u64 size, unsigned bits, detail::u64 seed);

// Leaves out stretches of zeros. It holds its caller to the contract, works as late as the fake GPU likes,
// and spoils all the memory that it may.
class SparseCodec final : public detail::FrameCodec {
 public:
  using u8 = detail::u8;
  using u32 = detail::u32;
  using u64 = detail::u64;

  // With no GPU it works at once.
  explicit SparseCodec(FakeGpu* gpu) : gpu_(gpu) {}

  double forecast_factor = 1;
  std::atomic<u64> samples = 0;
  std::atomic<u64> encodes = 0;
  Stream last_stream = nullptr;

  void sample(const detail::Sampled& input, u32 width, Stream stream) override;
  void encode(const detail::Sampled& input, detail::FramePart part, std::span<u8> frame, u64* stored,
              Stream stream) override;
  void copy_frame(u8* to, std::span<const u8> frame, const u64* stored, Stream stream) override;
  void decode(std::span<const u8> frame, std::span<u8> raw, u32* status, Stream stream) override;
  void add_checksum(std::span<const u8>, u64*, Stream) override {
    ADD_FAILURE() << "frames in memory need no checksum";
  }

 private:
  void run(Stream stream, std::function<void()> work);

  FakeGpu* gpu_;
};

// Calls a hook before each read and write.
class WatchedFile final : public detail::SpillFile {
 public:
  using SpillFile::SpillFile;

  std::function<void()> hook = [] {};

  detail::u64 write(detail::u64 offset, std::span<const detail::u8> bytes) override {
    hook();
    return SpillFile::write(offset, bytes);
  }
  void read(detail::u64 offset, std::span<detail::u8> bytes, detail::u64 sum) override {
    hook();
    SpillFile::read(offset, bytes, sum);
  }
};

// Writes and reads buffers as a program would, through leases and queued copies.
struct BufferUser {
  detail::Backend& backend;
  Stream stream = nullptr;
  detail::Memory landing;  // pinned and large enough, if a real GPU is to read late

  SpillHandle put(const SpillManager& manager, const RawBytes& bytes,
                  const BufferOptions& options = {}) const;
  // Through device memory, which is overwritten at once.
  SpillHandle store(const SpillManager& manager, const RawBytes& bytes, Tier tier,
                    bool in_background = false) const;
  void write(const SpillHandle& handle, const RawBytes& bytes) const;
  RawBytes read(const SpillHandle& handle) const;
  ::testing::AssertionResult finds(const SpillHandle& handle, const RawBytes& expected) const;
};

// Change the options and the machine, and then open it. It checks at its end that nothing has leaked.
struct SpillRig {
  explicit SpillRig(detail::u64 device_budget, detail::u64 seed = 1);
  ~SpillRig();

  SpillManager open() const { return detail::Manager::open(options, machine); }
  void keep_to_the_device() { options.pinned_budget = options.pageable_budget = options.disk_budget = 0; }
  // Leaves the device with no free memory at all.
  void exhaust() const { gpu->memory_cap = gpu->counters.device_bytes; }

  std::shared_ptr<FakeGpu> gpu;
  std::shared_ptr<SparseCodec> codec;
  SpillOptions options;
  detail::SpillMachine machine;
  BufferUser user;
};

// Buffers of one size, and the bytes that each should hold.
struct Shelf {
  Shelf(const SpillRig& rig, const SpillManager& manager, detail::u64 count, detail::u64 size, double share)
      : user(rig.user) {
    for (detail::u64 index = 0; index < count; ++index) {
      contents.push_back(sparse_bytes(size, share, index));
      handles.push_back(user.put(manager, contents.back()));
    }
  }

  std::vector<Tier> tiers() const {
    std::vector<Tier> found(handles.size());
    std::ranges::transform(handles, found.begin(), &SpillHandle::tier);
    return found;
  }
  ::testing::AssertionResult is_intact() const {
    for (std::size_t index = 0; index < handles.size(); ++index) {
      if (::testing::AssertionResult verdict = user.finds(handles[index], contents[index]); !verdict)
        return verdict << " in buffer " << index;
    }
    return ::testing::AssertionResult(true);
  }

  BufferUser user;
  std::vector<RawBytes> contents;
  std::vector<SpillHandle> handles;
};

::testing::AssertionResult within_budgets(const SpillManager& manager);
::testing::AssertionResult is_empty_again(const SpillManager& manager);

}  // namespace zipflow::testing
