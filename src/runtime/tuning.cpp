#include "runtime/tuning.hpp"

#include "device/race.hpp"
#include "planner/link.hpp"

namespace zipflow::detail {
namespace {

constexpr const char* speeds_key = "speeds";

}  // namespace

Tuning tuning_of(Card& card) {
  return with_pipeline({.speeds = kept_speeds(card).value_or(assumed_speeds)},
                       winner_of(card, pipeline_key, pipeline_candidates(card)));
}

std::vector<Choice> pipeline_candidates(const Card& card) {
  const auto [smallest, largest] = card.piece_sizes;
  return {{smallest, largest, 0},     {smallest, largest / 4, 0}, {smallest, largest / 2, 0},
          {smallest, 2 * largest, 0}, {smallest / 2, largest, 0}, {2 * smallest, largest, 0},
          {smallest, largest, 1}};
}

Tuning with_pipeline(Tuning tuning, const Choice& pipeline) {
  tuning.pieces = {pipeline[0], pipeline[1]};
  tuning.read_host_directly = pipeline[2] != 0;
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
