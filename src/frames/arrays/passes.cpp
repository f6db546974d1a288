#include "frames/arrays/passes.hpp"

#include "codecs/bits.hpp"
#include "frames/arrays/survey.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow::detail {

Function array_pass_kernel(Card& card) { return card.kernels().get(std::array{array_pass_source}, 1)[0]; }

u64 run_pass(Compressor& compressor, zf::arrays::Pass pass) {
  Card* card = compressor.card().get();
  if (card == nullptr) {
    u64 sum = 0;
    for (u64 index = 0, steps = pass.steps(); index < steps; ++index) sum += take_step(pass, index);
    return sum;
  }
  const Function kernel = array_pass_kernel(*card);
  const Grid grid{static_cast<u32>(divide_up(pass.steps(), zf::arrays::block_steps)), 1,
                  zf::arrays::pass_threads};
  return compressor.add_up([&](u64* sum, Stream stream) {
    pass.sum = reinterpret_cast<zf::u64*>(sum);
    card->gpu().launch(kernel, grid, std::as_bytes(std::span(&pass, 1)), stream);
  });
}

const char* find_bad_entries(Compressor& compressor, const Field& field, const ArrayShape& shape,
                             std::span<const u8* const> addresses) {
  using zf::arrays::Job;
  const auto check = [&](Job job, u64 high, const char* cause, const Memory& sizes = nullptr) {
    const zf::arrays::Pass pass{.job = job,
                                .width = field.type.width,
                                .first_bit = shape.first_bit,
                                .rows = shape.length,
                                .entries = addresses[1],
                                .bitmap = shape.has_validity ? addresses[0] : nullptr,
                                .low = shape.first_offset,
                                .high = high,
                                .sizes = reinterpret_cast<const zf::u64*>(sizes.get())};
    return run_pass(compressor, pass) == 0 ? nullptr : cause;
  };
  if (shape.length == 0) return nullptr;
  if (has_offsets(field.type)) return check(Job::check_offsets, shape.last_offset, "offsets decrease");
  if (field.type.layout == Layout::view) {
    return check(Job::check_views, shape.data_sizes.size(), "a view is out of range",
                 data_sizes_buffer(compressor, shape));
  }
  if (!field.has_dictionary()) return nullptr;
  const u64 greatest =
      low_mask(8 * field.type.width - (field.type.number == NumberClass::signed_integer ? 1 : 0));
  return check(Job::check_indices,
               std::min(shape.dictionary[0].length, std::min(greatest, max_array_count) + 1),
               "a dictionary index is out of range");
}

void require_good_entries(Compressor& compressor, const Field& field, const ArrayShape& shape) {
  std::vector<const u8*> addresses;
  for (const HeldBuffer& buffer : held_buffers(field.type, shape)) addresses.push_back(buffer.bytes.data());
  const char* cause = find_bad_entries(compressor, field, shape, addresses);
  require_valid(cause == nullptr, cause);
  for (std::size_t i = 0; i < field.children.size(); ++i)
    require_good_entries(compressor, field.children[i], shape.children[i]);
  if (field.has_dictionary()) require_good_entries(compressor, field.dictionary[0], shape.dictionary[0]);
}

Memory data_sizes_buffer(const Compressor& compressor, const ArrayShape& shape) {
  Memory sizes = compressor.host_memory(shape.data_sizes.size() * sizeof(u64));
  std::ranges::copy(shape.data_sizes, reinterpret_cast<u64*>(sizes.get()));
  return sizes;
}

}  // namespace zipflow::detail
