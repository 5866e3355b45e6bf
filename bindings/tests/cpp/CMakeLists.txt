cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

find_package(winesap REQUIRED)
add_executable(main main.cpp)
target_link_libraries(main PRIVATE winesap::winesap)
