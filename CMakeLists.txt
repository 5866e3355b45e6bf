cmake_minimum_required(VERSION 3.25)
project(winesap VERSION 0.1.0 LANGUAGES CXX)

option(WINESAP_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WINESAP_WARNINGS_AS_ERRORS "Fail on a compiler warning" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

add_subdirectory(src)
if(WINESAP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
