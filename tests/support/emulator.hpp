// Runs generated kernels on the CPU, under the sanitizers that the tests are built with.
// Blocks, warps and lanes run in shuffled order, and each warp runs as far ahead as barriers let it, so a
// missing barrier gives wrong bytes. A barrier or a shuffle that not every thread reaches ends the program.
#pragma once

#include <random>
#include <string>

#include "device/gpu.hpp"

namespace zipflow::testing {

std::string emulator_identity();
// With the host's compiler, to a shared library.
std::string compile_for_emulator(const std::string& source);
detail::Function load_into_emulator(const std::string& image);
void emulate(detail::Function function, detail::Grid grid, const detail::u64* arguments, detail::u32* status,
             std::mt19937_64& random);

// Whether it ran and ended with status 0.
bool run_program(std::vector<std::string> command);

}  // namespace zipflow::testing
