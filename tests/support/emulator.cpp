#include "support/emulator.hpp"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <boost/context/fiber.hpp>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <sstream>

#include "base/checksum.hpp"
#include "base/error.hpp"
#include "compiler/source.hpp"
#include "support/emulator_calls.hpp"

namespace zipflow::testing {
namespace {

using namespace detail;
namespace fs = std::filesystem;
using Fiber = boost::context::fiber;
using Entry = void (*)(const u64*, u32*);

constexpr u32 warp_size = 32;
constexpr std::size_t stack_bytes = 256 * kibibyte;

[[noreturn]] void abort_kernel(const char* cause) {
  fmt::print(stderr, "emulator: {}\n", cause);
  std::abort();
}

std::vector<u32> shuffled(u32 count, std::mt19937_64& random) {
  std::vector<u32> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  return order;
}

// Fibers are made once and never end; each runs the current kernel whenever it is resumed from `finished`.
class Machine {
 public:
  enum class Stop { finished, barrier, exchange };

  static Machine& get() {
    static Machine& machine = *new Machine;
    return machine;
  }

  void run(Entry entry, Grid grid, const u64* arguments, u32* status, std::mt19937_64& random) {
    const std::lock_guard lock(mutex_);
    kernel_ = [=] { entry(arguments, status); };
    while (fibers_.size() < grid.threads) {
      fibers_.emplace_back(std::allocator_arg, boost::context::fixedsize_stack(stack_bytes),
                           [this](Fiber&& scheduler) -> Fiber {
                             scheduler_ = std::move(scheduler);
                             while (true) {
                               kernel_();
                               yield(Stop::finished);
                             }
                           });
    }
    for (const u32 block : shuffled(grid.columns * grid.rows, random)) {
      place = {0, block % grid.columns, block / grid.columns};
      while (run_to_barrier(grid.threads, random)) any_vote = std::exchange(votes, false);
    }
  }

  void yield(Stop stop) {
    stop_ = stop;
    scheduler_ = std::move(scheduler_).resume();
  }

  EmulatorPlace place{};
  bool votes = false;
  bool any_vote = false;
  std::array<unsigned long long, warp_size> given{};
  std::array<unsigned long long, warp_size> exchanged{};

 private:
  static void agree(std::optional<Stop>& common, Stop stop) {
    if (common && *common != stop) abort_kernel("threads disagree on a barrier or a shuffle");
    common = stop;
  }

  Stop run_warp(u32 warp, std::mt19937_64& random) {
    const std::vector<u32> lanes = shuffled(warp_size, random);
    while (true) {
      std::optional<Stop> common;
      for (const u32 lane : lanes) {
        place.thread = warp * warp_size + lane;
        fibers_[place.thread] = std::move(fibers_[place.thread]).resume();
        agree(common, stop_);
      }
      if (common != Stop::exchange) return *common;
      exchanged = given;
    }
  }

  // False once the block has finished.
  bool run_to_barrier(u32 threads, std::mt19937_64& random) {
    std::optional<Stop> common;
    for (const u32 warp : shuffled(threads / warp_size, random)) agree(common, run_warp(warp, random));
    return common == Stop::barrier;
  }

  std::mutex mutex_;
  std::function<void()> kernel_;
  std::vector<Fiber> fibers_;
  Fiber scheduler_;
  Stop stop_ = Stop::finished;
};

class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& contents) {
    static std::atomic<u64> count;
    path_ = fs::temp_directory_path() / fmt::format("zipflow-emulator-{}-{}", getpid(), count++);
    std::ofstream(path_, std::ios::binary) << contents;
  }
  ~TemporaryFile() { unlink(path_.c_str()); }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

std::string read_file(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

// The sanitizers' run time is already in the test program, so the library links against nothing.
std::vector<std::string> compile_command() {
  std::vector<std::string> command{ZIPFLOW_COMPILER,
                                   "-std=c++17",
                                   "-O0",
                                   "-shared",
                                   "-fPIC",
                                   "-nostdlib",
                                   "-pipe",
                                   "-fno-exceptions",
                                   "-fvisibility=hidden",
                                   "-ffp-contract=off"};
  for (const char* folder : {"tests/support/emulated", "tests", "src"})
    command.push_back(fmt::format("-I{}/{}", ZIPFLOW_ROOT, folder));
#ifdef ZIPFLOW_SANITIZE
  command.insert(command.end(), {"-fsanitize=address,alignment,bounds,shift", "-fno-sanitize-recover=all"});
#elif defined(ZIPFLOW_FUZZ)
  // Here a kernel runs a million times, and its coverage guides the search.
  command.insert(command.end(),
                 {"-O1", "-gline-tables-only", "-fsanitize=address,alignment,array-bounds,shift",
                  "-fno-sanitize-recover=all", "-fsanitize-coverage=inline-8bit-counters,pc-table"});
#endif
  return command;
}

}  // namespace

std::string emulator_identity() {
  std::string identity = fmt::format(
      "emulator {:016x}", checksum(read_file(ZIPFLOW_ROOT "/tests/support/emulated/simt/simt.cuh")));
  for (const std::string& word : compile_command()) identity += " " + word;
  return identity;
}

bool run_program(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  return posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ) == 0 &&
         waitpid(child, &status, 0) >= 0 && status == 0;
}

std::string compile_for_emulator(const std::string& source) {
  const TemporaryFile input(source);
  const TemporaryFile output("");
  std::vector<std::string> command = compile_command();
  command.insert(command.end(), {"-x", "c++", input.path(), "-o", output.path()});
  if (!run_program(command)) fail(ErrorCode::device, "the emulator cannot compile:\n{}", source);
  return read_file(output.path());
}

// Libraries stay open, so each is opened once however many fake cards ask for it.
Function load_into_emulator(const std::string& image) {
  static std::mutex mutex;
  static std::map<u64, Function> loaded;
  const std::lock_guard lock(mutex);
  Function& function = loaded[checksum(image)];
  if (function != nullptr) return function;
  const TemporaryFile file(image);
  void* library = dlopen(file.path().c_str(), RTLD_NOW);
  if (library == nullptr) fail(ErrorCode::device, "the emulator cannot load a kernel: {}", dlerror());
  return function = dlsym(library, kernel_name);
}

void emulate(Function function, Grid grid, const u64* arguments, u32* status, std::mt19937_64& random) {
  Machine::get().run(reinterpret_cast<Entry>(function), grid, arguments, status, random);
}

}  // namespace zipflow::testing

using zipflow::testing::Machine;

const EmulatorPlace* zf_emulator_place() { return &Machine::get().place; }

bool zf_emulator_barrier(bool vote) {
  Machine& machine = Machine::get();
  machine.votes |= vote;
  machine.yield(Machine::Stop::barrier);
  return machine.any_vote;
}

const unsigned long long* zf_emulator_exchange(unsigned long long value) {
  Machine& machine = Machine::get();
  machine.given[machine.place.thread % zipflow::testing::warp_size] = value;
  machine.yield(Machine::Stop::exchange);
  return machine.exchanged.data();
}
