# The shared libraries that travel with ours, so that a package runs where they are not installed.
#
# They lie in lib/zipflow. The build folder has the same layout, with links, so one relative search path
# serves before and after an install, and no installed file holds a path of the machine that built it.
set(library_folder lib)
if(ZIPFLOW_INSTALL)
  include(GNUInstallDirs)
  set(library_folder ${CMAKE_INSTALL_LIBDIR})
  if(IS_ABSOLUTE ${library_folder})
    file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_PREFIX} ${library_folder})
  endif()
endif()
set(bundle_folder ${library_folder}/zipflow)
list(APPEND CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR}/${bundle_folder})

function(zipflow_link_into_bundle file name)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${bundle_folder})
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/${bundle_folder}/${name} SYMBOLIC)
endfunction()

function(zipflow_bundle_file file soname)
  zipflow_link_into_bundle(${file} ${soname})
  set_property(GLOBAL APPEND PROPERTY ZIPFLOW_BUNDLED ${soname})
endfunction()

# Only an imported shared library has anything to bundle.
function(zipflow_bundle target)
  get_target_property(configurations ${target} IMPORTED_CONFIGURATIONS)
  get_target_property(type ${target} TYPE)
  if(configurations AND type STREQUAL SHARED_LIBRARY)
    list(GET configurations 0 configuration)
    get_target_property(file ${target} IMPORTED_LOCATION_${configuration})
    get_target_property(soname ${target} IMPORTED_SONAME_${configuration})
    zipflow_bundle_file(${file} ${soname})
  endif()
endfunction()

# For a library that was found as a bare file. An archive has no name of its own, and is linked in instead.
function(zipflow_bundle_found target)
  get_target_property(file ${target} IMPORTED_LOCATION)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers ERROR_QUIET)
  if(headers MATCHES "SONAME +([^\n]+)")
    file(REAL_PATH ${file} file)
    zipflow_bundle_file(${file} ${CMAKE_MATCH_1})
  endif()
endfunction()

# Installs the files behind the bundle's links, each under `prefix` and its own name.
function(zipflow_install_bundle destination prefix)
  get_property(bundled GLOBAL PROPERTY ZIPFLOW_BUNDLED)
  foreach(soname IN LISTS bundled)
    file(REAL_PATH ${PROJECT_BINARY_DIR}/${bundle_folder}/${soname} file)
    install(PROGRAMS ${file} DESTINATION ${destination} RENAME ${prefix}${soname})
  endforeach()
endfunction()

# Installs the licence of `name`, whose code is in our binaries. The rest are its packages' names.
function(zipflow_install_licence destination name)
  set(folders ${ARGN})
  list(TRANSFORM folders PREPEND share/doc/ OUTPUT_VARIABLE debian_folders)
  list(TRANSFORM folders PREPEND share/licenses/)
  find_file(licence NAMES copyright LICENSE LICENSE.rst LICENSE.MIT COPYING NO_CACHE NO_DEFAULT_PATH
    PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH} PATH_SUFFIXES ${debian_folders} ${folders})
  if(licence)
    file(REAL_PATH ${licence} licence)
    install(FILES ${licence} DESTINATION ${destination} RENAME ${name}.txt)
  else()
    message(WARNING "The licence of ${name} was not found. Add it to a package that you pass on.")
  endif()
endfunction()

# For a library whose licence is the comment that opens its header.
function(zipflow_install_header_licence destination name header)
  file(READ ${header} text)
  string(FIND "${text}" "*/" end)
  string(SUBSTRING "${text}" 0 ${end} notice)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/licenses/${name}.txt CONTENT "@notice@*/\n" @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/licenses/${name}.txt DESTINATION ${destination})
endfunction()

function(zipflow_install_library_licences destination)
  zipflow_install_licence(${destination} fmt libfmt-dev fmt)
  zipflow_install_licence(${destination} highway libhwy-dev highway)
  zipflow_install_licence(${destination} xxhash libxxhash-dev xxhash-libs xxhash)
  zipflow_install_licence(${destination} lz4 liblz4-dev lz4-libs lz4)
  zipflow_install_licence(${destination} snappy libsnappy-dev snappy)
  zipflow_install_licence(${destination} libdeflate libdeflate-dev libdeflate)
  zipflow_install_licence(${destination} zlib zlib1g-dev zlib)
  zipflow_install_licence(${destination} zstd libzstd-dev libzstd zstd)
  zipflow_install_licence(${destination} isa-l libisal-dev isa-l)
  if(ZIPFLOW_NVTX_INCLUDE)
    zipflow_install_header_licence(${destination} nvtx ${ZIPFLOW_NVTX_INCLUDE}/nvtx3/nvToolsExt.h)
  endif()
endfunction()

zipflow_bundle(fmt::fmt)
zipflow_bundle(hwy::hwy)
foreach(library IN LISTS ZIPFLOW_CODEC_LIBRARIES)
  zipflow_bundle_found(${library})
endforeach()

# What is built in a checkout finds the NVRTC of its .venv there too. That is never installed.
file(GLOB nvrtc_files ${PROJECT_SOURCE_DIR}/.venv/lib/python3*/site-packages/nvidia/*/lib/libnvrtc*.so.*)
foreach(file IN LISTS nvrtc_files)
  cmake_path(GET file FILENAME name)
  zipflow_link_into_bundle(${file} ${name})
endforeach()
