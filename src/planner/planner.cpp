// The search goes top down. At each node every encoding that suits is tried on a sample of tiles, children
// and all; the most promising then encodes the whole input, and its children are chosen afresh from their own
// data. A sample can mislead, so while the result is clearly worse than the next estimate, that one is
// encoded too.
#include "planner/planner.hpp"

#include "encodings/registry.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr std::size_t sample_values = 8 * tile_size;
constexpr Prices default_prices{0.055 / 16};
constexpr u32 max_nested_models = 3;
// A runner-up gets its turn if its estimate is below this share of the best real cost.
constexpr double second_chance = 0.9;

// What the encodings above a node leave open.
struct Limits {
  Rank highest = Rank::model;
  u32 models = 0;
  u64 ancestors = 0;

  static u64 bit_of(const Encoding& encoding) {
    return u64{1} << (&encoding - standalone_encodings().data());
  }

  // Leaves and offsets always remain, since some encoding must.
  bool allow(const Encoding& encoding) const {
    if (encoding.rank == Rank::leaf || encoding.family == Family::offsets) return true;
    return encoding.rank <= highest && (encoding.rank != Rank::model || (ancestors & bit_of(encoding)) == 0);
  }

  Limits below(const Encoding& parent) const {
    Limits next{Rank::model, models, ancestors | bit_of(parent)};
    if (parent.family != Family::numbers) return next;
    if (parent.rank != Rank::model || ++next.models >= max_nested_models) {
      next.highest = static_cast<Rank>(static_cast<int>(parent.rank) - 1);
    }
    return next;
  }
};

template <class T>
Plan choose(const Numbers<T>& input, const Request& request, const Limits& limits);
Plan choose(const Strings& input, Family family, const Request& request, const Limits& limits);

class Children final : public ChildEncoder {
 public:
  Children(const Encoding& parent, const Request& request, const Limits& limits)
      : parent_(parent), request_(request), limits_(limits.below(parent)) {}

  Plan encode(u32 slot, const Numbers<u32>& input) override {
    return choose(input, request_for(slot), limits_);
  }
  Plan encode(u32 slot, const Numbers<u64>& input) override {
    return choose(input, request_for(slot), limits_);
  }
  Plan encode(u32 slot, const Strings& input) override {
    return choose(input, parent_.children[slot].family(), request_for(slot), limits_);
  }

  Prices prices() const override { return default_prices; }
  Sharing sharing(u32) const override { return Sharing::forbidden; }
  void take_turn(const Turn&) override {}

 private:
  // An open request has no children, and stands for each of them.
  const Request& request_for(u32 slot) const {
    return request_.children.empty() ? request_ : request_.children[slot];
  }

  const Encoding& parent_;
  const Request& request_;
  Limits limits_;
};

template <class T>
Plan apply(const Encoding& encoding, const Numbers<T>& input, const Request& request, const Limits& limits) {
  Children children(encoding, request, limits);
  Plan plan = encoding.numbers<T>().encode(input, children);
  plan.encoding = encoding.id;
  plan.kind = word_kind<T>;
  plan.count = input.values.size();
  plan.tiles = input.tiles();
  return plan;
}

Plan apply(const Encoding& encoding, const Strings& input, const Request& request, const Limits& limits) {
  Children children(encoding, request, limits);
  Plan plan = encoding.ranges.encode(input, children);
  plan.encoding = encoding.id;
  plan.kind = encoding.family == Family::offsets ? Kind::offsets : Kind::strings;
  plan.count = input.count();
  plan.total = input.total();
  return plan;
}

struct Candidate {
  double estimate;
  const Encoding* encoding;
};

void keep_cheaper(std::optional<Plan>& best, Plan plan) {
  if (!best || cost(plan, default_prices) < cost(*best, default_prices)) best = std::move(plan);
}

template <class Input>
Plan encode_best(std::vector<Candidate> candidates, const Input& input, const Limits& limits) {
  std::ranges::stable_sort(candidates, {}, &Candidate::estimate);
  std::optional<Plan> best;
  for (const Candidate& candidate : candidates) {
    // A leaf's estimate is reliable, and `plain` is one: no result is much larger than its input.
    const double share = candidate.encoding->rank == Rank::leaf ? 0.99 : second_chance;
    if (!best || candidate.estimate < share * cost(*best, default_prices))
      keep_cheaper(best, apply(*candidate.encoding, input, {}, limits));
  }
  return std::move(*best);
}

// Evenly spread tiles that hold about `sample_values`.
template <class T>
class Sample {
 public:
  explicit Sample(const Numbers<T>& input) : numbers_(input) {
    const u32 stride = input.values.size() / sample_values;
    for (u32 index = stride / 2; index < input.tiles(); index += stride) {
      values_.append(input.tile(index));
      starts_.push_back(values_.size());
    }
    if (values_.empty()) return;  // the few tiles with values were missed, so the input is its own sample
    numbers_.values = values_;
    numbers_.starts = starts_;
  }

  const Numbers<T>& numbers() const { return numbers_; }

 private:
  Array<T> values_;
  Array<u32> starts_{1, 0};
  Numbers<T> numbers_;
};

template <class T>
Plan search(const Numbers<T>& input, const Limits& limits) {
  const std::size_t count = input.values.size();
  std::optional<Sample<T>> sample;
  if (count >= 2 * sample_values) sample.emplace(input);
  const Numbers<T>& tested = sample ? sample->numbers() : input;

  std::optional<Plan> best;
  std::vector<Candidate> candidates;
  for (const Encoding& encoding : standalone_encodings()) {
    if (encoding.family != Family::numbers || !limits.allow(encoding)) continue;
    const NumberFunctions<T>& functions = encoding.numbers<T>();
    // A leaf has no child to absorb what the sample missed, so it must suit the whole input.
    if (!functions.suits(encoding.rank == Rank::leaf ? input : tested)) continue;
    Plan trial = apply(encoding, tested, {}, limits);
    if (encoding.buffers == 0 && encoding.children.empty()) return apply(encoding, input, {}, limits);
    if (!sample) {
      keep_cheaper(best, std::move(trial));
    } else if (functions.extrapolate != nullptr) {
      candidates.push_back({functions.extrapolate(trial, tested, count, default_prices), &encoding});
    } else {
      candidates.push_back(
          {cost(trial, default_prices) * static_cast<double>(count) / static_cast<double>(trial.count),
           &encoding});
    }
  }
  return best ? std::move(*best) : encode_best(std::move(candidates), input, limits);
}

template <class T>
Plan choose(const Numbers<T>& input, const Request& request, const Limits& limits) {
  // Narrow words decode faster everywhere.
  if constexpr (sizeof(T) == sizeof(u64)) {
    if (simd::loops<u64>().any_bits(input.values.data(), input.values.size()) >> 32 == 0) {
      Array<u32> narrow(input.values.size());
      std::ranges::copy(input.values, narrow.begin());
      return choose(input.alongside(narrow), request, limits);
    }
  }
  return request.encoding == nullptr ? search(input, limits)
                                     : apply(*request.encoding, input, request, limits);
}

Plan choose(const Strings& input, Family family, const Request& request, const Limits& limits) {
  if (request.encoding != nullptr) return apply(*request.encoding, input, request, limits);
  std::vector<Candidate> candidates;
  for (const Encoding& encoding : standalone_encodings()) {
    if (encoding.family != family || !limits.allow(encoding)) continue;
    if (const std::optional<double> estimate = encoding.ranges.estimate(input))
      candidates.push_back({*estimate, &encoding});
  }
  return encode_best(std::move(candidates), input, limits);
}

}  // namespace

Plan encode_numbers(const Numbers<u32>& input, const Request& request) { return choose(input, request, {}); }
Plan encode_numbers(const Numbers<u64>& input, const Request& request) { return choose(input, request, {}); }
Plan encode_ranges(const Strings& input, Family family, const Request& request) {
  return choose(input, family, request, {});
}

}  // namespace zipflow::detail
