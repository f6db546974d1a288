// A text file as UTF-8, whatever its compression and encoding.
#include "csv/text_file.hpp"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "arrow_bridge.hpp"
#include "text.hpp"

namespace zipflow::cli::csv {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t longest_character = 4;

std::shared_ptr<arrow::io::InputStream> open_decompressed(const std::string& path) {
  static const auto gzip = unwrap(arrow::util::Codec::Create(arrow::Compression::GZIP));
  const auto file = unwrap(arrow::io::ReadableFile::Open(path));
  const std::string magic = unwrap(file->Read(2))->ToString();
  check(file->Seek(0));
  if (magic != "\x1F\x8B") return file;
  return unwrap(arrow::io::CompressedInputStream::Make(gzip.get(), file));
}

// By a byte-order mark, or by the zeros in two ASCII letters.
std::optional<std::string> detect_unicode(std::string_view head) {
  if (head.starts_with("\xEF\xBB\xBF")) return "UTF-8";
  if (head.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (head.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  const auto zeros_are = [&](std::size_t first) {
    return head.size() >= 4 && head[first] == 0 && head[first + 2] == 0 && head[1 - first] >= ' ' &&
           head[3 - first] >= '\t';
  };
  if (head.starts_with("\xFF\xFE") || zeros_are(1)) return "UTF-16LE";
  if (head.starts_with("\xFE\xFF") || zeros_are(0)) return "UTF-16BE";
  return std::nullopt;
}

// One byte in ten of compressed or random data is a control character. Real text has a stray one at most.
bool looks_binary(std::string_view head) {
  const auto is_control = [](unsigned char byte) {
    return byte < '\t' || (byte > '\r' && byte < ' ' && byte != 0x1B);
  };
  return static_cast<std::size_t>(std::count_if(head.begin(), head.end(), is_control)) > 2 + head.size() / 30;
}

}  // namespace

std::uint64_t count_line_ends(std::string_view text) {
  std::uint64_t count = 0;
  for (auto at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  for (auto at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    count += !text.substr(at).starts_with("\r\n");
  }
  return count;
}

TextFile::TextFile(const std::string& path, const std::optional<std::string>& encoding)
    : stream_(open_decompressed(path)) {
  fill(1024);
  if (const auto name = encoding ? encoding : detect_unicode(raw_)) {
    use_encoding(*name);
  } else if (looks_binary(raw_)) {
    fail("is not Parquet, Arrow IPC, ORC or text; if it is text, --encoding names its encoding");
  }
}

bool TextFile::fill(std::size_t bytes) {
  const auto buffer = unwrap(stream_->Read(static_cast<std::int64_t>(bytes)));
  raw_ += std::string_view(*buffer);
  return buffer->size() > 0;
}

void TextFile::use_encoding(const std::string& name) {
  iconv_t converter = iconv_open("UTF-8", name.c_str());
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    fail("the encoding {} is not known here; `iconv -l` lists those that are", in_quotes(name));
  }
  converter_.reset(converter, iconv_close);
  encoding_ = name;
}

// Moves `raw_` to `text`, but for a character that is cut off.
void TextFile::decode(std::string& text, bool at_end) {
  if (!converter_) {
    const auto ascii = std::find_if(raw_.begin(), raw_.end(), [](char byte) { return (byte & 0x80) != 0; });
    text.append(raw_.begin(), ascii);
    raw_.erase(raw_.begin(), ascii);
    if (raw_.empty() || (raw_.size() < longest_character && !at_end)) return;
    guessed_windows_1252_ = utf8_length(raw_) == 0;
    use_encoding(guessed_windows_1252_ ? "WINDOWS-1252" : "UTF-8");
  }
  char* in = raw_.data();
  std::size_t in_left = raw_.size();
  std::size_t out_left = longest_character * (in_left + 1);
  text.resize(text.size() + out_left);
  char* out = text.data() + text.size() - out_left;
  const bool stopped =
      iconv(converter_.get(), &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1);
  const bool invalid = stopped && (errno == EILSEQ || at_end);
  if (at_end)
    iconv(converter_.get(), nullptr, nullptr, &out, &out_left);  // some encodings hold a letter back
  text.resize(text.size() - out_left);
  if (invalid) {
    fail("line {}: the byte 0x{:02X} is not valid {}; --encoding names the file's encoding",
         line_ + count_line_ends(text), static_cast<unsigned char>(*in), encoding_);
  }
  raw_.erase(0, raw_.size() - in_left);
}

bool TextFile::read(std::string& text, std::size_t bytes) {
  if (ended_) return false;
  ended_ = !fill(bytes);
  std::string piece = held_carriage_return_ ? "\r" : "";
  decode(piece, ended_);
  if (!std::exchange(started_, true) && piece.starts_with("\xEF\xBB\xBF")) piece.erase(0, 3);

  held_carriage_return_ = !ended_ && piece.ends_with('\r');
  if (held_carriage_return_) piece.pop_back();
  if (!piece.empty()) last_ = piece.back();
  if (ended_ && last_ != '\n') piece += '\n';
  line_ += count_line_ends(piece);
  text += piece;
  return true;
}

}  // namespace zipflow::cli::csv
