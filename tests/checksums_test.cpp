// What a warp computes for the byte codecs: checksums against their libraries, and the lengths of prefix
// codes against the CPU's.
#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zlib.h>

#include <numeric>

#include "codecs/checksums/crc32c.hpp"
#include "codecs/huffman/huffman.hpp"
#include "support/chunks.hpp"

namespace zipflow::testing {
namespace {

// One kernel serves every test, since compiling it takes longer than they do.
constexpr std::string_view warp_helpers_source = R"(
namespace zf {
constexpr unsigned block_threads = 32;
}
#include "codecs/checksums/adler.cuh"
#include "codecs/checksums/crc.cuh"
#include "codecs/checksums/xxhash.cuh"
#include "codecs/prefix_code.cuh"
using namespace zf;

struct Job {
  const u8* bytes;
  u32 size;
  u32 longest;
  u64 checksums[5];
  u8 lengths[288];
};
struct Jobs {
  Job* all;
};

ZF_KERNEL void kernel(ZF_PARAMETERS(Jobs) jobs) {
  ZF_SHARED union {
    Xxh32::Shared xxh32;
    Xxh64::Shared xxh64;
    PrefixCode<288>::Shared code;
  } shared;
  ZF_SHARED u32 counts[288];
  ZF_SHARED u8 lengths[288];
  Job& job = jobs.all[block_column()];
  if (job.longest == 0) {
    const u64 checksums[] = {
        Crc32::of(job.bytes, job.size), Crc32c::of(job.bytes, job.size),
        Adler32::of(job.bytes, job.size), Xxh32::of(shared.xxh32, job.bytes, job.size),
        Xxh64::of(shared.xxh64, job.bytes, job.size)};
    for (u32 k = 0; k < 5 && lane_index() == block_column() % warp_size; ++k) job.checksums[k] = checksums[k];
    return;
  }
  const u32 symbols = job.size / 4;
  for (u32 k = lane_index(); k < symbols; k += warp_size) counts[k] = reinterpret_cast<const u32*>(job.bytes)[k];
  PrefixCode<288>::lengths_for(shared.code, counts, symbols, job.longest, lengths);
  for (u32 k = lane_index(); k < symbols; k += warp_size) job.lengths[k] = lengths[k];
}
)";

constexpr u32 most_code_symbols = 288;
using FiveChecksums = std::array<u64, 5>;

struct WarpJob {
  const u8* bytes;
  u32 size;
  u32 longest;  // 0 asks for checksums; otherwise the bytes are counts
  FiveChecksums checksums;
  std::array<u8, most_code_symbols> lengths;
};

class WarpHelpers : public BackendTest {
 protected:
  void add(const Block& bytes, u64 offset, u32 longest = 0) {
    jobs_.push_back({placed_.emplace_back(device(), bytes, offset).bytes().data(),
                     static_cast<u32>(bytes.size()), longest});
  }

  void TearDown() override { placed_.clear(); }

  std::vector<WarpJob> finished_jobs() {
    run_warp_jobs<WarpJob>(warp_helpers_source, jobs_);
    return jobs_;
  }

 private:
  std::deque<PlacedBytes> placed_;
  std::vector<WarpJob> jobs_;
};
ZIPFLOW_ON_GPUS(WarpHelpers);

Block bytes_to_sum(u64 size, std::mt19937_64& random) {
  Block bytes(size);
  for (u8& byte : bytes) byte = random();
  return bytes;
}

FiveChecksums reference_checksums(const Block& bytes) {
  const u8 none = 0;
  const u8* first = bytes.empty() ? &none : bytes.data();
  return {crc32_z(0, first, bytes.size()), crc32c(bytes), adler32_z(1, first, bytes.size()),
          XXH32(first, bytes.size(), 0), XXH64(first, bytes.size(), 0)};
}

// All but the first are from RFC 3720, B.4.
TEST(Crc32cOnTheCpu, GivesTheKnownValues) {
  Block rising(32);
  std::iota(rising.begin(), rising.end(), 0);
  for (const auto sum : {crc32c, crc32c_by_tables}) {
    EXPECT_EQ(sum(Block{'1', '2', '3', '4', '5', '6', '7', '8', '9'}), 0xe3069283);
    EXPECT_EQ(sum(Block(32, 0)), 0x8a9136aa);
    EXPECT_EQ(sum(Block(32, 0xff)), 0x62a8ab43);
    EXPECT_EQ(sum(rising), 0x46dd794e);
    EXPECT_EQ(sum({}), 0);
  }
}

TEST(Crc32cOnTheCpu, IsTheSameByTables) {
  std::mt19937_64 random(test_scale());
  const Block bytes = bytes_to_sum(200, random);
  for (u64 size = 0; size <= bytes.size(); ++size)
    EXPECT_EQ(crc32c(std::span(bytes).last(size)), crc32c_by_tables(std::span(bytes).last(size))) << size;
}

TEST_P(WarpHelpers, ChecksumsMatchTheirLibraries) {
  std::mt19937_64 random(2 * test_scale());
  std::vector<FiveChecksums> expected;
  const auto check = [&](const Block& bytes, u64 offset) {
    add(bytes, offset);
    expected.push_back(reference_checksums(bytes));
  };
  for (u64 size = 0; size <= 70; ++size) check(bytes_to_sum(size, random), random() % 16);
  for (u64 offset = 0; offset < 16; ++offset) {
    for (const u64 size : {16, 511, 512, 528, 1024}) check(bytes_to_sum(size, random), offset);
  }
  for (u64 k = 0; k < 20 * test_scale(); ++k) check(bytes_to_sum(random() % 5000, random), random() % 16);
  check(bytes_to_sum(65536, random), 0);
  // The largest sums that Adler-32 can meet.
  check(Block(by_backend(0, 200'001, 300'000'001), 0xff), 3);

  const std::vector<WarpJob> jobs = finished_jobs();
  for (u64 k = 0; k < jobs.size(); ++k)
    EXPECT_EQ(jobs[k].checksums, expected[k]) << k << ": " << jobs[k].size;
}

struct LengthsCase {
  Counts counts;
  u32 longest;
};

std::vector<LengthsCase> cases_for_lengths() {
  Counts fibonacci{1, 1};
  while (fibonacci.size() < 28) fibonacci.push_back(fibonacci.back() + fibonacci.end()[-2]);
  Counts lopsided(most_code_symbols, 1);
  lopsided[100] = 0xf0000000;
  std::vector<LengthsCase> cases{{{0, 0, 0}, 7},
                                 {{0, 9, 0}, 7},
                                 {{5, 0, 1}, 1},
                                 {{1, 100, 1}, 15},
                                 {fibonacci, 15},
                                 {fibonacci, 5},
                                 {lopsided, 15},
                                 {lopsided, 9},
                                 {Counts(256, 3), 8},
                                 {Counts(286, 1), 15},
                                 {Counts(most_code_symbols, 0xffffffff), 15}};
  std::mt19937_64 random(3 * test_scale());
  for (u64 k = 0; k < 40 * test_scale(); ++k) {
    Counts counts(1 + random() % most_code_symbols);
    const u64 most_bits = 1 + random() % 18;
    for (u32& count : counts) count = random() % (u64{2} << random() % most_bits);
    const u32 least = std::bit_width(counts.size());
    cases.push_back({counts, static_cast<u32>(least + random() % (16 - least))});
  }
  return cases;
}

TEST_P(WarpHelpers, PrefixCodesAreCompleteAndAsShortAsAny) {
  const std::vector<LengthsCase> cases = cases_for_lengths();
  for (const auto& [counts, longest] : cases) add(block_of({counts.begin(), counts.end()}, 4), 0, longest);

  const std::vector<WarpJob> jobs = finished_jobs();
  for (u64 k = 0; k < jobs.size(); ++k) {
    const auto& [counts, longest] = cases[k];
    const u64 used = commonest_first(counts).size();
    const Weights best =
        used < 2 ? Weights(counts.size(), longest) : huffman::complete_weights(counts, longest);
    u64 space = 0;
    i64 wasted_bits = 0;
    for (u64 symbol = 0; symbol < counts.size(); ++symbol) {
      const u32 length = jobs[k].lengths[symbol];
      ASSERT_TRUE(length <= longest && (length == 0) == (counts[symbol] == 0)) << k << ": " << symbol;
      space += length == 0 ? 0 : u64{1} << (longest - length);
      wasted_bits += i64{counts[symbol]} * (i64{length} - (longest + 1 - best[symbol]));
    }
    EXPECT_EQ(space, std::min<u64>(used, 2) << (longest - 1)) << k;
    EXPECT_EQ(wasted_bits, 0) << k;
  }
}

}  // namespace
}  // namespace zipflow::testing
