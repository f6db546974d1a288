// Damaged files. Checksums catch accidents; with the checksums made good again, the decoders must still give
// an error or valid arrays, and leave the device usable.
#include <fstream>

#include "support/forgery.hpp"
#include "support/harness.hpp"
#include "support/related.hpp"

namespace zipflow::testing {
namespace {

using Forgeries = BackendTest;

Sample small_sample() {
  Sample sample;
  sample.options.row_group_rows = 6;
  sample.add(with_nulls(numbers("x", "l", number_pattern("noise").values(8, 64)), {1, 0, 1, 1, 1, 1, 1, 1}));
  sample.add(with_dictionary(numbers("y", "c", {0, 1, 1, 0, 0, 1, 0, 1}), strings("", "u", {"yes", "no"})));
  return sample;
}

// Every encoding and layout, in two tiles.
Sample forgeable_sample() {
  constexpr u64 rows = tile_size + 30;
  Sample sample = every_layout(rows);
  add_each_encoding(sample, number_pattern("outliers"), rows);
  add_each_encoding(sample, text_pattern("long among short"), rows);
  add_each_encoding(sample, text_pattern("words"), rows, "vz");
  const Sample nested = nested_encodings(rows);
  const Data& chain = nested.table.children[0];
  sample.add(chain, nested.options.plans.at(chain.name));
  sample.add(strings("nested tables", "vu", text_pattern("sentences").texts(rows)),
             "dict(tokens(bitpack, lengths(bitpack), plain(lengths(bitpack))), rle(bitpack, bitpack))");
  return sample;
}

// A file for each column, so that a forgery is quick to open.
std::vector<Packed> files_by_column(const Sample& sample) {
  std::vector<Packed> files;
  for (const Data& column : sample.table.children) {
    Sample one;
    one.add(column, sample.options.plans.at(column.name));
    files.push_back(pack_sample(one));
  }
  return files;
}

std::span<u8> footer_bytes(Packed& packed) {
  u8* trailer = reinterpret_cast<u8*>(&packed[packed.size() - trailer_size]);
  return {trailer - load_at<u64>(trailer), trailer};
}

// Bits are numbered from the footer's start, and wrap.
Packed with_footer_bit_flipped(Packed packed, u64 bit) {
  const std::span<u8> footer = footer_bytes(packed);
  footer[bit / 8 % footer.size()] ^= 1 << bit % 8;
  store_at(footer.data() + footer.size() + sizeof(u64), checksum(footer));
  return packed;
}

void open_and_load(const Packed& packed) { load_on_cpu(Table::open(packed)); }

TEST(Damage, EveryFlippedBitIsAnError) {
  Packed packed = pack_sample(small_sample());
  for (u64 bit = 0; bit < 8 * packed.size(); ++bit) {
    packed[bit / 8] ^= std::byte{1} << bit % 8;
    const std::optional<Error> error = error_of([&] { Table::open(packed); });
    const bool in_version = bit / 32 == 2;
    ASSERT_TRUE(error && (error->code() == ErrorCode::corrupt || in_version)) << "bit " << bit;
    packed[bit / 8] ^= std::byte{1} << bit % 8;
  }
}

TEST(Damage, EveryTruncationAndAnyAdditionIsAnError) {
  const Packed packed = pack_sample(small_sample());
  for (std::size_t size = 0; size < packed.size(); ++size) {
    const Packed head(packed.data(), packed.data() + size);
    ASSERT_TRUE(fails_with(ErrorCode::corrupt, "", [&] { open_and_load(head); })) << size << " bytes";
  }
  Packed doubled = packed;
  doubled.insert(doubled.end(), packed.begin(), packed.end());
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "whole file", [&] { open_and_load(doubled); }));
}

TEST(Damage, EveryFooterBitUnderAGoodChecksumGivesAnErrorOrValidArrays) {
  Packed packed = pack_sample(small_sample());
  Outcomes outcomes;
  for (u64 bit = 0; bit < 8 * footer_bytes(packed).size(); ++bit) {
    ASSERT_TRUE(outcomes.load(with_footer_bit_flipped(packed, bit), Device::cpu())) << "bit " << bit;
  }
  EXPECT_GT(outcomes.refused_at_open, outcomes.loaded);
}

TEST(Damage, ANewerVersionIsNamed) {
  Packed packed = pack_sample(small_sample());
  store_at<u32>(&packed[8], format_version + 1);
  const std::string words = fmt::format("format version {} is newer", format_version + 1);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, words, [&] { open_and_load(packed); }));
}

TEST(Damage, AnUnknownEncodingIsNamed) {
  Forgery file(pack_sample(small_sample()));
  file.nodes(1).back()->encoding = 9999;
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "column 'y', row group 0: encoding 9999 is unknown",
                         [&] { open_and_load(file.seal()); }));
}

TEST(Damage, AFileCutAfterItWasOpenedIsAnError) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("t.zf", pack_sample(small_sample()));
  const Table table = Table::open(path);
  std::filesystem::resize_file(path, header_size + 1);
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "cut short", [&] { load_on_cpu(table); }));
}

TEST_P(Forgeries, ADamagedChunkIsNamedAndSparesTheOthers) {
  const Sample sample = small_sample();
  Packed packed = pack_sample(sample);
  packed[Forgery(packed).footer.row_groups[1].columns[0].offset] ^= std::byte{1};
  const TemporaryFolder folder;
  const Table table = Table::open(folder.write("t.zf", packed));
  const char* place = "t.zf: column 'x', row group 1: damaged data";
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, place, [&] { table.load({.device = device()}); }));
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, place, [&] { table.pin(device()); }));
  EXPECT_TRUE(has_rows(load(table, {.row_groups = {{0}}}), {slice(sample.table, 0, 6)}));
}

// A file's chunks are checked only as they are read, so each way of reading must check all that it uses.
TEST_P(Forgeries, AFlippedBitOnDiskGivesAnErrorOrTheRightValues) {
  Sample sample = small_sample();
  const Values noise = number_pattern("noise").values(8, 16);
  sample.add(numbers("source", "i", noise), "dict(shared, bitpack)");
  sample.add(numbers("referring", "i", values_of(8, [&](u64 row, u64) { return noise[row] + row; })),
             "plus(@source, bitpack)");
  const Packed packed = pack_sample(sample);
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.write("t.zf", packed);
  const Table table = Table::open(path);
  const LoadOptions part{.device = device(), .columns = {{"referring"}}, .row_groups = {{1}}};
  const std::function<Data()> readings[] = {
      [&] { return read_batch(table.load({.device = device()})); },
      [&] { return read_batch(table.pin(device()).load(part)); },
      [&] { return read_batch(table.load(part)); },
      [&] { return read_batch(scan(table, {.select = "sum(referring)"}, {.device = device()})); }};
  std::vector<Data> expected;
  for (const auto& read : readings) expected.push_back(read());

  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const auto put = [&](u64 at, std::byte value) { file.seekp(at).put(static_cast<char>(value)).flush(); };
  const u64 chunks_end = Forgery(packed).body.size();
  u64 spared = 0;
  for (u64 bit = 8 * header_size; bit < 8 * chunks_end; bit += by_backend(13, 127, 13)) {
    put(bit / 8, packed[bit / 8] ^ std::byte{1} << bit % 8);
    for (std::size_t way = 0; way < expected.size(); ++way) {
      Data data;
      const std::optional<Error> error = error_of([&] { data = readings[way](); });
      const bool reads_all = way < 2;
      ASSERT_TRUE(error ? error->code() == ErrorCode::corrupt : !reads_all && same_bytes(data, expected[way]))
          << "bit " << bit << ", reading " << way;
      spared += error ? 0 : 1;
    }
    put(bit / 8, packed[bit / 8]);
  }
  EXPECT_GT(spared, 0U);
}

TEST_P(Forgeries, ADecoderNamesTheChunkThatItRefuses) {
  Sample sample;
  for (const char* name : {"first", "second", "third"}) sample.add(numbers(name, "i", {1, 2, 3}), "bitpack");
  Forgery file(pack_sample(sample));
  std::memset(&file.body[file.chunk(1).offset], 0xff, file.chunk(1).size);
  const Table table = open_packed(file.seal());
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "column 'second', row group 0",
                         [&] { table.load({.device = device()}); }));
}

TEST_P(Forgeries, GiveAnErrorOrValidArrays) {
  const Sample sample = forgeable_sample();
  const Table intact = open_packed(pack_sample(sample));
  const Data expected = load(intact);
  const std::vector<Packed> files = files_by_column(sample);

  Outcomes outcomes;
  for (u64 seed = 0; seed < by_backend(60, 24, 40) * files.size() * test_scale(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}, {}", seed, sample.table.children[seed % files.size()].name));
    Random random(seed);
    Forgery file(files[seed % files.size()]);
    const u64 kind = random.below(4);
    if (kind < 2) damage_a_buffer(file, random);
    if (kind == 2) damage_a_number(file, random);
    ASSERT_TRUE(outcomes.load(kind == 3 ? with_footer_bit_flipped(file.seal(), random.next()) : file.seal(),
                              device()));
  }
  EXPECT_GT(outcomes.refused_at_open, 0U);
  EXPECT_GT(outcomes.refused_by_decoders, 0U);
  EXPECT_GT(outcomes.loaded, 0U);
  EXPECT_TRUE(same_bytes(load(intact), expected));
}

// A damaged source or table reaches the decoders of other columns too.
TEST_P(Forgeries, OfRelatedColumnsGiveAnErrorOrValidArrays) {
  const Sample sample = related_columns(by_backend(tile_size + 30, 300, tile_size + 30), 100);
  const Packed packed = pack_sample(sample);
  Outcomes outcomes;
  for (u64 seed = 0; seed < by_backend(600, 120, 600) * test_scale(); ++seed) {
    Random random(seed);
    Forgery file(packed);
    const u64 column = random.below(sample.table.children.size());
    const Chunk& table = random.pick(file.footer.tables).chunk;
    if (seed % 4 < 2) damage_a_buffer(file, random, column);
    if (seed % 4 == 2 && table.size > 0)
      file.body[table.offset + random.below(table.size)] ^= 1 << random.below(8);
    for (Plan* node : file.nodes(column)) {
      for (u64& parameter : node->parameters) {
        if (seed % 4 == 3 && random.one_in(4)) parameter = damaged_number(random, parameter);
      }
    }
    ASSERT_TRUE(outcomes.load(file.seal(), device())) << "seed " << seed;
  }
  EXPECT_GT(outcomes.refused_at_open, 0U);
  EXPECT_GT(outcomes.refused_by_decoders, 0U);
  EXPECT_GT(outcomes.loaded, 0U);
}

TEST_P(Forgeries, CannotPointOutsideADictionary) {
  Sample sample;
  const Data many = numbers("", "i", number_pattern("noise").values(200, 32));
  sample.add(with_dictionary(numbers("negative", "c", {1, 2}), many), "plain");
  sample.add(with_dictionary(with_nulls(numbers("none", "c", {0, 0}), {0, 0}), slice(many, 0, 0)), "plain");
  Forgery file(pack_sample(sample));
  file.body[file.chunk(0).offset] = 150;
  file.chunk(1).array.validity.value().parameters.at(0) = 1;
  const Packed forged = file.seal();
  for (const char* name : {"negative", "none"}) {
    const LoadOptions options{.device = device(), .columns = {{name}}};
    EXPECT_NO_THROW(error_of([&] { row_hashes(read_batch(Table::open(forged).load(options))); })) << name;
  }
}

TEST_P(Forgeries, CannotMoveWhereATileOfTextStarts) {
  for (const char* plan :
       {"phrases(bitpack, plain(lengths(bitpack)))", "prefix(bitpack, plain(lengths(bitpack)))"}) {
    Sample sample;
    sample.add(strings("x", "z", text_pattern("sentences").texts(tile_size + 30)), plan);
    const Packed packed = pack_sample(sample);
    Forgery intact(packed);
    for (const Buffer& starts : intact.nodes(0)[0]->buffers) {
      for (const u64 entry : {u64{0}, u64{1}, starts.size / sizeof(u32) - 1}) {
        for (const u32 change : {1U, 2U, ~0U, 1U << 31}) {
          Forgery file(packed);
          u8* word = &file.body[file.chunk(0).offset + starts.offset + entry * sizeof(u32)];
          store_at<u32>(word, load_at<u32>(word) + change);
          const Table table = open_packed(file.seal());
          EXPECT_TRUE(fails_with(ErrorCode::corrupt, "column 'x'", [&] { table.load({.device = device()}); }))
              << plan << ", entry " << entry << " plus " << change;
        }
      }
    }
  }
}

ZIPFLOW_ON_EVERY_BACKEND(Forgeries);

}  // namespace
}  // namespace zipflow::testing
