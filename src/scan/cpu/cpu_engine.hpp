// Scans on CPU threads, a slice to a thread and a tile at a time.
#pragma once

#include "scan/engine.hpp"

namespace zipflow::detail::scans {

std::unique_ptr<Engine> make_cpu_engine(const Job& job);

}  // namespace zipflow::detail::scans
