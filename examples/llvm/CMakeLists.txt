# cmake -S examples/llvm -B build/llvm [-DLLVM_CONFIG=llvm-config-19] && cmake --build build/llvm
cmake_minimum_required(VERSION 3.20)
project(peephole C CXX)
set(CMAKE_CXX_STANDARD 17)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(LLVM_CONFIG llvm-config CACHE STRING "Names the LLVM to build against")
execute_process(COMMAND ${LLVM_CONFIG} --cmakedir OUTPUT_VARIABLE llvm_cmake
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(LLVM REQUIRED CONFIG PATHS ${llvm_cmake} NO_DEFAULT_PATH)

# The build stops here if a rule is not proved.
find_program(REWRITE rewrite REQUIRED)
set(RULES ${CMAKE_CURRENT_SOURCE_DIR}/rules.rw CACHE FILEPATH "The rules of the pass")
add_custom_command(OUTPUT peephole.h
  COMMAND ${REWRITE} gen ${RULES} --target cpp --name peephole
          -o ${CMAKE_CURRENT_BINARY_DIR}/peephole.h --depfile peephole.d
  DEPFILE peephole.d
  VERBATIM)

add_library(matcher INTERFACE peephole.h)
target_include_directories(matcher INTERFACE . ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(matcher SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_compile_options(matcher INTERFACE -Wall -Wextra $<$<NOT:$<BOOL:${LLVM_ENABLE_RTTI}>>:-fno-rtti>)

# It links to no library: LLVM's symbols come from the `opt` that loads it.
add_library(Peephole MODULE plugin.cpp)
set_target_properties(Peephole PROPERTIES PREFIX "")
target_link_libraries(Peephole PRIVATE matcher)
