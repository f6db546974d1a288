#include "fuzz/recipes.hpp"

#include <cmath>

namespace zipflow::testing::fuzz {
namespace {

// A step is four bytes: its kind with a shift for the count above it, the count, and two of an argument.
enum Kind : u8 { literal, spelled, ramp, noise, walk, skewed, copy, few, scale, doubles, floats, kinds };
constexpr u64 shift_place = 32;

class Cook {
 public:
  Cook(Input recipe, u64 most) : steps_(recipe), most_(most) {}

  Values run() {
    while (!steps_.is_used_up() && values_.size() < most_) {
      const u64 first = steps_.take(1);
      const u64 count = (steps_.take(1) + 1) << first / shift_place;
      step(static_cast<Kind>(first % shift_place % kinds), count, steps_.take(2));
    }
    return values_;
  }

 private:
  void step(Kind kind, u64 count, u64 argument) {
    const u64 base = earlier(0);
    const u64 mask = ~u64{0} >> (63 - argument % 64);
    const double divisor = std::pow(10.0, argument % 24);
    switch (kind) {
      case literal:
        return add(1, [&] { return steps_.take(sizeof(u64)); });
      case spelled:
        return add(count, [&] { return steps_.take(1); });
      case ramp:
        return add(count, [&] { return earlier(0) + static_cast<std::int16_t>(argument); });
      case noise:
        return add(count, [&] { return base + (random_.next() & mask); });
      case walk:
        return add(count, [&] { return earlier(0) + (random_.next() & mask); });
      case skewed:
        return add(count,
                   [&] { return base + (random_.next() & mask >> std::countr_zero(random_.next()) % 64); });
      case copy:
        return add(count, [&] { return earlier(argument); });
      case few:
        return add(count, [&] { return mix(random_.below(argument + 1)); });
      case scale:
        return change(count, [&](i64 value) { return static_cast<u64>(value) * argument; });
      case doubles:
        return change(count,
                      [&](i64 value) { return std::bit_cast<u64>(static_cast<double>(value) / divisor); });
      default:
        return change(count, [&](i64 value) {
          return u64{std::bit_cast<u32>(static_cast<float>(static_cast<double>(value) / divisor))};
        });
    }
  }

  u64 earlier(u64 back) const { return back < values_.size() ? values_[values_.size() - 1 - back] : 0; }

  void add(u64 count, const std::function<u64()>& next) {
    for (; count > 0 && values_.size() < most_; --count) values_.push_back(next());
  }

  void change(u64 count, const std::function<u64(i64)>& changed) {
    for (u64& value : std::span(values_).last(std::min<u64>(count, values_.size()))) value = changed(value);
  }

  Settings steps_;
  u64 most_;
  Random random_{0};
  Values values_;
};

Block step_of(Kind kind, u8 argument, u8 shift = 2) {
  return {static_cast<u8>(kind + shift * shift_place), 255, argument, 0};
}

}  // namespace

Values values_from(Input recipe, u64 most) { return Cook(recipe, most).run(); }

Inputs sample_recipes() {
  const Block words = concatenated({{spelled, 22, 0, 0}, to_block("north\nnorth by west\nup\n")});
  const Block largest = concatenated({step_of(literal, 0), block_of({INT64_MAX}, sizeof(u64))});
  return {concatenated({words, step_of(copy, 22)}),
          concatenated({step_of(ramp, 3), step_of(ramp, 0), largest, step_of(walk, 2)}),
          concatenated({step_of(noise, 12), step_of(doubles, 2)}),
          concatenated({step_of(skewed, 9), step_of(floats, 1)}),
          concatenated({step_of(skewed, 5), step_of(scale, 100), step_of(few, 7, 0)})};
}

}  // namespace zipflow::testing::fuzz
