# Writes OUTPUT, which defines device_headers() with the text of every .cuh file under ROOT.
file(GLOB_RECURSE headers RELATIVE ${ROOT} ${ROOT}/*.cuh)
set(entries "")
foreach(header IN LISTS headers)
  file(READ ${ROOT}/${header} text)
  string(APPEND entries "      {\"${header}\", R\"cuh(${text})cuh\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"compiler/source.hpp\"

std::span<const zipflow::detail::DeviceHeader> zipflow::detail::device_headers() {
  static constexpr DeviceHeader headers[] = {
${entries}  };
  return headers;
}
")
