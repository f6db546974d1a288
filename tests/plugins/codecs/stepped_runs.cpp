// Runs as runs, whose value is a scan. It has one stream, which is C++'s to fill.
#include <algorithm>
#include <cstdint>
#include <span>

namespace stepped {

std::size_t encode(const std::uint32_t* values, std::size_t count, std::uint32_t* pairs,
                   std::uint32_t& base) {
  std::size_t size = 0;
  std::uint32_t last = base = values[0];
  for (const std::uint32_t value : std::span(values, count)) {
    if (size == 0 || value != last) {
      pairs[size++] = value - last;
      pairs[size++] = 0;
    }
    ++pairs[size - 1];
    last = value;
  }
  return size;
}

void decode(std::uint32_t* values, std::size_t, const std::uint32_t* pairs, std::size_t size,
            std::uint32_t base) {
  for (std::size_t k = 0; k < size; k += 2) {
    base += pairs[k];
    values = std::fill_n(values, pairs[k + 1], base);
  }
}

}  // namespace stepped
