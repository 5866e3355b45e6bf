# What a wheel holds beside the Python files: the extension module and the program.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/mac_defaults.cmake)
project(winesap_python LANGUAGES C CXX)

cmake_path(SET repository NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
if(winesap_ROOT)
  # The tests name an installation of these same sources, so that they are not compiled twice.
  if(NOT APPLE)
    set(ZLIB_USE_STATIC_LIBS ON)
  endif()
  find_package(winesap REQUIRED)
  set(program ${winesap_ROOT}/bin/winesap)
else()
  add_subdirectory(${repository} library)
  set(program $<TARGET_FILE:winesap_program>)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
# Each op of the PyTorch device runs through this code, so it is built for speed and not for size.
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
# Each file would spend most of its time on nanobind's headers.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(_core PRIVATE ${repository}/src)
target_compile_options(_core PRIVATE -Wall -Wextra $<$<BOOL:${WINESAP_WARNINGS_AS_ERRORS}>:-Werror>)
# The internal headers need nlohmann/json, which the library fetches where the system has none.
target_link_libraries(_core PRIVATE winesap::winesap $<TARGET_NAME_IF_EXISTS:winesap_dependencies>)
# An installation has no such headers, so the tests also name the folder of their build's.
target_include_directories(_core SYSTEM PRIVATE ${WINESAP_FETCHED_HEADERS})
# Hides the static libraries' symbols, which also lets a static zlib go into a shared object.
target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

install(TARGETS _core DESTINATION winesap COMPONENT python)
install(PROGRAMS ${program} DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
