#include "zipflow/pack.hpp"

#include "device/nvtx.hpp"
#include "writer/table_writer.hpp"
#include "zipflow/output_file.hpp"

namespace zipflow {

PackProgress pack(ArrowArrayStream* input, const std::filesystem::path& path, const PackOptions& options) {
  const detail::NvtxRange range("pack");
  detail::InputStream stream(input);
  OutputFile file(path, options.overwrite);
  const PackProgress written = detail::write_table(
      stream, [&](std::span<const std::byte> bytes) { file.write(bytes); }, options);
  file.commit();
  return written;
}

std::vector<std::byte> pack_to_memory(ArrowArrayStream* input, const PackOptions& options) {
  const detail::NvtxRange range("pack");
  detail::InputStream stream(input);
  std::vector<std::byte> packed;
  detail::write_table(
      stream,
      [&](std::span<const std::byte> bytes) { packed.insert(packed.end(), bytes.begin(), bytes.end()); },
      options);
  return packed;
}

}  // namespace zipflow
