find_package(GTest REQUIRED)

# Each folder with *_test.cpp files becomes one test program, <folder>_tests.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE suites)
list(REMOVE_DUPLICATES suites)
foreach(suite ${suites})
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${sources})
  winesap_set_options(${suite}_tests)
  target_include_directories(${suite}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${suite}_tests PRIVATE winesap GTest::gtest_main)
  add_test(NAME ${suite} COMMAND ${suite}_tests)
endforeach()
