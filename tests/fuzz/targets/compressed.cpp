// What `compress` writes, for a buffer and for an Arrow array. The checksums are made right first.
#include "base/checksum.hpp"
#include "frames/arrays/shape.hpp"
#include "fuzz/target.hpp"
#include "support/compression.hpp"

namespace zipflow::testing::fuzz {
namespace {

// Returns the bytes that they claim to hold.
u64 seal_frames(std::span<u8> rest) {
  u64 claimed = 0;
  while (rest.size() >= sizeof(frames::Header)) {
    const auto header = load_at<frames::Header>(rest.data());
    if (header.size < sizeof header || header.size > rest.size()) break;
    reseal_frame(rest.first(header.size));
    claimed += header.raw;
    rest = rest.subspan(header.size);
  }
  return claimed;
}

u64 seal_array(std::span<u8> bytes) {
  if (bytes.size() < sizeof(ArrayHeader)) return 0;
  const u64 head_size = load_at<ArrayHeader>(bytes.data()).head_size;
  if (head_size < sizeof(ArrayHeader) || head_size > bytes.size()) return 0;
  store_at(&bytes[offsetof(ArrayHeader, checksum)],
           checksum(bytes.first(head_size).subspan(offsetof(ArrayHeader, head_size))));
  return seal_frames(bytes.subspan(head_size));
}

bool run_frame(Input input, Device device) {
  Block frame(input.begin(), input.end());
  if (seal_frames(frame) > most_output_bytes) return false;
  Block decoded;
  if (refusal_of([&] { decoded = decompressed_on(device, frame); })) return false;
  Block expected;
  if (device != Device::cpu() && !refusal_of([&] { expected = decompressed_on(Device::cpu(), frame); }))
    require(decoded == expected, "the kernel agrees with the CPU");
  return true;
}

// What a view holds besides its place is data, like any other byte.
void require_places_in_range(const Data& data) {
  try {
    require_in_range(data);
  } catch (const std::logic_error& fault) {
    const std::string_view cause = fault.what();
    if (!cause.ends_with("padding is not zero") && !cause.ends_with("prefix is wrong")) throw;
  }
}

bool run_array(Input input, Device device) {
  Block bytes(input.begin(), input.end());
  if (seal_array(bytes) > most_output_bytes) return false;
  Data decoded;
  if (refusal_of([&] { decoded = decompressed_array_on(device, bytes); })) return false;
  require_places_in_range(decoded);
  Data expected;
  if (device != Device::cpu() && !refusal_of([&] { expected = decompressed_array_on(Device::cpu(), bytes); }))
    require(same_bytes(decoded, expected));
  return true;
}

Inputs frame_seeds() {
  Inputs seeds{compressed_on(Device::cpu(), {}), compressed_on(Device::cpu(), Block(13, 1))};
  for (const u8 width : {1, 2, 4, 8}) {
    const Block raw = shrinkable_bytes(2296 * width + 3, width);
    for (const frames::Recipe recipe : recipes_of_width(width))
      seeds.push_back(frame_with_recipe(raw, recipe));
  }
  return seeds;
}

Inputs array_seeds() {
  const Sample layouts = every_layout(9);
  Inputs seeds;
  for (const Data& column : layouts.table.children)
    seeds.push_back(compressed_array_on(Device::cpu(), seeds.size() % 2 == 0 ? column : slice(column, 1, 7)));
  return seeds;
}

}  // namespace

Target frame_target() { return {"frame", frame_seeds, run_frame}; }
Target array_target() { return {"array", array_seeds, run_array}; }

}  // namespace zipflow::testing::fuzz
