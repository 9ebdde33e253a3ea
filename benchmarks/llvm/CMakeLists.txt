cmake_minimum_required(VERSION 3.20)
project(timer C CXX)
set(CMAKE_CXX_STANDARD 17)

add_subdirectory(../../examples/llvm example)
find_package(LLVM REQUIRED CONFIG)
add_executable(timer timer.cpp generated.cpp pattern_match.cpp)
target_link_libraries(timer PRIVATE matcher LLVM)
