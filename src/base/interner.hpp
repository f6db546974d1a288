// Gives each distinct key the next code: a flat hash table, since the encoders call it for every value.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/array.hpp"
#include "base/checksum.hpp"

namespace zipflow::detail {

// Key is an integer, a pair of them or a string_view.
template <class Key>
class Interner {
 public:
  u32 intern(Key key) {
    u32& slot = slots_[find(key)];
    if (slot != vacant) return slot;
    slot = keys_.size();
    keys_.push_back(key);
    if (2 * keys_.size() > slots_.size()) grow();
    return keys_.size() - 1;
  }

  std::optional<u32> code_of(Key key) const {
    const u32 code = slots_[find(key)];
    return code == vacant ? std::nullopt : std::optional(code);
  }

  // By code.
  const std::vector<Key>& keys() const { return keys_; }

 private:
  static constexpr u32 vacant = ~u32{0};

  static u64 hash(std::string_view key) { return checksum(key); }
  static u64 hash(u64 key) { return (key ^ key >> 31) * golden_ratio; }

  static u64 hash(std::pair<u64, u64> key) { return hash(hash(key.first) + key.second); }

  std::size_t find(Key key) const {
    std::size_t slot = hash(key) >> (64 - bits_);
    while (slots_[slot] != vacant && keys_[slots_[slot]] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  void grow() {
    bits_ += 2;
    slots_ = Array<u32>(std::size_t{1} << bits_, vacant);
    for (u32 code = 0; code < keys_.size(); ++code) slots_[find(keys_[code])] = code;
  }

  u32 bits_ = 10;
  Array<u32> slots_{std::size_t{1} << bits_, vacant};
  std::vector<Key> keys_;
};

}  // namespace zipflow::detail
