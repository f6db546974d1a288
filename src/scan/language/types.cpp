#include "scan/language/types.hpp"

#include "scan/operations/numbers.cuh"

namespace zipflow::detail::scans {
namespace {

constexpr int integer_digits = 19;

struct SortInfo {
  const char* name;
  const char* format;
  Form form;
};

constexpr SortInfo sort_infos[] = {{"null", "n", Form::boolean},
                                   {"a boolean", "b", Form::boolean},
                                   {"an integer", "l", Form::integer},
                                   {"a decimal", "", Form::wide},
                                   {"a float", "f", Form::real},
                                   {"a double", "g", Form::real},
                                   {"text", "u", Form::text},
                                   {"binary", "z", Form::text},
                                   {"a date", "tdD", Form::integer},
                                   {"a timestamp", "", Form::integer},
                                   {"an interval", "", Form::integer},
                                   {"an interval", "", Form::integer},
                                   {"a time or duration", "", Form::integer},
                                   {"a value of Arrow's type", "", Form::integer},
                                   {"a list, struct or map", "", Form::integer}};

const SortInfo& info_of(Sort sort) { return sort_infos[static_cast<int>(sort)]; }

constexpr std::string_view second_units = "smun";

DataType number_type(const Field& field) {
  const Type& type = field.type;
  const std::string& format = field.format;
  if (type.number == NumberClass::decimal) {
    const bool is_usual = std::abs(i64{type.scale}) <= simt::most_digits;
    return {is_usual ? Sort::decimal : Sort::opaque, format,
            std::clamp<int>(type.precision, 1, simt::most_digits), type.scale};
  }
  if (type.number == NumberClass::floating)
    return {type.width == 2 ? Sort::opaque : type.width == 4 ? Sort::single : Sort::real, format};
  if (format.starts_with("td")) return plain_type(Sort::date);
  if (format.starts_with("ts"))
    return {Sort::timestamp, format, 0, 3 * static_cast<int>(second_units.find(format[2]))};
  if (format.starts_with('t')) return {Sort::ordered, format};
  if (format == "L") return {Sort::decimal, format, integer_digits + 1};
  return {Sort::integer, format, std::array{3, 5, 10, integer_digits}[std::countr_zero(type.width)]};
}

}  // namespace

Form DataType::form() const { return info_of(sort).form; }

std::string DataType::name() const {
  const std::string plain = info_of(sort).name;
  return sort == Sort::opaque || sort == Sort::ordered ? fmt::format("{} {}", plain, in_quotes(format))
                                                       : plain;
}

DataType plain_type(Sort sort) {
  return {sort, info_of(sort).format, sort == Sort::integer ? integer_digits : 0};
}

DataType decimal_type(int digits, int scale) {
  digits = std::clamp<int>(std::max(digits, scale), 1, simt::most_digits);
  return {Sort::decimal, fmt::format("d:{},{}", digits, scale), digits, scale};
}

DataType timestamp_type(int scale) {
  return {Sort::timestamp, fmt::format("ts{}:", second_units[scale / 3]), 0, scale};
}

DataType type_of(const Field& field) {
  if (field.has_dictionary())
    return field.dictionary[0].has_dictionary() ? plain_type(Sort::nested) : type_of(field.dictionary[0]);
  const Layout layout = field.type.layout;
  if (layout == Layout::null) return {};
  if (layout == Layout::boolean) return plain_type(Sort::boolean);
  if (layout == Layout::number) return number_type(field);
  if (!field.type.holds_strings()) return plain_type(Sort::nested);
  const std::string format = field.format.substr(layout == Layout::view ? 1 : 0);
  return {format == "u" || format == "U" ? Sort::text : Sort::binary, format};
}

std::optional<DataType> common_type(const DataType& a, const DataType& b) {
  const auto& [low, high] = std::minmax(a, b, [](const DataType& x, const DataType& y) {
    return std::pair(x.sort, x.scale) < std::pair(y.sort, y.scale);
  });
  if (high.sort > Sort::timestamp && high.sort != Sort::ordered) return std::nullopt;
  if (low.sort == Sort::null) return high;
  if (low.format == high.format) return low.digits > high.digits ? low : high;
  if (low.is_moment() && high.is_moment()) return high;
  if (low.is_exact() && high.sort == Sort::decimal) {
    const int scale = std::max(a.scale, b.scale);
    return decimal_type(std::max(a.digits - a.scale, b.digits - b.scale) + scale, scale);
  }
  if ((low.is_number() && high.is_number()) || (low.is_string() && high.is_string()))
    return plain_type(high.sort);
  return std::nullopt;
}

Form stored_form(const Type& type) {
  if (type.holds_strings()) return Form::text;
  if (type.layout != Layout::number) return Form::boolean;
  return type.width > sizeof(u64) ? Form::wide : Form::integer;
}

Wide power_of_ten(int exponent) { return exponent == 0 ? 1 : 10 * power_of_ten(exponent - 1); }

}  // namespace zipflow::detail::scans
