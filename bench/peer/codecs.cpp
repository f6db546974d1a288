// The grid of nvCOMP configurations. Decompression always gets the options that match, since they pick
// faster kernels.
#include "peer/codecs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "host.hpp"

namespace zipflow::bench {
namespace {

static_assert(chunk_alignment >=
              std::max({nvcompANSRequiredDecompressionAlignment, nvcompBitcompRequiredDecompressionAlignment,
                        nvcompCascadedRequiredDecompressionAlignment, nvcompLZ4RequiredDecompressionAlignment,
                        nvcompDeflateRequiredDecompressionAlignment, nvcompZstdRequiredDecompressionAlignment,
                        nvcompGdeflateRequiredDecompressionAlignment,
                        nvcompGzipRequiredDecompressionAlignment}));

using Codecs = std::vector<Codec>;
using ChunkSizes = std::initializer_list<std::size_t>;

// One codec's functions, which differ from another's only in the types of their options.
template <auto max_output, auto compress_scratch, auto decompress_scratch, auto compress, auto decompress>
struct Family {
  static Codec make(const std::string& name, std::size_t chunk_bytes, auto packing, auto unpacking) {
    Codec codec{.name = fmt::format("{} {}K", name, chunk_bytes / kib), .chunk_bytes = chunk_bytes};
    codec.max_compressed_bytes = [=] {
      std::size_t size = 0;
      must(max_output(chunk_bytes, packing, &size));
      return size;
    };
    codec.compress_scratch = [=](std::size_t chunks, cudaStream_t stream) {
      std::size_t size = 0;
      must(compress_scratch(chunks, chunk_bytes, packing, &size, chunks * chunk_bytes, stream));
      return size;
    };
    codec.decompress_scratch = [=](std::size_t chunks, cudaStream_t stream) {
      std::size_t size = 0;
      must(decompress_scratch(chunks, chunk_bytes, unpacking, &size, chunks * chunk_bytes, stream));
      return size;
    };
    codec.compress = [=](const ChunkArrays& chunks, void* scratch, std::size_t size, cudaStream_t stream) {
      must(compress(chunks.inputs, chunks.input_sizes, chunk_bytes, chunks.count, scratch, size,
                    chunks.outputs, chunks.output_sizes, packing, chunks.statuses, stream));
    };
    codec.decompress = [=](const ChunkArrays& chunks, void* scratch, std::size_t size, cudaStream_t stream) {
      must(decompress(chunks.inputs, chunks.input_sizes, chunks.output_capacities, chunks.output_sizes,
                      chunks.count, scratch, size, chunks.outputs, unpacking, chunks.statuses, stream));
    };
    codec.resized = [=](std::size_t bytes) { return make(name, bytes, packing, unpacking); };
    return codec;
  }

  static void add(Codecs& codecs, const std::string& name, ChunkSizes sizes_kib, auto packing,
                  auto unpacking) {
    for (const std::size_t size : sizes_kib) codecs.push_back(make(name, size * kib, packing, unpacking));
  }
};

#define NVCOMP_FAMILY(X)                                                                         \
  Family<nvcompBatched##X##CompressGetMaxOutputChunkSize, nvcompBatched##X##CompressGetTempSize, \
         nvcompBatched##X##DecompressGetTempSize, nvcompBatched##X##CompressAsync,               \
         nvcompBatched##X##DecompressAsync>

using Ans = NVCOMP_FAMILY(ANS);
using Bitcomp = NVCOMP_FAMILY(Bitcomp);
using Cascaded = NVCOMP_FAMILY(Cascaded);
using Deflate = NVCOMP_FAMILY(Deflate);
using Gdeflate = NVCOMP_FAMILY(Gdeflate);
using Gzip = NVCOMP_FAMILY(Gzip);
using Lz4 = NVCOMP_FAMILY(LZ4);
using Snappy = NVCOMP_FAMILY(Snappy);
using Zstd = NVCOMP_FAMILY(Zstd);

nvcompType_t integer_type(unsigned width, bool is_signed) {
  if (width == 8) return is_signed ? NVCOMP_TYPE_LONGLONG : NVCOMP_TYPE_ULONGLONG;
  if (width == 4) return is_signed ? NVCOMP_TYPE_INT : NVCOMP_TYPE_UINT;
  if (width == 2) return is_signed ? NVCOMP_TYPE_SHORT : NVCOMP_TYPE_USHORT;
  return is_signed ? NVCOMP_TYPE_CHAR : NVCOMP_TYPE_UCHAR;
}

void add_cascaded(Codecs& codecs, unsigned width) {
  constexpr unsigned delta = NVCOMP_CASCADED_FINE_GRAINED_ENCODING_DELTA;
  constexpr unsigned runs = NVCOMP_CASCADED_FINE_GRAINED_ENCODING_RLE;
  constexpr unsigned frame = NVCOMP_CASCADED_FINE_GRAINED_ENCODING_FOR;
  const auto add = [&](nvcompCascadedMode_t mode, const std::string& name, unsigned encodings, int level) {
    auto packing = nvcompBatchedCascadedCompressDefaultOpts;
    packing.common_opts.data_type = integer_type(width, true);
    packing.common_opts.mode = mode;
    packing.fine_grained_encoding_flags = encodings;
    packing.compression_level = level;
    auto unpacking = nvcompBatchedCascadedDecompressDefaultOpts;
    unpacking.common_opts = packing.common_opts;
    const auto word = [&](unsigned encoding, const char* text) {
      return (encodings & encoding) != 0 ? text : "";
    };
    Cascaded::add(codecs,
                  fmt::format("cascaded {}{}{}{}", name, word(runs, "+rle"), word(delta, "+delta"),
                              word(frame, "+for")),
                  {16, 64, 256}, packing, unpacking);
  };
  for (unsigned encodings = 0; encodings <= (delta | runs | frame); ++encodings) {
    if (width >= 4) add(NVCOMP_CASCADED_MODE_SYMMETRIC, "symmetric", encodings, 3);
    if ((encodings & frame) == 0) continue;  // the asymmetric mode requires it
    for (const int level : {1, 3, 7}) {
      const bool differs = encodings == frame ? level == 3 : level <= 3 || (encodings & runs) != 0;
      if (differs) add(NVCOMP_CASCADED_MODE_ASYMMETRIC, fmt::format("level{}", level), encodings, level);
    }
  }
}

void add_bitcomp(Codecs& codecs, unsigned width) {
  const std::size_t first = codecs.size();
  for (const int algorithm : {0, 1}) {
    for (const bool is_signed : {false, true}) {
      auto packing = nvcompBatchedBitcompCompressDefaultOpts;
      packing.algorithm = algorithm;
      packing.data_type = integer_type(width, is_signed);
      Bitcomp::add(
          codecs,
          fmt::format("bitcomp {}{}", is_signed ? "signed" : "unsigned", algorithm == 1 ? " sparse" : ""),
          {16, 64, 256}, packing, nvcompBatchedBitcompDecompressDefaultOpts);
    }
  }
  for (Codec& codec : std::span(codecs).subspan(first)) codec.blocks_host = true;
}

void add_ans(Codecs& codecs, std::initializer_list<int> sub_chunk_counts, ChunkSizes sizes_kib) {
  for (const int sub_chunks : sub_chunk_counts) {
    for (const int states : {1, 2}) {
      auto packing = nvcompBatchedANSCompressDefaultOpts;
      auto unpacking = nvcompBatchedANSDecompressDefaultOpts;
      unpacking.data_type = packing.data_type;
      unpacking.max_sub_chunk_count = packing.max_sub_chunk_count = sub_chunks;
      unpacking.states_per_lane = packing.states_per_lane = states;
      Ans::add(codecs, fmt::format("ans {}x{}", sub_chunks, states), sizes_kib, packing, unpacking);
    }
  }
}

// What only a round trip gains by: a histogram of a sample, no validation, and the modes for floats.
void add_quick_ans(Codecs& codecs, const char* type_name, nvcompType_t type) {
  using Setting = std::array<int, 3>;
  for (const auto& [sub_chunks, states, reduction] :
       {Setting{4, 1, 0}, {8, 1, 0}, {8, 1, 6}, {8, 2, 3}, {8, 2, 6}, {16, 2, 6}}) {
    auto packing = nvcompBatchedANSCompressDefaultOpts;
    auto unpacking = nvcompBatchedANSDecompressDefaultOpts;
    unpacking.data_type = packing.data_type = type;
    unpacking.max_sub_chunk_count = packing.max_sub_chunk_count = sub_chunks;
    unpacking.states_per_lane = packing.states_per_lane = states;
    packing.histogram_reduction_log2 = reduction;
    unpacking.skip_validate = 1;
    Ans::add(codecs, fmt::format("ans {} {}x{} 1/{}", type_name, sub_chunks, states, 1 << reduction),
             {64, 256}, packing, unpacking);
  }
}

void add_lz4(Codecs& codecs, unsigned width) {
  const auto add = [&](unsigned element, nvcompBitshuffleMode_t shuffle) {
    auto packing = nvcompBatchedLZ4CompressDefaultOpts;
    auto unpacking = nvcompBatchedLZ4DecompressDefaultOpts;
    unpacking.data_type = packing.data_type = integer_type(element, true);
    unpacking.bitshuffle_mode = packing.bitshuffle_mode = shuffle;
    Lz4::add(codecs,
             fmt::format("lz4 int{}{}", 8 * element, shuffle == NVCOMP_BITSHUFFLE_NONE ? "" : " bitshuffle"),
             {16, 64}, packing, unpacking);
  };
  const unsigned widest = std::min(width, 4U);  // it refuses 8-byte elements
  add(widest, NVCOMP_BITSHUFFLE_NONE);
  add(widest, NVCOMP_BITSHUFFLE_LSB_FIRST);
  if (widest > 1) add(1, NVCOMP_BITSHUFFLE_NONE);
}

// Their chunks may not exceed 64 KiB, and level 3 is level 2.
void add_deflates(Codecs& codecs, int highest_level) {
  const std::size_t first = codecs.size();
  for (const int level : {0, 1, 2, 4, 5}) {
    if (level > highest_level) break;
    Gdeflate::add(codecs, fmt::format("gdeflate level{}", level), {64},
                  nvcompBatchedGdeflateCompressOpts_t{level}, nvcompBatchedGdeflateDecompressDefaultOpts);
  }
  // Deflate decodes several times slower than GDeflate, so only its best ratio can win.
  Deflate::add(codecs, fmt::format("deflate level{}", highest_level), {64},
               nvcompBatchedDeflateCompressOpts_t{highest_level}, nvcompBatchedDeflateDecompressDefaultOpts);
  for (Codec& codec : std::span(codecs).subspan(first)) codec.most_chunk_bytes = 64 * kib;
}

}  // namespace

std::vector<Codec> codecs_for(unsigned width, int deflate_level) {
  Codecs codecs;
  add_cascaded(codecs, width);
  add_bitcomp(codecs, width);
  add_ans(codecs, {4, 8}, {64, 256});
  add_lz4(codecs, width);
  Snappy::add(codecs, "snappy", {16, 64}, nvcompBatchedSnappyCompressDefaultOpts,
              nvcompBatchedSnappyDecompressDefaultOpts);
  Zstd::add(codecs, "zstd", {32, 64, 128, 512}, nvcompBatchedZstdCompressDefaultOpts,
            nvcompBatchedZstdDecompressDefaultOpts);
  add_deflates(codecs, deflate_level);
  return codecs;
}

std::vector<Codec> round_trip_codecs(unsigned width) {
  Codecs codecs;
  if (width == 1) {
    codecs = codecs_for(width, 0);
  } else {
    // On numbers, the codecs that look for matches take ten to fifty times as long as these, for no better
    // ratio.
    add_cascaded(codecs, width);
    add_bitcomp(codecs, width);
  }
  std::erase_if(codecs, [](const Codec& codec) { return codec.chunk_bytes != 64 * kib; });
  add_quick_ans(codecs, "bytes", NVCOMP_TYPE_CHAR);
  if (width == 2) add_quick_ans(codecs, "float16", NVCOMP_TYPE_FLOAT16);
  if (width >= 4) add_quick_ans(codecs, "float32", NVCOMP_TYPE_FLOAT32);

  return codecs;
}

std::vector<Codec> ans_codecs() {
  Codecs codecs;
  add_ans(codecs, {4, 8, 16}, {64, 128, 256, 512});
  return codecs;
}

std::vector<Codec> chunk_codecs(std::string_view name, std::size_t chunk_bytes) {
  const ChunkSizes sizes{chunk_bytes / kib};
  Codecs codecs;
  if (name == "lz4") {
    for (const unsigned element : {1, 2, 4}) {
      auto packing = nvcompBatchedLZ4CompressDefaultOpts;
      packing.data_type = integer_type(element, true);
      Lz4::add(codecs, fmt::format("lz4 int{}", 8 * element), sizes, packing,
               nvcompBatchedLZ4DecompressDefaultOpts);
    }
  } else if (name == "snappy") {
    Snappy::add(codecs, "snappy", sizes, nvcompBatchedSnappyCompressDefaultOpts,
                nvcompBatchedSnappyDecompressDefaultOpts);
  } else if (name == "deflate") {
    for (const int level : {1, 0, 2}) {
      Deflate::add(codecs, fmt::format("deflate level{}", level), sizes,
                   nvcompBatchedDeflateCompressOpts_t{level}, nvcompBatchedDeflateDecompressDefaultOpts);
    }
  } else if (name == "gzip") {
    // Its decoder that looks ahead is for a few long streams, and far slower on these batches.
    for (const int level : {1, 0, 2}) {
      Gzip::add(codecs, fmt::format("gzip level{}", level), sizes, nvcompBatchedGzipCompressOpts_t{level},
                nvcompBatchedGzipDecompressDefaultOpts);
    }
  } else if (name == "zstd") {
    Zstd::add(codecs, "zstd", sizes, nvcompBatchedZstdCompressDefaultOpts,
              nvcompBatchedZstdDecompressDefaultOpts);
  } else {
    Ans::add(codecs, "ans", sizes, nvcompBatchedANSCompressDefaultOpts,
             nvcompBatchedANSDecompressDefaultOpts);
    add_ans(codecs, {4, 8, 16}, sizes);
  }
  return codecs;
}

void must(nvcompStatus_t status) {
  if (status != nvcompSuccess) {
    throw std::runtime_error(fmt::format("nvCOMP status {}: {}", int(status), nvcompGetStatusString(status)));
  }
}

std::string nvcomp_version() {
  nvcompProperties_t properties{};
  must(nvcompGetProperties(&properties));
  const unsigned version = properties.version;
  const std::string release =
      fmt::format("{}.{}.{}", NVCOMP_MAJOR_FROM_SEMVER(version), NVCOMP_MINOR_FROM_SEMVER(version),
                  NVCOMP_PATCH_FROM_SEMVER(version));
  return version == NVCOMP_VER ? fmt::format("{}.{}", release, NVCOMP_VER_BUILD) : release;
}

}  // namespace zipflow::bench
