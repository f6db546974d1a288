#include "scan/cpu/slice_reader.hpp"

#include "encodings/dict/dict.hpp"
#include "encodings/shared/shared.hpp"
#include "scan/operations/conditions.cuh"

namespace zipflow::detail::scans {

const u8* ChunkInputs::bytes_of(u32 column) {
  const Job& job = common_.job;
  const Source& source = *job.input.source();
  const Chunk& chunk = job.input.chunk(slice_, column);
  if (source.is_readable(chunk)) return source.address(chunk);
  Memory& copy = copies_[column];
  if (!copy) {
    copy = job.budget.allocate(chunk.size);
    at_place(ChunkPlace{&chunk, &job.field(column), slice_.row_group},
             [&] { source.read(chunk, copy.get()); });
  }
  return copy.get();
}

Inputs ChunkInputs::of(u32 column) {
  std::vector<Input>& inputs = inputs_[column];
  if (!inputs.empty()) return inputs;
  inputs.push_back({column, bytes_of(column)});
  for (const u32 id : common_.job.input.chunk(slice_, column).needs)
    inputs.push_back(
        {id, id < first_table_input ? bytes_of(id) : common_.tables.at(id - first_table_input).get()});
  return inputs;
}

template <class Action>
void SliceReader::in_chunk(u32 index, const Action& action) const {
  const Field& field = job_.field(index);
  if (job_.input.source() == nullptr) return in_column(field.name, action);
  at_place(ChunkPlace{nullptr, &field, slice_.row_group}, action);
}

SliceReader::Column& SliceReader::column(u32 index) {
  const auto [found, is_new] = columns_.try_emplace(index);
  Column& column = found->second;
  if (!is_new) return column;
  column.type = job_.field(index).type;
  if (job_.field(index).has_dictionary()) column.entries = &common_.dictionaries.at({index, none});
  if (job_.input.source() != nullptr) {
    open_packed(index, column);
  } else {
    column.array = job_.input.array(index);
  }
  return column;
}

void SliceReader::open_packed(u32 index, Column& column) {
  const ArrayPlan& array = job_.input.chunk(slice_, index).array;
  const Inputs inputs = chunks_.of(index);
  const Plan& root = array.values[0];
  const std::optional<TextDictionary> dictionary = text_dictionary(root);
  const Plan* text = dictionary ? &dictionary->entries : is_word(root.kind) ? nullptr : &root;
  const bool decodes_text = text != nullptr && !is_shared(*text);
  column.claim = job_.budget.claim((1 + array.values.size()) * tile_size * sizeof(u64) +
                                   (decodes_text ? text->total + (text->count + 1) * sizeof(u32) : 0));
  in_chunk(index, [&] {
    if (array.validity) column.validity = make_decoder<u64>(*array.validity, inputs);
    for (const Plan& plan : array.values) {
      if (text == nullptr || dictionary)
        column.words.push_back(make_decoder<u64>(dictionary ? dictionary->codes : plan, inputs));
    }
    if (decodes_text) {
      column.offsets = Array<u32>(text->count + 1, 0);
      column.bytes.resize(text->total);
      decode_ranges(*text, inputs, {&column.offsets[1], 0, column.bytes.data()});
      column.array = flat_strings(text->count, column.offsets.data(), column.bytes.data(), text->total);
    }
  });
  if (dictionary) {
    column.type = {Layout::number, sizeof(u32), NumberClass::unsigned_integer};
    column.entries = decodes_text ? &column.own_entries.emplace(job_, common_.constants,
                                                                common_.tests.at(index), column.array)
                                  : &common_.dictionaries.at({index, shared_index(*text)});
  }
  if (array.validity) column.tile_validity.resize(tile_size);
  if (column.words.empty()) return;
  column.tile_words.resize(column.words.size() * tile_size);
  column.array = {.type = {Layout::number, static_cast<u32>(column.words.size() * sizeof(u64))},
                  .entries = reinterpret_cast<const u8*>(column.tile_words.data())};
}

void SliceReader::decode_tile(Column& column, Tile tile) {
  if (std::exchange(column.decoded_tile, tile.index) == tile.index) return;
  if (column.validity) column.validity(tile, column.tile_validity.data());
  const std::size_t count = column.words.size();
  if (count == 1) return column.words[0](tile, column.tile_words.data());
  for (std::size_t word = 0; word < count; ++word) {
    TileArray<u64> plane;
    column.words[word](tile, plane.data());
    for (u32 i = 0; i < tile.count; ++i) column.tile_words[i * count + word] = plane[i];
  }
}

void SliceReader::find_rows(Column& column, Tile tile, TileRows rows, Places& places) const {
  decode_tile(column, tile);
  places.assign(column.words.empty() ? slice_.first_row + tile.start : 0, rows);
  places.mark_nulls(column.array);
  for (u32 i = 0; column.validity && i < rows.size(); ++i)
    places.states[i] = (column.tile_validity[rows[i]] & 1) != 0 ? simt::valid : simt::null;
}

void SliceReader::follow_codes(const Column& column, Places& places) {
  read_values(job_.input, column.array, column.type, Form::integer, places, codes_);
  const Vector::View<Integer> codes = codes_.view<Integer>();
  for (u32 i = 0; i < places.count; ++i) {
    places.indices[i] = codes[i].value;
    if (places.states[i] == simt::valid && places.indices[i] >= column.entries->array.length)
      job_.input.fail_damaged();
  }
  places.mark_nulls(column.entries->array);
}

void SliceReader::read(const Read& read, Tile tile, TileRows rows, Vector& out) {
  Column& own = column(read.column);
  in_chunk(read.column, [&] {
    Places places;
    find_rows(own, tile, rows, places);
    if (own.entries == nullptr) return read_values(job_.input, own.array, own.type, read.form, places, out);
    follow_codes(own, places);
    if (!read.as_stored)
      return read_values(job_.input, own.entries->array, own.entries->array.type, read.form, places, out);
    std::swap(out, codes_);
  });
}

bool SliceReader::recall(NodeId test, Tile tile, TileRows rows, Vector& out) {
  const u32 index = job_.program().read_of(job_.program().nodes[test].sole_read).column;
  Column& own = column(index);
  if (own.entries == nullptr || !own.entries->verdicts.contains(test)) return false;
  Places places;
  in_chunk(index, [&] {
    find_rows(own, tile, rows, places);
    follow_codes(own, places);
  });
  const Array<u32>& verdicts = own.entries->verdicts.at(test);
  const Vector::View<bool> results = out.reset<bool>(places.count);
  for (u32 i = 0; i < places.count; ++i)
    results.set(i, places.states[i] == simt::valid ? simt::from_verdict(verdicts[places.indices[i]])
                                                   : Value<bool>{false, simt::null});
  return true;
}

}  // namespace zipflow::detail::scans
