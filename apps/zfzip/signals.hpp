// Removes a temporary file when a signal ends the program.
#pragma once

#include <csignal>
#include <string>

namespace zfzip {

// One file at a time, and none if the path is empty. Call it while signals are held and no other thread runs.
void remove_on_signal(const std::string& path);

// While it lives, the signals that end a program wait.
class HeldSignals {
 public:
  HeldSignals();
  ~HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

 private:
  sigset_t before_{};
};

}  // namespace zfzip
