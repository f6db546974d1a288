#include "compiler/compiler.hpp"

#include <mutex>
#include <unordered_map>

namespace zipflow::detail {
namespace {

constexpr std::size_t most_remembered = 4096;

struct Remembered {
  Shape shape;
  bool fuse;
  std::shared_ptr<const GeneratedProgram> program;
};

struct Memo {
  std::mutex mutex;
  std::unordered_multimap<u64, Remembered> programs;
};

}  // namespace

std::shared_ptr<const ScheduledKernel> schedule_kernel(const Shape& shape, const Schedule& schedule) {
  return std::make_shared<const ScheduledKernel>(
      ScheduledKernel{shape, schedule, emit_source(shape, schedule)});
}

std::shared_ptr<const GeneratedProgram> generate(const Shape& shape, bool fuse) {
  static Memo& memo = *new Memo;
  const std::lock_guard lock(memo.mutex);
  const u64 hash = shape.hash();
  for (auto [entry, end] = memo.programs.equal_range(hash); entry != end; ++entry) {
    if (entry->second.shape == shape && entry->second.fuse == fuse) return entry->second.program;
  }

  auto program = std::make_shared<GeneratedProgram>(GeneratedProgram{split_into_kernels(shape, fuse)});
  for (const Kernel& kernel : program->kernels)
    program->generic.push_back(schedule_kernel(kernel.shape, pick_schedule(kernel.shape, {})));
  if (memo.programs.size() >= most_remembered) memo.programs.clear();
  memo.programs.emplace(hash, Remembered{shape, fuse, program});
  return program;
}

}  // namespace zipflow::detail
