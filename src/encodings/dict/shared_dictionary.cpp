#include "encodings/dict/shared_dictionary.hpp"

#include <cmath>
#include <deque>

#include "base/interner.hpp"

namespace zipflow::detail {
namespace {

// With its share of the hash table.
constexpr u64 bytes_an_entry = 48;

class SharedWords final : public SharedTable {
 public:
  u64 memory_bytes() const override { return interner.keys().size() * bytes_an_entry; }
  Plan encode(ChildEncoder& children) const override {
    return children.encode(0, Numbers<u64>{interner.keys()});
  }

  Interner<u64> interner;
};

class SharedStrings final : public SharedTable {
 public:
  u64 size() const { return interner_.keys().size(); }
  bool holds(std::string_view value) const { return interner_.code_of(value).has_value(); }

  u32 add(std::string_view value) {
    if (const std::optional<u32> code = interner_.code_of(value)) return *code;
    total_ += value.size();
    slot_ = std::max(slot_, detail::slot_bytes(value));
    return interner_.intern(texts_.emplace_back(value));
  }

  u64 memory_bytes() const override { return size() * (bytes_an_entry + sizeof(std::string)) + total_; }
  u64 slot_bytes() const override { return slot_; }

  Plan encode(ChildEncoder& children) const override {
    StringList values;
    for (const std::string& text : texts_) values.push_back(text);
    return children.encode(0, values.view());
  }

  // How many row groups in a row it, or those that it replaced, did not pay for.
  u64 misses = 0;

 private:
  std::deque<std::string> texts_;
  Interner<std::string_view> interner_;
  u64 total_ = 0;
  u64 slot_ = 0;
};

// Some of a chunk's distinct strings.
struct Amount {
  u64 count = 0;
  u64 total = 0;

  void add(std::string_view value) {
    ++count;
    total += value.size();
  }
};

// Text packs to a few bits a byte. Wider codes cost only if they are not entropy-coded, so about half of the
// time.
bool pays(const SharedStrings& dictionary, Amount all, Amount fresh, u64 rows) {
  const double wider =
      std::log2(static_cast<double>(dictionary.size() + fresh.count) / static_cast<double>(all.count));
  const u64 saved_bits = 3 * (all.total - fresh.total) + 8 * (all.count - fresh.count);
  return 4 * fresh.count <= all.count ||
         static_cast<double>(saved_bits) > wider * static_cast<double>(rows) / 2;
}

void renumber(Array<u32>& codes, const Array<u32>& places) {
  for (u32& code : codes) code = places[code];
}

}  // namespace

std::optional<Plan> share_dictionary(const std::vector<u64>& values, Array<u32>& codes,
                                     ChildEncoder& children) {
  std::optional<Plan> plan;
  Array<u32> places;
  children.take_turn([&](std::shared_ptr<SharedTable>& table, u64 room) {
    if (!table) table = std::make_shared<SharedWords>();
    Interner<u64>& interner = static_cast<SharedWords&>(*table).interner;
    const u64 fresh = std::ranges::count_if(values, [&](u64 value) { return !interner.code_of(value); });
    if (fresh * bytes_an_entry > room) return;
    for (const u64 value : values) places.push_back(interner.intern(value));
    plan = shared_plan(table, Kind::word32);
    plan->count = fresh;
  });
  if (plan) renumber(codes, places);
  return plan;
}

std::optional<Plan> share_dictionary(const std::vector<std::string_view>& values, Sharing sharing,
                                     Array<u32>& codes, ChildEncoder& children) {
  std::optional<Plan> plan;
  Array<u32> places;
  children.take_turn([&](std::shared_ptr<SharedTable>& table, u64 room) {
    std::shared_ptr<SharedStrings> dictionary = std::static_pointer_cast<SharedStrings>(table);
    Amount all;
    Amount fresh;
    for (const std::string_view value : values) {
      all.add(value);
      if (!dictionary || !dictionary->holds(value)) fresh.add(value);
    }
    const u64 misses =
        !dictionary || sharing == Sharing::required || pays(*dictionary, all, fresh, codes.size())
            ? 0
            : ++dictionary->misses;
    if (misses != 0 && !std::has_single_bit(misses)) return;
    if (!dictionary || misses != 0) {
      dictionary = std::make_shared<SharedStrings>();
      fresh = all;
    }
    dictionary->misses = misses;
    if (fresh.count * (bytes_an_entry + sizeof(std::string)) + fresh.total > room) return;
    for (const std::string_view value : values) places.push_back(dictionary->add(value));
    table = dictionary;
    plan = shared_plan(table, Kind::strings);
    plan->count = fresh.count;
    plan->total = fresh.total;
  });
  if (plan) renumber(codes, places);
  return plan;
}

}  // namespace zipflow::detail
