#include "signals.hpp"

#include <unistd.h>

#include <array>
#include <climits>

namespace zfzip {
namespace {

constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};

std::array<char, PATH_MAX> doomed_path{};

// The program still dies of the signal, so that its parent can tell.
void remove_and_end(int number) {
  if (doomed_path[0] != '\0') unlink(doomed_path.data());
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void remove_on_signal(const std::string& path) {
  doomed_path[path.copy(doomed_path.data(), doomed_path.size() - 1)] = '\0';
  if (path.empty()) return;
  for (const int number : ending_signals) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(number, remove_and_end) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

HeldSignals::HeldSignals() {
  sigset_t held;
  sigemptyset(&held);
  for (const int number : ending_signals) sigaddset(&held, number);
  pthread_sigmask(SIG_BLOCK, &held, &before_);
}

HeldSignals::~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace zfzip
