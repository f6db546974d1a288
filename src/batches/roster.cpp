#include "batches/roster.hpp"

#include <numeric>

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

using zf::ChunkJob;
using zf::Seat;

constexpr u64 most_wave_blocks = u64{1} << 30;

struct Lists {
  Lists(u8* memory, u64 blocks, bool has_seats)
      : jobs(reinterpret_cast<ChunkJob*>(memory)),
        outcomes(reinterpret_cast<Outcome*>(jobs + blocks)),
        seats(has_seats ? reinterpret_cast<Seat*>(outcomes + blocks) : nullptr) {}

  ChunkJob* jobs;
  Outcome* outcomes;
  Seat* seats;
};

// It takes its scratch from the front.
ChunkJob job_for(const ByteChunk& chunk, u8*& scratch, u64 scratch_bytes) {
  return {reinterpret_cast<const u8*>(chunk.input.data()), reinterpret_cast<u8*>(chunk.output.data()),
          std::exchange(scratch, scratch + scratch_bytes), static_cast<u32>(chunk.input.size()),
          static_cast<u32>(std::min<u64>(chunk.output.size(), zf::most_chunk_bytes))};
}

// Of the blocks that shared a chunk.
Outcome first_failure(std::span<const Outcome> outcomes) {
  return std::ranges::min(outcomes, {},
                          [](Outcome one) { return std::pair(one.cause == Cause::none, one.size); });
}

}  // namespace

// Powers of two are close enough.
JobOrder::JobOrder(const SizedChunks& chunks) : size_(chunks.all.size()) {
  if (chunks.sizes.longest_input * size_ <= 2 * chunks.sizes.total_input) return;

  constexpr std::size_t ranks = 65;
  const auto rank = [&](std::size_t k) { return std::countl_zero(u64{chunks.all[k].input.size()}); };
  std::array<std::size_t, ranks> next{};
  for (std::size_t k = 0; k < size_; ++k) ++next[rank(k)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  chunks_.resize(size_);
  for (std::size_t k = 0; k < size_; ++k) chunks_[next[rank(k)]++] = k;
}

Roster::Roster(const DeviceCoder& coder, const SizedChunks& chunks, const CardLimits& limits,
               u64 scratch_limit)
    : crew_(coder, chunks, limits, scratch_limit), order_(chunks) {
  const u64 count = order_.size();
  const u64 longest = chunks.sizes.longest_input;
  const u64 most = scratch_for(coder, longest) * count;
  const bool is_even = !crew_.shares() && (most == 0 || longest * count == chunks.sizes.total_input);
  if (is_even && most <= scratch_limit && count <= most_wave_blocks)
    waves_ = {{.jobs = count, .blocks = count, .scratch_bytes = most}};
  else
    cut_waves(chunks.all);
  scratch_bytes_ = std::ranges::max(waves_, {}, &Wave::scratch_bytes).scratch_bytes;
}

void Roster::cut_waves(std::span<const ByteChunk> chunks) {
  const u64 limit = crew_.scratch_limit();
  Wave wave;
  for (u64 job = 0; job < order_.size(); ++job) {
    const Crew::Team team = crew_.team_for(chunks[order_.chunk_of(job)]);
    const u64 own = team.scratch_bytes();
    if (own > limit)
      fail(ErrorCode::out_of_memory, "one chunk needs {} bytes of scratch, and the limit leaves {}", own,
           limit);
    if (wave.blocks >= most_wave_blocks || own > limit - wave.scratch_bytes)
      waves_.push_back(std::exchange(wave, wave.next()));
    ++wave.jobs;
    wave.blocks += team.blocks;
    wave.board_words += team.board_words;
    wave.scratch_bytes += own;
  }
  waves_.push_back(wave);
}

u64 Roster::lists_bytes() const {
  return blocks() * (sizeof(ChunkJob) + sizeof(Outcome) + (crew_.shares() ? sizeof(Seat) : 0));
}

zf::WaveParameters Roster::enlist(const Wave& wave, std::span<const ByteChunk> chunks, u8* lists,
                                  u8* scratch) const {
  const auto [jobs, outcomes, seats] = Lists(lists, blocks(), crew_.shares());
  const u64 first = wave.first_block;
  Crew crew = crew_;
  // Most batches share nothing, and this loop then takes half the time of the next.
  if (seats == nullptr) {
    for (u64 job = first, end = first + wave.jobs; job < end; ++job) {
      const ByteChunk& chunk = chunks[order_.chunk_of(job)];
      jobs[job] = job_for(chunk, scratch, crew.lone_scratch_bytes(chunk));
    }
    return {jobs + first, outcomes + first, nullptr};
  }
  auto* board = reinterpret_cast<zf::u64*>(scratch + scratch_bytes_) + wave.first_board_word;
  for (u64 job = wave.first_job, block = first; job < wave.next().first_job; ++job) {
    const ByteChunk& chunk = chunks[order_.chunk_of(job)];
    const Crew::Team team = crew.team_for(chunk);
    for (u32 index = 0; index < team.blocks; ++index, ++block) {
      jobs[block] = job_for(chunk, scratch, team.block_scratch_bytes);
      seats[block] = {team.board_words == 0 ? nullptr : board, index, team.blocks};
    }
    board += team.board_words;
  }
  return {jobs + first, outcomes + first, seats + first};
}

std::vector<ChunkResult> Roster::results(u8* lists) const {
  const auto [jobs, outcomes, seats] = Lists(lists, blocks(), crew_.shares());
  std::vector<ChunkResult> results(order_.size());
  for (u64 job = 0, block = 0; job < order_.size(); ++job) {
    const u32 count = seats == nullptr ? 1 : seats[block].count;
    results[order_.chunk_of(job)] = result_of(first_failure({outcomes + block, count}));
    block += count;
  }
  return results;
}

}  // namespace zipflow::detail
