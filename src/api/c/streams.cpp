// The C functions that code a stream from a reader to a writer.
#include <system_error>

#include "api/c/handles.hpp"

using namespace zipflow;
using namespace zipflow::detail::c;

namespace {

StreamOptions stream_options(const zipflow_stream_options* given) {
  const zipflow_stream_options options = read_struct(given);
  require_known_flags(options.flags,
                      ZIPFLOW_STREAM_RSYNCABLE | ZIPFLOW_STREAM_SINGLE_MEMBER | ZIPFLOW_STREAM_PASS_THROUGH);
  return {.device = from_c(options.device),
          .threads = options.threads,
          .stop = token_of(options.stop),
          .level = options.level != nullptr ? std::optional(*options.level) : std::nullopt,
          .chunk_bytes = options.chunk_bytes,
          .rsyncable = (options.flags & ZIPFLOW_STREAM_RSYNCABLE) != 0,
          .single_member = (options.flags & ZIPFLOW_STREAM_SINGLE_MEMBER) != 0,
          .name = options.name != nullptr ? options.name : "",
          .modified = options.modified,
          .pass_through = (options.flags & ZIPFLOW_STREAM_PASS_THROUGH) != 0};
}

void require_callback_success(const char* action, int32_t number) {
  if (number != 0) fail(ErrorCode::io, "cannot {}: {}", action, std::generic_category().message(number));
}

ByteReader reader_from_c(zipflow_read_callback read, void* context) {
  return [read = required(read, "read"), context](std::span<std::byte> room) {
    uint64_t bytes = 0;
    require_callback_success("read", read(context, room.data(), room.size(), &bytes));
    return bytes;
  };
}

ByteWriter writer_from_c(zipflow_write_callback write, void* context) {
  return [write = required(write, "write"), context](std::span<const std::byte> bytes) {
    require_callback_success("write", write(context, bytes.data(), bytes.size()));
  };
}

zipflow_stream_report stream_report_in_c(const StreamReport& report) {
  zipflow_stream_report result{
      .struct_size = sizeof result,
      .input_bytes = report.input_bytes,
      .output_bytes = report.output_bytes,
      .codec = report.codec ? static_cast<zipflow_codec>(*report.codec) : ZIPFLOW_CODEC_DETECT,
      .has_trailing_junk = report.has_trailing_junk ? 1 : 0,
      .modified = report.modified};
  report.name.copy(result.name, sizeof result.name - 1);
  return result;
}

}  // namespace

zipflow_status zipflow_encode_stream(zipflow_codec codec, zipflow_read_callback read, void* read_context,
                                     zipflow_write_callback write, void* write_context,
                                     const zipflow_stream_options* options, zipflow_stream_report* report,
                                     zipflow_error* error) {
  return produce_if_wanted(report, error, [&] {
    return stream_report_in_c(encode_stream(static_cast<Codec>(codec), reader_from_c(read, read_context),
                                            writer_from_c(write, write_context), stream_options(options)));
  });
}

zipflow_status zipflow_decode_stream(zipflow_codec codec, zipflow_read_callback read, void* read_context,
                                     zipflow_write_callback write, void* write_context,
                                     const zipflow_stream_options* options, zipflow_stream_report* report,
                                     zipflow_error* error) {
  return produce_if_wanted(report, error, [&] {
    const std::optional<Codec> wanted =
        codec == ZIPFLOW_CODEC_DETECT ? std::nullopt : std::optional(static_cast<Codec>(codec));
    return stream_report_in_c(decode_stream(wanted, reader_from_c(read, read_context),
                                            writer_from_c(write, write_context), stream_options(options)));
  });
}
