add_executable(zfzip
  files.cpp
  listing.cpp
  main.cpp
  messages.cpp
  names.cpp
  options.cpp
  pending_file.cpp
  session.cpp
  signals.cpp)
# libdeflate is for the CRC-32 in a listing.
target_link_libraries(zfzip PRIVATE zipflow::zipflow fmt::fmt zipflow-deflate)
# It starts sooner without the libraries that it never calls.
target_link_options(zfzip PRIVATE LINKER:--gc-sections LINKER:--as-needed)
target_compile_options(zfzip PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(zfzip PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../${bundle_folder})
