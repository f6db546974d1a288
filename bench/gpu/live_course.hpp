// A `live` case with its memory in place, and the ways to move it over the link.
#pragma once

#include <optional>

#include "gpu/live_input.hpp"
#include "gpu/staged.hpp"
#include "zipflow/transfer.hpp"

namespace zipflow::bench {

class LiveCourse {
 public:
  enum class Way { zipflow, forced, raw, staged };

  struct Run {
    std::vector<double> step_ms;  // for each batch, or one for all
    std::uint64_t sent_bytes = 0;
    std::vector<Bytes> outputs;
    std::vector<RawBuffer> expected;
    std::vector<Batch> results;
  };

  LiveCourse(const Gpu& gpu, const LiveCase& which, const LiveInput& input);

  // Into poisoned memory, which the next run takes back. Only the run itself has the case's cores and load.
  Run run(Way way, bool batch_by_batch, const std::shared_ptr<Trace>& trace = nullptr);
  bool is_right(const Run& run) const;
  std::string describe_staged() const { return staged_.value().describe(); }

 private:
  class Landing;

  void poison() const;
  double transfer(std::size_t first, std::size_t end, const std::shared_ptr<Trace>& trace, Run& run);
  double copy(Way way, std::size_t first, std::size_t end, Run& run);

  const Gpu& gpu_;
  const LiveCase& case_;
  const LiveInput& input_;
  const Arena::Scope scope_;
  HostBuffer host_output_;
  std::vector<Pin> pins_;
  std::shared_ptr<Landing> landing_;
  std::optional<Batch> on_device_;  // the source of a case that goes to the host
  std::optional<StagedCopier> staged_;
};

}  // namespace zipflow::bench
