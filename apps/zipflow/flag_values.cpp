#include "flag_values.hpp"

#include <charconv>
#include <map>

#include "errors.hpp"
#include "text.hpp"

namespace zipflow::cli {

void refuse_value(std::string_view text, std::string_view expected) {
  throw UsageError(fmt::format("expected {}, not {}", expected, in_quotes(text)));
}

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size() || count < least || count > most) {
    refuse_value(text, most == unlimited ? fmt::format("a whole number from {} up", least)
                                         : fmt::format("a whole number from {} to {}", least, most));
  }
  return count;
}

std::uint64_t parse_size(const std::string& text) {
  static const std::map<std::string, double> units{
      {"", 1},         {"b", 1},        {"kb", 1e3},     {"mb", 1e6},    {"gb", 1e9},
      {"tb", 1e12},    {"k", 0x1p10},   {"m", 0x1p20},   {"g", 0x1p30},  {"t", 0x1p40},
      {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const auto unit = units.find(lowercase(end));
  const double bytes = unit == units.end() ? 0 : number * unit->second;
  if (bytes >= 1 && bytes < 0x1p63) return static_cast<std::uint64_t>(bytes);
  refuse_value(text, "a size such as 500MB or 2GiB");
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ',') {
      items.emplace_back();
    } else {
      items.back() += text.substr(i).starts_with("\\,") ? text[++i] : text[i];
    }
  }
  return items;
}

// A plan has '=' only inside its parentheses, and a column's name may have both.
std::pair<std::string, std::string> parse_plan(const std::string& text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = text.size(); i-- > 0;) {
    quoted ^= text[i] == '"';
    if (quoted) continue;
    depth += (text[i] == ')') - (text[i] == '(');
    if (text[i] == '=' && depth <= 0 && i + 1 < text.size()) return {text.substr(0, i), text.substr(i + 1)};
  }
  refuse_value(text, "COLUMN=PLAN with matching parentheses");
}

Target parse_target(std::string_view text) {
  if (text == "pcie") return Target::pcie;
  if (text == "fast-link") return Target::fast_link;
  if (text == "resident") return Target::resident;
  refuse_value(text, "pcie, fast-link, resident or measured");
}

}  // namespace zipflow::cli
