# zipflow-bench. Its GPU suites need the CUDA runtime and nvCOMP; without them they say what is missing.

# Only a copy loop that is timed is compiled here, so build quickly: light optimisation, and heavy headers read once.
set(CMAKE_UNITY_BUILD ON)
add_library(zipflow-bench-text OBJECT command_line.cpp main.cpp memory_suite.cpp report.cpp summary.cpp)
target_include_directories(zipflow-bench-text PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(zipflow-bench-text
  PUBLIC zipflow fmt::fmt-header-only PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_options(zipflow-bench-text PRIVATE -O0)

# What the program shares with the library through which `tpch` reaches nvCOMP.
add_library(zipflow-bench-base OBJECT host.cpp)
target_include_directories(zipflow-bench-base PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(zipflow-bench-base PUBLIC fmt::fmt-header-only Threads::Threads)
target_compile_options(zipflow-bench-base PRIVATE -O1)
set_target_properties(zipflow-bench-base PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# The program finds the package from its own place, so the build folder can be moved.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tpch ${CMAKE_CURRENT_BINARY_DIR}/tpch SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ingest.py ${CMAKE_CURRENT_BINARY_DIR}/ingest.py SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/zfzip.py ${CMAKE_CURRENT_BINARY_DIR}/zfzip.py SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/recompile.py ${CMAKE_CURRENT_BINARY_DIR}/recompile.py SYMBOLIC)

set(host_sources cpu_suite.cpp dataset.cpp ingest_suite.cpp recompile_suite.cpp synthetic.cpp tpch_suite.cpp zfzip_suite.cpp)
add_executable(zipflow-bench ${host_sources})
target_link_libraries(zipflow-bench PRIVATE zipflow-bench-base zipflow-bench-text zipflow::arrow)
target_compile_definitions(zipflow-bench PRIVATE ZIPFLOW_VENV_BIN="${PROJECT_SOURCE_DIR}/.venv/bin")
target_compile_options(zipflow-bench PRIVATE -O1)
set_target_properties(zipflow-bench PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${host_sources} PROPERTIES UNITY_GROUP host)

file(GLOB nvidia_wheels ${PROJECT_SOURCE_DIR}/.venv/lib/python3*/site-packages/nvidia)
list(TRANSFORM nvidia_wheels APPEND /cu13 OUTPUT_VARIABLE cuda_wheels)
list(TRANSFORM nvidia_wheels APPEND /libnvcomp OUTPUT_VARIABLE nvcomp_wheels)
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} /usr/local/cuda ${cuda_wheels})
# The runtime's headers include this one, which NVIDIA ships in a wheel of its own.
find_path(ZIPFLOW_CUDA_CRT_INCLUDE crt/host_defines.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_path(ZIPFLOW_CUDART_INCLUDE cuda_runtime_api.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_library(ZIPFLOW_CUDART NAMES libcudart_static.a libcudart.so.13 NAMES_PER_DIR
  HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib)
find_library(ZIPFLOW_NVCOMP libnvcomp.so.6 HINTS ${nvcomp_wheels} PATH_SUFFIXES lib64 lib)
find_path(ZIPFLOW_NVCOMP_INCLUDE nvcomp.h HINTS ${nvcomp_wheels} PATH_SUFFIXES include)

# The two programs of `recompile` are one source, which Clang compiles with the pass and without.
if(TARGET zipflow-passes AND ZIPFLOW_CUDART AND ZIPFLOW_CUDART_INCLUDE AND ZIPFLOW_CUDA_CRT_INCLUDE)
  set(folders ${ZIPFLOW_CUDART_INCLUDE} ${ZIPFLOW_CUDA_CRT_INCLUDE}
    ${ZIPFLOW_lz4_INCLUDE} ${ZIPFLOW_snappy_INCLUDE} ${ZIPFLOW_z_INCLUDE} ${ZIPFLOW_zstd_INCLUDE})
  list(TRANSFORM folders PREPEND -idirafter)
  foreach(program upload-plain upload-recompiled)
    add_custom_command(OUTPUT ${program}.o DEPENDS upload.cpp zipflow-passes VERBATIM COMMAND_EXPAND_LISTS
      COMMAND ${ZIPFLOW_LLVM_ROOT}/bin/clang++ -std=c++20 -O2 -fPIC -c ${CMAKE_CURRENT_SOURCE_DIR}/upload.cpp
        ${folders} -o ${program}.o
        $<$<STREQUAL:${program},upload-recompiled>:-fpass-plugin=$<TARGET_FILE:zipflow-passes>>)
    add_executable(${program} ${CMAKE_CURRENT_BINARY_DIR}/${program}.o)
    target_link_libraries(${program} PRIVATE
      zipflow::shared ${ZIPFLOW_CODEC_LIBRARIES} ${ZIPFLOW_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)
    set_target_properties(${program} PROPERTIES
      LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    add_dependencies(zipflow-bench ${program})
  endforeach()
endif()

set(missing "")
if(NOT ZIPFLOW_CUDART OR NOT ZIPFLOW_CUDART_INCLUDE OR NOT ZIPFLOW_CUDA_CRT_INCLUDE)
  list(APPEND missing "the CUDA runtime (a toolkit, or the wheels nvidia-cuda-runtime and nvidia-cuda-crt)")
endif()
if(NOT ZIPFLOW_NVCOMP OR NOT ZIPFLOW_NVCOMP_INCLUDE)
  list(APPEND missing "nvCOMP 6 (the wheel nvidia-libnvcomp-cu13)")
endif()

if(missing)
  list(JOIN missing " and " missing)
  message(STATUS "zipflow-bench gets no GPU suites without ${missing}")
  target_sources(zipflow-bench PRIVATE gpu/missing.cpp)
  set_property(SOURCE gpu/missing.cpp PROPERTY COMPILE_DEFINITIONS ZIPFLOW_MISSING="${missing}")
  return()
endif()

set(gpu_sources
  gpu/chunks_suite.cpp gpu/codecs_suite.cpp gpu/decode_suite.cpp gpu/first_load.cpp gpu/load_suite.cpp gpu/suites.cpp gpu/workload.cpp
  gpu/live_course.cpp gpu/live_input.cpp gpu/live_suite.cpp gpu/staged.cpp gpu/tuning_suite.cpp
  spill/managed.cpp spill/nvcomp_race.cpp spill/nvcomp_spill.cpp spill/round_trip.cpp spill/stress.cpp spill/suite.cpp)
target_sources(zipflow-bench PRIVATE ${gpu_sources})
set_source_files_properties(${gpu_sources} PROPERTIES UNITY_GROUP gpu)
target_sources(zipflow-bench-base PRIVATE
  gpu/gpu.cpp peer/batch.cpp peer/codecs.cpp peer/exports.cpp peer/peer.cpp peer/pipeline.cpp peer/release_5.cpp
  peer/search.cpp)
target_include_directories(zipflow-bench-base SYSTEM PUBLIC
  ${ZIPFLOW_CUDART_INCLUDE} ${ZIPFLOW_CUDA_CRT_INCLUDE} ${ZIPFLOW_NVCOMP_INCLUDE})
target_link_libraries(zipflow-bench-base PUBLIC ${ZIPFLOW_NVCOMP} ${ZIPFLOW_CUDART} ${CMAKE_DL_LIBS} rt)

add_library(zipflow-bench-nvcomp MODULE)
target_link_libraries(zipflow-bench-nvcomp PRIVATE zipflow-bench-base)
target_link_options(zipflow-bench-nvcomp PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
add_dependencies(zipflow-bench zipflow-bench-nvcomp)
