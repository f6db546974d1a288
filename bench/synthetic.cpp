// Draws numbers, and gathers files, into host buffers.
#include "synthetic.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <fstream>
#include <mutex>
#include <numbers>

namespace zipflow::bench {
namespace {

using std::uint64_t;

constexpr uint64_t first_key = 1'000'000'000'000;
constexpr uint64_t mean_key_gap = 16;

// SplitMix64's scrambler.
uint64_t scramble(uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

// Within (0, 1).
double share_of(uint64_t noise) { return (double(noise >> 12) + 0.5) * 0x1p-52; }

double normal(uint64_t noise) {
  return std::sqrt(-2 * std::log(share_of(noise))) *
         std::cos(2 * std::numbers::pi * share_of(scramble(noise)));
}

uint64_t skewed(uint64_t noise) {
  const double within = share_of(scramble(noise));
  if (share_of(noise) < 0.63) return uint64_t(within * 1e4);
  return uint64_t(share_of(noise) < 0.999 ? std::pow(10, 4 + 3 * within) : 1e9 + 9e9 * within);
}

uint64_t float_bits(uint64_t noise) { return std::bit_cast<std::uint32_t>(float(normal(noise))); }

}  // namespace

std::span<const Distribution> distributions() {
  static const std::vector<Distribution> all{
      {"uniform",
       4,
       [](uint64_t noise) { return noise % 11; },
       {"bitpack", "radix", "huffman", "for(bitpack)", "zigzag(bitpack)", "delta(zigzag(bitpack))",
        "dict(plain, bitpack)"}},
      {"flags",
       4,
       [](uint64_t noise) -> uint64_t { return noise % 4 / 3; },
       {"bitpack", "rans", "rle(bitpack, bitpack)", "ramp(bitpack, zigzag(bitpack), bitpack)"}},
      {"triangle",
       4,
       [](uint64_t noise) { return noise % 121 + (noise >> 32) % 61; },
       {"bitpack", "huffman", "rans"}},
      {"zipf",
       4,
       [](uint64_t noise) { return uint64_t(std::pow(30000, share_of(noise))); },
       {"bitpack", "huffman", "rans"}},
      {"outliers",
       4,
       [](uint64_t noise) { return noise % 128 == 0 ? noise >> 40 : noise >> 60; },
       {"patches(bitpack, bitpack, bitpack)"}},
      {"skewed", 8, skewed, {"bitpack", "bins(bitpack)", "bins(huffman)"}},
      {"float64",
       8,
       [](uint64_t noise) { return std::bit_cast<uint64_t>(normal(noise)); },
       {"bins(huffman)"}},
      {"float32", 4, float_bits, {"bins(huffman)"}},
      {"bfloat16", 2, [](uint64_t noise) { return float_bits(noise) >> 16; }, {"bins(huffman)", "huffman"}},
      {"sorted", 8, [](uint64_t noise) { return first_key + noise % mean_key_gap; }, {}, mean_key_gap},
      {"sorted-runs",
       8,
       [](uint64_t noise) { return 1000 * first_key + noise % mean_key_gap; },
       {},
       mean_key_gap,
       1000},
      {"low-cardinality", 4, [](uint64_t noise) { return scramble(noise % 25) % 1000; }, {}},
      {"random", 8, [](uint64_t noise) { return noise; }, {}},
  };
  return all;
}

const Distribution& distribution(std::string_view name) {
  return *std::ranges::find(distributions(), name, &Distribution::name);
}

HostBuffer Distribution::values(std::size_t count) const {
  HostBuffer buffer(count * width);
  const std::vector<Bytes> blocks = split(buffer.bytes(), mib);
  parallel_for(blocks.size(), [&](std::size_t block) {
    for (std::size_t offset = 0; offset < blocks[block].size(); offset += width) {
      const uint64_t value =
          (draw(scramble(block * mib + offset)) + (block * mib + offset) / width * step) / divisor;
      std::memcpy(&blocks[block][offset], &value, width);
    }
  });
  return buffer;
}

HostBuffer read_file(const std::filesystem::path& path) {
  HostBuffer buffer(file_size(path));
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(buffer.bytes().data()), std::streamsize(buffer.bytes().size())))
    throw std::runtime_error("cannot read " + path.string());
  return buffer;
}

HostBuffer repeat_files(const std::filesystem::path& folder, std::size_t size) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry);
  }
  std::ranges::sort(files);
  HostBuffer buffer(size);
  const Bytes bytes = buffer.bytes();
  std::size_t filled = 0;
  for (const std::filesystem::path& path : files) {
    if (filled == size) break;
    std::ifstream file(path, std::ios::binary);
    filled += file.read(reinterpret_cast<char*>(&bytes[filled]), std::streamsize(size - filled)).gcount();
  }
  if (filled == 0) throw std::runtime_error(folder.string() + " holds no bytes");
  for (; filled < size; filled *= 2)
    std::memcpy(&bytes[filled], bytes.data(), std::min(filled, size - filled));
  return buffer;
}

double order_0_bytes(Bytes bytes) {
  const std::vector<Bytes> blocks = split(bytes, mib);
  std::array<double, 256> totals{};
  std::mutex mutex;
  parallel_for(blocks.size(), [&](std::size_t block) {
    std::array<unsigned, 256> counts{};
    for (const std::byte byte : blocks[block]) ++counts[std::size_t(byte)];
    const std::lock_guard lock(mutex);
    for (std::size_t byte = 0; byte < counts.size(); ++byte) totals[byte] += counts[byte];
  });
  double bits = 0;
  for (const double count : totals) bits += count == 0 ? 0 : count * std::log2(double(bytes.size()) / count);
  return bits / 8;
}

}  // namespace zipflow::bench
