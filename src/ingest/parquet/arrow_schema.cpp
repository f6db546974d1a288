// The numbers of fields and types are those of Arrow's Schema.fbs and Message.fbs.
#include "ingest/parquet/arrow_schema.hpp"

namespace zipflow::detail::parquet {
namespace {

void require_sound(bool holds) { require_intact(holds, "the footer's Arrow schema is damaged"); }

std::string from_base64(std::string_view text) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  u32 bits = 0;
  u32 held = 0;
  for (const char letter : text.substr(0, text.find('='))) {
    const std::size_t digit = digits.find(letter);
    require_sound(digit != std::string_view::npos);
    bits = bits << 6 | digit;
    held += 6;
    if (held >= 8) bytes += static_cast<char>(bits >> (held -= 8));
  }
  return bytes;
}

class FlatBuffer {
 public:
  explicit FlatBuffer(std::string_view bytes) : bytes_(bytes), room_(most_repeats * bytes.size()) {}

  template <class T>
  T at(u64 place) const {
    require_sound(place <= bytes_.size() && sizeof(T) <= bytes_.size() - place);
    return load_at<T>(bytes_.data() + place);
  }

  u64 follow(u64 place) const { return place + at<u32>(place); }

  std::string text_at(u64 place) {
    const u64 size = at<u32>(place);
    require_sound(size <= bytes_.size() - place - sizeof(u32));
    take_room(size);
    return std::string(bytes_.substr(place + sizeof(u32), size));
  }

  // Any number of fields may point at one text or list, and that must not multiply the memory without bound.
  void take_room(u64 bytes) {
    require_sound(bytes <= room_);
    room_ -= bytes;
  }

 private:
  static constexpr u64 most_repeats = 16;

  std::string_view bytes_;
  u64 room_;
};

// One that is absent has no fields.
class FlatTable {
 public:
  FlatTable(FlatBuffer& buffer, u64 place) : buffer_(&buffer), place_(place) {}

  bool exists() const { return place_ != 0; }

  template <class T>
  T number(u32 field, T otherwise = 0) const {
    return find(field) != 0 ? buffer_->at<T>(find(field)) : otherwise;
  }
  FlatTable table(u32 field) const { return {*buffer_, target(field)}; }
  std::string text(u32 field) const { return target(field) != 0 ? buffer_->text_at(target(field)) : ""; }

  std::vector<FlatTable> tables(u32 field) const {
    constexpr u64 bytes_a_table = 32;
    const u64 list = target(field);
    const u64 count = list != 0 ? buffer_->at<u32>(list) : 0;
    buffer_->take_room(count * bytes_a_table);
    std::vector<FlatTable> all;
    for (u64 k = 1; k <= count; ++k) all.emplace_back(*buffer_, buffer_->follow(list + k * sizeof(u32)));
    return all;
  }

 private:
  // Where the field lies, or 0.
  u64 find(u32 field) const {
    if (!exists()) return 0;
    const u64 directory = place_ - buffer_->at<i32>(place_);
    const u64 entry = (2 + field) * sizeof(u16);
    const u64 offset = entry < buffer_->at<u16>(directory) ? buffer_->at<u16>(directory + entry) : 0;
    return offset == 0 ? 0 : place_ + offset;
  }
  u64 target(u32 field) const { return find(field) != 0 ? buffer_->follow(find(field)) : 0; }

  FlatBuffer* buffer_;
  u64 place_;
};

std::string integer_format_of(const FlatTable& type) {
  return integer_format(type.number<u32>(0), type.number<u8>(1) != 0);
}

std::string format_of(u8 kind, const FlatTable& type) {
  enum { integer = 2, floating, decimal = 7, date, time, timestamp, fixed_binary = 15, duration = 18 };
  constexpr std::pair<u8, const char*> bare_types[] = {{1, "n"},  {4, "z"},  {5, "u"},   {6, "b"},
                                                       {19, "Z"}, {20, "U"}, {23, "vz"}, {24, "vu"}};
  const auto letter = [&](std::string_view letters, u16 usual) {
    const u16 choice = type.number<u16>(0, usual);
    require_sound(choice < letters.size());
    return std::string(1, letters[choice]);
  };
  if (kind == integer) return integer_format_of(type);
  if (kind == floating) return letter("efg", 0);
  if (kind == decimal)
    return decimal_format(type.number<i32>(0), type.number<i32>(1), type.number<u32>(2, 128));
  if (kind == date) return "td" + letter("Dm", 1);
  if (kind == time) return "tt" + letter("smun", 1);
  if (kind == timestamp) return "ts" + letter("smun", 0) + ":" + type.text(1);
  if (kind == duration) return "tD" + letter("smun", 1);
  if (kind == fixed_binary) return fmt::format("w:{}", type.number<u32>(0));
  for (const auto& [number, format] : bare_types) {
    if (number == kind) return format;
  }
  return "";
}

ArrowColumn read_arrow_column(const FlatTable& field) {
  ArrowColumn column{format_of(field.number<u8>(2), field.table(3))};
  if (const FlatTable dictionary = field.table(4); dictionary.exists()) {
    column.index_format = dictionary.table(1).exists() ? integer_format_of(dictionary.table(1)) : "i";
    column.is_ordered = dictionary.number<u8>(2) != 0;
  }
  for (const FlatTable& pair : field.tables(6)) column.metadata.emplace_back(pair.text(0), pair.text(1));
  return column;
}

}  // namespace

std::vector<ArrowColumn> read_arrow_schema(std::string_view text) {
  constexpr u8 schema_message = 1;
  const std::string message = from_base64(text);
  // Its size comes first, and before that a marker unless the writer is old.
  const std::size_t head = message.starts_with("\xff\xff\xff\xff") ? 2 * sizeof(u32) : sizeof(u32);
  require_sound(message.size() > head);
  FlatBuffer buffer(std::string_view(message).substr(head));
  const FlatTable root(buffer, buffer.follow(0));
  require_sound(root.number<u8>(1) == schema_message);
  std::vector<ArrowColumn> columns;
  for (const FlatTable& field : root.table(2).tables(1)) columns.push_back(read_arrow_column(field));
  return columns;
}

std::string integer_format(u32 bits, bool is_signed) {
  if (!std::has_single_bit(bits) || bits < 8 || bits > 64) return "";
  const std::string_view letters = is_signed ? "csil" : "CSIL";
  return {letters[std::countr_zero(bits / 8)]};
}

std::string decimal_format(i32 precision, i32 scale, u32 bits) {
  return fmt::format("d:{},{}{}", precision, scale, bits == 128 ? "" : fmt::format(",{}", bits));
}

}  // namespace zipflow::detail::parquet
