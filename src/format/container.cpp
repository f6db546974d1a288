#include "format/container.hpp"

#include <array>

#include "base/checksum.hpp"
#include "base/error.hpp"

namespace zipflow::detail {
namespace {

// The high bit and the line break show a transfer that treated the file as text.
constexpr std::array<u8, 8> magic{0x89, 'Z', 'F', 'L', 'O', 'W', '\r', '\n'};

void check_header(std::span<const u8> header) {
  const std::size_t known = std::min(header.size(), magic.size());
  if (known == 0 || !std::equal(magic.begin(), magic.begin() + known, header.begin())) {
    fail(ErrorCode::corrupt, "not a .zf file");
  }
  require_intact(header.size() == header_size, "the file is cut short");
  const auto version = load_at<u32>(&header[magic.size()]);
  if (version > format_version) {
    fail(ErrorCode::unsupported, "format version {} is newer than this ZipFlow, which reads up to version {}",
         version, format_version);
  }
  require_intact(std::ranges::equal(header, write_header()), "the header is not valid");
}

}  // namespace

Bytes write_header() {
  Bytes header(header_size, 0);
  std::ranges::copy(magic, header.begin());
  store_at(&header[magic.size()], format_version);
  return header;
}

Bytes write_ending(const Footer& footer) {
  Bytes bytes = write_footer(footer);
  const u64 size = bytes.size();
  const u64 sum = checksum(bytes);
  store_at(bytes.extend(sizeof size), size);
  store_at(bytes.extend(sizeof sum), sum);
  bytes.append(magic);
  return bytes;
}

Footer read_container(u64 file_size, const ReadAt& read) {
  Bytes header(std::min(file_size, header_size));
  read(0, header);
  check_header(header);

  require_intact(file_size >= header_size + trailer_size, "the file is cut short");
  std::array<u8, trailer_size> trailer{};
  const u64 footer_end = file_size - trailer_size;
  read(footer_end, trailer);
  require_intact(std::equal(magic.begin(), magic.end(), trailer.end() - magic.size()),
                 "the file is cut short, or its end is overwritten");
  const auto footer_size = load_at<u64>(trailer.data(), 0);
  require_intact(footer_size <= footer_end - header_size, "the footer is larger than the file");

  Bytes footer(footer_size);
  read(footer_end - footer_size, footer);
  require_intact(checksum(footer) == load_at<u64>(trailer.data(), 1), "the footer's checksum does not match");
  return read_footer(footer, header_size, footer_end - footer_size);
}

void verify_chunk(const Chunk& chunk, const u8* bytes) {
  require_intact(checksum({bytes, chunk.size}) == chunk.checksum, "the checksum does not match");
}

}  // namespace zipflow::detail
