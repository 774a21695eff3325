cmake_minimum_required(VERSION 3.18)
project(vrf_examples LANGUAGES C CXX)
find_package(vrf_fast REQUIRED)

add_executable(reach reach.c)
add_executable(reach_cpp reach.cpp)
target_link_libraries(reach PRIVATE vrf_fast::vrf_fast)
target_link_libraries(reach_cpp PRIVATE vrf_fast::vrf_fast)
