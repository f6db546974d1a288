// The command's dealings with the system: signals, progress on a terminal, and the paths that it may write.
#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

namespace zipflow::cli {

// Not a std::exception, so that nothing on its way to `main` takes it for a failure.
struct Interrupted {
  int signal;
};

// From now on Ctrl-C, SIGTERM and SIGHUP wait for `throw_if_interrupted`, so that destructors can discard a
// partial output. A second signal ends the process at once.
void defer_interrupts();
void throw_if_interrupted();
// Gets a request when a signal has been deferred, for calls that may be long.
std::stop_token interrupt_token();

// Throws unless `output` may be created or replaced. The library checks again when the file gets its name.
void check_output(const std::string& output, const std::vector<std::string>& inputs, bool overwrite);

// Notes wait for success, so that a failure is one line.
void print_notes(const std::vector<std::string>& notes);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// A line on standard error that is rewritten in place and erased at the end. Silent unless that is a
// terminal.
class Progress {
 public:
  Progress() = default;
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Long work reports here between its steps, so this is also where an interrupt takes effect.
  void update(const char* verb, std::uint64_t rows);

 private:
  Stopwatch since_shown_;
  bool shown_ = false;
};

}  // namespace zipflow::cli
