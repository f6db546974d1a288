// One value that owns its bytes, and the forms in which values are computed.
#pragma once

#include <span>
#include <string>
#include <variant>

#include "base/numbers.hpp"
#include "scan/operations/value.cuh"

namespace zipflow::detail::scans {

namespace simt = zf::scans;
using simt::Text;
using simt::Value;
using Integer = zf::i64;
using Wide = simt::i128;
using Null = std::monostate;

enum class Form : u8 { boolean, integer, wide, real, text };

// In the order of the forms. A null sorts last.
using Scalar = std::variant<bool, Integer, Wide, double, std::string, Null>;

template <class T>
inline constexpr Form form_of = std::is_same_v<T, bool>      ? Form::boolean
                                : std::is_same_v<T, Integer> ? Form::integer
                                : std::is_same_v<T, Wide>    ? Form::wide
                                : std::is_same_v<T, double>  ? Form::real
                                                             : Form::text;

// Calls `visit` with a value of the form's type.
template <class Visit>
decltype(auto) with_type(Form form, const Visit& visit) {
  if (form == Form::boolean) return visit(false);
  if (form == Form::integer) return visit(Integer{});
  if (form == Form::wide) return visit(Wide{});
  return form == Form::real ? visit(0.0) : visit(Text{});
}

inline bool is_null(const Scalar& scalar) { return std::holds_alternative<Null>(scalar); }

inline Text text_of(std::string_view bytes) {
  return {reinterpret_cast<const u8*>(bytes.data()), static_cast<u32>(bytes.size())};
}
inline std::string_view view_of(Text text) { return {reinterpret_cast<const char*>(text.bytes), text.size}; }

// A text points into the scalar.
template <class T>
Value<T> value_of(const Scalar& scalar) {
  if (is_null(scalar)) return {{}, simt::null};
  if constexpr (std::is_same_v<T, Text>) {
    return {text_of(std::get<std::string>(scalar))};
  } else {
    return {std::get<T>(scalar)};
  }
}

template <class T>
Scalar scalar_of(Value<T> value) {
  if (value.state != simt::valid) return Null();
  if constexpr (std::is_same_v<T, Text>) {
    return std::string(view_of(value.value));
  } else {
    return value.value;
  }
}

// Of an integer or a wide one.
Wide exact_value(const Scalar& scalar);
// In SQL's order. They have one form, or are both exact.
bool is_less(const Scalar& a, const Scalar& b);
// As `constant_at` reads them.
std::string pack_scalars(std::span<const Scalar> scalars);

}  // namespace zipflow::detail::scans
