// Long chunks whose encoding a GPU's blocks share. The emulator runs one block at a time, so only a real card
// makes them wait for each other; a board that is filled in ahead stands in for that.
#include <zlib.h>

#include "batches/crew.hpp"
#include "support/chunks.hpp"
#include "support/counting_allocator.hpp"

namespace zipflow::testing::relayed {
namespace {

constexpr Codec relayed_codecs[] = {Codec::deflate, Codec::zlib, Codec::gzip, Codec::rans, Codec::huffman};
constexpr u64 portion = zf::relay_portion_bytes;

// Each block posts one portion to a board of CRCs and one of Adler sums.
constexpr std::string_view posting_source = R"(
namespace zf {
constexpr unsigned block_threads = 32;
}
#include "codecs/checksums/adler.cuh"
#include "codecs/checksums/crc.cuh"
#include "codecs/relay.cuh"
using namespace zf;

struct Post {
  u64* boards[2];
  u32 portion, bytes, after;
  u32 checksums[2];
  Tally totals[2];
};
struct Posts {
  Post* all;
};

template <class Checksum>
ZF_INLINE void post_to(Post& post, u32 which) {
  const Tally own{post.bytes, Checksum::term(post.checksums[which], post.after)};
  const Tally before = Board<Checksum>(post.boards[which]).post(post.portion, own);
  if (lane_index() == post.portion % warp_size) post.totals[which] = Board<Checksum>::sum(before, own);
}

ZF_KERNEL void kernel(ZF_PARAMETERS(Posts) posts) {
  post_to<Crc32>(posts.all[block_column()], 0);
  post_to<Adler32>(posts.all[block_column()], 1);
}
)";

struct Post {
  std::array<u64*, 2> boards;
  u32 portion;
  u32 bytes;
  u32 after;
  std::array<u32, 2> checksums;
  std::array<std::array<u32, 2>, 2> totals;
};

class Relays : public BackendTest {
 protected:
  static void run(std::span<Post> posts) { run_warp_jobs(posting_source, posts); }

  // Portions of runs, which the emulator is quick over, with words and noise across their borders.
  static Block uneven_bytes(u64 size, u64 seed) {
    Block bytes(size, 'x');
    std::mt19937_64 random(seed);
    for (u64 start = portion - 100; start < size; start += portion) {
      const u64 length = std::min(size - start, 200 + random() % by_backend(0, 300, 2 * portion));
      const Block part = random() % 3 == 0 ? noisy_bytes(length, start) : wordy_bytes(length, start);
      std::ranges::copy(part, &bytes[start]);
    }
    return bytes;
  }

  static std::vector<Coded> encoded_within(u64 scratch_limit, Codec codec,
                                           const std::vector<ChunkCase>& cases) {
    const auto allocator = std::make_shared<CountingAllocator>(&Card::open(0)->gpu());
    std::vector<Coded> coded = encoded_with(
        {.device = device(), .scratch_limit = scratch_limit, .allocator = allocator}, codec, cases);
    EXPECT_TRUE(scratch_limit == 0 || allocator->peak <= scratch_limit);
    return coded;
  }

  static Verdict holds(const Coded& coded, Codec codec, const Block& raw) {
    const Coded decoded = decoded_on(Device::cpu(), codec, {{coded.bytes, raw.size()}})[0];
    if (!coded.error && !decoded.error && decoded.bytes == raw) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure()
           << codec_name(codec) << " of " << raw.size() << " bytes: " << coded.cause << decoded.cause;
  }
};
ZIPFLOW_ON_GPUS(Relays);

// The sizes reach 2 GiB, and the last portion finds a total at each distance in turn.
TEST_P(Relays, ABoardAddsUpFromTheNearestTotal) {
  constexpr u32 portions = 70;
  constexpr u32 bytes = zf::most_chunk_bytes / portions;
  constexpr u64 words = 1 + portions;
  const Memory memory = Card::open(0)->allocate_pinned(2 * (1 + portions) * words * sizeof(u64));
  const auto board = [&](u64 copy, u64 which) {
    return reinterpret_cast<u64*>(memory.get()) + (2 * copy + which) * words;
  };
  std::fill(board(0, 0), board(1 + portions, 0), 0);

  std::mt19937_64 random(test_scale());
  std::array<u32, 2> whole{0, 1};
  std::vector<Post> posts;
  for (u32 k = 0; k < portions; ++k) {
    const Block sample = noisy_bytes(300, random());
    const std::array<u32, 2> sums{static_cast<u32>(crc32_z(0, sample.data(), sample.size())),
                                  static_cast<u32>(adler32_z(1, sample.data(), sample.size()))};
    whole = {static_cast<u32>(crc32_combine(whole[0], sums[0], bytes)),
             static_cast<u32>(adler32_combine(whole[1], sums[1], bytes))};
    posts.push_back({{board(portions, 0), board(portions, 1)}, k, bytes, (portions - 1 - k) * bytes, sums});
  }
  // As the first on a board, a portion's total is its own note.
  std::vector<Post> alone = posts;
  for (u32 k = 0; k < portions; ++k) alone[k].boards = {board(k, 0), board(k, 1)}, alone[k].portion = 0;
  run(alone);
  for (u32 k = 0; k + 1 < portions; ++k) run({&posts[k], 1});

  std::vector<Post> lasts(portions, posts.back());
  for (u32 totals = 0; totals < portions; ++totals) {
    for (u32 which = 0; which < 2; ++which) {
      u64* const own = lasts[totals].boards[which] = board(totals, which);
      for (u32 k = 0; k + 1 < portions; ++k)
        own[1 + k] =
            k < totals ? board(portions, which)[1 + k] : u64{bytes} << 32 | alone[k].totals[which][1];
      // What lies behind a total is not waited for.
      if (totals > 1) own[totals - 1] = 0;
    }
  }
  run(lasts);
  for (const Post& last : lasts) {
    for (u32 which = 0; which < 2; ++which)
      EXPECT_EQ(last.totals[which], (std::array{portions * bytes, whole[which]})) << &last - lasts.data();
  }
}

TEST_P(Relays, AnyNumberOfBlocksWritesTheSameBytes) {
  std::vector<Block> raws{uneven_bytes(2 * portion + 1, 1), {}, wordy_bytes(100, 2)};
  if (!is_small()) {
    for (const u64 size : {portion, 2 * portion, 40 * portion - 1, 300 * portion + 20})
      raws.push_back(uneven_bytes(size, size));
  }
  for (const Codec codec : relayed_codecs) {
    const std::vector<ChunkCase> cases = to_encode(codec, raws);
    const std::vector<Coded> shared = encoded_within(0, codec, cases);
    for (u64 k = 0; k < raws.size(); ++k) EXPECT_TRUE(holds(shared[k], codec, raws[k]));

    const DeviceCoder& coder = byte_codec(codec).encoder;
    std::vector limits{scratch_for(coder, portion)};
    if (!is_small()) limits.push_back(raws.size() * 8 * coder.relay_scratch_bytes);
    for (const u64 limit : limits) {
      const std::vector<Coded> fewer = encoded_within(limit, codec, cases);
      for (u64 k = 0; k < raws.size(); ++k)
        EXPECT_TRUE(fewer[k].bytes == shared[k].bytes) << codec_name(codec) << k;
    }
  }
}

TEST_P(Relays, AChunkNeedsExactlyTheRoomThatItFills) {
  const Block raw = uneven_bytes(by_backend(0, 1, 200) * portion + 300, 3);
  for (const Codec codec : {Codec::gzip, Codec::huffman}) {
    const Block stream = encoded_on(device(), codec, {{raw, encoded_bound(codec, raw.size())}})[0].bytes;
    const std::vector<Coded> coded =
        encoded_on(device(), codec,
                   {{raw, stream.size()}, {raw, stream.size() - 1}, {raw, stream.size() / 3}, {raw, 0}});
    EXPECT_TRUE(coded[0].bytes == stream);
    for (u64 k = 1; k < coded.size(); ++k) EXPECT_EQ(coded[k].error, ErrorCode::too_small) << k;
  }
}

TEST_P(Relays, MatchesReachIntoThePortionBefore) {
  const Block mark = noisy_bytes(1000, 4);
  Block raw(portion - mark.size());
  for (int twice = 0; twice < 2; ++twice) raw.insert(raw.end(), mark.begin(), mark.end());
  const Coded coded = encoded_on(device(), Codec::deflate, {{raw, raw.size()}})[0];
  EXPECT_TRUE(holds(coded, Codec::deflate, raw));
  EXPECT_LT(coded.bytes.size(), mark.size() * 3 / 2);
}

// A block that saves less than the empty one after it costs must be stored.
TEST_P(Relays, PortionsThatBarelyShrinkKeepToTheBound) {
  const Block noise = noisy_bytes(portion + 1000, 5);
  std::vector<ChunkCase> cases;
  for (u64 run = 20; run < 120; run += by_backend(0, 4, 1)) {
    cases.push_back({noise, encoded_bound(Codec::deflate, noise.size())});
    std::fill_n(&cases.back().input[portion / 2], run, 0);
  }
  const std::vector<Coded> coded = encoded_on(device(), Codec::deflate, cases);
  for (u64 k = 0; k < cases.size(); ++k) EXPECT_TRUE(holds(coded[k], Codec::deflate, cases[k].input));
  EXPECT_EQ(coded.front().bytes.size(), cases.front().capacity);
  EXPECT_LT(coded.back().bytes.size(), cases.back().capacity);
}

TEST_P(Relays, AHugeChunkOfNoiseFits) {
  const Block raw = noisy_bytes(is_huge() ? zf::most_chunk_bytes - 2 * mebibyte : 2 * portion - 1, 6);
  for (const Codec codec : {Codec::zlib, Codec::rans})
    EXPECT_TRUE(holds(encoded_on(device(), codec, {{raw, encoded_bound(codec, raw.size())}})[0], codec, raw));
}

// The limit has scratch for five blocks, of which each long chunk gets two.
TEST_P(Relays, LongChunksAmongShortOnesComeBack) {
  const u64 long_size = by_backend(0, 2, 100) * portion + 1;
  std::vector<Block> raws(by_backend(0, 7, 3000));
  for (u64 k = 0; k < raws.size(); ++k) raws[k] = wordy_bytes(k % 300, k);
  for (const u64 k : {2, 5}) raws[k] = uneven_bytes(long_size + k, k);
  for (const Codec codec : {Codec::gzip, Codec::rans, Codec::huffman}) {
    const std::vector<ChunkCase> cases = to_encode(codec, raws);
    const std::vector<Coded> encoded = encoded_within(0, codec, cases);
    const std::vector<Coded> limited =
        encoded_within(byte_codec(codec).encoder.relay_scratch_bytes * 11 / 2, codec, cases);
    const std::vector<Coded> decoded = decoded_on(device(), codec, to_decode(encoded, raws));
    for (u64 k = 0; k < raws.size(); ++k) {
      EXPECT_TRUE(holds(limited[k], codec, raws[k]));
      EXPECT_TRUE(limited[k].bytes == encoded[k].bytes && decoded[k].bytes == raws[k])
          << codec_name(codec) << k;
    }
  }
}

}  // namespace
}  // namespace zipflow::testing::relayed
