#include "device/timeline.hpp"

#include <algorithm>

namespace zipflow::detail {

ActivityInfo info_of(Activity activity) {
  switch (activity) {
    case Activity::lay_out:
      return {"lay out", Resource::set_up};
    case Activity::lower:
      return {"lower", Resource::set_up};
    case Activity::allocate:
      return {"allocate", Resource::set_up};
    case Activity::survey:
      return {"survey", Resource::set_up};
    case Activity::queue:
      return {"queue", Resource::set_up};
    case Activity::compile:
      return {"compile", Resource::compiler};
    case Activity::tune:
      return {"tune", Resource::tuner};
    case Activity::input:
      return {"next batch", Resource::input};
    case Activity::read:
      return {"read and check", Resource::cpu, "reading"};
    case Activity::stage:
      return {"stage", Resource::cpu, "copying"};
    case Activity::encode:
      return {"encode", Resource::cpu, "encoding"};
    case Activity::decode:
      return {"decode", Resource::cpu, "decoding"};
    case Activity::copy_raw:
      return {"copy raw", Resource::link};
    case Activity::copy_encoded:
      return {"copy encoded", Resource::link};
    case Activity::encode_over_link:
      return {"encode over the link", Resource::link};
    case Activity::decode_over_link:
      return {"decode over the link", Resource::link};
    case Activity::gpu_encode:
      return {"encode kernels", Resource::gpu, "encoding"};
    case Activity::gpu_decode:
      return {"decode kernels", Resource::gpu, "decoding"};
    case Activity::wait:
      break;
  }
  return {"wait", Resource::none};
}

u32 Timeline::take_slot() {
  const std::lock_guard lock(mutex_);
  const std::size_t slot = std::find(taken_slots_.begin(), taken_slots_.end(), false) - taken_slots_.begin();
  if (slot == taken_slots_.size()) taken_slots_.emplace_back();
  taken_slots_[slot] = true;
  return slot;
}

void Timeline::add(TimedCall call) {
  const std::lock_guard lock(mutex_);
  taken_slots_[call.slot] = false;
  calls_.push_back(std::move(call));
}

}  // namespace zipflow::detail
