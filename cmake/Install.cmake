# What `cmake --install` and CPack lay out. Every path in it is relative, so the folder can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS zipflow-shared EXPORT zipflow LIBRARY DESTINATION ${library_folder} INCLUDES DESTINATION include)
install(DIRECTORY include/zipflow DESTINATION include)
zipflow_install_bundle(${bundle_folder} "")

set(package_folder ${library_folder}/cmake/zipflow)
install(EXPORT zipflow NAMESPACE zipflow:: FILE zipflow-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(zipflow-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/zipflow-config.cmake ${PROJECT_BINARY_DIR}/zipflow-config-version.cmake
  DESTINATION ${package_folder})

string(REGEX REPLACE "[^/]+" ".." up_to_prefix ${library_folder}/pkgconfig)
configure_file(cmake/zipflow.pc.in zipflow.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/zipflow.pc DESTINATION ${library_folder}/pkgconfig)

set(documents share/doc/zipflow)
install(FILES LICENSE README.md DESTINATION ${documents})
install(DIRECTORY docs DESTINATION ${documents})
zipflow_install_library_licences(${documents}/licenses)

if(ZIPFLOW_APPS)
  install(TARGETS zipflow-command RUNTIME DESTINATION bin)
  zipflow_install_licence(${documents}/licenses cli11 libcli11-dev cli11-devel cli11)
  zipflow_install_licence(${documents}/licenses nlohmann-json nlohmann-json3-dev json-devel nlohmann-json)
endif()
if(ZIPFLOW_ZFZIP)
  install(TARGETS zfzip RUNTIME DESTINATION bin)
  install(FILES apps/zfzip/zfzip.1 DESTINATION share/man/man1)
endif()
if(arrow_licences)
  install(FILES ${arrow_licences} DESTINATION ${documents}/licenses/arrow)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
