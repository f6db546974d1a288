#include "scan/cpu/array_reader.hpp"

#include "scan/operations/conditions.cuh"

namespace zipflow::detail::scans {
namespace {

template <class T, class ValueAt>
void fill(const Places& places, Vector& out, const ValueAt& value_at) {
  const Vector::View<T> values = out.reset<T>(places.count);
  for (u32 i = 0; i < places.count; ++i)
    values.set(i, places.states[i] == simt::valid ? Value<T>{value_at(places.indices[i])}
                                                  : Value<T>{{}, simt::null});
}

void read_text(const ScanInput& input, const FlatArray& array, const Places& places, Vector& out) {
  using simt::Strings;
  const Strings strings = array.strings(array.view_buffers.data());
  const auto read_with = [&]<auto Find> {
    fill<Text>(places, out, [&](u64 index) {
      Text text;
      if (!(strings.*Find)(index, text)) input.fail_damaged();
      return text;
    });
  };
  if (array.type.layout == Layout::view) return read_with.operator()<&Strings::in_view>();
  if (array.type.layout == Layout::fixed_binary) return read_with.operator()<&Strings::of_fixed_size>();
  if (array.type.width == sizeof(u32)) return read_with.operator()<&Strings::between_offsets<zf::u32>>();
  read_with.operator()<&Strings::between_offsets<zf::u64>>();
}

template <class WordAt>
void read_words(const Type& type, Form form, const Places& places, Vector& out, const WordAt& word_at) {
  const u32 width = type.width;
  const bool has_sign = is_signed(type);
  if (form == Form::boolean)
    return fill<bool>(places, out, [&](u64 index) { return (word_at(index) & 1) != 0; });
  if (form == Form::real)
    return fill<double>(places, out, [&](u64 index) { return simt::real_of(word_at(index), width); });
  if (form == Form::integer)
    return fill<Integer>(places, out,
                         [&](u64 index) { return simt::integer_of(word_at(index), width, has_sign); });
  fill<Wide>(places, out, [&](u64 index) {
    return has_sign ? simt::wide_of(word_at(index)) : simt::wide_of(word_at(index), 0);
  });
}

template <class Word>
auto words_of(const FlatArray& array) {
  return [entries = array.entries](u64 index) -> u64 { return load_at<Word>(entries, index); };
}

class EntrySource final : public RowSource {
 public:
  EntrySource(const ScanInput& input, const FlatArray& array) : input_(input), array_(array) {}

  void read(const Read& read, Tile tile, TileRows rows, Vector& out) override {
    Places places;
    places.assign(tile.start, rows);
    places.mark_nulls(array_);
    read_values(input_, array_, array_.type, read.form, places, out);
  }

 private:
  const ScanInput& input_;
  const FlatArray& array_;
};

}  // namespace

void Places::assign(u64 first, TileRows rows) {
  count = rows.size();
  for (u32 i = 0; i < count; ++i) indices[i] = first + rows[i];
  std::fill_n(states.begin(), count, simt::valid);
}

void Places::mark_nulls(const FlatArray& array) {
  for (u32 i = 0; array.validity != nullptr && i < count; ++i) {
    if (states[i] == simt::valid && !simt::bit_at(array.validity, array.first_bit + indices[i]))
      states[i] = simt::null;
  }
}

void read_values(const ScanInput& input, const FlatArray& array, const Type& type, Form form,
                 const Places& places, Vector& out) {
  if (form == Form::text) return read_text(input, array, places, out);
  const auto word = words_of<u64>(array);
  switch (array.type.width) {
    case 0:
      return fill<bool>(places, out,
                        [&](u64 index) { return simt::bit_at(array.entries, array.first_bit + index); });
    case 1:
      return read_words(type, form, places, out, words_of<u8>(array));
    case 2:
      return read_words(type, form, places, out, words_of<u16>(array));
    case 4:
      return read_words(type, form, places, out, words_of<u32>(array));
    case 8:
      return read_words(type, form, places, out, word);
    case 16:
      return fill<Wide>(places, out, [&](u64 i) { return simt::wide_of(word(2 * i), word(2 * i + 1)); });
    default:
      return fill<Wide>(places, out, [&](u64 i) {
        return simt::wide_of(word(4 * i), word(4 * i + 1), word(4 * i + 2), word(4 * i + 3));
      });
  }
}

Entries::Entries(const Job& job, std::span<const Scalar> constants, std::span<const NodeId> tests,
                 FlatArray values)
    : array(std::move(values)), claim(job.budget.claim(tests.size() * array.length * sizeof(u32))) {
  const Claim working = job.budget.claim(Evaluator::working_bytes(job.program(), tests, array.length));
  EntrySource source(job.input, array);
  Evaluator evaluator(job.program(), constants, source);
  for (u32 index = 0; !tests.empty() && index < tile_count(array.length); ++index) {
    const Tile tile = tile_at(index, array.length);
    evaluator.look_at(tile, first_rows(tile.count));
    for (const NodeId test : tests) {
      const Vector::View<bool> results = evaluator.value(test).view<bool>();
      verdicts[test].reserve(array.length);
      u32* own = verdicts[test].extend(tile.count);
      for (u32 i = 0; i < tile.count; ++i) own[i] = simt::verdict_of(results[i]);
    }
  }
}

}  // namespace zipflow::detail::scans
