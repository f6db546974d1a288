# For find_package(zipflow). Defines zipflow::zipflow, for C and for C++, which needs no other package.
include(${CMAKE_CURRENT_LIST_DIR}/zipflow-targets.cmake)
if(NOT TARGET zipflow::shared)
  add_library(zipflow::shared INTERFACE IMPORTED)
  set_target_properties(zipflow::shared PROPERTIES INTERFACE_LINK_LIBRARIES zipflow::zipflow)
endif()
