add_executable(pack-and-load pack_and_load.cpp)
target_link_libraries(pack-and-load PRIVATE zipflow::zipflow)

add_executable(spill-on-failure spill_on_failure.cpp)
target_link_libraries(spill-on-failure PRIVATE zipflow::zipflow)

add_executable(transfer-array transfer_array.cpp)
target_link_libraries(transfer-array PRIVATE zipflow::zipflow)

# Strict C99, which also holds zipflow.h to that.
enable_language(C)
add_executable(c-tour tour.c)
target_link_libraries(c-tour PRIVATE zipflow::zipflow)
target_compile_options(c-tour PRIVATE -pedantic-errors -Wstrict-prototypes)
set_target_properties(c-tour PROPERTIES C_STANDARD 99 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)

if(TARGET zipflow-cc)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
  foreach(codec scale_offset xor_previous run_lengths varints)
    list(APPEND plugins ${PROJECT_BINARY_DIR}/plugins/${codec}.so)
    add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/plugins/${codec}.so
      COMMAND zipflow-cc codecs/${codec}.c -o ${PROJECT_BINARY_DIR}/plugins/${codec}.so
      DEPENDS zipflow-cc codecs/${codec}.c
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  endforeach()
  add_custom_target(example-plugins ALL DEPENDS ${plugins})
endif()
