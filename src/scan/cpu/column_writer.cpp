#include "scan/cpu/column_writer.hpp"

#include "scan/language/program.hpp"

namespace zipflow::detail::scans {
namespace {

template <std::size_t Width, class T>
void store_numbers(Vector::View<T> values, u32 count, u8* out) {
  for (u32 i = 0; i < count; ++i) {
    const Wide value = values[i].state == simt::valid ? values[i].value : 0;
    const Wide extended[] = {value, value < 0 ? -1 : 0};
    std::memcpy(out + i * Width, extended, Width);
  }
}

void append_bits(std::span<const u8> flags, u8* bitmap, u64 first) {
  for (u64 i = 0; i < flags.size(); ++i) bitmap[(first + i) / 8] |= flags[i] << (first + i) % 8;
}

template <class Offset>
void write_ends(std::span<const u32> sizes, u64 start, u8* offsets) {
  auto* end = reinterpret_cast<Offset*>(offsets);
  for (const u32 size : sizes) *++end = start += size;
}

}  // namespace

// Its buffers double as they grow, but pages that are never touched take no memory.
void ColumnWriter::reserve(u64 more_bytes, Budget& budget) {
  claim_.reset();
  claim_ = budget.claim(claimed_ += more_bytes);
}

template <class T>
void ColumnWriter::append_numbers(Vector::View<T> values, u32 count) {
  constexpr std::array stores{store_numbers<1, T>, store_numbers<2, T>,  store_numbers<4, T>,
                              store_numbers<8, T>, store_numbers<16, T>, store_numbers<32, T>};
  const u32 width = std::max(type_.width, 1U);
  stores[std::countr_zero(width)](values, count, values_.extend(u64{count} * width));
}

void ColumnWriter::append_text(Vector::View<Text> values, u32 count, Budget& budget) {
  const bool is_fixed = type_.layout == Layout::fixed_binary;
  u32* sizes = sizes_.extend(count);
  u64 total = 0;
  for (u32 i = 0; i < count; ++i)
    total += sizes[i] = is_fixed ? type_.width : values[i].state == simt::valid ? values[i].value.size : 0;
  if (total > max_count) throw Fault{simt::too_much_text};
  reserve(total, budget);
  u8* out = values_.extend(total);
  for (u32 i = 0; i < count; out += sizes[i++]) {
    const u32 own = values[i].state == simt::valid ? std::min(values[i].value.size, sizes[i]) : 0;
    std::fill(std::copy_n(values[i].value.bytes, own, out), out + sizes[i], 0);
  }
}

void ColumnWriter::append(const Vector& values, u32 count, Budget& budget) {
  reserve(u64{count} * (1 + (form_ == Form::text ? sizeof(u32) : std::max(type_.width, 1U))), budget);
  u8* flags = validity_.extend(count);
  u32 worst = simt::valid;
  u32 nulls = 0;
  for (u32 i = 0; i < count; ++i) {
    worst = std::max(worst, values.state(i));
    flags[i] = values.state(i) == simt::valid ? 1 : 0;
    nulls += 1 - flags[i];
  }
  require_no_fault(worst);
  nulls_ += nulls;
  if (form_ == Form::text) return append_text(values.view<Text>(), count, budget);
  if (form_ == Form::boolean) return append_numbers(values.view<bool>(), count);
  form_ == Form::wide ? append_numbers(values.view<Wide>(), count)
                      : append_numbers(values.view<Integer>(), count);
}

void ColumnWriter::write(const Type& type, OutputArray& array, u64 first_row, u64 first_byte) const {
  std::ranges::copy(values_, array.buffers.back().memory.get() + first_byte);
  if (type.layout != Layout::binary) return;
  u8* offsets = array.buffers[1].memory.get() + first_row * type.width;
  (type.width == sizeof(u32) ? write_ends<u32> : write_ends<u64>)(sizes_, first_byte, offsets);
}

OutputArray ColumnWriter::join(Field& field, std::span<ColumnWriter> parts, Budget& budget,
                               std::vector<Claim>& claims, ThreadPool& pool) {
  OutputArray array;
  std::vector<u64> first_rows;
  std::vector<u64> first_bytes;
  u64 bytes = 0;
  for (const ColumnWriter& part : parts) {
    first_rows.push_back(std::exchange(array.length, array.length + part.validity_.size()));
    first_bytes.push_back(std::exchange(bytes, bytes + part.values_.size()));
    array.nulls += part.nulls_;
  }
  const auto add_buffer = [&](u64 size) {
    return array.buffers.emplace_back(budget.allocate_result(size, claims.emplace_back())).memory.get();
  };
  const auto add_bitmap = [&](Bytes ColumnWriter::*flags) {
    u8* bitmap = add_buffer(divide_up(array.length, 8));
    std::fill_n(bitmap, divide_up(array.length, 8), 0);
    for (std::size_t k = 0; k < parts.size(); ++k) append_bits(parts[k].*flags, bitmap, first_rows[k]);
  };
  const Layout layout = field.type.layout;
  if (layout != Layout::null && array.nulls == 0) array.buffers.emplace_back();
  if (layout != Layout::null && array.nulls != 0) add_bitmap(&ColumnWriter::validity_);
  if (layout == Layout::boolean) add_bitmap(&ColumnWriter::values_);
  if (layout == Layout::binary) {
    if (bytes > max_count && field.type.width == sizeof(u32)) field.widen_offsets();
    std::fill_n(add_buffer((array.length + 1) * field.type.width), field.type.width, 0);
  }
  if (layout != Layout::null && layout != Layout::boolean) {
    add_buffer(bytes);
    pool.run(parts.size(),
             [&](std::size_t k) { parts[k].write(field.type, array, first_rows[k], first_bytes[k]); });
  }
  for (ColumnWriter& part : parts) part = ColumnWriter(part.type_, part.form_);
  return array;
}

}  // namespace zipflow::detail::scans
