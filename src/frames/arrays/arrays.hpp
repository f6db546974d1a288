// Arrow arrays to and from one run of bytes (see spec.md), on a compressor's device.
#pragma once

#include "frames/arrays/survey.hpp"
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
  void list_pieces(const Field& field, const ArrayShape& shape);

  Compressor& compressor_;
  std::vector<HeldBuffer> pieces_;  // in the order that they are stored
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
