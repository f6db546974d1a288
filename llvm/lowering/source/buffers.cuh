// Memory, for source that zipflow-cc prints. A pointer is a number, and each buffer has a base of its own,
// far from the others. An access outside its buffer fails the chunk, and touches nothing.
//
// zipflow-cc writes this text into each plug-in, after operations.cuh.

constexpr u32 base_shift = 40;

// `at` gives a word for an index below `count`, or for 0.
template <class Word, class At>
struct Buffer {
  static constexpr u32 word_bytes = sizeof(Word);

  u64 base;
  u32 count;
  bool& failed;
  At at;

  ZF_INLINE bool holds(u64 address) const { return address >> base_shift == base >> base_shift; }

  // An access goes in pieces that each lie within a word.
  template <u32 Bytes, u32 Alignment>
  static constexpr u32 piece = lesser(lesser(Bytes&(0 - Bytes), Alignment), word_bytes);

  template <u32 Bytes, u32 Alignment>
  ZF_INLINE auto read(u64 address) const {
    constexpr u32 size = piece<Bytes, Alignment>;
    typename Bits<8 * Bytes>::Word value = 0;
    ZF_UNROLL
    for (u32 done = 0; done < Bytes; done += size) {
      const u64 offset = address - base + done;
      const Word word = at(has(offset) ? offset / word_bytes : 0);
      value |=
          decltype(value){Bits<8 * size>::of(size == word_bytes ? word : word >> 8 * (offset % word_bytes))}
          << 8 * done;
    }
    return value;
  }

  // Other threads may write the rest of a word.
  template <u32 Bytes, u32 Alignment>
  ZF_INLINE void write(u64 address, typename Bits<8 * Bytes>::Word value) const {
    constexpr u32 size = piece<Bytes, Alignment> == word_bytes ? word_bytes : 1;
    ZF_UNROLL
    for (u32 done = 0; done < Bytes; done += size) {
      const u64 offset = address - base + done;
      if (!has(offset)) return;
      if constexpr (size == word_bytes) {
        at(offset / word_bytes) = static_cast<Word>(value >> 8 * done);
      } else {
        reinterpret_cast<u8*>(&at(offset / word_bytes))[offset % word_bytes] =
            static_cast<u8>(value >> 8 * done);
      }
    }
  }

  ZF_INLINE bool has(u64 offset) const {
    failed |= offset / word_bytes >= count;
    return offset / word_bytes < count;
  }
};

template <class Word, class At>
ZF_INLINE Buffer<Word, At> buffer(u64 number, u32 count, bool& failed, At at) {
  return {number << base_shift, count, failed, at};
}

// For a pointer that may be into either.
template <class One, class Other>
struct Either {
  const One& one;
  const Other& other;

  ZF_INLINE bool holds(u64 address) const { return one.holds(address) || other.holds(address); }
  template <u32 Bytes, u32 Alignment>
  ZF_INLINE auto read(u64 address) const {
    return one.holds(address) ? one.template read<Bytes, Alignment>(address)
                              : other.template read<Bytes, Alignment>(address);
  }
  template <u32 Bytes, u32 Alignment>
  ZF_INLINE void write(u64 address, typename Bits<8 * Bytes>::Word value) const {
    one.holds(address) ? one.template write<Bytes, Alignment>(address, value)
                       : other.template write<Bytes, Alignment>(address, value);
  }
};

template <class One, class Other>
ZF_INLINE Either<One, Other> either(const One& one, const Other& other) {
  return {one, other};
}

// As memmove. Both buffers have the same `failed`.
template <class To, class From>
ZF_INLINE void move_bytes(const To& to, u64 target, const From& from, u64 source, u64 bytes,
                          const bool& failed) {
  for (u64 done = 0; done < bytes && !failed; ++done) {
    const u64 offset = target <= source ? done : bytes - 1 - done;
    to.template write<1, 1>(target + offset, from.template read<1, 1>(source + offset));
  }
}

template <class To>
ZF_INLINE void fill_bytes(const To& to, u64 target, u32 byte, u64 bytes, const bool& failed) {
  for (u64 done = 0; done < bytes && !failed; ++done) to.template write<1, 1>(target + done, byte);
}

// Ends loops that damaged codes would keep going.
class Fuel {
 public:
  ZF_INLINE bool runs_out(bool& failed) { return failed |= --left_ == 0; }

 private:
  u32 left_ = 1 << 20;
};
