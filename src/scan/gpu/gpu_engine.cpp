#include "scan/gpu/gpu_engine.hpp"

namespace zipflow::detail::scans {

std::unique_ptr<Engine> make_gpu_engine(const Job&, std::shared_ptr<Card>) {
  fail(ErrorCode::unsupported, "scans run only on the CPU");
}

}  // namespace zipflow::detail::scans
