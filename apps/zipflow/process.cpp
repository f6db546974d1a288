// The command's dealings with the system: signals, progress on a terminal, and the paths that it may write.
#include "process.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "errors.hpp"
#include "text.hpp"

namespace zipflow::cli {
namespace {

std::atomic<int> pending_signal = 0;
// The library registers no callback on its tokens, so a request only sets a flag.
std::stop_source interrupts;

// A folder stands for all that is below it, but for names that start with a dot or an underscore.
bool is_among(const std::filesystem::path& file, const std::string& input) {
  std::error_code ignored;
  for (auto path = canonical(file, ignored); !equivalent(path, input, ignored); path = path.parent_path()) {
    if (!path.has_relative_path() || path.filename().string().find_first_of("._") == 0) return false;
  }
  return true;
}

}  // namespace

void defer_interrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int signal) {
    pending_signal = signal;
    interrupts.request_stop();
  };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited = {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);  // as under nohup
  }
}

void throw_if_interrupted() {
  if (pending_signal != 0) throw Interrupted{pending_signal};
}

std::stop_token interrupt_token() { return interrupts.get_token(); }

void check_output(const std::string& output, const std::vector<std::string>& inputs, bool overwrite) {
  std::error_code ignored;
  const auto status = std::filesystem::status(output, ignored);
  if (!exists(status)) return;
  for (const std::string& input : inputs) {
    if (is_among(output, input)) fail("{}: the output is also an input", output);
  }
  if (!is_regular_file(status)) fail("{}: exists and is not a regular file", output);
  if (!overwrite) fail("{}: already exists; --force replaces it", output);
}

void print_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) fmt::print(stderr, "zipflow: note: {}\n", printable(note));
}

Progress::~Progress() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

void Progress::update(const char* verb, std::uint64_t rows) {
  constexpr double seconds_between_updates = 0.1;
  throw_if_interrupted();
  if (shown_ ? since_shown_.seconds() < seconds_between_updates : isatty(STDERR_FILENO) == 0) return;
  std::fprintf(stderr, "\r%s: %s\x1b[K", verb, format_count(rows, "row").c_str());
  since_shown_ = {};
  shown_ = true;
}

}  // namespace zipflow::cli
