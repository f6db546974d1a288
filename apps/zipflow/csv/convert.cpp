// Turning a CSV column's cells into an Arrow array of the type that its survey chose.
#include "csv/convert.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/buffer_builder.h>
#include <arrow/util/decimal.h>

#include <array>
#include <charconv>

namespace zipflow::cli::csv {
namespace {

// The survey has seen every value parse.
template <class T>
T surveyed(std::optional<T> value) {
  if (!value) fail("the file changed while it was being read");
  return std::move(*value);
}

template <class Value, class Parse>
ArrayPtr convert_fixed(const std::vector<Cell>& cells, const TypePtr& type, const Parse& parse) {
  const auto rows = static_cast<std::int64_t>(cells.size());
  arrow::TypedBufferBuilder<bool> validity;
  std::conditional_t<std::is_same_v<Value, bool>, arrow::TypedBufferBuilder<bool>, arrow::BufferBuilder>
      values;
  check(validity.Reserve(rows));
  check(values.Reserve(rows * sizeof(Value)));
  for (const Cell& cell : cells) {
    const std::string_view text = trim(cell.text);
    const bool valid = !is_missing(text);
    validity.UnsafeAppend(valid);
    const Value value = valid ? static_cast<Value>(parse(text)) : Value{};
    if constexpr (std::is_same_v<Value, bool>) {
      values.UnsafeAppend(value);
    } else {
      values.UnsafeAppend(&value, sizeof value);
    }
  }
  const std::int64_t nulls = validity.false_count();
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, rows, {unwrap(validity.Finish()), unwrap(values.Finish())}, nulls));
}

template <class Value>
bool read_number(std::string_view text, Value& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end();
}

template <class Value>
ArrayPtr convert_numbers(const std::vector<Cell>& cells, const TypePtr& type, char decimal_mark) {
  return convert_fixed<Value>(cells, type, [&](std::string_view text) {
    Value value{};
    if constexpr (std::is_arithmetic_v<Value>) {
      // Most numbers are already written as C writes them.
      const bool same_mark = std::is_integral_v<Value> || decimal_mark == '.';
      if (same_mark && read_number(text, value)) return value;
    }
    const std::string number = surveyed(parse_number(text, decimal_mark)).text;
    if constexpr (std::is_class_v<Value>) {
      int precision = 0;
      int scale = 0;
      check(Value::FromString(number, &value, &precision, &scale));
      value = unwrap(value.Rescale(scale, static_cast<const arrow::DecimalType&>(*type).scale()));
    } else if (!read_number(number, value)) {
      // Before GCC 12, from_chars refuses denormals.
      value =
          surveyed(std::is_integral_v<Value> ? std::optional<Value>() : std::strtod(number.c_str(), nullptr));
    }
    return value;
  });
}

template <class Value>
ArrayPtr convert_moments(const std::vector<Cell>& cells, const TypePtr& type, arrow::TimeUnit::type unit) {
  constexpr std::array<std::int64_t, 4> ticks_a_second{1, 1'000, 1'000'000, 1'000'000'000};
  const std::int64_t ticks = ticks_a_second[unit];
  return convert_fixed<Value>(cells, type, [&](std::string_view text) {
    const Moment moment = surveyed(parse_moment(text));
    return moment.seconds * ticks + moment.nanoseconds / (ticks_a_second.back() / ticks);
  });
}

ArrayPtr convert_text(const std::vector<Cell>& cells) {
  arrow::StringBuilder builder;
  check(builder.Reserve(static_cast<std::int64_t>(cells.size())));
  for (const Cell& cell : cells) {
    check(cell.text.empty() && !cell.quoted ? builder.AppendNull() : builder.Append(cell.text));
  }
  return unwrap(builder.Finish());
}

}  // namespace

ArrayPtr convert(const std::vector<Cell>& cells, const TypePtr& type, char decimal_mark) {
  constexpr std::int64_t seconds_a_day = 86400;
  switch (type->id()) {
    case arrow::Type::NA:
      return unwrap(arrow::MakeArrayOfNull(type, static_cast<std::int64_t>(cells.size())));
    case arrow::Type::BOOL:
      return convert_fixed<bool>(cells, type,
                                 [](std::string_view text) { return surveyed(parse_boolean(text)); });
    case arrow::Type::INT64:
      return convert_numbers<std::int64_t>(cells, type, decimal_mark);
    case arrow::Type::UINT64:
      return convert_numbers<std::uint64_t>(cells, type, decimal_mark);
    case arrow::Type::DOUBLE:
      return convert_numbers<double>(cells, type, decimal_mark);
    case arrow::Type::DECIMAL128:
      return convert_numbers<arrow::Decimal128>(cells, type, decimal_mark);
    case arrow::Type::DECIMAL256:
      return convert_numbers<arrow::Decimal256>(cells, type, decimal_mark);
    case arrow::Type::DATE32:
      return convert_fixed<std::int32_t>(cells, type, [](std::string_view text) {
        return surveyed(parse_moment(text)).seconds / seconds_a_day;
      });
    case arrow::Type::TIME32:
      return convert_moments<std::int32_t>(cells, type, static_cast<const arrow::TimeType&>(*type).unit());
    case arrow::Type::TIME64:
      return convert_moments<std::int64_t>(cells, type, static_cast<const arrow::TimeType&>(*type).unit());
    case arrow::Type::TIMESTAMP:
      return convert_moments<std::int64_t>(cells, type,
                                           static_cast<const arrow::TimestampType&>(*type).unit());
    default:
      return convert_text(cells);
  }
}

}  // namespace zipflow::cli::csv
