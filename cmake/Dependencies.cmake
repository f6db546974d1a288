# Finds what the chosen parts need. One error names the packages of all that is missing.
set(missing_debian "")
set(missing_conda "")

macro(zipflow_lacks debian_package conda_package)
  list(APPEND missing_debian ${debian_package})
  list(APPEND missing_conda ${conda_package})
endmacro()

# A project that includes this one may have the target already.
macro(zipflow_find package target debian_package conda_package)
  if(NOT TARGET ${target})
    find_package(${package} QUIET ${ARGN})
  endif()
  if(NOT TARGET ${target})
    zipflow_lacks(${debian_package} ${conda_package})
  endif()
endmacro()

find_package(Threads REQUIRED)
zipflow_find(fmt fmt::fmt libfmt-dev fmt)
zipflow_find(hwy hwy::hwy libhwy-dev libhwy)
find_path(ZIPFLOW_XXHASH_INCLUDE xxhash.h)
if(NOT ZIPFLOW_XXHASH_INCLUDE)
  zipflow_lacks(libxxhash-dev xxhash)
endif()

# The byte codecs' own libraries, which few systems describe to CMake.
set(ZIPFLOW_CODEC_LIBRARIES "")
macro(zipflow_find_codec name header debian_package conda_package)
  find_library(ZIPFLOW_${name}_LIBRARY ${name})
  find_path(ZIPFLOW_${name}_INCLUDE ${header})
  if(ZIPFLOW_${name}_LIBRARY AND ZIPFLOW_${name}_INCLUDE)
    add_library(zipflow-${name} UNKNOWN IMPORTED)
    set_target_properties(zipflow-${name} PROPERTIES
      IMPORTED_LOCATION ${ZIPFLOW_${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${ZIPFLOW_${name}_INCLUDE})
    list(APPEND ZIPFLOW_CODEC_LIBRARIES zipflow-${name})
  else()
    zipflow_lacks(${debian_package} ${conda_package})
  endif()
endmacro()
zipflow_find_codec(lz4 lz4frame.h liblz4-dev lz4-c)
zipflow_find_codec(snappy snappy.h libsnappy-dev snappy)
zipflow_find_codec(deflate libdeflate.h libdeflate-dev libdeflate)
zipflow_find_codec(z zlib.h zlib1g-dev zlib)
zipflow_find_codec(zstd zstd.h libzstd-dev zstd)
zipflow_find_codec(isal isa-l/igzip_lib.h libisal-dev isa-l)

if(ZIPFLOW_APPS OR ZIPFLOW_BENCH)
  zipflow_find(CLI11 CLI11::CLI11 libcli11-dev cli11)
  zipflow_find(nlohmann_json nlohmann_json::nlohmann_json nlohmann-json3-dev nlohmann_json)
endif()

if(ZIPFLOW_TESTS)
  zipflow_find(GTest GTest::gtest libgtest-dev gtest)
  find_library(BOOST_CONTEXT NAMES libboost_context.a boost_context)
  if(NOT BOOST_CONTEXT)
    zipflow_lacks(libboost-context-dev libboost-devel)
  endif()
endif()

if(missing_debian)
  list(JOIN missing_debian " " missing_debian)
  list(JOIN missing_conda " " missing_conda)
  message(FATAL_ERROR "ZipFlow needs libraries that were not found. Install them with one of:\n"
    "  apt-get install ${missing_debian}\n"
    "  conda install -c conda-forge ${missing_conda}\n")
endif()
