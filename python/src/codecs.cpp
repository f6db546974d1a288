// The standard byte codecs. A list of chunks stays on this side, so that a batch costs no Python for each.
#include <nanobind/stl/tuple.h>

#include "calls.hpp"
#include "memory.hpp"

namespace zipflow::python {
namespace {

using Sizes = std::vector<std::size_t>;

struct ChunkList {
  std::vector<Memory> chunks;
};

struct CodecRequest {
  Codec codec;
  CodecOptions options;
};

struct Coding {
  ChunkList inputs;
  ChunkList outputs;
  ChunkResults results;  // last, so that it waits before the memory goes
};

// With no offsets, they lie end to end.
ChunkList cut_memory(const Memory& whole, const std::optional<Sizes>& offsets, const Sizes& sizes) {
  if (offsets && offsets->size() != sizes.size())
    throw Error(ErrorCode::invalid_argument, "there must be as many offsets as sizes");
  ChunkList list{std::vector(sizes.size(), whole)};
  std::size_t start = 0;
  for (std::size_t k = 0; k < sizes.size(); start += sizes[k++]) {
    if (offsets) start = (*offsets)[k];
    if (start > whole.size || sizes[k] > whole.size - start)
      throw Error(ErrorCode::invalid_argument, "chunk " + std::to_string(k) + " ends beyond its array");
    list.chunks[k].data += start;
    list.chunks[k].size = sizes[k];
  }
  return list;
}

template <class Measure>
Sizes measure_chunks(const ChunkList& list, const Measure& measure) {
  Sizes sizes;
  for (const Memory& chunk : list.chunks) sizes.push_back(measure(chunk.size));
  return sizes;
}

template <decltype(encode_chunks) code>
Coding start_coding(const ChunkList& inputs, const ChunkList& outputs, const CodecRequest& request) {
  return without_gil([&] {
    if (inputs.chunks.size() != outputs.chunks.size()) {
      throw Error(ErrorCode::invalid_argument, "there are " + std::to_string(inputs.chunks.size()) +
                                                   " chunks, and " + std::to_string(outputs.chunks.size()) +
                                                   " outputs");
    }
    std::vector<ByteChunk> chunks(inputs.chunks.size());
    for (std::size_t k = 0; k < chunks.size(); ++k)
      chunks[k] = {inputs.chunks[k].bytes(), outputs.chunks[k].bytes()};
    return Coding{inputs, outputs, code(request.codec, chunks, request.options)};
  });
}

// What was written, and each failure's chunk, code and cause.
auto finish_coding(const Coding& coding) {
  return without_gil([&] {
    ChunkList written = coding.outputs;
    std::vector<std::tuple<std::size_t, int, std::string>> failures;
    const std::span<const ChunkResult> results = coding.results.wait();
    for (std::size_t k = 0; k < results.size(); ++k) {
      written.chunks[k].size = results[k].size;
      if (results[k].error) failures.emplace_back(k, static_cast<int>(*results[k].error), results[k].cause);
    }
    return std::tuple(std::move(written), std::move(failures));
  });
}

template <decltype(encode_buffer) code>
std::size_t code_buffer(const Memory& input, const Memory& output, const CodecRequest& request) {
  return without_gil([&] { return code(request.codec, input.bytes(), output.bytes(), request.options); });
}

}  // namespace

void bind_codecs(nb::module_& module) {
  const nb::class_<CodecRequest> request_type(module, "CodecRequest");
  module.def(
      "codec_request",
      [](const std::string& codec, Device device, std::uintptr_t stream, std::optional<int> level,
         unsigned threads, std::size_t scratch_limit, std::size_t chunk_bytes) {
        return CodecRequest{parse_codec(codec),
                            {device, as_stream(stream), level, threads, scratch_limit, nullptr, chunk_bytes}};
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());

  nb::class_<ChunkList>(module, "ChunkList")
      .def_prop_ro("count", [](const ChunkList& self) { return self.chunks.size(); })
      .def("at", [](const ChunkList& self, std::size_t index) { return self.chunks.at(index); })
      .def("sizes", [](const ChunkList& self) { return measure_chunks(self, std::identity()); })
      .def("bounds", [](const ChunkList& self, const CodecRequest& request) {
        return measure_chunks(self, [&](std::size_t size) { return encoded_bound(request.codec, size); });
      });
  module.def("list_chunks", [](std::vector<Memory> chunks) { return ChunkList{std::move(chunks)}; });
  module.def("cut_chunks", cut_memory, nb::arg(), nb::arg().none(), nb::arg());

  nb::class_<Coding>(module, "Coding")
      .def("is_done", [](const Coding& self) { return self.results.is_done(); })
      .def("finish", finish_coding);
  module.def("encode_chunks", start_coding<encode_chunks>);
  module.def("decode_chunks", start_coding<decode_chunks>);

  module.def("encoded_bound", [](std::size_t size, const CodecRequest& request) {
    return std::max(encoded_bound(request.codec, size),
                    encoded_buffer_bound(request.codec, size, request.options));
  });
  module.def("encode_buffer", code_buffer<encode_buffer>);
  module.def("decode_buffer", code_buffer<decode_buffer>);
  module.def("decoded_size", [](const Memory& input, const CodecRequest& request) {
    return without_gil([&] { return decoded_size(request.codec, input.bytes(), request.options); });
  });
}

}  // namespace zipflow::python
