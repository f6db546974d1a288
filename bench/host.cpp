// Large buffers, threads, scratch folders and child processes on Linux.
#include "host.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <future>
#include <sstream>
#include <string_view>
#include <system_error>
#include <thread>

namespace zipflow::bench {
namespace {

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

std::vector<char*> as_c_array(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1, nullptr);
  std::transform(strings.begin(), strings.end(), pointers.begin(), [](auto& text) { return text.data(); });
  return pointers;
}

void inherit_environment(std::vector<std::string>& variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto same_name = [&](auto& set) {
      return set.starts_with(variable.substr(0, variable.find('=') + 1));
    };
    if (std::none_of(variables.begin(), variables.end(), same_name)) variables.emplace_back(variable);
  }
}

void allow_every_thread(const cpu_set_t& cores) {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (sched_setaffinity(std::stoi(thread.path().filename()), sizeof cores, &cores) != 0 && errno != ESRCH)
      fail(errno, "cannot choose a thread's cores");
  }
}

}  // namespace

std::vector<Bytes> split(Bytes whole, std::size_t step) {
  std::vector<Bytes> parts;
  for (std::size_t start = 0; start < whole.size(); start += step) {
    parts.push_back(whole.subspan(start, std::min(step, whole.size() - start)));
  }
  return parts;
}

HostBuffer::HostBuffer(std::size_t size) {
  constexpr std::size_t huge_page = 2 * mib;
  const std::size_t mapped = round_up(size, huge_page) + huge_page;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail(errno, "cannot map " + std::to_string(size) + " bytes");
  mapping_.reset(start, [mapped](void* mapping) { munmap(mapping, mapped); });
  madvise(start, mapped, MADV_HUGEPAGE);
  bytes_ = {reinterpret_cast<std::byte*>(round_up(reinterpret_cast<std::uintptr_t>(start), huge_page)), size};
}

unsigned core_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

FewerCores::FewerCores(unsigned count) : count_(count) {
  if (count == 0) return;
  if (sched_getaffinity(0, sizeof before_, &before_) != 0) fail(errno, "cannot list the cores");
  cpu_set_t fewer{};
  for (int core = 0; core < CPU_SETSIZE && CPU_COUNT(&fewer) < int(count); ++core) {
    if (CPU_ISSET(core, &before_)) CPU_SET(core, &fewer);
  }
  allow_every_thread(fewer);
}

FewerCores::~FewerCores() {
  if (count_ != 0) allow_every_thread(before_);
}

BusyCores::BusyCores(unsigned count) {
  std::atomic<unsigned> started = 0;
  while (threads_.size() < count) {
    threads_.emplace_back([&started](const std::stop_token& stop) {
      ++started;
      while (!stop.stop_requested()) {
      }
    });
  }
  while (started < count) std::this_thread::yield();
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task, unsigned threads) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) task(index);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min<std::size_t>(count, threads)) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& other : others) other.get();
}

ScratchFolder::ScratchFolder(const std::filesystem::path& parent) {
  std::string pattern = parent / "scratch-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) fail(errno, "cannot make a folder in " + parent.string());
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::optional<std::filesystem::path> find_program(const std::string& name, const std::string& folders) {
  std::istringstream list(folders);
  for (std::string folder; std::getline(list, folder, ':');) {
    auto program = std::filesystem::path(folder) / name;
    if (!folder.empty() && access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::uint64_t run_program(std::vector<std::string> arguments, std::vector<std::string> variables) {
  inherit_environment(variables);
  const std::string& program = arguments.front();
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), nullptr, nullptr, as_c_array(arguments).data(),
                                as_c_array(variables).data());
  if (error != 0) fail(error, "cannot start " + program);

  int status = 0;
  rusage usage{};
  while (wait4(child, &status, 0, &usage) < 0) {
    if (errno != EINTR) fail(errno, "cannot wait for " + program);
  }
  if (WIFSIGNALED(status))
    throw std::runtime_error(program + " got signal " + std::to_string(WTERMSIG(status)));
  if (status != 0) throw std::runtime_error(program + " exited with " + std::to_string(WEXITSTATUS(status)));
  return usage.ru_maxrss * kib;
}

}  // namespace zipflow::bench
