#include "grids/place.hpp"

namespace zipflow::detail::grids {
namespace {

using zf::grids::place_threads;

constexpr u64 items_a_thread = 16;
constexpr u64 most_block_rows = 4096;

// With a constant width, the compiler makes vector shuffles of it.
template <u32 Width>
void interleave(const u8* source, u64 byte_step, u32 flip, u64 count, u8* __restrict target) {
  std::array<const u8*, Width> planes{};
  for (u32 k = 0; k < Width; ++k) planes[k] = source + (k ^ flip) * byte_step;
  for (u64 item = 0; item < count; ++item) {
    for (u32 k = 0; k < Width; ++k) target[item * Width + k] = planes[k][item];
  }
}

void place_row(const u8* source, u64 byte_step, Run row, ItemForm form, u8* target) {
  if (row.step.target == form.bytes) {
    if (row.step.source == form.bytes && byte_step == 1 && form.flip == 0) {
      std::memcpy(target, source, u64{row.count} * form.bytes);
      return;
    }
    if (row.step.source == 1) {
      if (form.bytes == 2) return interleave<2>(source, byte_step, form.flip, row.count, target);
      if (form.bytes == 4) return interleave<4>(source, byte_step, form.flip, row.count, target);
      if (form.bytes == 8) return interleave<8>(source, byte_step, form.flip, row.count, target);
    }
  }
  for (u64 k = 0; k < form.bytes; ++k) {
    const u8* const plane = source + (k ^ form.flip) * byte_step;
    for (u64 item = 0; item < row.count; ++item)
      target[item * row.step.target + k] = plane[item * row.step.source];
  }
}

}  // namespace

std::string place_source() {
  return CallingKernel{"grids/place.cuh", "grids::place", "grids::PlaceParameters", place_threads}.source();
}

void place_on_cpu(const Placement& placement, ItemForm form) {
  const Run row = placement.axes[0];
  for (u32 item = 0; item < placement.items; item += row.count) {
    const auto [source, target] = placement.offsets_of(item);
    place_row(placement.source + source, placement.byte_step, row, form, placement.target + target);
  }
}

void queue_placing(Card& card, std::span<const Placement> placements, const Layout& layout, Stream stream) {
  const ItemForm form = layout.form();
  const u64 alignments = reinterpret_cast<u64>(layout.output().data()) | form.bytes | sizeof(u64);
  const u32 rows =
      std::min(divide_up(layout.most_placed_items(), place_threads * items_a_thread), most_block_rows);
  const zf::grids::PlaceParameters parameters{placements.data(), form, 1U << std::countr_zero(alignments),
                                              rows};
  const std::string source = place_source();
  const Function kernel = card.kernels().get(std::array<std::string_view, 1>{source}, 1)[0];
  card.gpu().launch(kernel, {static_cast<u32>(placements.size()), rows, place_threads},
                    std::as_bytes(std::span(&parameters, 1)), stream);
}

}  // namespace zipflow::detail::grids
