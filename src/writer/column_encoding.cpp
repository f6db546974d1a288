// The half of Column that hands its sequences to the planner.
#include "writer/bounds.hpp"
#include "writer/column.hpp"

namespace zipflow::detail {
namespace {

// A null repeats its neighbour, which adds nothing to ranges, runs, deltas or dictionaries.
template <class T>
void fill_nulls(Array<T>& values, const Array<u32>& validity) {
  if (values.empty() || validity.empty()) return;
  const u32* first_valid = std::find(validity.begin(), validity.end(), 1);
  T last = first_valid == validity.end() ? 0 : values[first_valid - validity.begin()];
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = last = validity[i] != 0 ? values[i] : last;
}

bool only_extends_sign(const Array<u64>& high, const Array<u64>& low) {
  u64 differences = 0;
  for (std::size_t i = 0; i < low.size(); ++i) differences |= high[i] + (low[i] >> 63);
  return differences == 0;
}

Plan by_habit(const ChunkSite* site, const Request& request,
              const std::function<Plan(const Request&)>& encode) {
  return site == nullptr ? encode(request) : site->turns.encode_by_habit(site->group, request, encode);
}

}  // namespace

u64 Column::bytes() const {
  const u64 width = field_->type.layout == Layout::number ? field_->type.width : 0;
  u64 sum = length_ * width + ranges_.bytes.size() + (ranges_.offsets.size() - 1) * sizeof(u32);
  for (const Column& child : children_) sum += child.bytes();
  return sum;
}

template <class Visit>
void Column::for_each_words(const Visit& visit) {
  const Type& type = field_->type;
  const bool floating = type.layout == Layout::number && type.number == NumberClass::floating;
  if (words_.empty()) {
    fill_nulls(narrow_, validity_);
    const u32 width = std::clamp<u32>(type.width, 1, sizeof(u32));
    return visit(Numbers<u32>{narrow_, {}, floating && width == sizeof(u32), width});
  }
  for (Array<u64>& words : words_) fill_nulls(words, validity_);
  if (std::all_of(words_.begin() + 1, words_.end(),
                  [&](const Array<u64>& high) { return only_extends_sign(high, words_[0]); }))
    words_.resize(1);
  for (const Array<u64>& words : words_) visit(Numbers<u64>{words, {}, floating});
}

SurveyedColumn Column::survey() && {
  const auto rows = static_cast<double>(length_);
  SurveyedColumn column{.raw_bytes = static_cast<double>(bytes()) / rows,
                        .null_share = static_cast<double>(nulls_) / rows};
  if (field_->type.holds_strings()) column.face = face_of(ranges_.view());
  if (!field_->type.holds_words()) return column;
  for_each_words([&](const auto& numbers) {
    if (words_.size() <= 1)
      column.face = face_of(numbers, field_->type.number != NumberClass::unsigned_integer);
  });
  return column;
}

// The higher words of a wide decimal take the same request, unless it refers to other columns.
void Column::encode_words(ArrayPlan& array, const Request& request, Setting setting, const ChunkSite* site) {
  const Type& type = field_->type;
  const bool is_half = type.number == NumberClass::floating && type.width == 2;
  const bool bounded = nulls_ < length_ && !is_half && !field_->has_dictionary();
  for_each_words([&](const auto& numbers) {
    if (bounded && words_.size() <= 1)
      array.bounds = bounds_of(numbers, type.number != NumberClass::unsigned_integer);
    if (array.values.empty()) {
      array.values.push_back(by_habit(
          site, request, [&](const Request& usual) { return encode_numbers(numbers, usual, setting); }));
    } else {
      array.values.push_back(
          encode_numbers(numbers, references_in(request).empty() ? request : Request(), {setting.prices}));
    }
  });
}

ArrayPlan Column::encode(const EncodeOptions& options, bool is_column) && {
  static const Request open;
  const auto found = options.requests.find(field_);
  const Request* request = found == options.requests.end() ? &open : &found->second;
  const ChunkSite* column_site = is_column ? options.site : nullptr;
  if (column_site != nullptr) request = &column_site->request;
  std::optional<FieldSurroundings> surroundings;
  Setting setting{options.prices};
  if (options.site != nullptr)
    setting.surroundings = &surroundings.emplace(*options.site, *field_, is_column);

  const Layout layout = field_->type.layout;
  ArrayPlan array{length_, nulls_};
  if (nulls_ > 0 && layout != Layout::null)
    array.validity = encode_numbers(Numbers<u32>{validity_, {}, false, 1}, open, {options.prices});
  if (field_->type.holds_words()) {
    encode_words(array, *request, setting, column_site);
  } else if (field_->type.holds_strings() || layout == Layout::list) {
    const Family family = field_->type.holds_strings() ? Family::strings : Family::offsets;
    if (family == Family::strings && nulls_ < length_) array.bounds = bounds_of(ranges_.view(), validity_);
    array.values.push_back(by_habit(
        request->encoding != nullptr ? column_site : nullptr, *request,
        [&](const Request& usual) { return encode_ranges(ranges_.view(), family, usual, setting); }));
  }
  for (Column& child : children_) array.children.push_back(std::move(child).encode(options, false));
  return array;
}

}  // namespace zipflow::detail
