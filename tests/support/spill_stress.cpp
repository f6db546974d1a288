#include "support/spill_stress.hpp"

#include <thread>

namespace zipflow::testing {

using namespace detail;

namespace {

class StressThread {
 public:
  StressThread(const SpillStress& stress, const SpillManager& manager, const BufferUser& user, u64 seed)
      : stress_(stress), manager_(manager), user_(user), random_(seed) {}

  u64 run() {
    for (u64 bytes = 0; bytes < stress_.live_bytes / stress_.threads;) {
      RawBytes data =
          fresh_bytes(stress_.largest_buffer - random_() % (stress_.largest_buffer >> random_() % 3));
      bytes += data.size();
      buffers_.push_back({user_.put(manager_, data), std::move(data)});
    }
    u64 steps = 0;
    for (; !stress_.is_done(steps); ++steps) step(buffers_[random_() % buffers_.size()]);
    for (const Kept& buffer : buffers_) EXPECT_TRUE(user_.finds(buffer.handle, buffer.bytes));
    return steps + buffers_.size();
  }

 private:
  struct Kept {
    SpillHandle handle;
    RawBytes bytes;
  };

  RawBytes fresh_bytes(u64 size) { return stress_.make_bytes(size, random_()); }

  void step(Kept& buffer) {
    EXPECT_TRUE(user_.finds(buffer.handle, buffer.bytes));
    switch (random_() % 16) {
      case 0:
        return user_.write(buffer.handle, buffer.bytes = fresh_bytes(buffer.bytes.size()));
      case 1:
        buffer.handle = user_.put(manager_, buffer.bytes, {.priority = static_cast<int>(random_() % 2)});
        return;
      case 2:
        return buffer.handle.spill(static_cast<Tier>(random_() % tier_count));
      case 3:
        return buffers_[random_() % buffers_.size()].handle.prefetch();
      case 4:
        manager_.try_free(buffer.bytes.size());
        return;
      case 5:
        manager_.reclaim(buffer.bytes.size() / 4);
        return;
      case 6:
        return scribble(buffer.bytes);
      case 7:
        buffer.handle = user_.store(manager_, buffer.bytes, static_cast<Tier>(random_() % tier_count),
                                    buffer.bytes.size() % 2 == 0);
        [[fallthrough]];
      case 8:
        EXPECT_TRUE(user_.read(buffer.handle) == buffer.bytes);
        return;
      default:
        EXPECT_TRUE(within_budgets(manager_));
    }
  }

  // Frees a block that is still being written.
  void scribble(const RawBytes& bytes) {
    const std::shared_ptr<Allocator> allocator = manager_.allocator();
    void* block = allocator->allocate(bytes.size(), user_.stream);
    user_.backend.copy(block, bytes.data(), bytes.size(), user_.stream);
    allocator->deallocate(block, bytes.size(), user_.stream);
  }

  const SpillStress& stress_;
  const SpillManager& manager_;
  const BufferUser& user_;
  std::mt19937_64 random_;
  std::vector<Kept> buffers_;
};

}  // namespace

u64 SpillStress::run(const SpillManager& manager, detail::Backend& backend) const {
  std::vector<OwnedStream> streams(threads);
  std::vector<BufferUser> users;
  users.reserve(threads);
  for (OwnedStream& stream : streams) {
    stream = make_stream(backend);
    users.push_back({backend, stream.get(), backend.allocate_pinned(largest_buffer)});
  }
  when_ready();
  std::atomic<u64> checked = 0;
  std::vector<std::thread> workers(threads);
  for (unsigned index = 0; index < threads; ++index) {
    workers[index] = std::thread([&, index] {
      try {
        checked += StressThread(*this, manager, users[index], index).run();
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
    });
  }
  for (std::thread& worker : workers) worker.join();
  EXPECT_TRUE(within_budgets(manager));
  EXPECT_TRUE(is_empty_again(manager));
  return checked;
}

}  // namespace zipflow::testing
