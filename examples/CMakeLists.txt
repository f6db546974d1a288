add_executable(pack-and-load pack_and_load.cpp)
target_link_libraries(pack-and-load PRIVATE zipflow::zipflow)
