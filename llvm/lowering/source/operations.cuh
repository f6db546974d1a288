// LLVM's instructions, for source that zipflow-cc prints. Every value is its bits, and every operation has
// one result for any operands, the same on a CPU and a GPU, even where C leaves it undefined.
//
// zipflow-cc writes this text into each plug-in. It needs only the types and the bit counts of `simt`.

using u128 = unsigned __int128;

template <u32 Bytes>
struct Sized {
  using Word = u32;
  using Signed = i32;
  using Float = float;
};
template <>
struct Sized<8> {
  using Word = u64;
  using Signed = i64;
  using Float = double;
};
template <>
struct Sized<16> {
  using Word = u128;
  using Signed = __int128;
  using Float = double;
};

template <class To, class From>
ZF_INLINE To same_bits(From value) {
  union {
    From from;
    To to;
  } both{value};
  return both.to;
}

// Operands have no bits above `Count`. Results may, and pass through `of`.
template <u32 Count>
struct Bits {
  using Types = Sized<(Count <= 32 ? 4 : Count <= 64 ? 8 : 16)>;
  using Word = typename Types::Word;
  using Signed = typename Types::Signed;
  using Float = typename Types::Float;

  static constexpr u32 spare = 8 * sizeof(Word) - Count;
  static constexpr Word mask = ~Word{0} >> spare;
  static constexpr Word sign = Word{1} << (Count - 1);

  template <class T>
  ZF_INLINE static Word of(T value) {
    return static_cast<Word>(value) & mask;
  }
  ZF_INLINE static Signed sext(Word a) { return static_cast<Signed>(a << spare) >> spare; }

  ZF_INLINE static Word add(Word a, Word b) { return a + b; }
  ZF_INLINE static Word sub(Word a, Word b) { return a - b; }
  ZF_INLINE static Word mul(Word a, Word b) { return a * b; }
  ZF_INLINE static Word udiv(Word a, Word b) { return b == 0 ? 0 : a / b; }
  ZF_INLINE static Word urem(Word a, Word b) { return b == 0 ? 0 : a % b; }
  ZF_INLINE static Word sdiv(Word a, Word b) { return b == 0 || b == mask ? a * b : sext(a) / sext(b); }
  ZF_INLINE static Word srem(Word a, Word b) { return b == 0 || b == mask ? 0 : sext(a) % sext(b); }
  ZF_INLINE static Word shl(Word a, Word b) { return b < Count ? a << b : 0; }
  ZF_INLINE static Word lshr(Word a, Word b) { return b < Count ? a >> b : 0; }
  ZF_INLINE static Word ashr(Word a, Word b) { return sext(a) >> (b < Count ? b : Count - 1); }
  ZF_INLINE static Word bit_and(Word a, Word b) { return a & b; }
  ZF_INLINE static Word bit_or(Word a, Word b) { return a | b; }
  ZF_INLINE static Word bit_xor(Word a, Word b) { return a ^ b; }

  ZF_INLINE static bool eq(Word a, Word b) { return a == b; }
  ZF_INLINE static bool ne(Word a, Word b) { return a != b; }
  ZF_INLINE static bool ult(Word a, Word b) { return a < b; }
  ZF_INLINE static bool ule(Word a, Word b) { return a <= b; }
  ZF_INLINE static bool slt(Word a, Word b) { return sext(a) < sext(b); }
  ZF_INLINE static bool sle(Word a, Word b) { return sext(a) <= sext(b); }

  ZF_INLINE static Word umin(Word a, Word b) { return a < b ? a : b; }
  ZF_INLINE static Word umax(Word a, Word b) { return a < b ? b : a; }
  ZF_INLINE static Word smin(Word a, Word b) { return slt(a, b) ? a : b; }
  ZF_INLINE static Word smax(Word a, Word b) { return slt(a, b) ? b : a; }
  ZF_INLINE static Word abs(Word a) { return a >= sign ? 0 - a : a; }
  ZF_INLINE static Word uadd_sat(Word a, Word b) { return a + umin(b, mask - a); }
  ZF_INLINE static Word usub_sat(Word a, Word b) { return a - umin(a, b); }
  ZF_INLINE static Word sadd_sat(Word a, Word b) { return saturated(a, a + b, ~(a ^ b)); }
  ZF_INLINE static Word ssub_sat(Word a, Word b) { return saturated(a, a - b, a ^ b); }
  ZF_INLINE static Word fshl(Word a, Word b, Word c) {
    return shl(a, c % Count) | lshr(b, Count - c % Count);
  }
  ZF_INLINE static Word fshr(Word a, Word b, Word c) {
    return shl(a, Count - c % Count) | lshr(b, c % Count);
  }

  // From here on, for at most 64 bits.
  ZF_INLINE static Word ctpop(u64 a) {
    return count_ones(static_cast<u32>(a)) + count_ones(static_cast<u32>(a >> 32));
  }
  ZF_INLINE static Word ctlz(Word a) { return Count - bit_width(a); }
  ZF_INLINE static Word cttz(Word a) { return bit_width(of(~a & (a - 1))); }
  ZF_INLINE static Word bitreverse(u64 a) {
    return (u64{reverse_bits(static_cast<u32>(a))} << 32 | reverse_bits(static_cast<u32>(a >> 32))) >>
           (64 - Count);
  }
  ZF_INLINE static Word bswap(Word a) {
    Word swapped = 0;
    ZF_UNROLL
    for (u32 bit = 0; bit < Count; bit += 8) swapped = swapped << 8 | (a >> bit & 0xff);
    return swapped;
  }

  ZF_INLINE static Word fadd(Word a, Word b) { return rounded(real(a) + real(b)); }
  ZF_INLINE static Word fsub(Word a, Word b) { return rounded(real(a) - real(b)); }
  ZF_INLINE static Word fmul(Word a, Word b) { return rounded(real(a) * real(b)); }
  ZF_INLINE static Word fdiv(Word a, Word b) { return rounded(real(a) / real(b)); }
  ZF_INLINE static Word fneg(Word a) { return a ^ sign; }
  ZF_INLINE static Word fabs(Word a) { return a & ~sign; }
  ZF_INLINE static Word copysign(Word a, Word b) { return fabs(a) | (b & sign); }
  // The predicate has a bit each for equal, greater, less and unordered.
  ZF_INLINE static bool fcmp(Word a, Word b, u32 predicate) {
    return (predicate & (real(a) == real(b) ? 1 : real(a) > real(b) ? 2 : real(a) < real(b) ? 4 : 8)) != 0;
  }

  ZF_INLINE static Float real(Word a) { return same_bits<Float>(a); }
  ZF_INLINE static i64 fptosi(Word a) {
    return real(fabs(a)) < Float{0x1p63} ? static_cast<i64>(real(a)) : ~0ULL << 63;
  }
  ZF_INLINE static u64 fptoui(Word a) {
    return real(a) > 0 && real(a) < Float{0x1p64} ? static_cast<u64>(real(a)) : 0;
  }
  // Machines make different NaNs, so every one becomes the same.
  template <class T>
  ZF_INLINE static Word rounded(T value) {
    constexpr Word quiet_nan = mask >> 1 & ~(mask >> (Count == 32 ? 10 : 13));
    const Word bits = same_bits<Word>(static_cast<Float>(value));
    return fcmp(bits, bits, 8) ? quiet_nan : bits;
  }

 private:
  // `risks` has the sign bit if the operands' signs allow an overflow.
  ZF_INLINE static Word saturated(Word a, Word result, Word risks) {
    return (risks & (a ^ result) & sign) == 0 ? result : a >= sign ? sign : sign - 1;
  }
};

// What a scan can be.

template <u32 Count>
struct Sum {
  using Word = typename Bits<Count>::Word;
  static constexpr Word identity = 0;
  ZF_INLINE static Word join(Word a, Word b) { return a + b; }
};

template <u32 Count>
struct Xor {
  using Word = typename Bits<Count>::Word;
  static constexpr Word identity = 0;
  ZF_INLINE static Word join(Word a, Word b) { return a ^ b; }
};

// With the bits of `Flip` flipped, any minimum or maximum is an unsigned minimum.
template <u32 Count, u64 Flip>
struct Least {
  using Word = typename Bits<Count>::Word;
  static constexpr Word identity = Bits<Count>::mask ^ Flip;
  ZF_INLINE static Word join(Word a, Word b) { return (a ^ Word{Flip}) < (b ^ Word{Flip}) ? a : b; }
};
