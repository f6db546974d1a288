// What a card's attributes say of the room for kernels. Schedules follow from these, never from a name.
#pragma once

#include "base/numbers.hpp"

namespace zipflow::detail {

// Where there is no card to ask, they are those of sm_90.
struct CardLimits {
  u32 processors = 132;
  // Of one processor, for all its blocks together.
  u32 threads = 2048;
  u32 blocks = 32;
  u32 registers = 65536;
  u32 shared_bytes = 228 * kibibyte;
  // Of one block.
  u32 block_threads = 1024;
  u32 block_shared_bytes = 48 * kibibyte;
  u32 reserved_shared_bytes = kibibyte;  // which the driver adds to the block's own
};

}  // namespace zipflow::detail
