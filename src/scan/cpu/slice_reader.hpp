// Reads a slice's columns as they are asked for. Numbers are decoded a tile at a time, a dictionary only as
// far as its codes, and other text whole.
#pragma once

#include "encodings/encoding.hpp"
#include "scan/cpu/array_reader.hpp"

namespace zipflow::detail::scans {

// What all slices read. It does not change while they run.
struct Common {
  const Job& job;
  std::vector<Scalar> constants;
  DecodedTables tables;
  std::map<u32, std::vector<NodeId>> tests;  // by column, for those that may be dictionaries
  // By column and shared table, which for an Arrow dictionary is `none`.
  std::map<std::pair<u32, u32>, Entries> dictionaries;
};

// The bytes of a row group's chunks, which are read once.
class ChunkInputs {
 public:
  ChunkInputs(const Common& common, const Slice& slice) : common_(common), slice_(slice) {}

  // They last as long as this does.
  Inputs of(u32 column);

 private:
  const u8* bytes_of(u32 column);

  const Common& common_;
  Slice slice_;
  std::map<u32, Memory> copies_;
  std::map<u32, std::vector<Input>> inputs_;
};

class SliceReader final : public RowSource {
 public:
  SliceReader(const Common& common, const Slice& slice, ChunkInputs& chunks)
      : common_(common), job_(common.job), slice_(slice), chunks_(chunks) {}

  void read(const Read& read, Tile tile, TileRows rows, Vector& out) override;
  bool recall(NodeId test, Tile tile, TileRows rows, Vector& out) override;

 private:
  struct Column {
    FlatArray array;  // all its rows, or a tile of its words
    Type type;        // of what the array holds
    const Entries* entries = nullptr;

    TileDecoder<u64> validity;
    std::vector<TileDecoder<u64>> words;
    std::optional<u32> decoded_tile;
    Array<u64> tile_validity;
    Array<u64> tile_words;
    Array<u32> offsets;
    Bytes bytes;
    std::optional<Entries> own_entries;
    Claim claim;
  };

  Column& column(u32 index);
  void open_packed(u32 index, Column& column);
  template <class Action>
  void in_chunk(u32 index, const Action& action) const;
  static void decode_tile(Column& column, Tile tile);
  void find_rows(Column& column, Tile tile, TileRows rows, Places& places) const;
  void follow_codes(const Column& column, Places& places);

  const Common& common_;
  const Job& job_;
  Slice slice_;
  ChunkInputs& chunks_;
  std::map<u32, Column> columns_;
  Vector codes_;
};

}  // namespace zipflow::detail::scans
