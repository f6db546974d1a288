// Bins are the leaves of a binary trie over the words' bits, pruned wherever a split saves too little. A leaf
// spans a power of two, so its offsets waste nothing. The trie finds by itself the widths of skewed integers,
// both sides of zero, and the signs and exponents of floats.
#include "encodings/bins/partition.hpp"

#include <cmath>

#include "codecs/bits.hpp"

namespace zipflow::detail {
namespace {

template <class T>
class Trie {
 public:
  Trie(std::size_t probes, std::size_t values)
      : probes_(static_cast<double>(probes)),
        leaf_bits_(chance_bits + 8 * (sizeof(T) + 2) * probes_ / static_cast<double>(values)) {}

  // Adds the leaves for these probes, which it reorders, and returns what they cost in bits.
  double grow(std::span<T> probes) {
    T differing = 0;
    for (const T probe : probes) differing |= probe ^ probes[0];
    const u32 width = std::bit_width(differing);
    const T mask = low_mask(width);
    const auto count = static_cast<double>(probes.size());
    const double whole = count * (width + std::log2(probes_ / count)) + leaf_bits_;
    const std::size_t earlier = leaves.size();
    if (width != 0 && probes.size() >= least_to_split) {
      const std::size_t lower = move_forward(probes, T{1} << (width - 1));
      const double first = grow(probes.first(lower));
      const double both = first + grow(probes.subspan(lower));
      if (both < whole) return both;
      leaves.resize(earlier);
    }
    leaves.emplace_back(probes[0] & ~mask, probes[0] | mask);
    return whole;
  }

  std::vector<std::pair<T, T>> leaves;  // the least and greatest word of each, in rising order

 private:
  static constexpr std::size_t least_to_split = 12;
  // What a leaf must save beyond its place in the table, since probes also cluster by chance.
  static constexpr double chance_bits = 5;

  // Puts the probes without `bit` first, and counts them. It has no branch to mispredict.
  static std::size_t move_forward(std::span<T> probes, T bit) {
    std::size_t lower = 0;
    for (T& probe : probes) {
      const bool moves = (probe & bit) == 0;
      std::swap(probe, probes[lower]);
      lower += moves ? 1 : 0;
    }
    return lower;
  }

  double probes_;
  double leaf_bits_;
};

}  // namespace

template <class T>
Partition<T> partition(std::span<const T> values, u32 zeros, std::size_t most_probes) {
  if (values.empty()) return {{0}};
  // The jitter keeps a period in the data from hiding between the probes.
  std::vector<T> probes(std::min(values.size(), most_probes));
  const std::size_t spacing = values.size() / probes.size();
  for (std::size_t k = 0; k < probes.size(); ++k)
    probes[k] =
        values[k * values.size() / probes.size() + ((k * 0x9e3779b9 & 0xffffffff) * spacing >> 32)] >> zeros;

  Trie<T> trie(probes.size(), values.size());
  Partition<T> bins{{0}, trie.grow(probes) / static_cast<double>(probes.size())};
  for (const auto& [least, greatest] : trie.leaves) {
    if (least != bins.edges.back()) bins.edges.push_back(least);
    if (greatest != ~T{0}) bins.edges.push_back(greatest + 1);
  }
  return bins;
}

template Partition<u32> partition(std::span<const u32>, u32, std::size_t);
template Partition<u64> partition(std::span<const u64>, u32, std::size_t);

}  // namespace zipflow::detail
