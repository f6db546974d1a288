// The operations that a program is made of, each for the forms that it takes. The GPU calls one by its name,
// and the CPU through its loop.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/array.hpp"
#include "scan/operations/scalar.hpp"

namespace zipflow::detail::scans {

// clang-format off
#define ZIPFLOW_OPERATIONS(X)                                                                             \
  X(Add) X(Subtract) X(Multiply) X(Divide) X(Quotient) X(Remainder) X(FloorDivide) X(Widen) X(Narrow)     \
  X(Bounded) X(ToReal) X(RoundToFloat) X(DoubleBits) X(FloatBits) X(Ordinal) X(FromOrdinal) X(Year)       \
  X(Month) X(Day) X(Like) X(Substring) X(Less) X(Equal) X(Within) X(Listed) X(Member) X(Not) X(And) X(Or) \
  X(IsNull) X(Choose)
// clang-format on

// Named as the structs are.
#define ZIPFLOW_ENUMERATOR(name) name,
enum class Operator : u8 { ZIPFLOW_OPERATIONS(ZIPFLOW_ENUMERATOR) };
#undef ZIPFLOW_ENUMERATOR

inline constexpr u32 most_operands = 3;

// Values of one form for some rows, or one value for them all.
class Vector {
 public:
  template <class T>
  struct View {
    T* values;
    u16* states;
    u32 mask;

    Value<T> operator[](u32 i) const { return {values[i & mask], states[i & mask]}; }
    void set(u32 i, Value<T> value) const {
      values[i] = value.value;
      states[i] = value.state;
    }
  };

  template <class T>
  View<T> reset(u32 count) {
    values_.resize(count * sizeof(T));
    states_.resize(count);
    mask_ = count == 1 ? 0 : ~u32{0};
    return view<T>();
  }
  // A text points into the scalar.
  void assign(Form form, const Scalar& scalar);

  template <class T>
  View<T> view() const {
    return {reinterpret_cast<T*>(values_.data()), states_.data(), mask_};
  }
  u32 state(u32 i) const { return states_[i & mask_]; }
  Scalar scalar(Form form, u32 i) const;

 private:
  mutable Bytes values_;
  mutable Array<u16> states_;
  u32 mask_ = 0;
};

using Operands = std::array<const Vector*, most_operands>;

struct Operation {
  Operator code;
  u32 operand_count;
  std::array<Form, most_operands> operands;
  Form result;
  bool sees_states;
  void (*run)(u32 node, const Operands& operands, u32 count, Vector& out);

  std::string_view name() const;
  // On one row. Empty if it overflows.
  std::optional<Scalar> fold(std::span<const Scalar* const> values) const;
};

const Operation& find_operation(Operator code, std::span<const Form> operands);

}  // namespace zipflow::detail::scans
