// Chunked arrays. An input is a description, in the order that `ChunkedRead` takes it, and then the chunks.
#include "codecs/checksums/crc32c.hpp"
#include "fuzz/coded_streams.hpp"
#include "grids/fletcher.cuh"
#include "support/chunks.hpp"

namespace zipflow::testing::fuzz {
namespace {

u32 fletcher_checksum(Input bytes) {
  u64 plain = 0;
  u64 weighted = 0;
  for (u64 k = 0; k < bytes.size(); k += 2)
    weighted += plain += bytes[k] << 8 | (k + 1 < bytes.size() ? bytes[k + 1] : 0);
  return zf::grids::fold_sum(weighted) << 16 | zf::grids::fold_sum(plain);
}

class ChunkedRead {
 public:
  explicit ChunkedRead(Input input) : settings_(input) {
    array_.item_bytes = number();
    array_.swap_bytes = number();
    array_.shuffle_bytes = number();
    array_.fill.assign(count(), std::byte{0xf1});
    for (u64 left = count(); left > 0; --left) {
      array_.shape.push_back(number());
      array_.chunk_shape.push_back(number());
      array_.axis_order.push_back(number());
      slices_.push_back({number(), number(), number()});
    }
    for (u64 left = count(); left > 0; --left) array_.filters.push_back(static_cast<Filter>(count()));
    for (u64 left = count(); left > 0; --left)
      array_.chunks.push_back({number(), number(), number(), 0, static_cast<u32>(number())});
    bytes_ = settings_.rest();
    array_.sources = {{.bytes = std::as_bytes(Input(bytes_))}};
    for (const StoredChunk& chunk : array_.chunks) mend(chunk);
  }

  // Empty if it is refused. `junk` is what the output held before.
  std::optional<Block> on(Device device, u8 junk) const {
    u64 size = array_.item_bytes;
    for (const AxisSlice& slice : slices_) size *= slice.count;
    const PlacedBytes output(device, Block(size <= most_output_bytes ? size : 0, junk), bytes_.size() % 16);
    const ReadOptions options{
        .slices = slices_, .decoder = device, .threads = 1, .memory_limit = 16 * most_output_bytes};
    if (refusal_of([&] { read_array(array_, output.span(), options); })) return std::nullopt;
    return output.read();
  }

 private:
  u64 count() { return settings_.take(1) % 16; }

  // A byte, of which the highest values stand for numbers near powers of two.
  u64 number() {
    constexpr u64 first_large = 192;
    const u64 byte = settings_.take(1);
    return byte < first_large ? byte : (u64{2} << (byte - first_large)) - settings_.take(1);
  }

  // Only the outermost checksum. A chunk's mask can leave out the others.
  void mend(const StoredChunk& chunk) {
    if (array_.filters.empty() || chunk.offset > bytes_.size() || chunk.size > bytes_.size() - chunk.offset)
      return;
    const std::span stored = std::span(bytes_).subspan(chunk.offset, chunk.size);
    const Filter outermost = array_.filters.back();
    if (outermost == Filter::zlib) mend_checksums(Codec::zlib, stored);
    if (outermost == Filter::gzip) mend_checksums(Codec::gzip, stored);
    if (outermost == Filter::zstd) mend_checksums(Codec::zstd, stored);
    if (stored.size() < sizeof(u32)) return;
    const Input checked = stored.first(stored.size() - sizeof(u32));
    if (outermost == Filter::crc32c) store_at(&stored[checked.size()], crc32c(checked));
    if (outermost == Filter::fletcher32) store_at(&stored[checked.size()], fletcher_checksum(checked));
  }

  Settings settings_;
  ChunkedArray array_;
  std::vector<AxisSlice> slices_;
  Block bytes_;
};

bool run_chunked(Input input, Device device) {
  const ChunkedRead read(input);
  const std::optional<Block> items = read.on(device, 0x11);
  if (items)
    require(items == read.on(Device::cpu(), 0xee), "every byte is written, and as the CPU writes it");
  return items.has_value();
}

// Three of the four chunks of 5 by 7 items are written, and all hold `stored`.
Block chunked_seed(const std::vector<Filter>& filters, const Block& stored) {
  const Block items{4, 2, 0, 4};
  const Block axes{2, 5, 3, 1, 0, 5, 1, 7, 4, 0, 1, 3, 2};
  Block seed = concatenated({items, axes, block_of({filters.size()}, 1)});
  for (const Filter filter : filters) seed.push_back(static_cast<u8>(filter));
  seed.push_back(3);
  for (const u8 index : {0, 1, 3}) seed.insert(seed.end(), {index, 0, static_cast<u8>(stored.size()), 0});
  return concatenated({seed, stored});
}

Inputs chunked_seeds() {
  using enum Filter;
  const Block chunk = wordy_bytes(3 * 4 * 4, 1);
  const Block checksum(sizeof(u32));
  return {chunked_seed({}, chunk), chunked_seed({shuffle, zlib}, coded_with(Codec::zlib, chunk)),
          chunked_seed({gzip}, coded_with(Codec::gzip, chunk)),
          chunked_seed({zstd, Filter::crc32c}, concatenated({coded_with(Codec::zstd, chunk), checksum})),
          chunked_seed({fletcher32, shuffle}, concatenated({Block(chunk.size()), checksum}))};
}

}  // namespace

Target chunked_target() { return {"chunked", chunked_seeds, run_chunked}; }

}  // namespace zipflow::testing::fuzz
