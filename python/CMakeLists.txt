# The extension, in an importable package at python/zipflow of the build folder.
if(NOT DEFINED Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# nanobind's own sources do not build under the project's warnings.
add_compile_options(-Wno-shadow)

set(package ${CMAKE_CURRENT_BINARY_DIR}/zipflow)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(zipflow-python STABLE_ABI FREE_THREADED NB_SUPPRESS_WARNINGS NB_DOMAIN zipflow ${sources})
target_link_libraries(zipflow-python PRIVATE zipflow::zipflow)
set_target_properties(zipflow-python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Links, so that an edit needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/zipflow zipflow/*)
list(REMOVE_ITEM entries __pycache__)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/zipflow/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
