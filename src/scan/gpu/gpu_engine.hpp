// Scans on a GPU, with the query compiled into the kernels that decode.
#pragma once

#include "scan/engine.hpp"

namespace zipflow::detail::scans {

std::unique_ptr<Engine> make_gpu_engine(const Job& job, std::shared_ptr<Card> card);

}  // namespace zipflow::detail::scans
