#include "runtime/tuner/digest.hpp"

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 slice_bytes = 256 * kibibyte;

}  // namespace

std::string digest_source() {
  return fmt::format("{}#include \"runtime/tuner/digest.cuh\"\n\n{} {{ zf::digest_slices(table); }}\n",
                     block_constants(digest_threads, 1),
                     kernel_declaration(0, "const zf::u64* table, zf::u32*"));
}

Blocks blocks_of(const OutputArray& array) {
  Blocks blocks;
  for_each_buffer(array,
                  [&](const OutputBuffer& buffer) { blocks.emplace_back(buffer.memory.get(), buffer.size); });
  return blocks;
}

Digest::Digest(Card& card, const Blocks& blocks, const OutputMemory& memory, Stream stream)
    : gpu_(card.gpu()),
      stream_(stream),
      function_(card.kernels().get(std::array{KernelKey{digest_source()}}, 1)[0]),
      sum_(memory.on_device(bytes)) {
  std::vector<u64> words{0, reinterpret_cast<u64>(sum_.get())};
  for (const std::span<u8> block : blocks) {
    for (u64 offset = 0; offset < block.size(); offset += slice_bytes, ++slices_)
      words.insert(words.end(),
                   {reinterpret_cast<u64>(&block[offset]), std::min(slice_bytes, block.size() - offset)});
  }
  pinned_ = card.borrow_pinned(words.size() * sizeof(u64));
  std::ranges::copy(words, reinterpret_cast<u64*>(pinned_.get()));
}

void Digest::queue() const {
  if (slices_ == 0) return;
  gpu_.clear(sum_.get(), sizeof(u64), stream_);
  gpu_.launch(function_, {slices_, 1, digest_threads}, reinterpret_cast<const u64*>(pinned_.get()) + 1,
              nullptr, stream_);
  gpu_.copy(pinned_.get(), sum_.get(), sizeof(u64), stream_);
}

}  // namespace zipflow::detail
