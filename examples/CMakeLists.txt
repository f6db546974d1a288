add_executable(pack-and-load pack_and_load.cpp)
target_link_libraries(pack-and-load PRIVATE zipflow::zipflow)

add_executable(spill-on-failure spill_on_failure.cpp)
target_link_libraries(spill-on-failure PRIVATE zipflow::zipflow)

add_executable(transfer-array transfer_array.cpp)
target_link_libraries(transfer-array PRIVATE zipflow::zipflow)
