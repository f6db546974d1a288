// Damaged bytes give an error. Forged ones, whose checksums are right, give an error or stay in bounds.
#include "base/checksum.hpp"
#include "frames/arrays/shape.hpp"
#include "support/compression.hpp"

namespace zipflow::testing {
namespace {

using CompressedDamage = BackendTest;
ZIPFLOW_ON_EVERY_BACKEND(CompressedDamage);

Verdict is_refused_as_damage(const std::function<void()>& action) {
  const std::optional<Error> error = error_of(action);
  if (!error) return Verdict(false) << "there was no error";
  return Verdict(error->code() == ErrorCode::corrupt || error->code() == ErrorCode::unsupported)
         << error->what();
}

void decompress_into(Device device, const Block& compressed, const PlacedBytes& output) {
  decompress(PlacedBytes(device, compressed).span(), output.span(), {device});
}

Block with_flipped_bit(Block bytes, u64 bit) {
  bytes[bit / 8] ^= 1 << bit % 8;
  return bytes;
}

void change_header(Block& frame, const std::function<void(frames::Header&)>& change) {
  auto header = load_at<frames::Header>(frame.data());
  change(header);
  store_at(frame.data(), header);
}

Data small_nested_array() {
  const Data names = with_nulls(strings("name", "u", {"a", "", "bcd", "ef", "g"}), {1, 1, 0, 1, 1});
  const Data views = strings("view", "vu", {"short", "one that is too long to lie inline", "", "x", "y"});
  const Data codes = with_dictionary(numbers("code", "c", {0, 1, 1, 0, 1}), numbers("", "i", {7, 9}));
  const Data lists = list("flags", "+l", {1, 0, 2, 1, 1}, numbers("item", "b", {1, 0, 1, 1, 0}));
  return slice(table_of({names, views, codes, lists}), 1, 3);
}

TEST_P(CompressedDamage, EveryFlippedBitAndEveryCutIsAnError) {
  const Block raw = shrinkable_bytes(1203, 4);
  const Block frame = compressed_on(device(), raw);
  const PlacedBytes output(device(), raw.size());
  for (u64 bit = 0; bit < 8 * frame.size(); bit += by_backend(1, 13, 1)) {
    ASSERT_TRUE(is_refused_as_damage([&] {
      decompress_into(device(), with_flipped_bit(frame, bit), output);
    })) << bit;
  }
  for (u64 size = 0; size < frame.size(); ++size) {
    ASSERT_TRUE(fails_with(ErrorCode::corrupt, "cut short", [&] {
      decompress_into(device(), {frame.begin(), frame.begin() + size}, output);
    }));
  }
  EXPECT_EQ(decompressed_on(device(), frame), raw);
}

TEST_P(CompressedDamage, ErrorsNameTheCause) {
  const Block frame = compressed_on(Device::cpu(), shrinkable_bytes(5000, 2));
  const auto refuses = [](ErrorCode code, std::string_view words, const Block& bytes) {
    return fails_with(code, words, [&] { decompressed_on(device(), bytes); });
  };
  const auto forged = [&](const std::function<void(frames::Header&)>& change) {
    Block bytes = frame;
    change_header(bytes, change);
    reseal_frame(bytes);
    return bytes;
  };
  EXPECT_TRUE(refuses(ErrorCode::corrupt, "not a buffer that ZipFlow compressed", Block(100, 'x')));
  EXPECT_TRUE(
      refuses(ErrorCode::corrupt, "checksum does not match", with_flipped_bit(frame, 8 * frame.size() - 1)));
  EXPECT_TRUE(refuses(ErrorCode::unsupported, "version 2 needs a newer",
                      forged([](auto& header) { header.version = 2; })));
  EXPECT_TRUE(refuses(ErrorCode::corrupt, "impossible",
                      forged([](auto& header) { header.raw = frames::max_frame_bytes; })));
  EXPECT_TRUE(refuses(ErrorCode::corrupt, "impossible",
                      forged([](auto& header) { header.following = u64{1} << 60; })));
  EXPECT_TRUE(refuses(ErrorCode::corrupt, "does not decode",
                      forged([](auto& header) { header.raw = frames::segment_bytes; })));
  Block longer = frame;
  longer.push_back(0);
  EXPECT_TRUE(refuses(ErrorCode::corrupt,
                      fmt::format("end after {} of the {} given", frame.size(), longer.size()), longer));
  EXPECT_TRUE(refuses(ErrorCode::invalid_argument, "array, not a buffer",
                      compressed_array_on(Device::cpu(), small_nested_array())));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "buffer, not an Arrow array",
                         [&] { decompressed_array_on(device(), frame); }));
}

TEST_P(CompressedDamage, TheSizeOfSeveralFramesMustAddUp) {
  const Block last = compressed_on(Device::cpu(), Block(100));
  const auto size_with = [&](u64 following) {
    Block bytes(frames::record_offset(frames::max_segments) + frame_alignment);
    store_at(bytes.data(), frames::Header{frames::magic, frames::version, 0, static_cast<u32>(bytes.size()),
                                          frames::max_frame_bytes, following});
    bytes.insert(bytes.end(), last.begin(), last.end());
    return decompressed_size(PlacedBytes(device(), bytes).span());
  };
  EXPECT_EQ(size_with(100), frames::max_frame_bytes + 100);
  for (const u64 following : {u64{0}, u64{99}, u64{101}, ~u64{0}})
    EXPECT_TRUE(is_refused_as_damage([&] { size_with(following); })) << following;
}

// Records and tables come first, and are what a decoder must not trust.
void forge_frame(Block& frame, Random& random) {
  constexpr u64 first = sizeof(frames::Header);
  for (u64 left = 1 + random.below(3); left > 0; --left) {
    const u64 reach = std::min<u64>(frame.size() - first, u64{32} << random.below(8));
    u8* place = &frame[first + random.below(reach)];
    const u32 units = frame.size() / frame_alignment;
    const u32 words[] = {
        0, 1, ~0U, 1U << 31, units - 1, units, 4 * units - 3, 16 * units - 16, 16 * units, tile_size + 1};
    if (random.one_in(2)) {
      *place = random.one_in(2) ? random.next() : *place ^ 1 << random.below(8);
    } else {
      store_at(place - (place - frame.data()) % sizeof(u32), random.pick(words));
    }
  }
  reseal_frame(frame);
}

TEST_P(CompressedDamage, ForgedFramesStayInBounds) {
  Random random(1);
  u64 refused = 0;
  for (const u8 width : {1, 2, 4, 8}) {
    const Block raw = shrinkable_bytes(2296 * width, width);
    const PlacedBytes output(device(), raw.size());
    std::vector<frames::Recipe> recipes = recipes_of_width(width);
    recipes.push_back({width, frames::Method::plain});
    for (const frames::Recipe recipe : recipes) {
      const Block frame = frame_with_recipe(raw, recipe);
      for (u64 left = by_backend(40, 2, 100) * test_scale(); left > 0; --left) {
        Block forged = frame;
        forge_frame(forged, random);
        const std::optional<Error> error = error_of([&] { decompress_into(device(), forged, output); });
        ASSERT_TRUE(!error || error->code() == ErrorCode::corrupt) << error->what();
        refused += error ? 1 : 0;
      }
    }
    EXPECT_EQ(decompressed_on(device(), frame_with_recipe(raw, recipes[0])), raw);
  }
  EXPECT_GT(refused, 10);
}

TEST_P(CompressedDamage, EveryFlippedBitAndEveryCutOfAnArrayIsAnError) {
  const Block whole = compressed_array_on(device(), small_nested_array());
  for (u64 bit = 0; bit < 8 * whole.size();
       bit += bit < 8 * sizeof(ArrayHeader) ? 1 : by_backend(7, 397, 7)) {
    ASSERT_TRUE(is_refused_as_damage([&] { decompressed_array_on(device(), with_flipped_bit(whole, bit)); }))
        << bit;
  }
  for (u64 size = 0; size < whole.size(); size += by_backend(1, 101, 1)) {
    ASSERT_TRUE(fails_with(ErrorCode::corrupt, "cut short", [&] {
      decompressed_array_on(device(), {whole.begin(), whole.begin() + size});
    }));
  }
  Block longer = whole;
  longer.push_back(0);
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "end after", [&] { decompressed_array_on(device(), longer); }));
}

// Changes one byte of the head or of one buffer.
void forge_array(Block& bytes, Random& random) {
  const u64 head = load_at<ArrayHeader>(bytes.data()).head_size;
  std::vector<std::span<u8>> parts;
  for (u64 start = head; start < bytes.size(); start += parts.back().size())
    parts.emplace_back(&bytes[start], load_at<frames::Header>(&bytes[start]).size);
  const auto change = [&](u8& byte) { byte = random.one_in(2) ? byte + random.below(5) - 2 : random.next(); };
  if (random.one_in(2)) {
    change(bytes[sizeof(ArrayHeader) + random.below(head - sizeof(ArrayHeader))]);
    constexpr u64 covered = offsetof(ArrayHeader, head_size);
    return store_at(&bytes[offsetof(ArrayHeader, checksum)], checksum({&bytes[covered], head - covered}));
  }
  const std::span<u8> frame = random.pick(parts);
  const u32 raw = load_at<frames::Header>(frame.data()).raw;
  const u64 byte = random.below(raw);
  change(frame[byte < frames::body_bytes(raw) ? frames::record_offset(1) + byte
                                              : offsetof(frames::Header, tail) + byte % 8]);
  reseal_frame(frame);
}

// What a view holds besides its place is data, like any other byte.
void expect_in_range(const Data& data) {
  try {
    row_hashes(data);
  } catch (const std::logic_error& error) {
    const std::string_view cause = error.what();
    EXPECT_TRUE(cause.ends_with("padding is not zero") || cause.ends_with("prefix is wrong")) << cause;
  }
}

TEST_P(CompressedDamage, AForgedArrayIsRefusedOrInRange) {
  const Block whole = compressed_array_on(Device::cpu(), small_nested_array());
  Random random(2);
  u64 refused = 0;
  for (u64 left = by_backend(1000, 20, 1000) * test_scale(); left > 0; --left) {
    Block forged = whole;
    forge_array(forged, random);
    const auto read = [&] { expect_in_range(decompressed_array_on(device(), forged)); };
    if (!error_of(read)) continue;
    ASSERT_TRUE(is_refused_as_damage(read));
    ++refused;
  }
  EXPECT_GT(refused, 3);
}

}  // namespace
}  // namespace zipflow::testing
