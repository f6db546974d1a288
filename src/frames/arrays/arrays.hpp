// Arrow arrays to and from one run of bytes (see spec.md), on a compressor's device.
#pragma once

#include "frames/arrays/shape.hpp"
#include "frames/compressor.hpp"
#include "runtime/work.hpp"

namespace zipflow::detail {

// Finds the bytes that an array's rows have. It reads the ends of offsets, so the array must be complete.
class ArrayWriter {
 public:
  ArrayWriter(Compressor& compressor, const ArrowSchema& schema, const ArrowArray& array);

  u64 bound() const;
  u64 scratch_bytes(const void* output) const;
  // Returns the compressed size, or 0 if that does not fit. It refuses what `decompress_array` would.
  u64 write(std::span<u8> output) const;

 private:
  // Of one array of the tree, as `stored_buffers` lists them.
  using Addresses = std::vector<const u8*>;

  struct Piece {
    std::span<const u8> bytes;
    u32 width;
  };

  ArrayShape survey(const Field& field, const ArrowArray& array, u64 first_row, u64 length);
  void read_sizes(const Type& type, const ArrowArray& array, u64 first, ArrayShape& shape) const;
  void check_entries(const Field& field, const ArrayShape& shape, std::size_t& next) const;

  Compressor& compressor_;
  std::vector<Addresses> addresses_;  // in the order of the stored arrays
  std::vector<Piece> pieces_;
  ArrayHead head_;
  Bytes head_bytes_;
};

struct DecompressedArray {
  Field schema;
  OutputArray array;
  u64 stored_bytes = 0;  // there may be more after them
};

// Every array of the result has an offset of 0 and its exact number of nulls.
DecompressedArray decompress_array(Compressor& compressor, std::span<const u8> compressed,
                                   const OutputMemory& memory);

}  // namespace zipflow::detail
