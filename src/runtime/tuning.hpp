// The choices that change how fast a load runs, and never its bytes.
#pragma once

#include "device/card.hpp"
#include "encodings/cost.hpp"

namespace zipflow::detail {

struct Tuning {
  // Turning one of these off shows what it gains.
  bool fuse = true;
  bool overlap = true;  // of copies with decoding
  bool tuned_schedules = true;

  Schedule forced;                  // for every kernel; 0 leaves a knob to the compiler
  bool read_host_directly = false;  // if it is pinned: kernels then read it in place of a copy
  PieceSizes pieces;
  // With nothing to copy, pieces only let kernels start before all is lowered.
  u64 resident_piece_bytes = 2 * PieceSizes().largest;
  // For a long load from the GPU's memory. Each of its kernels fills the card, and more at once slow each
  // other.
  u32 resident_tracks = 2;
  GpuSpeeds speeds = assumed_speeds;
};

// With what has been tuned on this card.
Tuning tuning_of(Card& card);

// The part of a tuning that one race decides.
struct PipelineRace {
  const char* key;
  std::vector<Choice> (*candidates)(const Card& card);  // the default leads
  Tuning (*apply)(Tuning tuning, const Choice& choice);
  std::string (*describe)(const Choice& choice);
};

extern const PipelineRace loads_over_the_link;
extern const PipelineRace resident_loads;

std::optional<GpuSpeeds> kept_speeds(Card& card);
void keep_speeds(Card& card, const GpuSpeeds& speeds);

}  // namespace zipflow::detail
