// The pipeline of a stream, with stages that only count.
#include <gtest/gtest.h>

#include <atomic>
#include <numeric>

#include "streams/pipeline.hpp"

namespace zipflow::testing::stream_threads {
namespace {

using detail::streams::Pipeline;

struct Counted {
  std::vector<int> written;
  std::optional<int> failed;
};

// Every third job needs no coding. A stage throws the number of a job from its `bad` one on.
Counted count_through(unsigned workers, int jobs, int bad_code, int bad_write) {
  Counted counted;
  std::vector<int> slots(workers + 2);
  const auto code = [&](std::size_t slot) {
    if (slots[slot] % 2 == 0) std::this_thread::yield();
    if (-slots[slot] >= bad_code) throw -slots[slot];
    slots[slot] = -slots[slot];
  };
  const auto write = [&](std::size_t slot) {
    if (slots[slot] >= bad_write) throw int{slots[slot]};
    counted.written.push_back(slots[slot]);
  };
  try {
    Pipeline pipeline(workers, slots.size(), code, write);
    for (int job = 1; job <= jobs; ++job) {
      const std::size_t slot = pipeline.acquire();
      const bool needs_coding = job % 3 != 0;
      slots[slot] = needs_coding ? -job : job;
      job == jobs ? pipeline.finish(slot, needs_coding) : pipeline.submit(slot, needs_coding);
    }
  } catch (const int job) {
    counted.failed = job;
  }
  return counted;
}

std::vector<int> from_one_to(int last) {
  std::vector<int> numbers(last);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

TEST(StreamPipeline, WritesInOrderUpToTheFirstFailure) {
  constexpr int never = 1000;
  for (const unsigned workers : {0, 1, 2, 16}) {
    for (const int jobs : {1, 2, 300}) {
      const Counted all = count_through(workers, jobs, never, never);
      EXPECT_EQ(all.written, from_one_to(jobs));
      EXPECT_FALSE(all.failed);
    }
    for (const auto& [code, write] : {std::pair{1, never}, {50, 51}, {52, 51}, {never, 100}}) {
      const Counted some = count_through(workers, 100, code, write);
      EXPECT_EQ(some.failed, std::min(code, write));
      EXPECT_EQ(some.written, from_one_to(std::min(code, write) - 1));
    }
  }
}

TEST(StreamPipeline, RunsItsStagesAtOnce) {
  std::atomic<int> inside = 0;
  // The first job's writing, and the coding of the two after it, each wait for the others and for the owner.
  const auto meet = [&] {
    ++inside;
    while (inside < 4) std::this_thread::yield();
  };
  Pipeline pipeline(
      2, 4, [&](std::size_t) { meet(); }, [&](std::size_t) { meet(); });
  for (const bool needs_coding : {false, true, true}) pipeline.submit(pipeline.acquire(), needs_coding);
  const std::size_t last = pipeline.acquire();
  meet();
  pipeline.finish(last, false);
  EXPECT_EQ(inside, 7);
}

}  // namespace
}  // namespace zipflow::testing::stream_threads
