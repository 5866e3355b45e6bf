add_test(NAME metal_declarations COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_declarations.py)

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING)
  return()
endif()

# Linked in, the double answers dlopen as it does when it is preloaded.
target_link_options(metal_tests PRIVATE LINKER:--no-as-needed)
target_link_libraries(metal_tests PRIVATE metal_double)
add_dependencies(metal_tests metal_double_libraries)

foreach(personality m1 m4 radeon580 virtual)
  add_test(NAME drivers_on_${personality}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/metal_double/run ${personality}
                   $<TARGET_FILE:drivers_tests> --gtest_brief=1)
  set_tests_properties(drivers_on_${personality} PROPERTIES
    TIMEOUT 900 ENVIRONMENT "WINESAP_BUILD_DIR=${PROJECT_BINARY_DIR};WINESAP_TEST_DEVICES=metal:0")
endforeach()
