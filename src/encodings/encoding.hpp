// What an encoding provides. Each lives in a folder of its own, as a struct of static functions that
// `number_encoding` or `range_encoding` turns into an entry of the registry.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "encodings/column/column.hpp"
#include "encodings/cost.hpp"
#include "encodings/inputs.hpp"
#include "encodings/sequences.hpp"
#include "encodings/shared_table.hpp"
#include "ir/graph.hpp"

namespace zipflow::detail {

enum class Family { numbers, offsets, strings };

struct Child {
  enum Holds {
    values,     // words of the parent's size, or narrower
    indices,    // 32-bit words
    any_words,  // of which the parent keeps the low bits
    source,     // another column
    offsets,
    strings,
  };
  enum Tiling {
    rows,    // a value for each of the parent's
    groups,  // a value for each run or patch; the parent's first buffer says where each tile's start
    own,     // a sequence of another length, in whole tiles
    table,   // the same, and decoded whole before the parent
  };

  std::string_view name;
  Holds holds = values;
  Tiling tiling = rows;

  Family family() const {
    if (holds == offsets) return Family::offsets;
    return holds == strings ? Family::strings : Family::numbers;
  }
};

// Bounds the planner's search: below an encoding it tries only lower ranks, except that a few models may
// nest. It never tries the last two, which need a column or a table to refer to.
enum class Rank { leaf, shift, outliers, model, relation, link };

struct Traits {
  u32 id = 0;  // stored in files, and never reused
  std::string_view name;
  Rank rank = Rank::model;
  // For one that could beat the guesses of others and not their results, and so keep them from being tried.
  bool is_tried_last = false;
  double decode_time = 0;       // picoseconds a value; see "Encodings" in docs/benchmarks.md
  double byte_time = 0;         // and for each byte of strings
  double stored_byte_time = 0;  // and for each byte of its own buffers
  u32 parameters = 0;
  u32 buffers = 0;
  std::vector<Child> children;
};

// Chooses and applies the encoding of a child; `slot` is its place in `Traits::children`.
class ChildEncoder {
 public:
  virtual ~ChildEncoder() = default;
  virtual Plan encode(u32 slot, const Numbers<u32>& input) = 0;
  virtual Plan encode(u32 slot, const Numbers<u64>& input) = 0;
  virtual Plan encode(u32 slot, const Strings& input) = 0;

  // For a relation, whose first child it is.
  virtual const SourceValues& source() = 0;
  virtual Prices prices() const = 0;
  // Whether the table in `slot` may be one that other row groups use too.
  virtual Sharing sharing(u32 slot) const = 0;
  // Waits until the earlier row groups have had their turn. At most once a node, and only if it may share.
  virtual void take_turn(const Turn& turn) = 0;
};

// Writes exactly `tile.count` values, or throws `corrupt`.
template <class T>
using TileDecoder = std::function<void(Tile tile, T* out)>;

// Where the CPU decodes strings or offsets to.
struct RangeOutput {
  u32* ends = nullptr;  // of each value, plus `base`
  u32 base = 0;
  u8* bytes = nullptr;
};

template <class T>
struct NumberFunctions {
  // A cheap test of a sample: is a trial worth its time? Relations have none.
  bool (*suits)(const Numbers<T>& sample) = nullptr;
  // The cost of `count` values, from a trial on a sample. Optional: by default it is in proportion.
  double (*extrapolate)(const Plan& trial, const Numbers<T>& sample, u64 count, Prices prices) = nullptr;
  // Exact for any input, or a plug-in's throws Misfit. Fills in parameters, buffers and children.
  std::function<Plan(const Numbers<T>& input, ChildEncoder& children)> encode;
  TileDecoder<T> (*decoder)(const Plan& plan, Inputs inputs) = nullptr;
};

struct RangeFunctions {
  // A hopeful guess at the cost; none if the encoding is not worth trying.
  std::optional<double> (*estimate)(const Strings& input) = nullptr;
  Plan (*encode)(const Strings& input, ChildEncoder& children) = nullptr;
  void (*decode)(const Plan& plan, Inputs inputs, RangeOutput out) = nullptr;
  // The bytes go to `out`, or wherever is cheapest if there is none.
  LoweredRanges (*lower)(const Plan& plan, std::optional<Argument> out, Graph& graph) = nullptr;
};

struct Encoding : Traits {
  Family family = Family::numbers;
  // Optional. Checks parameters and buffer sizes; the traits have settled the rest. Decoders check what
  // buffers hold.
  void (*validate)(const Plan& plan, u32 tiles) = nullptr;

  std::tuple<NumberFunctions<u32>, NumberFunctions<u64>> number_functions;
  StageId (*lower)(const Plan& plan, DomainId domain, Graph& graph) = nullptr;
  RangeFunctions ranges;

  template <class T>
  const NumberFunctions<T>& numbers() const {
    return std::get<NumberFunctions<T>>(number_functions);
  }
};

template <class E, class T>
NumberFunctions<T> number_functions() {
  NumberFunctions<T> functions{nullptr, nullptr, E::template encode<T>, E::template decoder<T>};
  if constexpr (requires { &E::template suits<T>; }) functions.suits = E::template suits<T>;
  if constexpr (requires { &E::template extrapolate<T>; }) functions.extrapolate = E::template extrapolate<T>;
  return functions;
}

template <class E>
Encoding number_encoding(const Traits& traits) {
  Encoding encoding{
      traits, Family::numbers, nullptr, {number_functions<E, u32>(), number_functions<E, u64>()}, E::lower};
  if constexpr (requires { &E::validate; }) encoding.validate = E::validate;
  return encoding;
}

template <class E>
Encoding range_encoding(Family family, const Traits& traits) {
  return {traits, family, E::validate, {}, nullptr, {E::estimate, E::encode, E::decode, E::lower}};
}

// For encodings to call on their children, and for the runtime to call on a root. Plans must have been
// validated.

// `plan` holds words of T's size, or narrower.
template <class T>
TileDecoder<T> make_decoder(const Plan& plan, Inputs inputs);
// All of a plan in whole tiles.
template <class T>
void decode_numbers(const Plan& plan, Inputs inputs, T* out);
void decode_ranges(const Plan& plan, Inputs inputs, RangeOutput out);
StageId lower_numbers(const Plan& plan, DomainId domain, Graph& graph);
LoweredRanges lower_ranges(const Plan& plan, std::optional<Argument> out, Graph& graph);

inline u32 word_size(const Plan& plan) { return bytes_of(lane_of(plan.kind)); }

inline void require_size(const Buffer& buffer, u64 bytes) {
  require_intact(buffer.size == bytes, "a buffer's size does not fit its plan");
}

template <class T>
using TileArray = std::array<T, tile_size>;

}  // namespace zipflow::detail
