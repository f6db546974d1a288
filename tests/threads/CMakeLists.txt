# The threads of the spill manager, live transfers and streams, under ThreadSanitizer. It cannot share objects with the other
# sanitizers, so only what these tests reach is compiled, and the linker drops the functions that want more.
add_executable(zipflow-thread-tests)
function(add_unit name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "/(cuda|nvrtc).cpp$")
  target_sources(zipflow-thread-tests PRIVATE ${sources})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
endfunction()

set(library ${PROJECT_SOURCE_DIR}/src)
add_unit(base ${library}/base/*.cpp)
add_unit(device ${library}/device/*.cpp)
add_unit(live ${library}/live/agenda.cpp ${library}/live/crew.cpp ${library}/live/piece.cpp
  ${library}/live/survey.cpp ${library}/live/traffic.cpp ${library}/live/transfer.cpp)
add_unit(rows ${library}/live/rows.cpp)
add_unit(spill ${library}/spill/*.cpp)
add_unit(streams ${library}/streams/pipeline.cpp)
add_unit(api ${library}/api/spill.cpp)
add_unit(support ../support/emulator.cpp ../support/fake_gpu.cpp ../support/spill_*.cpp)
add_unit(tests ../spill_threads_test.cpp live_threads_test.cpp stream_threads_test.cpp)

set_target_properties(zipflow-thread-tests PROPERTIES SANITIZERS thread UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_include_directories(zipflow-thread-tests PRIVATE
  .. ${library} ${PROJECT_SOURCE_DIR}/include ${ZIPFLOW_XXHASH_INCLUDE})
target_compile_definitions(zipflow-thread-tests PRIVATE
  $<TARGET_PROPERTY:zipflow-test-support,INTERFACE_COMPILE_DEFINITIONS> HWY_COMPILE_ONLY_SCALAR)
target_compile_options(zipflow-thread-tests PRIVATE -ffunction-sections -fdata-sections)
target_precompile_headers(zipflow-thread-tests PRIVATE ${library}/base/prelude.hpp)
target_link_options(zipflow-thread-tests PRIVATE LINKER:--gc-sections)
target_link_libraries(zipflow-thread-tests PRIVATE fmt::fmt GTest::gtest_main ${BOOST_CONTEXT} ${CMAKE_DL_LIBS})

# It cannot start where addresses have over 28 random bits. Some containers do not let them be turned off.
set(fixed_addresses setarch --addr-no-randomize)
execute_process(COMMAND ${fixed_addresses} true RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
if(refused)
  set(fixed_addresses "")
endif()
add_test(NAME threads COMMAND ${fixed_addresses} $<TARGET_FILE:zipflow-thread-tests>)
# support/sanitizer_options.cpp has the reason for the second option.
set_tests_properties(threads PROPERTIES ENVIRONMENT TSAN_OPTIONS=halt_on_error=1:intercept_tls_get_addr=0)
