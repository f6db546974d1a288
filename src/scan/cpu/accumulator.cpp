#include "scan/cpu/accumulator.hpp"

#include "scan/operations/conditions.cuh"
#include "scan/operations/sums.cuh"

namespace zipflow::detail::scans {

Accumulator::Accumulator(const Job& job)
    : job_(job), aggregation_(*job.bound.aggregation), refinements_(aggregation_.keys.size()) {}

// A short text is its own word, with its size on top.
u64 Accumulator::word_of(Text text) {
  constexpr u32 size_shift = 56;
  if (text.size < sizeof(u64)) {
    u64 word = u64{text.size} << size_shift;
    for (u32 k = 0; k < text.size; ++k) word |= u64{text.bytes[k]} << 8 * k;
    return word;
  }
  std::optional<u32> code = text_codes_.code_of(view_of(text));
  if (!code) {
    claims_.push_back(job_.budget.claim(2 * u64{text.size}));
    code = text_codes_.intern(texts_.emplace_back(view_of(text)));
  }
  return u64{sizeof(u64)} << size_shift | *code;
}

template <class T>
void Accumulator::refine(Vector::View<T> keys, u32 count, std::size_t key) {
  auto& [by_low_word, by_high_word] = refinements_[key];
  for (u32 i = 0; i < count; ++i) {
    const u32 state = keys[i].state;
    require_no_fault(state);
    const T value = state == simt::valid ? keys[i].value : T{};
    u32& group = group_of_row_[i];
    if constexpr (std::is_same_v<T, Text>) {
      group = by_low_word.intern({2 * group + state, word_of(value)});
    } else {
      group = by_low_word.intern({2 * group + state, static_cast<u64>(value)});
      if constexpr (std::is_same_v<T, Wide>)
        group = by_high_word.intern({group, static_cast<u64>(value >> 64)});
    }
  }
}

void Accumulator::add_group(Evaluator& evaluator, u32 row) {
  const u64 most = most_groups(aggregation_, job_.program(), job_.budget.limit());
  if (groups_.size() == most) refuse_groups(most);
  claims_.push_back(job_.budget.claim(3 * bytes_a_group(aggregation_, job_.program())));
  groups_.emplace_back(aggregation_);
  std::vector<Scalar>& own = keys_.emplace_back();
  for (const NodeId key : aggregation_.keys)
    own.push_back(evaluator.value(key).scalar(job_.program().nodes[key].form, row));
}

// Groups are numbered as they first appear.
void Accumulator::find_groups(Evaluator& evaluator, u32 count) {
  std::fill_n(group_of_row_.begin(), count, 0);
  for (std::size_t k = 0; k < aggregation_.keys.size(); ++k) {
    const Vector& keys = evaluator.value(aggregation_.keys[k]);
    with_type(job_.program().nodes[aggregation_.keys[k]].form,
              [&]<class T>(T) { refine(keys.view<T>(), count, k); });
  }
  for (u32 i = 0; i < count; ++i) {
    if (group_of_row_[i] == groups_.size()) add_group(evaluator, i);
    ++groups_[group_of_row_[i]].counters[0];
  }
}

template <class T>
void Accumulator::measure(std::size_t index, Vector::View<T> values, u32 count) {
  const Measure own = aggregation_.measures[index];
  const auto for_each_value = [&](const auto& visit) {
    for (u32 i = 0; i < count; ++i) {
      require_no_fault(values[i].state);
      if (values[i].state == simt::valid) visit(groups_[group_of_row_[i]], values[i].value);
    }
  };
  if (own.kind == Measure::Kind::count)
    return for_each_value([&](Group& group, T) { ++group.counters[own.counter]; });
  if (own.is_extreme()) {
    return for_each_value([&](Group& group, T value) {
      const Value<T> best = value_of<T>(group.extremes[index]);
      const bool is_least = own.kind == Measure::Kind::least;
      if (best.state == simt::null ||
          simt::Less::of(is_least ? value : best.value, is_least ? best.value : value).value)
        group.extremes[index] = scalar_of<T>({value});
    });
  }
  if constexpr (form_of<T> != Form::text && form_of<T> != Form::boolean) {
    for_each_value([&](Group& group, T value) {
      simt::add_to_sum(value, [counters = &group.counters[own.counter]](u32 limb, i32 amount) {
        counters[limb] += amount;
      });
    });
  }
}

void Accumulator::add(Evaluator& evaluator, u32 count) {
  find_groups(evaluator, count);
  for (std::size_t k = 0; k < aggregation_.measures.size(); ++k) {
    const NodeId node = aggregation_.measures[k].node;
    const Vector& values = evaluator.value(node);
    with_type(job_.program().nodes[node].form, [&]<class T>(T) { measure(k, values.view<T>(), count); });
  }
}

void Accumulator::merge_into(Groups& groups) && {
  for (std::size_t k = 0; k < groups_.size(); ++k)
    merge_group(aggregation_, std::move(keys_[k]), std::move(groups_[k]), groups);
  const u64 most = most_groups(aggregation_, job_.program(), job_.budget.limit());
  if (groups.size() > most) refuse_groups(most);
}

}  // namespace zipflow::detail::scans
