// The search goes top down. At each node every encoding that suits is tried on a sample of tiles, children
// and all; the most promising then encodes the whole input, and its children are chosen afresh from their own
// data. A sample can mislead, so while the result is clearly worse than the next estimate, that one is
// encoded too.
#include "planner/planner.hpp"

#include <cmath>

#include "encodings/registry.hpp"
#include "planner/estimate.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr std::size_t least_sample = tile_size;
constexpr std::size_t largest_sample = 8 * tile_size;
constexpr u32 max_nested_models = 3;
// A runner-up gets its turn if its estimate is below this share of the best real cost.
constexpr double second_chance = 0.9;
// What it takes to unseat a habit.
constexpr double clearly_better = 0.95;
constexpr double clearly_fewer_bytes = 512;

// What the encodings above a node leave open.
struct Limits {
  Setting setting;
  u32 depth = 0;
  bool is_trial = false;  // on a sample, which is not sampled again
  Rank highest = Rank::model;
  u32 models = 0;
  u64 ancestors = 0;

  static u64 bit_of(const Encoding& encoding) {
    // Plug-ins count as one, so the search grows only in proportion to how many are loaded.
    if (encoding.id == plugin_id) return u64{1} << 63;
    return u64{1} << (&encoding - standalone_encodings().data());
  }

  // Leaves and offsets always remain, since some encoding must.
  bool allow(const Encoding& encoding) const {
    if (encoding.rank == Rank::leaf || encoding.family == Family::offsets) return true;
    return encoding.rank <= highest && (encoding.rank != Rank::model || (ancestors & bit_of(encoding)) == 0);
  }

  double cost(const Plan& plan) const { return detail::cost(plan, setting.prices); }

  Limits below(const Encoding& parent) const {
    Limits next{setting, depth + 1, is_trial, Rank::model, models, ancestors | bit_of(parent)};
    if (parent.family != Family::numbers || parent.rank == Rank::relation) return next;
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

  Plan encode(u32 slot, const Numbers<u32>& input) override { return encode_words(slot, input); }
  Plan encode(u32 slot, const Numbers<u64>& input) override { return encode_words(slot, input); }
  Plan encode(u32 slot, const Strings& input) override {
    return choose(input, parent_.children[slot].family(), own_request(slot), limits_);
  }

  const SourceValues& source() override { return surroundings()->source(request_.children[0].reference); }
  Prices prices() const override { return limits_.setting.prices; }
  void take_turn(const Turn& turn) override { surroundings()->take_turn(parent_.id, turn); }

  Sharing sharing(u32 slot) const override {
    if (surroundings() == nullptr) return Sharing::forbidden;
    if (asks_to_share(slot)) return Sharing::required;
    return own_request(slot).encoding == nullptr && surroundings()->has_other_row_groups()
               ? Sharing::allowed
               : Sharing::forbidden;
  }

 private:
  Surroundings* surroundings() const { return limits_.setting.surroundings; }

  bool asks_to_share(u32 slot) const {
    const Encoding* encoding = request_.children.empty() ? nullptr : request_.children[slot].encoding;
    return encoding != nullptr && encoding->rank == Rank::link;
  }

  // For a child that the chunk holds, as it does a table that found no room to be shared.
  const Request& own_request(u32 slot) const {
    static const Request open;
    return request_.children.empty() || asks_to_share(slot) ? open : request_.children[slot];
  }

  // Only a root that was asked for is sure to stay.
  template <class T>
  Plan encode_words(u32 slot, const Numbers<T>& input) {
    if (limits_.depth == 1 && request_.encoding != nullptr && surroundings() != nullptr)
      surroundings()->offer(slot + 1, input);
    return choose(input, own_request(slot), limits_);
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

// None if it is a plug-in that cannot hold the input.
template <class Input>
std::optional<Plan> attempt(const Encoding& encoding, const Input& input, const Request& request,
                            const Limits& limits) {
  try {
    return apply(encoding, input, request, limits);
  } catch (const Misfit&) {
    return std::nullopt;
  }
}

struct Candidate {
  double estimate;
  const Encoding* encoding;

  std::pair<bool, double> turn() const { return {encoding->is_tried_last, estimate}; }
};

void keep_cheaper(std::optional<Plan>& best, std::optional<Plan> plan, const Limits& limits) {
  if (plan && (!best || limits.cost(*plan) < limits.cost(*best))) best = std::move(plan);
}

template <class Input>
std::optional<Plan> encode_best(std::vector<Candidate> candidates, const Input& input, const Limits& limits) {
  std::ranges::stable_sort(candidates, {}, &Candidate::turn);
  std::optional<Plan> best;
  for (const Candidate& candidate : candidates) {
    // A leaf's estimate is reliable, and `plain` is one: no result is much larger than its input.
    const double share = candidate.encoding->rank == Rank::leaf ? 0.99 : second_chance;
    if (!best || candidate.estimate < share * limits.cost(*best))
      keep_cheaper(best, attempt(*candidate.encoding, input, {}, limits), limits);
  }
  return best;
}

// Evenly spread tiles that hold about an eighth of the values, within bounds.
template <class T>
class Sample {
 public:
  explicit Sample(const Numbers<T>& input) : numbers_(input) {
    const u32 stride =
        input.values.size() / std::clamp(input.values.size() / 8, least_sample, largest_sample);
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

// Encodes only what promises to cost less than `bound`.
template <class T>
std::optional<Plan> search_below(double bound, const Numbers<T>& input, const Limits& limits) {
  const std::size_t count = input.values.size();
  std::optional<Sample<T>> sample;
  if (!limits.is_trial && count >= 3 * least_sample && input.tiles() > 2) sample.emplace(input);
  const Numbers<T>& tested = sample ? sample->numbers() : input;

  const double growth = sample ? static_cast<double>(count) / static_cast<double>(tested.values.size()) : 1;
  Limits trial_limits = limits;
  trial_limits.is_trial |= sample.has_value();

  std::optional<Plan> best;
  std::vector<Candidate> candidates;
  for (const Encoding& encoding : with_plugins(standalone_encodings())) {
    if (encoding.family != Family::numbers || !limits.allow(encoding)) continue;
    const NumberFunctions<T>& functions = encoding.numbers<T>();
    // A leaf has no child to absorb what the sample missed, so it must suit the whole input.
    if (!functions.suits(encoding.rank == Rank::leaf ? input : tested)) continue;
    std::optional<Plan> trial = attempt(encoding, tested, {}, trial_limits);
    if (!trial) continue;
    if (encoding.buffers == 0 && encoding.children.empty()) return apply(encoding, input, {}, limits);
    if (!sample) {
      keep_cheaper(best, std::move(trial), limits);
      continue;
    }
    const Prices prices = limits.setting.prices;
    const double estimate = functions.extrapolate != nullptr
                                ? functions.extrapolate(*trial, tested, count, prices)
                                : cost(*trial, prices) * growth;
    candidates.push_back({estimate, &encoding});
  }
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.estimate >= bound; });
  return candidates.empty() ? std::move(best) : encode_best(std::move(candidates), input, limits);
}

template <class T>
Plan search(const Numbers<T>& input, const Limits& limits) {
  return search_below(INFINITY, input, limits).value();
}

// A habit keeps its place in a near tie, and a relation loses it. Neither is searched against if a quick
// estimate leaves little to hope for; that estimate knows nothing of decimal floats.
template <class T>
Plan reconsider(Plan plan, bool is_habit, const Numbers<T>& input, const Limits& limits) {
  const double bound =
      is_habit ? clearly_better * limits.cost(plan) - clearly_fewer_bytes : limits.cost(plan);
  const double hope = hopeful_bits(input.values) / 8 * static_cast<double>(input.values.size());
  if ((!input.floating || encoding_of(plan).name == "alp") && bound < (is_habit ? hope : 0.75 * hope))
    return plan;
  std::optional<Plan> other = bound > 0 ? search_below(bound, input, limits) : std::nullopt;
  return other && limits.cost(*other) < bound ? std::move(*other) : std::move(plan);
}

template <class T>
Plan choose(const Numbers<T>& input, const Request& request, const Limits& limits) {
  // Narrow words decode faster everywhere.
  if constexpr (sizeof(T) == sizeof(u64)) {
    // A relation reads its words as signed.
    const u32 bits = request.encoding != nullptr && request.encoding->rank == Rank::relation ? 31 : 32;
    if (simd::loops<u64>().any_bits(input.values.data(), input.values.size()) >> bits == 0) {
      Array<u32> narrow(input.values.size());
      std::ranges::copy(input.values, narrow.begin());
      return choose(input.alongside(narrow), request, limits);
    }
  }
  if (request.encoding == nullptr ||
      (request.habit && request.encoding->rank == Rank::leaf && !request.encoding->numbers<T>().suits(input)))
    return search(input, limits);
  std::optional<Plan> plan = request.habit ? attempt(*request.encoding, input, request, limits)
                                           : apply(*request.encoding, input, request, limits);
  if (!plan) return search(input, limits);
  return request.tentative ? reconsider(std::move(*plan), request.habit, input, limits) : std::move(*plan);
}

Plan choose(const Strings& input, Family family, const Request& request, const Limits& limits) {
  if (request.encoding != nullptr) return apply(*request.encoding, input, request, limits);
  std::vector<Candidate> candidates;
  for (const Encoding& encoding : standalone_encodings()) {
    if (encoding.family != family || !limits.allow(encoding)) continue;
    const std::optional<double> bytes = encoding.ranges.estimate(input);
    if (!bytes) continue;
    // A leaf's estimate is held against real costs, so it must count its time too.
    const double time = encoding.byte_time * input.total() + encoding.stored_byte_time * *bytes;
    candidates.push_back(
        {limits.setting.prices.of({*bytes, encoding.rank == Rank::leaf ? time : 0}), &encoding});
  }
  return encode_best(std::move(candidates), input, limits).value();
}

// A deep request and what the planner puts below it could together make a file that no reader opens.
void require_within_limits(const Plan& plan, u32 depth, u32& nodes) {
  if (depth > max_plan_depth || ++nodes > max_plan_nodes)
    fail(ErrorCode::invalid_argument, "the plan is too large once its open children are filled in");
  for (const Plan& child : plan.children) require_within_limits(child, depth + 1, nodes);
}

Plan checked(Plan plan) {
  u32 nodes = 0;
  require_within_limits(plan, 1, nodes);
  return plan;
}

template <class T>
Plan encode_root(const Numbers<T>& input, const Request& request, Setting setting) {
  if (setting.surroundings != nullptr) setting.surroundings->offer(0, input);
  return checked(choose(input, request, {setting}));
}

}  // namespace

Plan encode_numbers(const Numbers<u32>& input, const Request& request, Setting setting) {
  return encode_root(input, request, setting);
}
Plan encode_numbers(const Numbers<u64>& input, const Request& request, Setting setting) {
  return encode_root(input, request, setting);
}
Plan encode_ranges(const Strings& input, Family family, const Request& request, Setting setting) {
  return checked(choose(input, family, request, {setting}));
}

// As the child of a dictionary of strings, which rules out nothing but another.
Plan encode_table(const SharedTable& table, Prices prices) {
  const Request open;
  Children children(*find_encoding("dict", Family::strings), open, {{prices}});
  return checked(table.encode(children));
}

}  // namespace zipflow::detail
