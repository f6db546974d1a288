# Arrow's headers cost more to compile than these files do, so each target is one translation unit.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Apart from the command, so that the fuzzer can link it.
add_library(zipflow-csv OBJECT
  zipflow/csv/blocks.cpp
  zipflow/csv/cells.cpp
  zipflow/csv/column_survey.cpp
  zipflow/csv/convert.cpp
  zipflow/csv/layout.cpp
  zipflow/csv/reader.cpp
  zipflow/csv/text_file.cpp
  zipflow/csv/writer.cpp
  zipflow/process.cpp
  zipflow/text.cpp)
target_include_directories(zipflow-csv PUBLIC zipflow)
target_link_libraries(zipflow-csv PUBLIC zipflow::zipflow zipflow::arrow fmt::fmt)

add_executable(zipflow-command
  zipflow/doctor.cpp
  zipflow/flag_values.cpp
  zipflow/input.cpp
  zipflow/inspect.cpp
  zipflow/keys.cpp
  zipflow/load.cpp
  zipflow/main.cpp
  zipflow/output.cpp
  zipflow/pack.cpp
  zipflow/parquet_input.cpp
  zipflow/parquet_table.cpp
  zipflow/scan.cpp
  zipflow/timeline.cpp
  zipflow/tune.cpp
  zipflow/unpack.cpp
  zipflow/unpacked.cpp
  zipflow/verify.cpp)
target_link_libraries(zipflow-command PRIVATE zipflow-csv CLI11::CLI11 nlohmann_json::nlohmann_json)
set_target_properties(zipflow-command PROPERTIES OUTPUT_NAME zipflow BUILD_WITH_INSTALL_RPATH ON)
set_property(TARGET zipflow-command PROPERTY INSTALL_RPATH $ORIGIN/../${bundle_folder} ${installed_arrow_folder})

# Only CSV has loops of its own; the rest of the command waits for the library and for Arrow.
target_compile_options(zipflow-csv PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_options(zipflow-command PRIVATE $<$<CONFIG:Release>:-O1>)
