#include "runtime/tuner/sample_table.hpp"

#include <random>

#include "base/stop.hpp"
#include "runtime/output.hpp"
#include "writer/table_writer.hpp"

namespace zipflow::detail {
namespace {

// From a row's number and random bits.
using Draw = u64 (*)(u64 row, u64 bits);

struct SampleColumn {
  const char* format;
  const char* plan;
  Draw draw;  // a number, or the words of a string: a byte for each, up to the first that is 0
};

u64 draw_small(u64, u64 bits) { return bits % 11; }
u64 draw_key(u64, u64 bits) { return bits % 2'000'000; }
u64 draw_date(u64, u64 bits) { return 8'000 + bits % 2'500; }
u64 draw_rising(u64 row, u64 bits) { return 16 * row + bits % 16; }
u64 draw_runs(u64 row, u64) { return row * 3 / 13; }
u64 draw_bell(u64, u64 bits) { return bits % 100 + (bits >> 32) % 100; }
u64 draw_skewed(u64, u64 bits) { return bits >> 40 >> bits % 20; }
u64 draw_rare(u64, u64 bits) { return bits % 8 == 0 ? (bits >> 32) % 4 : 0; }
u64 draw_label(u64, u64 bits) { return 1 + bits % 7; }
u64 draw_sentence(u64, u64 bits) { return (bits | 0x0101010101) & 0x3f3f3f3f3f >> bits % 3 * 8; }

constexpr std::array sample_columns{SampleColumn{"i", "bitpack", draw_key},
                                    SampleColumn{"l", "bitpack", draw_key},
                                    SampleColumn{"i", "for(bitpack)", draw_date},
                                    SampleColumn{"l", "for(bitpack)", draw_date},
                                    SampleColumn{"i", "radix", draw_small},
                                    SampleColumn{"l", "radix", draw_small},
                                    SampleColumn{"l", "delta(bitpack)", draw_rising},
                                    SampleColumn{"l", "rle(delta(bitpack), bitpack)", draw_runs},
                                    SampleColumn{"u", "dict(shared, bitpack)", draw_label},
                                    SampleColumn{"i", "huffman", draw_bell},
                                    SampleColumn{"i", "rans", draw_rare},
                                    SampleColumn{"l", "bins(huffman)", draw_skewed},
                                    SampleColumn{"u", "phrases(huffman)", draw_sentence}};

void append_words(u64 words, std::string& text) {
  constexpr u64 letters = 26;
  for (; (words & 0xff) != 0; words >>= 8) {
    u64 spelling = (words & 0xff) * golden_ratio;
    for (u64 left = 2 + (spelling >> 61); left > 0; --left, spelling /= letters)
      text += static_cast<char>('a' + spelling % letters);
    text += ' ';
  }
}

OutputBuffer buffer_holding(std::string bytes) {
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return {Memory(owner, reinterpret_cast<u8*>(owner->data())), owner->size()};
}

OutputArray draw_column(const SampleColumn& column, u64 rows, std::mt19937_64& random) {
  const Type type = parse_type(column.format);
  std::string values(type.holds_strings() ? type.width : 0, '\0');
  std::string text;
  for (u64 row = 0; row < rows; ++row) {
    const u64 drawn = column.draw(row, random());
    if (type.holds_strings()) append_words(drawn, text);
    const u64 value = type.holds_strings() ? text.size() : drawn;
    values.append(reinterpret_cast<const char*>(&value), type.width);
  }
  OutputArray array{.length = rows, .buffers = {{}, buffer_holding(std::move(values))}};
  if (type.holds_strings()) array.buffers.push_back(buffer_holding(std::move(text)));
  return array;
}

// One batch, again and again.
struct RepeatedBatch {
  Field schema{.format = "+s"};
  OutputArray batch;
  u64 left = 0;

  static RepeatedBatch& of(ArrowArrayStream* stream) {
    return *static_cast<RepeatedBatch*>(stream->private_data);
  }

  ArrowArrayStream stream() {
    return {.get_schema =
                [](ArrowArrayStream* self, ArrowSchema* out) {
                  export_schema(of(self).schema, out);
                  return 0;
                },
            .get_next =
                [](ArrowArrayStream* self, ArrowArray* out) {
                  ArrowDeviceArray next{};
                  if (of(self).left > 0) export_array(of(self).batch, ARROW_DEVICE_CPU, -1, &next);
                  of(self).left -= std::min<u64>(of(self).left, 1);
                  *out = next.array;
                  return 0;
                },
            .get_last_error = [](ArrowArrayStream*) { return ""; },
            .release = [](ArrowArrayStream* self) { self->release = nullptr; },
            .private_data = this};
  }
};

}  // namespace

std::shared_ptr<const Source> make_sample_table(SampleSize size, const LoadOptions& options) {
  RepeatedBatch rows{.batch = {.length = size.group_rows, .buffers = {{}}}, .left = size.row_groups};
  PackOptions packing{.threads = options.threads, .row_group_rows = size.group_rows, .independent = true};
  packing.progress = [&](const PackProgress&) { throw_if_stopped(options.stop); };
  std::mt19937_64 random(size.group_rows);  // the same table every time
  for (const SampleColumn& column : sample_columns) {
    const Type type = parse_type(column.format);
    const std::string name = fmt::format(
        "{} as {}", type.holds_strings() ? "text" : fmt::format("int{}", 8 * type.width), column.plan);
    rows.schema.children.push_back({.name = name, .format = column.format});
    rows.batch.children.push_back(draw_column(column, size.group_rows, random));
    packing.plans[name] = column.plan;
  }
  finish_schema(rows.schema);

  ArrowArrayStream stream = rows.stream();
  InputStream input(&stream);
  const auto packed = std::make_shared<std::vector<std::byte>>();
  write_table(
      input,
      [&](std::span<const std::byte> bytes) { packed->insert(packed->end(), bytes.begin(), bytes.end()); },
      packing);
  return Source::open({reinterpret_cast<const u8*>(packed->data()), packed->size()}, packed);
}

}  // namespace zipflow::detail
