file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE device_headers CONFIGURE_DEPENDS *.cuh)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/device_headers.cpp)
set(embed_script ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} -DOUTPUT=${embedded} -P ${embed_script}
  DEPENDS ${device_headers} ${embed_script})

add_library(zipflow STATIC ${sources} ${embedded})
add_library(zipflow::zipflow ALIAS zipflow)
target_compile_features(zipflow PUBLIC cxx_std_20)
target_include_directories(zipflow PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE . ${ZIPFLOW_XXHASH_INCLUDE})
target_link_libraries(zipflow PRIVATE fmt::fmt hwy::hwy ${ZIPFLOW_CODEC_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS})
# A fused multiply-add would make the packed bytes depend on the processor.
target_compile_options(zipflow PRIVATE -ffp-contract=off)
set_property(SOURCE api/device.cpp PROPERTY COMPILE_DEFINITIONS ZIPFLOW_VERSION="${PROJECT_VERSION}")

# NVTX is only headers. Without them the library gives profilers no ranges.
file(GLOB cuda_wheels ${PROJECT_SOURCE_DIR}/.venv/lib/python3*/site-packages/nvidia/cu13)
find_path(ZIPFLOW_NVTX_INCLUDE nvtx3/nvToolsExt.h
  HINTS ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} /usr/local/cuda ${cuda_wheels} PATH_SUFFIXES include nvidia/cu13/include)
if(ZIPFLOW_NVTX_INCLUDE)
  set_property(SOURCE device/nvtx.cpp PROPERTY COMPILE_OPTIONS -idirafter ${ZIPFLOW_NVTX_INCLUDE})
endif()

# The standard headers cost more than our files do, so each folder is one translation unit.
set_target_properties(zipflow PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder})
endforeach()
set_property(SOURCE live/rows.cpp simd/simd.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# A compiler cache saves more than a precompiled header, and does not work with one.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  target_compile_options(zipflow PRIVATE "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/base/prelude.hpp\"")
else()
  target_precompile_headers(zipflow PRIVATE base/prelude.hpp)
endif()
