# A program of its own, since a plug-in that is loaded changes what the planner picks in every later test.
add_executable(zipflow-plugin-tests $<TARGET_OBJECTS:zipflow> plugins_test.cpp)
target_link_libraries(zipflow-plugin-tests PRIVATE zipflow-test-support GTest::gtest_main hwy::hwy ${ZIPFLOW_CODEC_LIBRARIES})
target_compile_options(zipflow-plugin-tests PRIVATE -O0 -fno-sanitize=undefined)
set_target_properties(zipflow-plugin-tests PROPERTIES ENABLE_EXPORTS ON)

set(driver ${PROJECT_SOURCE_DIR}/build/release/bin/zipflow-cc)
if(TARGET zipflow-cc)
  set(driver $<TARGET_FILE:zipflow-cc>)
endif()
target_compile_definitions(zipflow-plugin-tests PRIVATE ZIPFLOW_CC="${driver}")

add_test(NAME plugins COMMAND zipflow-plugin-tests)
set_tests_properties(plugins PROPERTIES
  ENVIRONMENT_MODIFICATION VIRTUAL_ENV=set:${PROJECT_SOURCE_DIR}/.venv
  ENVIRONMENT ${short_stacks}
  SKIP_REGULAR_EXPRESSION "zipflow-cc is not built")
