// zipflow-fuzz --target=NAME CORPUS [libFuzzer's flags] adds the target's first inputs to the folder CORPUS,
// and fuzzes it. Given files in place of the folder, it runs those. With no target, it lists them all.
#include <fstream>

#include "base/checksum.hpp"
#include "fuzz/mutations.hpp"
#include "fuzz/target.hpp"

namespace {

using namespace zipflow::testing;

std::optional<fuzz::Subject> subject;

void save(const Block& input, const std::filesystem::path& corpus) {
  std::ofstream(corpus / fmt::format("first-{:016x}", checksum(input)), std::ios::binary)
      .write(reinterpret_cast<const char*>(input.data()), std::ssize(input));
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  const std::vector<std::string> arguments(*words + 1, *words + *count);
  for (const fuzz::Subject& each : fuzz::all_subjects()) {
    if (arguments.empty()) fmt::print("{}\n", each.name());
    if (!arguments.empty() && arguments[0] == "--target=" + each.name()) subject = each;
  }
  if (arguments.empty()) std::exit(0);
  if (!subject || arguments.size() < 2) {
    fmt::print(stderr, "usage: zipflow-fuzz --target=NAME CORPUS|FILE... [libFuzzer's flags]\n");
    std::exit(2);
  }

  GTEST_FLAG_SET(throw_on_failure, true);  // the support code states some of its checks as expectations
  // It is never destroyed, since the library's own statics may go first.
  static const FakeCard& card = *new FakeCard;
  if (!std::filesystem::is_directory(arguments[1])) return 0;
  for (const Block& input : subject->first_inputs()) {
    save(input, arguments[1]);
    subject->run(input);
  }
  fuzz::stop_compiling(*card.gpu());
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(u8* bytes, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(u8* bytes, std::size_t size, std::size_t room, unsigned seed) {
  Random random(seed);
  if (!random.one_in(8)) return LLVMFuzzerMutate(bytes, size, room);
  const Block changed = fuzz::with_consistent_lie({bytes, bytes + size}, random);
  return std::copy_n(changed.begin(), std::min(changed.size(), room), bytes) - bytes;
}

extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
  subject->run({bytes, size});
  return 0;
}
