#include "timeline.hpp"

#include "process.hpp"
#include "zipflow/output_file.hpp"

namespace zipflow::cli {

TimelineFile::TimelineFile(std::optional<std::string> path, const std::vector<std::string>& inputs,
                           bool overwrite)
    : path_(std::move(path)), overwrite_(overwrite) {
  if (!path_) return;
  check_output(*path_, inputs, overwrite);
  const OutputFile can_be_written(*path_, overwrite);
}

void TimelineFile::write(const std::shared_ptr<Trace>& trace) const {
  if (!path_ || !trace) return;
  const std::string json = trace->json();
  defer_interrupts();
  OutputFile file(*path_, overwrite_);
  file.write(std::as_bytes(std::span(json)));
  throw_if_interrupted();
  file.commit();
}

void TimelineFile::write_after(const Error& failure, const std::shared_ptr<Trace>& trace) const {
  try {
    if (failure.code() != ErrorCode::invalid_argument) write(trace);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the work's failure is the one to report
  }
}

}  // namespace zipflow::cli
