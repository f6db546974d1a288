// The one exception that ZipFlow throws.
#pragma once

#include <stdexcept>
#include <string>

namespace zipflow {

// The numbers never change.
enum class ErrorCode {
  invalid_argument = 1,  // an unknown column, a malformed plan, an Arrow array that breaks the specification
  unsupported = 2,       // a type, a size or a format version that this release does not handle
  corrupt = 3,           // damaged or cut bytes
  io = 4,                // the operating system or the input stream refused
  out_of_memory = 5,     // an allocation failed, or the work does not fit the memory limit
  no_device = 6,         // a GPU was asked for and cannot be used
  device = 7,            // the driver or the kernel compiler failed
  too_small = 8,         // the output or the scratch that the caller gave cannot hold what it must
  cancelled = 9,         // the caller asked for a stop
};

// `what()` is one line that names the file, the place and the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace zipflow
