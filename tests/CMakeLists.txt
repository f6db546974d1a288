file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(zipflow-test-support OBJECT ${support_sources})
target_include_directories(zipflow-test-support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(zipflow-test-support PUBLIC zipflow fmt::fmt GTest::gtest ${BOOST_CONTEXT} ${CMAKE_DL_LIBS})
set(root ${PROJECT_SOURCE_DIR})
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels)
# The fuzzer runs from the root of any copy of the tree, where the kernels that it has compiled stay valid.
if(ZIPFLOW_FUZZ)
  set(root .)
  cmake_path(RELATIVE_PATH kernels BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
target_compile_definitions(zipflow-test-support PUBLIC
  ZIPFLOW_ROOT="${root}"
  ZIPFLOW_COMPILER="${CMAKE_CXX_COMPILER}"
  ZIPFLOW_EMULATOR_CACHE="${kernels}"
  $<$<BOOL:${ZIPFLOW_FUZZ}>:ZIPFLOW_FUZZ>
  $<$<BOOL:${ZIPFLOW_SANITIZE}>:ZIPFLOW_SANITIZE>)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
# The linker keeps the first copy of an inline function, and the library's is the one with every check.
add_executable(zipflow-tests $<TARGET_OBJECTS:zipflow> ${test_sources})
target_link_libraries(zipflow-tests PRIVATE zipflow-test-support GTest::gtest_main hwy::hwy ${ZIPFLOW_CODEC_LIBRARIES})
target_include_directories(zipflow-tests PRIVATE ${ZIPFLOW_XXHASH_INCLUDE})
target_compile_options(zipflow-test-support PRIVATE $<$<BOOL:${ZIPFLOW_SANITIZE}>:-O1> -fno-sanitize=undefined)
# The time goes into the library and the support code, so the tests themselves are built for a quick compile.
target_compile_options(zipflow-tests PRIVATE -O0 -fno-sanitize=undefined
  $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
# Emulated kernels call back into the program.
set_target_properties(zipflow-tests PROPERTIES ENABLE_EXPORTS ON)
set_target_properties(zipflow-tests zipflow-test-support PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# A process for each group of tests, slowest first. "other" takes whatever no group names, and leads.
set(groups
  "emulator-schedules=Emulator/Schedules.*"
  "nvrtc=RealCompiler.*"
  "cpu=Cpu/*"
  "emulator-round-trips=Emulator/RoundTrip.*"
  "emulator-properties=Emulator/Properties.*"
  "real-gpu=RealGpu/*")
list(TRANSFORM groups REPLACE ".*=" "" OUTPUT_VARIABLE named)
list(JOIN named ":" named)
foreach(group IN ITEMS "other=-${named}" LISTS groups)
  string(REGEX MATCH "(.*)=(.*)" group "${group}")
  add_test(NAME ${CMAKE_MATCH_1} COMMAND zipflow-tests --gtest_filter=${CMAKE_MATCH_2})
  # A sanitizer opens libraries on the program's behalf, so NVRTC is not sought on the program's own path.
  set_tests_properties(${CMAKE_MATCH_1} PROPERTIES
    ENVIRONMENT_MODIFICATION VIRTUAL_ENV=set:${PROJECT_SOURCE_DIR}/.venv)
endforeach()
# NVRTC allocates so often that recording, quarantining and poisoning each block would dominate its time.
set_tests_properties(nvrtc PROPERTIES ENVIRONMENT
  "ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=0:poison_heap=0:replace_intrin=0:max_malloc_fill_size=0")
set_tests_properties(real-gpu nvrtc PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests..\\[  SKIPPED")

# Whole stacks are slow to record, and with fewer than two frames no leak is reported.
set(short_stacks ASAN_OPTIONS=malloc_context_size=2)
add_subdirectory(plugins)
add_subdirectory(fuzz)
if(ZIPFLOW_SANITIZE)
  add_subdirectory(threads)
endif()
