// Streams between Python's files. Bytes cross as copies, since a file's methods may keep what they are given.
#include <nanobind/stl/tuple.h>

#include "calls.hpp"

namespace zipflow::python {
namespace {

struct StreamRequest {
  std::optional<Codec> codec;
  bool encodes = false;
  StreamOptions options;
};

// `read` returns bytes, and no more than it is asked for.
ByteReader reader_on(nb::handle read) {
  return [read](std::span<std::byte> room) {
    std::size_t size = 0;
    with_gil([&] {
      const auto bytes = nb::cast<nb::bytes>(read(room.size()));
      size = bytes.size();
      std::copy_n(static_cast<const std::byte*>(bytes.data()), std::min(size, room.size()), room.data());
    });
    return size;
  };
}

ByteWriter writer_on(nb::handle write) {
  return [write](std::span<const std::byte> bytes) {
    with_gil([&] { write(nb::bytes(bytes.data(), bytes.size())); });
  };
}

// `run` gets a function that codes the stream to a writer.
template <class Run>
auto code_stream(StreamRequest request, nb::handle read, const Run& run) {
  const std::stop_source stop;
  request.options.stop = stop.get_token();
  const auto code = [&](const ByteWriter& write) {
    return request.encodes ? encode_stream(request.codec.value(), reader_on(read), write, request.options)
                           : decode_stream(request.codec, reader_on(read), write, request.options);
  };
  const StreamReport report = without_gil([&] { return run(code); }, stop);
  return std::tuple(report.codec ? std::optional(std::string(codec_name(*report.codec))) : std::nullopt,
                    report.input_bytes, report.output_bytes, report.has_trailing_junk, report.name,
                    report.modified);
}

}  // namespace

void bind_streams(nb::module_& module) {
  const nb::class_<StreamRequest> request_type(module, "StreamRequest");
  module.def(
      "encode_stream_request",
      [](const std::string& codec, Device device, unsigned threads, std::optional<int> level,
         std::size_t chunk_bytes, bool rsyncable, bool single_member, const std::string& name,
         std::uint32_t modified) {
        return StreamRequest{
            parse_codec(codec),
            true,
            {device, threads, {}, level, chunk_bytes, rsyncable, single_member, name, modified}};
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
      nb::arg());
  module.def(
      "decode_stream_request",
      [](const std::optional<std::string>& codec, Device device, unsigned threads, bool pass_through) {
        return StreamRequest{codec ? std::optional(parse_codec(*codec)) : std::nullopt,
                             false,
                             {.device = device, .threads = threads, .pass_through = pass_through}};
      },
      nb::arg().none(), nb::arg(), nb::arg(), nb::arg());

  module.def("stream_to_writer", [](const StreamRequest& request, nb::handle read, nb::handle write) {
    return code_stream(request, read, [&](const auto& code) { return code(writer_on(write)); });
  });
  module.def("stream_to_file", [](const StreamRequest& request, nb::handle read,
                                  const std::filesystem::path& path, bool overwrite) {
    return code_stream(request, read, [&](const auto& code) {
      OutputFile file(path, overwrite);
      StreamReport report = code([&](std::span<const std::byte> bytes) { file.write(bytes); });
      file.commit();
      return report;
    });
  });
}

}  // namespace zipflow::python
