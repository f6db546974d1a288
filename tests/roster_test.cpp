// How a batch of chunks is dealt out to a GPU's blocks. No byte of a chunk is touched.
#include "batches/roster.hpp"

#include <gtest/gtest.h>

#include <random>

namespace zipflow::testing::rosters {
namespace {

using namespace detail;

constexpr u64 portion = zf::relay_portion_bytes;
constexpr u64 no_limit = ~u64{0};
// It runs 64 of Deflate's encoders at once, and 16 decoders.
constexpr CardLimits small_card{.processors = 2};

const DeviceCoder& encoder() { return byte_codec(Codec::gzip).encoder; }

// So many chunks of each size.
std::vector<ByteChunk> chunks_of(std::initializer_list<std::pair<u64, u64>> groups) {
  static std::vector<std::byte> bytes(1000 * portion);
  std::vector<ByteChunk> chunks;
  for (const auto& [count, size] : groups)
    chunks.insert(chunks.end(), count, {std::span(bytes).first(size), std::span(bytes).first(size)});
  return chunks;
}

u32 first_team(const DeviceCoder& coder, const std::vector<ByteChunk>& chunks, u64 limit = no_limit) {
  return Crew(coder, SizedChunks(chunks), small_card, limit).team_for(chunks[0]).blocks;
}

TEST(Crews, GiveAChunkItsPartOfTheCard) {
  EXPECT_EQ(first_team(encoder(), chunks_of({{1, portion}})), 1U);
  EXPECT_EQ(first_team(encoder(), chunks_of({{1, portion + 1}})), 2U);
  EXPECT_EQ(first_team(encoder(), chunks_of({{4, 1000 * portion}})), 16U);
  EXPECT_EQ(first_team(encoder(), chunks_of({{42, 1000 * portion}})), 2U);
  EXPECT_EQ(first_team(encoder(), chunks_of({{43, 1000 * portion}})), 1U);
  EXPECT_EQ(first_team(encoder(), chunks_of({{1, 1000 * portion}, {1000, portion}})), 32U);
  EXPECT_EQ(first_team(byte_codec(Codec::zstd).encoder, chunks_of({{1, 1000 * portion}})), 1U);

  const DeviceCoder& decoder = byte_codec(Codec::rans).decoder;
  EXPECT_EQ(first_team(decoder, chunks_of({{1, 1000 * portion}})), 16U);
  EXPECT_EQ(first_team(decoder, chunks_of({{1, 1000 * portion}, {5400, portion}})), 10U);
  EXPECT_EQ(first_team(decoder, chunks_of({{1, 1000 * portion}, {7000, portion}})), 1U);
  EXPECT_EQ(first_team(decoder, chunks_of({{64, 1000 * portion}})), 1U);
}

TEST(Crews, ShareAsFarAsTheLimitAllows) {
  const std::vector<ByteChunk> chunks = chunks_of({{1, 100 * portion}});
  for (const u64 blocks : {1, 2, 10})
    EXPECT_EQ(first_team(encoder(), chunks, (2 * blocks + 1) * encoder().relay_scratch_bytes / 2), blocks);
  EXPECT_EQ(first_team(encoder(), chunks, 1), 1U);
}

TEST(Rosters, GiveEachBlockAndEachTeamMemoryOfItsOwnWithinTheLimit) {
  const DeviceCoder& coder = byte_codec(Codec::rans).encoder;
  u64 later_teams = 0;
  for (int round = 0; round < 1000; ++round) {
    std::mt19937_64 random(round);
    const auto size = [&] { return random() % (1000 * portion >> random() % 8); };
    std::vector<ByteChunk> chunks =
        chunks_of({{1, size()}, {random() % 4, size()}, {random() % (1U << random() % 7), size()}});
    std::ranges::shuffle(chunks, random);
    const u64 limit = scratch_for(coder, portion) + random() % (100 * portion >> random() % 4);
    const Roster roster(coder, SizedChunks(chunks), small_card, limit);
    ASSERT_LE(roster.scratch_bytes() + roster.boards_bytes(), limit);

    Array<u8> scratch(roster.scratch_bytes() + roster.boards_bytes());
    Array<u8> lists(roster.lists_bytes());
    const auto* next_board = reinterpret_cast<const zf::u64*>(scratch.data() + roster.scratch_bytes());
    for (const Roster::Wave& wave : roster.waves()) {
      const auto [jobs, outcomes, seats] = roster.enlist(wave, chunks, lists.data(), scratch.data());
      const u8* scratch_end = scratch.data();
      for (u64 block = 0; block < wave.blocks; ++block) {
        const zf::Seat seat = seats == nullptr ? zf::Seat{} : seats[block];
        const u32 input_size = jobs[block].input_size;
        ASSERT_GE(jobs[block].scratch, scratch_end);
        scratch_end = jobs[block].scratch +
                      (seat.count == 1 ? scratch_for(coder, input_size) : coder.relay_scratch_bytes);
        ASSERT_EQ(seat.board, seat.count == 1 ? nullptr : next_board);
        const bool is_last = seat.index + 1 == seat.count;
        outcomes[block] = {Cause::none, is_last ? input_size : no_limit};
        if (!is_last || seat.count == 1) continue;
        next_board += 1 + divide_up(input_size, portion);
        later_teams += wave.first_job != 0 ? 1 : 0;
      }
      ASSERT_LE(scratch_end, scratch.data() + roster.scratch_bytes());
    }
    ASSERT_EQ(reinterpret_cast<const u8*>(next_board), scratch.data() + scratch.size());
    const std::vector<ChunkResult> results = roster.results(lists.data());
    for (u64 k = 0; k < chunks.size(); ++k) ASSERT_EQ(results[k].size, chunks[k].input.size());
  }
  EXPECT_GT(later_teams, 0U);
}

}  // namespace
}  // namespace zipflow::testing::rosters
