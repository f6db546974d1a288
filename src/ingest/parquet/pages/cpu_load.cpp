#include "ingest/parquet/pages/cpu_load.hpp"

#include "base/stop.hpp"
#include "base/thread_pool.hpp"
#include "device/recorder.hpp"
#include "ingest/parquet/pages/host_chunk.hpp"
#include "runtime/loader.hpp"
#include "runtime/set_bits.hpp"
#include "runtime/view.hpp"

namespace zipflow::detail::parquet {
namespace {

using zf::parquet::null_slot;
using zf::parquet::Span;

// Writes the rows of one page.
template <class Slot>
struct PageWriter {
  const ChunkLoad& chunk;
  const Page& page;
  LoneCrew bytes;
  const Slot* slots;

  const ColumnLoad& column = *chunk.column;
  const u64 first_row = chunk.first_row + page.first_row;
  const u32 width = column.field.type.width;

  void write_validity() const {
    if (column.validity() == nullptr) return;
    if (page.nulls == 0) return set_bits(column.validity(), first_row, page.rows, [](u64) { return true; });
    set_bits(column.validity(), first_row, page.rows, [&](u64 i) { return slots[i] != null_slot<Slot>; });
  }

  void write_values() const {
    const Layout layout = column.field.type.layout;
    if (layout == Layout::boolean)
      return set_bits(column.values(), first_row, page.rows, [&](u64 i) { return slots[i] == 1; });
    if (layout == Layout::fixed_binary) return write_fixed_bytes();
    switch (conversion_of(chunk.stored.leaf, column.field.type).reading) {
      case Reading::as_stored:
        return write_numbers<Reading::as_stored>();
      case Reading::signed32:
        return write_numbers<Reading::signed32>();
      case Reading::big_endian:
        return write_numbers<Reading::big_endian>();
      case Reading::int96:
        return write_numbers<Reading::int96>();
    }
  }

  void write_fixed_bytes() const {
    u8* out = column.values() + first_row * width;
    for (const Slot slot : std::span(slots, page.rows))
      out =
          slot == null_slot<Slot> ? std::fill_n(out, width, 0) : std::copy_n(bytes.region + slot, width, out);
  }

  template <Reading How>
  void write_numbers() const {
    if (width == 1) return write_words<How, u8, 1>();
    if (width == 2) return write_words<How, u16, 1>();
    if (width == 4) return write_words<How, u32, 1>();
    if (width == 8) return write_words<How, u64, 1>();
    width == 16 ? write_words<How, u64, 2>() : write_words<How, u64, 4>();
  }

  template <Reading How, class Word, u32 Words>
  void write_words() const {
    const LoneCrew region = bytes;
    const u32 stored_width = chunk.stored.leaf.width;
    Word* out = reinterpret_cast<Word*>(column.values()) + first_row * Words;
    bool fits = true;
    for (const Slot slot : std::span(slots, page.rows)) {
      const bool is_null = slot == null_slot<Slot>;
      const Span value = is_null ? Span{} : zf::parquet::span_of(slot, stored_width);
      if constexpr (How == Reading::big_endian)
        fits &= is_null || fits_decimal(region, value, sizeof(Word) * Words);
      for (u32 k = 0; k < Words; ++k) {
        const u64 word = zf::parquet::number_word<How>(region, value, k);
        *out++ = is_null ? 0 : k == 0 || How == Reading::big_endian ? word : 0 - (word >> 63);
      }
    }
    require_intact(fits, "a decimal does not fit its type");
  }
};

template <class Slot>
void decode_fixed(ChunkLoad& chunk, const HostChunk& host, const OutputMemory& memory) {
  const u64 most_rows = std::ranges::max(chunk.region.pages, {}, &Page::rows).rows;
  const Memory block = memory.on_device(padded(most_rows * sizeof(Slot)));
  auto* slots = reinterpret_cast<Slot*>(block.get());
  for (Page& page : chunk.region.pages) {
    host.read_page(page, slots);
    chunk.nulls += page.nulls;
    const PageWriter<Slot> writer{chunk, page, host.bytes(), slots};
    writer.write_validity();
    writer.write_values();
  }
}

// Returns what its text will be written from, if it has any.
std::optional<HostChunk> decode_chunk(ChunkLoad& chunk, const OutputMemory& memory) {
  HostChunk host(chunk, memory);
  if (!chunk.column->has_text()) {
    chunk.slot_bytes() == sizeof(u32) ? decode_fixed<u32>(chunk, host, memory)
                                      : decode_fixed<zf::u64>(chunk, host, memory);
    return std::nullopt;
  }
  host.measure_text(memory);
  for (const Page& page : chunk.region.pages)
    PageWriter<zf::u64>{chunk, page, host.bytes(), host.spans() + page.first_row}.write_validity();
  return host;
}

template <class Offset>
void write_offsets(const ChunkLoad& chunk, std::span<const zf::u64> spans) {
  Offset* out = reinterpret_cast<Offset*>(chunk.column->values()) + chunk.first_row + 1;
  Offset end = chunk.first_text_byte;
  for (const u64 slot : spans) *out++ = end += Span::of(slot).size();
}

void write_text_views(const ChunkLoad& chunk, std::span<const zf::u64> spans) {
  u8* view = chunk.column->values() + chunk.first_row * view_bytes;
  u64 begin = 0;
  for (const u64 slot : spans) {
    const u32 size = Span::of(slot).size();
    store_view(view, chunk.text, chunk.text_bytes, begin, size, chunk.first_text_byte);
    view += view_bytes;
    begin += size;
  }
}

void write_text(const ChunkLoad& chunk, const HostChunk& host) {
  host.join_text(chunk.text);
  const std::span spans(host.spans(), chunk.stored.rows);
  const Type& type = chunk.column->field.type;
  if (type.layout == Layout::view) return write_text_views(chunk, spans);
  type.width == sizeof(u32) ? write_offsets<u32>(chunk, spans) : write_offsets<u64>(chunk, spans);
}

void clear_all(const std::vector<std::span<u8>>& blocks) {
  for (const std::span<u8> block : blocks) std::ranges::fill(block, 0);
}

// Under a limit, no more than have room for the largest chunk each.
unsigned fitting_threads(std::span<ChunkLoad* const> chunks, unsigned threads, u64 limit) {
  constexpr u64 bytes_a_thread = 256 * kibibyte;
  u64 held = 0;
  u64 largest = 1;
  for (const ChunkLoad* chunk : chunks) {
    held += guess_held_bytes(chunk->column->field, chunk->stored);
    largest = std::max(largest, guess_working_bytes(chunk->stored));
  }
  const u64 fitting = limit == 0 ? thread_count(threads) : (limit - std::min(limit, held)) / (2 * largest);
  return std::clamp<u64>(std::min(fitting, 1 + held / bytes_a_thread), 1, thread_count(threads));
}

}  // namespace

void load_on_cpu(std::deque<ColumnLoad>& columns, const LoadOptions& options, Budget& budget) {
  const HostSpan queueing(Activity::queue);
  const OutputMemory memory = budget.counted();
  const OutputMemory working{[&](u64 bytes) { return budget.counted_as(bytes, allocate_host); }};
  for (ColumnLoad& column : columns) clear_all(column.allocate(memory));
  const std::vector<ChunkLoad*> chunks = largest_first(columns);
  std::vector<std::optional<HostChunk>> texts(chunks.size());
  ThreadPool pool(fitting_threads(chunks, options.threads, budget.limit()));
  const auto for_each_chunk = [&, recorder = Recorder::current()](const auto& work) {
    const auto job = pool.start(chunks.size(), [&](std::size_t i) {
      throw_if_stopped(options.stop);
      const HostSpan span(Activity::decode, chunks[i]->stored.inflated_bytes, recorder);
      at_place(*chunks[i], [&] { work(*chunks[i], texts[i]); });
    });
    in_span(Activity::wait, [&] { pool.wait(*job); });
  };

  for_each_chunk([&](ChunkLoad& chunk, std::optional<HostChunk>& text) {
    if (std::optional<HostChunk> host = decode_chunk(chunk, working)) text.emplace(std::move(*host));
  });
  for (ColumnLoad& column : columns) {
    if (column.has_text()) clear_all(column.allocate_text(memory));
  }
  for_each_chunk([&](const ChunkLoad& chunk, std::optional<HostChunk>& text) {
    if (text) write_text(chunk, *text);
    text.reset();
  });
}

void explain_damage(const ChunkLoad& chunk) {
  Field field = chunk.column->field;
  ColumnLoad column(field);
  column.add_chunk(chunk.stored, *chunk.file, chunk.names_file);
  ChunkLoad& copy = column.chunks[0];
  copy.region = chunk.region;
  if (chunk.recoded) copy.recoded = to_bytes(*chunk.recoded);
  const OutputMemory memory = output_memory(nullptr, {});
  at_place(chunk, [&] {
    clear_all(column.allocate(memory));
    decode_chunk(copy, memory);
  });
  fail(ErrorCode::corrupt, "{}: a page is damaged", chunk());
}

}  // namespace zipflow::detail::parquet
