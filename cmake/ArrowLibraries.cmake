# Defines zipflow::arrow: Arrow C++ with Parquet, CSV and ORC, for the programs but never the library.
# An installed Arrow is used if there is one, else the libraries and headers in the pyarrow wheel.
if(TARGET zipflow::arrow)
  return()
endif()
add_library(zipflow::arrow INTERFACE IMPORTED GLOBAL)

find_package(Arrow 21 QUIET)
find_package(Parquet 21 QUIET)
if(Arrow_FOUND AND Parquet_FOUND AND ARROW_CSV AND ARROW_ORC)
  target_link_libraries(zipflow::arrow INTERFACE Arrow::arrow_shared Parquet::parquet_shared)
  return()
endif()

set(ZIPFLOW_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH "A Python that has pyarrow")
execute_process(
  COMMAND ${ZIPFLOW_PYTHON} -c "import importlib.util as u; print(u.find_spec('pyarrow').submodule_search_locations[0])"
  OUTPUT_VARIABLE pyarrow_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(GLOB pyarrow_libraries ${pyarrow_folder}/libparquet.so.* ${pyarrow_folder}/libarrow.so.*)
if(NOT pyarrow_folder OR NOT pyarrow_libraries)
  message(FATAL_ERROR "Arrow C++ was not found. Run `make build`, or set ZIPFLOW_PYTHON to a Python with pyarrow.")
endif()
target_include_directories(zipflow::arrow INTERFACE ${pyarrow_folder}/include)
target_link_libraries(zipflow::arrow INTERFACE ${pyarrow_libraries})
