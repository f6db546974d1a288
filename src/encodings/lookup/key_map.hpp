// A few values for each key of a dense range. They lie in planes: every key's first value, then every key's
// second, so that a plane that few keys reach packs to almost nothing.
#pragma once

#include "encodings/encoding.hpp"

namespace zipflow::detail {

// A key and a value that some rows of a chunk have.
struct Pairing {
  u64 key = 0;
  u64 value = 0;
  u32 rows = 0;
  u32 choice = 0;  // one more than its plane, or 0 if the map does not hold it
};

class KeyMap final : public SharedTable {
 public:
  static constexpr u32 most_planes = 16;
  static constexpr u64 bytes_for(u64 keys, u64 planes) { return keys * (1 + planes * sizeof(u64)); }

  KeyMap(Reference source, bool floating) : source_(source), floating_(floating) {}

  Reference source() const { return source_; }
  // Fills in the choices, and takes in the pairings that deserve it and fit in `room` more bytes. Earlier
  // ones get the lower choices.
  void choose(std::span<Pairing> pairings, u64 room);
  Array<u64> entries() const;

  u64 memory_bytes() const override { return bytes_for(sizes_.size(), planes_.size()); }
  Plan encode(ChildEncoder& children) const override;
  // The parameters of `lookup`.
  void complete(Plan& lookup) const override { lookup.parameters = {base_, sizes_.size()}; }

 private:
  void cover(std::span<const Pairing> pairings, u64 most_keys);
  // False if its key's values fill all planes.
  bool place(Pairing& pairing, bool may_add);

  Reference source_;
  bool floating_;
  u64 base_ = 0;
  u64 known_ = 0;
  Array<u8> sizes_;  // how many values each key has
  std::vector<Array<u64>> planes_;
};

}  // namespace zipflow::detail
