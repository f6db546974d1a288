find_package(GTest REQUIRED)
find_package(fmt REQUIRED)
find_library(BOOST_CONTEXT NAMES libboost_context.a boost_context REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(zipflow-test-support OBJECT ${support_sources})
target_include_directories(zipflow-test-support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(zipflow-test-support PUBLIC zipflow fmt::fmt ${BOOST_CONTEXT} ${CMAKE_DL_LIBS})
target_compile_definitions(zipflow-test-support PUBLIC
  ZIPFLOW_ROOT="${PROJECT_SOURCE_DIR}"
  ZIPFLOW_COMPILER="${CMAKE_CXX_COMPILER}"
  ZIPFLOW_EMULATOR_CACHE="${CMAKE_CURRENT_BINARY_DIR}/kernels"
  $<$<BOOL:${ZIPFLOW_SANITIZE}>:ZIPFLOW_SANITIZE>)
