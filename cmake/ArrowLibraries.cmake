# Defines zipflow::arrow: Arrow C++ with Parquet, CSV and ORC, for the programs but never the library.
# An installed Arrow is used if there is one, else the libraries and headers in the pyarrow wheel.
add_library(zipflow::arrow INTERFACE IMPORTED GLOBAL)

find_package(Arrow 21 QUIET)
find_package(Parquet 21 QUIET)
if(Arrow_FOUND AND Parquet_FOUND AND ARROW_CSV AND ARROW_ORC)
  target_link_libraries(zipflow::arrow INTERFACE Arrow::arrow_shared Parquet::parquet_shared)
  # It has many dependencies of its own, so it is not bundled.
  get_target_property(arrow_library Arrow::arrow_shared LOCATION)
  cmake_path(GET arrow_library PARENT_PATH installed_arrow_folder)
  return()
endif()

set(ZIPFLOW_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH "A Python that has pyarrow")
execute_process(
  COMMAND ${ZIPFLOW_PYTHON} -c "import importlib.util as u; print(u.find_spec('pyarrow').submodule_search_locations[0])"
  OUTPUT_VARIABLE pyarrow_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(GLOB pyarrow_libraries ${pyarrow_folder}/libparquet.so.* ${pyarrow_folder}/libarrow.so.*)
if(NOT pyarrow_folder OR NOT pyarrow_libraries)
  message(FATAL_ERROR "The programs need Arrow C++, which was not found. Run `make build`, or `pip install pyarrow` "
    "and set ZIPFLOW_PYTHON to that Python. -DZIPFLOW_APPS=OFF -DZIPFLOW_BENCH=OFF builds the library without them.")
endif()
target_include_directories(zipflow::arrow INTERFACE ${pyarrow_folder}/include)
target_link_libraries(zipflow::arrow INTERFACE ${pyarrow_libraries})
foreach(library IN LISTS pyarrow_libraries)
  cmake_path(GET library FILENAME soname)
  zipflow_bundle_file(${library} ${soname})
endforeach()
file(GLOB arrow_licences ${pyarrow_folder}-*.dist-info/licenses/*.txt ${pyarrow_folder}-*.dist-info/[LN]*.txt)
