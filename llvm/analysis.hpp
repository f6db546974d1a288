// Finds the pattern of each function that loops. A result is plain data, and outlives the IR.
//
// A pattern better than serial is a proof: whatever is not understood is serial.
#pragma once

#include <string>
#include <vector>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace zipflow::cc {

struct Facts;

// From the best to the worst.
enum class Pattern { parallel, grouped, serial };

inline const char* name_of(Pattern pattern) {
  constexpr const char* names[] = {"parallel", "grouped", "serial"};
  return names[static_cast<int>(pattern)];
}

// A kind of finding, and the best pattern that it leaves possible.
struct Cause {
  const char* name;
  Pattern pattern;
  bool runs_on_gpu = true;
};

namespace causes {
inline constexpr Cause independent{"independent", Pattern::parallel};
inline constexpr Cause scan{"scan", Pattern::grouped};
inline constexpr Cause position{"position", Pattern::grouped};
inline constexpr Cause recurrence{"recurrence", Pattern::serial};
inline constexpr Cause floating_point{"floating-point", Pattern::serial};
inline constexpr Cause early_exit{"early-exit", Pattern::serial};
inline constexpr Cause aliasing{"aliasing", Pattern::serial};
inline constexpr Cause back_reference{"back-reference", Pattern::serial};
inline constexpr Cause same_place{"same-place", Pattern::serial};
inline constexpr Cause last_value{"last-value", Pattern::serial};
inline constexpr Cause several_loops{"several-loops", Pattern::serial};
inline constexpr Cause control_flow{"control-flow", Pattern::serial};
inline constexpr Cause ordered_access{"ordered-access", Pattern::serial};
inline constexpr Cause call{"call", Pattern::serial, false};
inline constexpr Cause library_call{"library-call", Pattern::serial, false};
inline constexpr Cause allocation{"allocation", Pattern::serial, false};
}  // namespace causes

struct Finding {
  Cause cause;
  unsigned line;  // in the function's file; 0 with no debug information
  std::string message;

  bool operator==(const Finding& other) const { return line == other.line && message == other.message; }
};

struct Report {
  std::string symbol;
  std::string name;  // as in the source
  std::string file;
  unsigned line = 0;
  std::vector<Finding> findings;  // at least one, and the worst first

  Pattern pattern() const { return findings.front().cause.pattern; }
};

// Takes IR as Clang emits it, and leaves it unchanged. Lists the functions that loop or call a library's
// decoder.
std::vector<Report> analyse(const llvm::Module& module);
// Takes a function of a PlainCopy.
Report analyse(const llvm::Function& simplified, const Facts& facts);

}  // namespace zipflow::cc
