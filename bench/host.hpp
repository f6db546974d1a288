// What the benchmarks need of the host: large buffers, threads, scratch folders and child processes.
#pragma once

#include <sched.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace zipflow::bench {

using Bytes = std::span<std::byte>;

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;

// Written over an output before the run that must fill it.
constexpr int poison_byte = 0xA5;

constexpr std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

// Consecutive parts of `step` bytes; the last may be shorter.
std::vector<Bytes> split(Bytes whole, std::size_t step);

// Zeroed memory on huge pages, which are many times faster to pin than small ones.
class HostBuffer {
 public:
  HostBuffer() = default;
  explicit HostBuffer(std::size_t size);
  // Stands for memory that another keeps alive.
  explicit HostBuffer(Bytes borrowed) : bytes_(borrowed) {}
  Bytes bytes() const { return bytes_; }
  // Some of the same memory.
  HostBuffer part(std::size_t start, std::size_t size) const {
    HostBuffer some = *this;
    some.bytes_ = bytes_.subspan(start, size);
    return some;
  }
  HostBuffer first(std::size_t size) const { return part(0, size); }

 private:
  std::shared_ptr<void> mapping_;
  Bytes bytes_;
};

unsigned core_count();

// Keeps every thread of the process to its first `count` cores while it lives; 0 changes nothing.
class FewerCores {
 public:
  explicit FewerCores(unsigned count);
  FewerCores(const FewerCores&) = delete;
  FewerCores& operator=(const FewerCores&) = delete;
  ~FewerCores();

 private:
  unsigned count_;
  cpu_set_t before_{};
};

// Threads that spin while it lives, as other programs' would. They have all started by the time that it is
// made.
class BusyCores {
 public:
  explicit BusyCores(unsigned count);

 private:
  std::vector<std::jthread> threads_;
};

// Runs task(0) to task(count - 1). Rethrows if any of them throws.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task,
                  unsigned threads = core_count());

// A new folder that is removed with the object.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// In the first of the folders, which stand between colons, that has it.
std::optional<std::filesystem::path> find_program(const std::string& name, const std::string& folders);
// Empty if it is not set.
std::string environment_variable(const char* name);
std::filesystem::path this_program();

// Runs a program without a shell and throws unless it succeeds. `variables` (NAME=VALUE) override the
// environment. Returns its peak resident bytes, which Linux starts from this process's own peak.
std::uint64_t run_program(std::vector<std::string> arguments, std::vector<std::string> variables = {});

}  // namespace zipflow::bench
