// The table of `-l`, in gzip's columns.
#pragma once

#include <cstdint>
#include <ctime>
#include <string>

#include "options.hpp"

namespace zfzip {

// What compression saves, such as " 61.5%".
std::string saving(std::uint64_t compressed, std::uint64_t raw);

class Listing {
 public:
  explicit Listing(Verbosity verbosity) : verbosity_(verbosity) {}

  // It takes the decoded bytes of the next row.
  zipflow::ByteWriter start_row();
  void finish_row(const zipflow::StreamReport& report, std::string_view name, std::time_t modified);
  // Of two rows or more.
  void print_totals() const;

 private:
  Verbosity verbosity_;
  std::uint32_t crc_ = 0;
  std::uint64_t rows_ = 0;
  std::uint64_t compressed_ = 0;
  std::uint64_t raw_ = 0;
};

}  // namespace zfzip
