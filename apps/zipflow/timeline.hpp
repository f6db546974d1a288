// The file that `--trace` writes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "zipflow/error.hpp"
#include "zipflow/trace.hpp"

namespace zipflow::cli {

// With no path, or no trace, it does nothing.
class TimelineFile {
 public:
  // Throws now if it could not be written later.
  TimelineFile(std::optional<std::string> path, const std::vector<std::string>& inputs, bool overwrite);

  void write(const std::shared_ptr<Trace>& trace) const;
  // Work that fails midway leaves its timeline. Work that was refused has none.
  void write_after(const Error& failure, const std::shared_ptr<Trace>& trace) const;

 private:
  std::optional<std::string> path_;
  bool overwrite_;
};

}  // namespace zipflow::cli
