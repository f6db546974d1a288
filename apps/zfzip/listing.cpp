#include "listing.hpp"

#include <fmt/core.h>
#include <libdeflate.h>
#include <unistd.h>

#include "files.hpp"
#include "messages.hpp"
#include "names.hpp"

namespace zfzip {
namespace {

constexpr std::string_view verbose_heading = "method  crc     date  time  ";

void print_listed(const std::string& text) {
  write_all(STDOUT_FILENO, "stdout", std::as_bytes(std::span(text)));
}

std::string sizes_and_name(std::uint64_t compressed, std::uint64_t raw, std::string_view name) {
  return fmt::format("{:19} {:19} {} {}\n", compressed, raw, saving(compressed, raw), printable(name));
}

std::string date_and_time(std::time_t time) {
  std::tm parts{};
  std::array<char, 32> text{};
  if (localtime_r(&time, &parts) == nullptr) return "??? ?? ??:??";
  return {text.data(), std::strftime(text.data(), text.size(), "%b %e %H:%M", &parts)};
}

}  // namespace

std::string saving(std::uint64_t compressed, std::uint64_t raw) {
  return fmt::format("{:5.1f}%", raw == 0 ? 0 : 100 * (1 - static_cast<double>(compressed) / raw));
}

zipflow::ByteWriter Listing::start_row() {
  crc_ = 0;
  return [this](std::span<const std::byte> bytes) {
    if (verbosity_ == Verbosity::verbose) crc_ = libdeflate_crc32(crc_, bytes.data(), bytes.size());
  };
}

void Listing::finish_row(const zipflow::StreamReport& report, std::string_view name, std::time_t modified) {
  const bool is_verbose = verbosity_ == Verbosity::verbose;
  std::string text;
  if (rows_++ == 0 && verbosity_ != Verbosity::quiet) {
    text = fmt::format("{}{:>19} {:>19}  ratio uncompressed_name\n", is_verbose ? verbose_heading : "",
                       "compressed", "uncompressed");
  }
  if (is_verbose) {
    text += fmt::format("{:5} {:08x} {} ", report.codec ? format_of(*report.codec).method : "none", crc_,
                        date_and_time(modified));
  }
  print_listed(text + sizes_and_name(report.input_bytes, report.output_bytes, name));
  compressed_ += report.input_bytes;
  raw_ += report.output_bytes;
}

void Listing::print_totals() const {
  if (rows_ < 2 || verbosity_ == Verbosity::quiet) return;
  const std::string margin(verbosity_ == Verbosity::verbose ? verbose_heading.size() : 0, ' ');
  print_listed(margin + sizes_and_name(compressed_, raw_, "(totals)"));
}

}  // namespace zfzip
