#include "encodings/tokens/corpus.hpp"

namespace zipflow::detail {
namespace {

// Copies whole bursts while it may, so that short rows take no branch on their length.
void widen(const u8* bytes, std::size_t count, std::size_t readable, Symbol* out) {
  constexpr std::size_t burst = 32;
  if (count + burst > readable) {
    std::copy_n(bytes, count, out);
    return;
  }
  for (std::size_t done = 0; done < count; done += burst) {
    std::array<u8, burst> part;
    std::memcpy(part.data(), bytes + done, burst);
    std::ranges::copy(part, out + done);
  }
}

}  // namespace

void Corpus::read(u64 begin, u64 end, Array<Symbol>& symbols) const {
  Symbol* out = symbols.extend(end - begin);
  const u8* bytes = rows.bytes.data();
  if (!marks_rows) {
    std::copy(bytes + begin, bytes + end, out);
    return;
  }
  const auto end_of = [&](u64 row) { return rows.offsets[row + 1] + row; };
  const u32* ends = rows.offsets.data() + 1;
  const auto is_before = [&](const u32& offset) { return end_of(&offset - ends) < begin; };
  u64 row = std::partition_point(ends, ends + rows.count(), is_before) - ends;
  for (u64 position = begin; position < end; ++row) {
    const u64 stop = std::min(end_of(row), end);
    const u64 offset = position - row;
    widen(bytes + offset, stop - position, std::min(rows.total() - offset, end - position), out);
    if (stop < end) out[stop - position] = row_end;
    if (offset == rows.offsets[row]) *out += row_opening;
    out += std::min(stop + 1, end) - position;
    position = stop + 1;
  }
}

u64 Corpus::cut_sample(const Tokenizer& tokenizer, u64 count, u32 draw, Array<u32>& tokens) const {
  constexpr u64 slice_symbols = 2048;
  constexpr u64 test_period = 12;
  const u64 all_slices = divide_up(size(), slice_symbols);
  std::vector<u64> slices;
  for (u64 slice = 0; slice < all_slices; ++slice) {
    const bool is_for_test = slice % test_period == test_period / 2;
    if (part == Part::all || all_slices < test_period || is_for_test == (part == Part::test))
      slices.push_back(slice);
  }

  constexpr u64 places = 13;
  const u64 taken = std::min<u64>(divide_up(count, slice_symbols), slices.size());
  const u64 offset = slices.size() * (draw * 5 % places) / places;
  Array<Symbol> symbols;
  for (u64 k = 0; k < taken; ++k) {
    const u64 begin = slice_symbols * slices[(k * slices.size() + offset) / taken];
    read(begin, std::min(begin + slice_symbols, size()), symbols);
  }
  tokenizer.cut({symbols.data(), symbols.size()}, tokens);
  return symbols.size();
}

Array<u32> Corpus::cut(const Tokenizer& tokenizer) const {
  constexpr u64 batch_symbols = 64 * kibibyte;
  Array<u32> tokens;
  tokens.reserve(size() / 4);
  Array<Symbol> symbols;
  for (u64 begin = 0; begin < size(); begin += batch_symbols) {
    symbols.resize(0);
    read(begin, std::min(begin + batch_symbols, size()), symbols);
    tokenizer.cut({symbols.data(), symbols.size()}, tokens);
  }
  return tokens;
}

}  // namespace zipflow::detail
