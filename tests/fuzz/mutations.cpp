#include "fuzz/mutations.hpp"

#include <algorithm>
#include <array>

namespace zipflow::testing::fuzz {
namespace {

constexpr u8 continues = 0x80;

Block varint_of(u64 number) {
  Block bytes;
  for (; number >= continues; number >>= 7) bytes.push_back(number | continues);
  bytes.push_back(number);
  return bytes;
}

Block with_changed_byte(Block input, Random& random) {
  const auto place = input.begin() + random.below(input.size());
  const std::array<int, 5> bytes{0, 0xff, *place + 1, *place ^ 1 << random.below(8), random.pick(input)};
  if (random.one_in(10)) {
    input.erase(place);
  } else if (random.one_in(10)) {
    input.insert(place, random.pick(bytes));
  } else {
    *place = random.pick(bytes);
  }
  return input;
}

}  // namespace

Block with_consistent_lie(const Block& input, Random& random) {
  if (input.empty()) return input;
  // Footers come last.
  const auto first = input.end() - 1 - random.below(1 + random.below(input.size()));
  const auto last = std::find_if(first, input.end() - 1, [](u8 byte) { return byte < continues; });
  const std::span truth(first, last + 1);
  const u64 near_a_power = (u64{2} << random.below(random.one_in(2) ? 14 : 64)) - random.below(3);
  const Block lie = varint_of(random.one_in(3) ? *first + random.below(5) - 2 : near_a_power);

  Block output(input.begin(), first);
  for (std::span rest(first, input.end()); !rest.empty();) {
    const bool matches = rest.size() >= truth.size() && std::ranges::equal(rest.first(truth.size()), truth);
    const std::span<const u8> next = matches ? lie : rest.first(1);
    output.insert(output.end(), next.begin(), next.end());
    rest = rest.subspan(matches ? truth.size() : 1);
  }
  return output;
}

Block mutated(Block input, Random& random) {
  for (u64 left = 1 + random.below(3); left > 0 && !input.empty(); --left)
    input = random.one_in(5) ? with_consistent_lie(input, random) : with_changed_byte(input, random);
  return input;
}

}  // namespace zipflow::testing::fuzz
