# The pass plug-in and zipflow-cc. They need nothing else of ZipFlow, so `cmake -S llvm` builds them alone.
cmake_minimum_required(VERSION 3.22)
if(NOT PROJECT_NAME)
  project(zipflow-cc LANGUAGES CXX)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

# LLVM's own CMake package would need a C compiler, and every library that LLVM can be linked with.
set(ZIPFLOW_LLVM_ROOT /usr/lib/llvm-19 CACHE PATH "The folder with bin, include and lib of LLVM and Clang 19")
set(clang ${ZIPFLOW_LLVM_ROOT}/bin/clang)
set(llvm_headers ${ZIPFLOW_LLVM_ROOT}/include)
set(llvm_library ${ZIPFLOW_LLVM_ROOT}/lib/libLLVM-19.so)
if(NOT EXISTS ${clang} OR NOT EXISTS ${llvm_headers}/llvm/Pass.h OR NOT EXISTS ${llvm_library})
  message(NOTICE "zipflow-cc is left out: ${ZIPFLOW_LLVM_ROOT} lacks LLVM or Clang 19. "
    "Install llvm-19-dev and clang-19, or set ZIPFLOW_LLVM_ROOT.")
  return()
endif()

add_library(zipflow-passes SHARED
  accesses.cpp
  analysis.cpp
  library_calls.cpp
  loops.cpp
  plain_copy.cpp
  plugin.cpp
  scans.cpp)
file(GLOB rewrite_sources CONFIGURE_DEPENDS rewrite/*.cpp)
target_sources(zipflow-passes PRIVATE ${rewrite_sources})
target_include_directories(zipflow-passes PUBLIC . ../include)
target_compile_features(zipflow-passes PUBLIC cxx_std_20)
target_compile_options(zipflow-passes PUBLIC -fno-rtti -fno-exceptions $<$<CONFIG:Release>:-O1>)
target_include_directories(zipflow-passes SYSTEM PUBLIC ${llvm_headers})
target_link_libraries(zipflow-passes PUBLIC ${llvm_library})
set_target_properties(zipflow-passes PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/llvm)

# The source that zipflow-cc writes into every plug-in, as strings.
set(texts "#pragma once\nnamespace zipflow::cc::texts {\n")
file(GLOB text_files lowering/source/* ../src/encodings/plugin/interface.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${text_files})
foreach(file IN LISTS text_files)
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  string(APPEND texts "inline constexpr const char* ${name} = R\"text(${text})text\";\n")
endforeach()
file(CONFIGURE OUTPUT texts.hpp CONTENT "@texts@}\n" @ONLY)

file(GLOB lowering_sources CONFIGURE_DEPENDS lowering/*.cpp)
add_executable(zipflow-cc clang.cpp main.cpp ${lowering_sources})
target_include_directories(zipflow-cc PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(zipflow-cc PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(zipflow-cc PRIVATE ZIPFLOW_CLANG="${clang}")
target_link_libraries(zipflow-cc PRIVATE zipflow-passes)
