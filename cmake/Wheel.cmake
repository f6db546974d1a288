# What the Python extension exports, and what a wheel holds beside the package's Python files.
set(exports ${PROJECT_BINARY_DIR}/python/exports.map)
file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: PyInit_*; PyModExport_*; local: *; };\n")
target_link_options(zipflow-python PRIVATE LINKER:--version-script=${exports})
if(NOT SKBUILD)
  return()
endif()

set_target_properties(zipflow-python PROPERTIES INSTALL_RPATH $ORIGIN/../zipflow.libs BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS zipflow-python LIBRARY DESTINATION zipflow)

# A process has one library of each name, so ours are renamed: another package may bring other releases.
find_program(ZIPFLOW_PATCHELF patchelf)
if(NOT ZIPFLOW_PATCHELF)
  message(FATAL_ERROR "A wheel needs patchelf. Install it with: pip install patchelf")
endif()
function(zipflow_patch file)
  list(JOIN ARGN " " arguments)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND \"${ZIPFLOW_PATCHELF}\" ${arguments} \"\${CMAKE_INSTALL_PREFIX}/${file}\")")
endfunction()

zipflow_install_bundle(zipflow.libs zipflow-)
get_property(bundled GLOBAL PROPERTY ZIPFLOW_BUNDLED)
foreach(soname IN LISTS bundled)
  zipflow_patch(zipflow.libs/zipflow-${soname} --set-soname zipflow-${soname})
  zipflow_patch(zipflow/$<TARGET_FILE_NAME:zipflow-python> --replace-needed ${soname} zipflow-${soname})
endforeach()

set(licences ${SKBUILD_METADATA_DIR}/licenses)
zipflow_install_library_licences(${licences})
zipflow_install_header_licence(${licences} robin-map ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h)
file(GLOB nanobind_licence ${NB_DIR}-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_licence} DESTINATION ${licences} RENAME nanobind.txt)
