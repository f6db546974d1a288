# The same targets make libFuzzer's program in its own build, and a short test in any other.
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
list(FILTER targets EXCLUDE REGEX csv_files)
add_executable(zipflow-fuzz $<TARGET_OBJECTS:zipflow> target.cpp coded_streams.cpp mutations.cpp recipes.cpp
  ${targets})
target_link_libraries(zipflow-fuzz PRIVATE zipflow-test-support hwy::hwy ${ZIPFLOW_CODEC_LIBRARIES})
target_include_directories(zipflow-fuzz PRIVATE ${ZIPFLOW_XXHASH_INCLUDE})
set_target_properties(zipflow-fuzz PROPERTIES ENABLE_EXPORTS ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(ZIPFLOW_APPS)
  target_sources(zipflow-fuzz PRIVATE targets/csv_files.cpp)
  target_link_libraries(zipflow-fuzz PRIVATE zipflow-csv)
  target_compile_definitions(zipflow-fuzz PRIVATE ZIPFLOW_HAS_CSV)
endif()

if(ZIPFLOW_FUZZ)
  target_sources(zipflow-fuzz PRIVATE libfuzzer_main.cpp)
  target_link_options(zipflow-fuzz PRIVATE -fsanitize=fuzzer LINKER:--compress-debug-sections=zlib)
  # Where `make fuzz-archive` puts the libraries that another machine may lack.
  set_target_properties(zipflow-fuzz PROPERTIES BUILD_RPATH $ORIGIN/../lib)
  # Only the library's coverage should guide the search.
  target_compile_options(zipflow-fuzz PRIVATE -fno-sanitize=fuzzer-no-link)
  target_compile_options(zipflow-test-support PRIVATE -fno-sanitize=fuzzer-no-link)
else()
  target_sources(zipflow-fuzz PRIVATE short_pass.cpp)
  target_link_libraries(zipflow-fuzz PRIVATE GTest::gtest_main)
  target_compile_options(zipflow-fuzz PRIVATE -O0 -fno-sanitize=undefined)
  add_test(NAME fuzz COMMAND zipflow-fuzz)
  set_tests_properties(fuzz PROPERTIES ENVIRONMENT ${short_stacks})
endif()
