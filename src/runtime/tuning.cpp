#include "runtime/tuning.hpp"

#include <fmt/core.h>

#include "device/race.hpp"
#include "planner/link.hpp"
#include "runtime/tracks.hpp"

namespace zipflow::detail {
namespace {

constexpr const char* speeds_key = "speeds";

// The smallest piece, the largest, and whether kernels read directly.
std::vector<Choice> link_candidates(const Card& card) {
  const auto [smallest, largest] = card.piece_sizes;
  return {{smallest, largest, 0},     {smallest, largest / 4, 0}, {smallest, largest / 2, 0},
          {smallest, 2 * largest, 0}, {smallest / 2, largest, 0}, {2 * smallest, largest, 0},
          {smallest, largest, 1}};
}

Tuning with_link_choice(Tuning tuning, const Choice& choice) {
  tuning.pieces = {choice[0], choice[1]};
  tuning.read_host_directly = choice[2] != 0;
  return tuning;
}

std::string describe_link_choice(const Choice& choice) {
  return choice[2] != 0
             ? "direct reads"
             : fmt::format("DMA, pieces of {} to {} MiB", choice[0] / mebibyte, choice[1] / mebibyte);
}

// The piece and the tracks.
std::vector<Choice> resident_candidates(const Card& card) {
  std::vector<Choice> candidates;
  for (const u64 multiple : {2, 1, 4}) {
    for (const u64 tracks : {Tuning().resident_tracks, 1U, most_tracks})
      candidates.push_back({multiple * card.piece_sizes.largest, tracks});
  }
  return candidates;
}

Tuning with_resident_choice(Tuning tuning, const Choice& choice) {
  tuning.resident_piece_bytes = choice[0];
  tuning.resident_tracks = choice[1];
  return tuning;
}

std::string describe_resident_choice(const Choice& choice) {
  return fmt::format("pieces of {} MiB, {} at once", choice[0] / mebibyte,
                     choice[1] == 1 ? "1 kernel" : fmt::format("{} kernels", choice[1]));
}

}  // namespace

const PipelineRace loads_over_the_link{"loads from pinned memory", link_candidates, with_link_choice,
                                       describe_link_choice};
const PipelineRace resident_loads{"loads from the GPU's memory", resident_candidates, with_resident_choice,
                                  describe_resident_choice};

Tuning tuning_of(Card& card) {
  Tuning tuning{.speeds = kept_speeds(card).value_or(assumed_speeds)};
  for (const PipelineRace& race : {loads_over_the_link, resident_loads})
    tuning = race.apply(tuning, winner_of(card, race.key, race.candidates(card)));
  return tuning;
}

std::optional<GpuSpeeds> kept_speeds(Card& card) {
  const std::optional<Choice> kept = card.tuned().find(speeds_key);
  if (!kept || kept->size() != 2) return std::nullopt;
  const GpuSpeeds speeds{std::bit_cast<double>((*kept)[0]), std::bit_cast<double>((*kept)[1])};
  return are_plausible(speeds) ? std::optional(speeds) : std::nullopt;
}

void keep_speeds(Card& card, const GpuSpeeds& speeds) {
  card.tuned().keep(speeds_key, {std::bit_cast<u64>(speeds.link_bytes_per_second),
                                 std::bit_cast<u64>(speeds.decode_factor)});
}

}  // namespace zipflow::detail
