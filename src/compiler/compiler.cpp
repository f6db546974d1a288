#include "compiler/compiler.hpp"

#include <mutex>
#include <unordered_map>

namespace zipflow::detail {
namespace {

constexpr std::size_t most_remembered = 4096;

struct Remembered {
  Shape shape;
  Tuning tuning;
  std::shared_ptr<const GeneratedProgram> program;
};

struct Memo {
  std::mutex mutex;
  std::unordered_multimap<u64, Remembered> programs;
};

}  // namespace

std::shared_ptr<const GeneratedProgram> generate(const Shape& shape, const Tuning& tuning) {
  static Memo& memo = *new Memo;
  const std::lock_guard lock(memo.mutex);
  const u64 hash = shape.hash();
  for (auto [entry, end] = memo.programs.equal_range(hash); entry != end; ++entry) {
    if (entry->second.shape == shape && entry->second.tuning == tuning) return entry->second.program;
  }

  auto program = std::make_shared<GeneratedProgram>(GeneratedProgram{split_into_kernels(shape, tuning.fuse)});
  for (const Kernel& kernel : program->kernels) {
    program->schedules.push_back(pick_schedule(kernel.shape, tuning));
    program->sources.push_back(emit_source(kernel.shape, program->schedules.back()));
  }
  if (memo.programs.size() >= most_remembered) memo.programs.clear();
  memo.programs.emplace(hash, Remembered{shape, tuning, program});
  return program;
}

}  // namespace zipflow::detail
