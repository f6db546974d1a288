// What an emulated kernel calls in the test program that loaded it.
#pragma once

struct EmulatorPlace {
  unsigned thread;
  unsigned column;
  unsigned row;
};

#pragma GCC visibility push(default)
extern "C" {
const EmulatorPlace* zf_emulator_place();
// Waits for the block; true if any thread voted so.
bool zf_emulator_barrier(bool vote);
// Waits for the warp, and returns what each lane gave.
const unsigned long long* zf_emulator_exchange(unsigned long long value);
}
#pragma GCC visibility pop
