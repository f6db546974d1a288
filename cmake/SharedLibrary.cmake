# Defines zipflow::shared, libzipflow.so, from the objects of the static library.
#
# It exports the C functions, which never change, and the C++ names outside zipflow::detail. C++ options gain
# fields, so those names carry the release, and the loader refuses a program that was built for another.
set(cxx_names "")
# Mangled, since a demangled pattern would also match std templates that return our types. The prefixes are
# those of functions, qualified members, and type information. The endings leave out "6detail".
foreach(prefix _ZN _ZN[KRO] _ZNK[RO] _ZT[ISV]N)
  string(APPEND cxx_names " ${prefix}7zipflow[0-57-9a-z]*; ${prefix}7zipflow6[A-Za-ce-z]*;")
endforeach()
set(exports ${PROJECT_BINARY_DIR}/exports.map)
file(CONFIGURE OUTPUT ${exports} CONTENT [[
zipflow_c { global: zipflow_*; };
zipflow_cxx_@PROJECT_VERSION_MAJOR@.@PROJECT_VERSION_MINOR@ { global:@cxx_names@ local: *; };
]])

add_library(zipflow-shared SHARED $<TARGET_OBJECTS:zipflow>)
add_library(zipflow::shared ALIAS zipflow-shared)
target_compile_features(zipflow-shared INTERFACE cxx_std_20)
target_include_directories(zipflow-shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
get_target_property(dependencies zipflow LINK_LIBRARIES)
target_link_libraries(zipflow-shared PRIVATE ${dependencies})
# Its threads outlive the calls that start them, so dlclose must not unmap it.
target_link_options(zipflow-shared PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(zipflow-shared PROPERTIES
  OUTPUT_NAME zipflow
  EXPORT_NAME zipflow
  LINKER_LANGUAGE CXX
  LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${library_folder}
  INSTALL_RPATH $ORIGIN/zipflow
  BUILD_WITH_INSTALL_RPATH ON
  EXCLUDE_FROM_ALL $<NOT:$<BOOL:${ZIPFLOW_INSTALL}>>)
