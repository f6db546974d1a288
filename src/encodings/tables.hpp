// A child that is decoded whole before its parent looks entries up in it. One that is shared between row
// groups is already decoded, once for the load, and is used where it lies.
#pragma once

#include "encodings/encoding.hpp"

namespace zipflow::detail {

// What a string takes in a lookup table, at most.
u64 slot_bytes(const Strings& table);

class NumberTable {
 public:
  NumberTable(const Plan& plan, Inputs inputs);

  u64 size() const { return size_; }
  // The codes must be less than the size. T may be wider or narrower than the entries.
  template <class T>
  void gather(std::span<const u32> codes, T* out) const;

 private:
  std::shared_ptr<Bytes> own_;
  const u8* entries_;
  u64 size_;
  Kind kind_;
};

// Any of its strings can be read with a move of this size.
inline constexpr u32 longest_move = 32;

class StringTable {
 public:
  // `slot` is the parent's claim, which a shared table ignores for its own.
  StringTable(const Plan& plan, u64 slot, Inputs inputs);

  const u32* offsets = nullptr;
  const u8* bytes = nullptr;
  u64 slot = 0;

 private:
  Bytes own_;
};

struct LoweredNumberTable {
  Argument values;          // words of the table's own kind
  StageId written = no_id;  // for `Stage::after`
};

// In one of the forms of string_tables.cuh.
struct LoweredStringTable {
  u32 words = 0;  // the argument of `TableOf`
  u32 entry_bytes = 0;
  Argument entries{u64{0}};
  Argument bytes{u64{0}};
  StageId written = no_id;
};

LoweredNumberTable lower_number_table(const Plan& plan, Graph& graph);
LoweredStringTable lower_string_table(const Plan& plan, u64 slot, Graph& graph);

// For the runtime, which decodes each shared table into a block of memory.
u64 decoded_table_bytes(const Plan& plan, u64 slot);
void decode_table(const Plan& plan, u64 slot, Inputs inputs, u8* out);
void lower_table(const Plan& plan, u64 slot, u8* out, Graph& graph);

}  // namespace zipflow::detail
