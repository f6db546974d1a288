// The checksums that the formats take of a frame's whole content, a part at a time.
#pragma once

#define XXH_INLINE_ALL
#include <libdeflate.h>
#include <xxhash.h>

#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail::streams {

class ContentSum {
 public:
  enum class Kind { none, crc32, adler32, xxh32, xxh64 };

  explicit ContentSum(Kind kind) : kind_(kind), state_(kind == Kind::adler32 ? 1 : 0) {
    XXH32_reset(&xxh32_, 0);
    XXH64_reset(&xxh64_, 0);
  }

  void add(std::span<const u8> bytes) {
    if (bytes.empty()) return;
    size_ += bytes.size();
    if (kind_ == Kind::crc32) state_ = libdeflate_crc32(state_, bytes.data(), bytes.size());
    if (kind_ == Kind::adler32) state_ = libdeflate_adler32(state_, bytes.data(), bytes.size());
    if (kind_ == Kind::xxh32) XXH32_update(&xxh32_, bytes.data(), bytes.size());
    if (kind_ == Kind::xxh64) XXH64_update(&xxh64_, bytes.data(), bytes.size());
  }

  u64 size() const { return size_; }
  // Zstandard keeps the low half of its sum.
  u32 value() const {
    if (kind_ == Kind::xxh32) return XXH32_digest(&xxh32_);
    return kind_ == Kind::xxh64 ? static_cast<u32>(XXH64_digest(&xxh64_)) : state_;
  }

 private:
  Kind kind_;
  u64 size_ = 0;
  u32 state_;
  XXH32_state_t xxh32_{};
  XXH64_state_t xxh64_{};
};

}  // namespace zipflow::detail::streams
