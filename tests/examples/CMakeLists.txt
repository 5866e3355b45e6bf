# The example trains on all of Fashion-MNIST, which takes too long without optimization.
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME cpp_example
           COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DCOMPILER=${CMAKE_CXX_COMPILER}
                   -DEXAMPLE=${PROJECT_SOURCE_DIR}/examples/cpp
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/run_cpp_example.cmake)
  set_tests_properties(cpp_example PROPERTIES
    TIMEOUT 900 ENVIRONMENT WINESAP_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endif()
