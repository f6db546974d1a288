// Decodes any frame in one launch. Whatever it claims, nothing outside it is read.
#pragma once

#include "frames/decode_plan.cuh"
#include "frames/entropy/decode.cuh"

namespace zf::frames {

ZF_INLINE void copy_plain(const DecodeParameters& job, u32 offset, u8* raw, u32 bytes) {
  Block block(job.status);
  block.require(offset + padded(bytes) <= job.size);
  if (block.stop()) return;
  const Tile tile = Elements(bytes, sizeof(u64)).tile(block_column());
  const auto words = Load<u64, 8>::make(block, tile, reinterpret_cast<const u64*>(job.frame + offset));
  if (misalignment(raw, sizeof(u64)) != 0) return store_bytes(raw, sizeof(u64), tile, words);
  Store<8>::make(block, tile, reinterpret_cast<u64*>(raw), words);
}

ZF_INLINE void decode_header(const DecodeParameters& job) {
  Block block(job.status);
  const auto header = load_struct<Header>(job.frame);
  block.require(header.magic == magic && header.version == version && header.size == job.size &&
                header.raw == job.raw_bytes);
  const u32 byte = body_bytes(job.raw_bytes) + thread_index();
  if (!block.stop() && byte < job.raw_bytes)
    store(job.raw + byte, static_cast<u8>(header.tail >> 8 * thread_index()));
}

ZF_INLINE void decode_frame(const DecodeParameters& job) {
  ZF_SHARED union {
    PlanDecoder<u32>::Shared narrow;
    PlanDecoder<u64>::Shared wide;
    EntropyDecoder::Shared entropy;
  } shared;
  Block block(job.status);
  block.require(record_offset(segment_count(job.raw_bytes)) + unit_bytes <= job.size);
  if (block.stop()) return;
  if (block_column() == 0 && block_row() == 0) decode_header(job);
  const u32 bytes = bytes_in_segment(job.raw_bytes, block_row());
  if (block_column() * page_bytes >= bytes) return;

  const auto record = load_struct<Record>(job.frame + record_offset(block_row()));
  const Recipe recipe = record.recipe;
  block.require(recipe.is_valid() && record.tables <= job.size && record.tables % unit_bytes == 0);
  if (block.stop()) return;
  u8* raw = job.raw + block_row() * segment_bytes;
  if (recipe.is_plan() && recipe.width == sizeof(u64))
    return decode_plan<u64>(shared.wide, job, record, raw, bytes);
  if (recipe.is_plan()) return decode_plan<u32>(shared.narrow, job, record, raw, bytes);
  if (recipe.method == Method::plain) return copy_plain(job, record.tables, raw, bytes);
  EntropyDecoder::decode(block, shared.entropy, job.frame, job.size, recipe.width, record.tables,
                         block_column(), raw, bytes);
  block.finish();
}

}  // namespace zf::frames
