#include "scan/gpu/gpu_engine.hpp"

#include "scan/gpu/aggregator.hpp"
#include "scan/gpu/projector.hpp"

namespace zipflow::detail::scans {
namespace {

class GpuEngine final : public Engine {
 public:
  GpuEngine(const Job& job, Card& card) : job_(job), queue_(job_, card), resident_(queue_) {}

  Groups aggregate(Run& run) override { return aggregate_on_gpu(resident_, queue_, run); }
  OutputArray project(Run& run, Field& schema) override {
    return project_on_gpu(resident_, queue_, run, schema);
  }

 private:
  const Job job_;
  DeviceQueue queue_;
  Resident resident_;
};

}  // namespace

std::unique_ptr<Engine> make_gpu_engine(const Job& job, Card& card) {
  return std::make_unique<GpuEngine>(job, card);
}

}  // namespace zipflow::detail::scans
