// The frame of a .zf file: header, chunks, footer, trailer. Every byte is either fixed or under a checksum.
#pragma once

#include <functional>
#include <span>

#include "format/footer.hpp"

namespace zipflow::detail {

inline constexpr u32 format_version = 1;
inline constexpr u64 header_size = 64;
inline constexpr u64 trailer_size = 24;

Bytes write_header();
// The footer and the trailer.
Bytes write_ending(const Footer& footer);

using ReadAt = std::function<void(u64 offset, std::span<u8> out)>;
Footer read_container(u64 file_size, const ReadAt& read);

void verify_chunk(const Chunk& chunk, const u8* bytes);

}  // namespace zipflow::detail
