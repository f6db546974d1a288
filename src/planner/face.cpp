#include "planner/face.hpp"

#include "encodings/registry.hpp"

namespace zipflow::detail {
namespace {

// Keeps what an encoding gives its children, and encodes none of it.
class ChildRecorder final : public ChildEncoder {
 public:
  Plan encode(u32 slot, const Numbers<u32>& input) override { return record(slot, input); }
  Plan encode(u32 slot, const Numbers<u64>& input) override { return record(slot, input); }
  Plan encode(u32, const Strings& input) override {
    entries = input.count();
    return {};
  }
  const SourceValues& source() override { return no_source_; }
  Prices prices() const override { return {}; }
  Sharing sharing(u32) const override { return Sharing::forbidden; }
  void take_turn(const Turn&) override {}

  std::array<Array<u64>, 2> words;
  u32 entries = 0;

 private:
  template <class T>
  Plan record(u32 slot, const Numbers<T>& input) {
    words.at(slot).resize(input.values.size());
    std::ranges::transform(input.values, words[slot].begin(), extension_for(sizeof(T), true));
    return {};
  }

  SourceValues no_source_;
};

template <class T>
Face number_face(const Numbers<T>& numbers, bool is_signed) {
  if (numbers.floating) {
    ChildRecorder children;
    root_for(Aspect::digits, Family::numbers)->numbers<T>().encode(numbers, children);
    auto& [digits, corrections] = children.words;
    // Any double is a decimal of 17 digits.
    constexpr u32 most_digit_bits = 46;
    std::size_t decimals = 0;
    for (std::size_t i = 0; i < digits.size(); ++i)
      decimals += corrections[i] == 0 && to_zigzag(digits[i]) >> most_digit_bits == 0 ? 1 : 0;
    if (2 * decimals > digits.size()) return {Aspect::digits, Family::numbers, std::move(digits)};
  }
  Face face{.words = Array<u64>(numbers.values.size())};
  std::ranges::transform(numbers.values, face.words.begin(), extension_for(numbers.width, is_signed));
  return face;
}

}  // namespace

Face face_of(const Numbers<u32>& numbers, bool is_signed) { return number_face(numbers, is_signed); }
Face face_of(const Numbers<u64>& numbers, bool is_signed) { return number_face(numbers, is_signed); }

Face face_of(const Strings& strings) {
  const RangeFunctions& dict = root_for(Aspect::codes, Family::strings)->ranges;
  ChildRecorder children;
  if (dict.estimate(strings)) dict.encode(strings, children);
  return {Aspect::codes, Family::strings, std::move(children.words[child_for(Aspect::codes) - 1]),
          children.entries};
}

const Encoding* root_for(Aspect aspect, Family family) {
  if (aspect == Aspect::values) return nullptr;
  return find_encoding(aspect == Aspect::digits ? "alp" : "dict", family);
}

u32 child_for(Aspect aspect) {
  if (aspect == Aspect::values) return 0;
  return aspect == Aspect::digits ? 1 : 2;
}

Extension extension_for(u32 width, bool is_signed) {
  if (width == sizeof(u64)) return {};
  const u64 top = u64{1} << (8 * width - 1);
  return {2 * top - 1, is_signed ? top : 0};
}

}  // namespace zipflow::detail
