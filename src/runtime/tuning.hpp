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
  GpuSpeeds speeds = assumed_speeds;
};

// With what has been tuned on this card.
Tuning tuning_of(Card& card);

// A setting of the pipeline is its smallest piece, its largest, and whether it reads directly.
inline constexpr const char* pipeline_key = "load pipeline";
// The default leads.
std::vector<Choice> pipeline_candidates(const Card& card);
Tuning with_pipeline(Tuning tuning, const Choice& pipeline);

std::optional<GpuSpeeds> kept_speeds(Card& card);
void keep_speeds(Card& card, const GpuSpeeds& speeds);

}  // namespace zipflow::detail
