// Whatever fails, and whenever, the spill manager keeps the data whole and leaks nothing.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "base/error.hpp"
#include "support/harness.hpp"
#include "support/spill_rig.hpp"

namespace zipflow::testing {
namespace {

// A buffer of three frames and a raw piece, and what else a case needs.
struct FailureScene {
  static constexpr u64 size = 3 * mebibyte + 100 * kibibyte;

  explicit FailureScene(u64 budget) : rig(budget), bytes(sparse_bytes(size, 0.55)) {
    rig.gpu->traits.granularity = mebibyte / 2;
    rig.options.pinned_budget = rig.options.pageable_budget = mebibyte / 2;
    rig.machine.bounce_bytes = mebibyte / 2;
    rig.machine.most_threads = 1;  // so that the nth call is always the same
    rig.machine.file = file;
    std::fill(bytes.end() - 100 * kibibyte, bytes.end(), 9);
  }

  // Fails the first call of `action`, then the second, until it makes no more.
  void fail_each_call(ErrorCode code,
                      const std::function<void(const SpillManager&, const SpillHandle&)>& action) {
    const SpillManager manager = rig.open();
    rig.gpu->failure = code;
    u64 errors = 0;
    u64 call = 0;
    for (bool was_reached = true; was_reached;) {
      manager.allocate(*rig.options.device_budget);
      const SpillHandle handle = rig.user.put(manager, bytes);
      rig.gpu->failing_call = rig.gpu->counters.calls + ++call;
      if (const std::optional<Error> error = error_of([&] { action(manager, handle); })) {
        EXPECT_EQ(error->code(), code) << error->what();
        ++errors;
      }
      was_reached = rig.gpu->counters.calls >= std::exchange(rig.gpu->failing_call, 0);
      // What a failure leaves must be fit to spill too.
      if (call % 2 == 0) manager.try_free(SIZE_MAX);
      ASSERT_TRUE(rig.user.finds(handle, bytes)) << "call " << call;
    }
    EXPECT_GT(errors, 5);
    EXPECT_TRUE(is_empty_again(manager));
    EXPECT_TRUE(within_budgets(manager));
  }

  SpillRig rig;
  RawBytes bytes;
  std::shared_ptr<WatchedFile> file = std::make_shared<WatchedFile>("");
};

// The link to the one file in the folder that this process has open.
std::filesystem::path open_file_in(const TemporaryFolder& folder) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code ignored;
    if (read_symlink(entry, ignored).parent_path() == canonical(folder.path())) return entry;
  }
  return {};
}

TEST(SpillFailure, AtEachCallOfTheStart) {
  SpillRig rig(mebibyte);
  rig.gpu->traits.granularity = 2 * mebibyte;
  rig.machine.bounce_bytes = kibibyte;
  rig.open();
  const u64 calls = rig.gpu->counters.calls;
  // Most of them record the same kind of event.
  for (u64 call = 1; call < calls; call += call < 12 || call + 40 > calls ? 1 : 30) {
    rig.gpu->failing_call = rig.gpu->counters.calls + call;
    if (const std::optional<Error> error = error_of([&] { rig.open(); })) {
      EXPECT_EQ(error->code(), ErrorCode::device);
    }
    EXPECT_EQ(rig.gpu->counters.device_bytes, 0) << call;
  }
  rig.gpu->failing_call = 0;
  rig.exhaust();
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "no room for a reserve", [&] { rig.open(); }));
}

TEST(SpillFailure, AtEachCallOfARoundTripOnTheDevice) {
  for (const u64 budget : {FailureScene::size, 2 * FailureScene::size}) {
    FailureScene scene(budget);
    if (budget != FailureScene::size) scene.bytes = sparse_bytes(FailureScene::size, 0.4);
    scene.fail_each_call(ErrorCode::device, [](const SpillManager& manager, const SpillHandle& handle) {
      manager.try_free(1);
      handle.lease();
    });
  }
}

TEST(SpillFailure, AtEachCallOfARoundTripThroughEveryTier) {
  FailureScene(FailureScene::size)
      .fail_each_call(ErrorCode::device, [](const SpillManager& manager, const SpillHandle& handle) {
        manager.try_free(SIZE_MAX);
        handle.lease();
      });
}

TEST(SpillFailure, AtEachCallOfAStoreAndARead) {
  FailureScene scene(2 * FailureScene::size);
  scene.fail_each_call(ErrorCode::device, [&](const SpillManager& manager, const SpillHandle&) {
    const BufferUser& user = scene.rig.user;
    EXPECT_TRUE(user.read(user.store(manager, scene.bytes, Tier::pinned)) == scene.bytes);
  });
}

TEST(SpillFailure, AtEachAllocationWhileSlabsMove) {
  FailureScene(FailureScene::size + mebibyte)
      .fail_each_call(ErrorCode::out_of_memory, [](const SpillManager& manager, const SpillHandle& handle) {
        manager.reclaim(2 * mebibyte);
        const SpillLease obstacle = manager.allocate(mebibyte / 2).lease();
        handle.lease();
      });
}

// Failures upon failures, among buffers large and small.
TEST(SpillFailure, AtRandomCallsOfRandomSteps) {
  for (u64 seed = 0; seed < 3 * test_scale(); ++seed) {
    SpillRig rig(7 * mebibyte, seed);
    rig.options.pinned_budget = rig.options.pageable_budget = 2 * mebibyte;
    const SpillManager manager = rig.open();
    std::mt19937_64 random(seed);
    std::vector<std::pair<SpillHandle, RawBytes>> buffers;
    for (int index = 0; index < 16; ++index) {
      const u64 size = index < 3 ? 3 * mebibyte + random() % (3 * mebibyte) : random() % (mebibyte / 2);
      const RawBytes bytes = sparse_bytes(size, (1 + random() % 5) / 5.0, random());
      buffers.emplace_back(rig.user.put(manager, bytes), bytes);
    }
    for (int step = 0; step < 150; ++step) {
      const auto& buffer = buffers[random() % (random() % 2 == 0 ? 3 : buffers.size())];
      rig.gpu->failure = random() % 2 == 0 ? ErrorCode::device : ErrorCode::out_of_memory;
      rig.gpu->failing_call = rig.gpu->counters.calls + 1 + random() % (u64{8} << random() % 6);
      const std::array<std::function<void()>, 5> steps{
          [&] { buffer.first.lease(); },
          [&] { EXPECT_TRUE(rig.user.finds(buffer.first, buffer.second)) << seed; },
          [&] { buffer.first.spill(static_cast<Tier>(1 + random() % 4)); },
          [&] { manager.try_free(random() % (3 * mebibyte)); },
          [&] { manager.reclaim(random() % mebibyte); }};
      error_of(steps[random() % steps.size()]);
    }
    rig.gpu->failing_call = 0;
    for (const auto& [handle, bytes] : buffers) EXPECT_TRUE(rig.user.finds(handle, bytes)) << seed;
    buffers.clear();
    EXPECT_TRUE(is_empty_again(manager));
    EXPECT_TRUE(within_budgets(manager));
  }
}

TEST(SpillFailure, AtEachWriteAndRead) {
  FailureScene scene(FailureScene::size);
  u64 left = 0;
  scene.file->hook = [&] {
    if (--left == 0) detail::fail(ErrorCode::io, "the disk failed");
  };
  const SpillManager manager = scene.rig.open();
  const SpillHandle handle = scene.rig.user.put(manager, scene.bytes);
  const auto round_trip = [&] {
    manager.try_free(SIZE_MAX);
    handle.spill(Tier::disk);
    handle.lease();
  };
  u64 call = 0;
  for (left = ++call; error_of(round_trip); left = ++call)
    ASSERT_TRUE(scene.rig.user.finds(handle, scene.bytes)) << call;
  EXPECT_GT(call, 8);
  EXPECT_EQ(manager.counters().disk.bytes, 0);
}

TEST(SpillFailure, TheDriverNeedsMemoryForPageTables) {
  SpillRig rig(8 * mebibyte);
  const SpillManager manager = rig.open();
  const RawBytes bytes = sparse_bytes(mebibyte, 1);
  const std::array handles{rig.user.put(manager, bytes), rig.user.put(manager, bytes),
                           rig.user.put(manager, bytes)};
  const SpillLease obstacle = handles[1].lease();
  rig.exhaust();
  rig.gpu->page_table_bytes = 1;
  manager.allocate(3 * mebibyte / 2);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "no more memory to give",
                         [&] { manager.allocate(3 * mebibyte); }));
  for (const SpillHandle& handle : handles) EXPECT_TRUE(rig.user.finds(handle, bytes));
}

TEST(SpillFailure, TheDiskIsFull) {
  FailureScene scene(FailureScene::size);
  const SpillManager manager = scene.rig.open();
  const SpillHandle handle = scene.rig.user.put(manager, scene.bytes);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100'000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Verdict verdict =
      fails_with(ErrorCode::io, "cannot write the spill file in '", [&] { handle.spill(Tier::disk); });
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(verdict);
  EXPECT_EQ(handle.tier(), Tier::compressed);
  EXPECT_EQ(manager.counters().disk.bytes, 0);
  EXPECT_TRUE(scene.rig.user.finds(handle, scene.bytes));
}

TEST(SpillFailureDeathTest, ALimitOnFileSizeIsABudgetAndAKillLeavesNothing) {
  const TemporaryFolder folder;
  const auto spill_and_die = [&] {
    const rlimit small{mebibyte, mebibyte};
    setrlimit(RLIMIT_FSIZE, &small);
    SpillRig rig(2 * mebibyte);
    rig.options.folder = folder.path();
    rig.options.pinned_budget = rig.options.pageable_budget = 0;
    const SpillManager manager = rig.open();
    const Shelf shelf(rig, manager, 1, 2 * mebibyte, 1);
    if (manager.try_free(SIZE_MAX) == mebibyte && file_size(open_file_in(folder)) == mebibyte) raise(SIGKILL);
  };
  EXPECT_EXIT(spill_and_die(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(folder.names().empty());
}

TEST(SpillFailure, TheFileIsDamaged) {
  const TemporaryFolder folder;
  SpillRig rig(2 * mebibyte);
  rig.options.folder = folder.path();
  const SpillManager manager = rig.open();
  const RawBytes bytes = sparse_bytes(mebibyte, 0.5);
  const std::array handles{rig.user.put(manager, bytes), rig.user.put(manager, bytes)};
  handles[0].spill(Tier::disk);
  handles[1].spill(Tier::compressed);
  const int file = std::stoi(open_file_in(folder).filename());
  const auto flip = [&] {
    char byte = 0;
    ASSERT_EQ(pread(file, &byte, 1, 300'000), 1);
    byte ^= 4;
    ASSERT_EQ(pwrite(file, &byte, 1, 300'000), 1);
  };
  flip();
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "fail their checksum", [&] { handles[0].lease(); }));
  flip();
  EXPECT_TRUE(rig.user.finds(handles[0], bytes));
  handles[0].spill(Tier::disk);
  ASSERT_EQ(ftruncate(file, 1000), 0);
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "is damaged", [&] { handles[0].lease(); }));
  EXPECT_TRUE(rig.user.finds(handles[1], bytes));
}

TEST(SpillFailure, AStrayWriteSpoilsAFrame) {
  SpillRig rig(mebibyte);
  const SpillManager manager = rig.open();
  const SpillHandle handle = rig.user.put(manager, sparse_bytes(mebibyte, 0.5));
  std::byte* stale = handle.lease().data();
  handle.spill(Tier::compressed);
  manager.allocate(1).spill(Tier::pinned);  // which waits for the frame
  std::memset(stale, 0xff, 100);
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "overwritten", [&] {
    handle.lease();
    handle.spill(Tier::pinned);
    handle.lease();
  }));
}

// A file with no name goes with its last descriptor, whether the process exits or crashes.
TEST(SpillFailure, TheFileIsPrivateAndNeverHasAName) {
  const TemporaryFolder folder;
  SpillRig rig(mebibyte);
  rig.options.folder = folder.path();
  {
    const SpillHandle handle = rig.user.put(rig.open(), sparse_bytes(mebibyte, 1));
    handle.spill(Tier::disk);
    const int file = std::stoi(open_file_in(folder).filename());
    struct stat status {};
    ASSERT_EQ(fstat(file, &status), 0);
    EXPECT_EQ(status.st_size, mebibyte);
    EXPECT_EQ(status.st_mode & (S_IRWXG | S_IRWXO), 0);
    EXPECT_EQ(status.st_nlink, 0);
    EXPECT_EQ(fcntl(file, F_GETFD), FD_CLOEXEC);
    EXPECT_TRUE(folder.names().empty());
  }
  EXPECT_TRUE(open_file_in(folder).empty());
}

}  // namespace
}  // namespace zipflow::testing
