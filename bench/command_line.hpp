// The program's options and their help.
#pragma once

#include "settings.hpp"

namespace zipflow::bench {

// Throws a UsageError. Empty if it has printed the help.
std::optional<Settings> read_command_line(int argc, char** argv);

}  // namespace zipflow::bench
