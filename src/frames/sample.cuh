// A block picks the recipe of a segment, and with it the width of its elements if that is not given.
#pragma once

#include "frames/entropy/sample.cuh"
#include "frames/trial.cuh"

namespace zf::frames {

ZF_INLINE void sample_segment(const SampleParameters& job) {
  ZF_SHARED union {
    Trial trial;
    EntropySampler::Shared entropy;
  } shared;
  const u32 segment = block_column();
  const u8* raw = job.raw + segment * segment_bytes;
  const u32 bytes = bytes_in_segment(job.raw_bytes, segment);
  Choice& choice = job.choices[segment];
  // What any method must save to be worth its time, and what entropy coding must save beyond that.
  const u32 least_saving = bytes / 32;

  Forecast best{plain_recipe, padded(bytes)};
  u32 cost = bytes - least_saving;
  bool settled = false;
  ZF_NO_UNROLL
  for (u32 width = sizeof(u64); width != 0 && !settled; width /= 2) {
    if (job.width != 0 && width != job.width) continue;
    const Candidate& candidate = width == sizeof(u64) ? shared.trial.run<u64>(raw, bytes, width)
                                                      : shared.trial.run<u32>(raw, bytes, width);
    if (candidate.cost >= cost) continue;
    best = candidate.forecast;
    cost = candidate.cost;
    // Two narrow elements that are taken for one leave half of its bits, or else many outliers.
    settled = width >= 4 && cost < bytes / 2 - least_saving && !candidate.has_many_outliers;
    if (thread_index() == 0) choice.settings = candidate.settings;
    if (candidate.settings.listed != 0) shared.trial.write_list(choice.list);
  }
  if (!settled) {
    barrier();
    const Forecast entropy =
        EntropySampler::choose(shared.entropy, raw, bytes, job.width, choice.frequencies);
    if (entropy.stored_bytes + least_saving < cost) best = entropy;
  }
  if (thread_index() != 0) return;
  choice.recipe = best.recipe;
  job.forecasts[segment] = best;
}

}  // namespace zf::frames
