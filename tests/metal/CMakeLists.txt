add_test(NAME metal_declarations COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_declarations.py)

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR CMAKE_CROSSCOMPILING)
  return()
endif()

# Linked in, the double answers dlopen as it does when it is preloaded.
target_link_options(metal_tests PRIVATE LINKER:--no-as-needed)
target_link_libraries(metal_tests PRIVATE metal_double)
add_dependencies(metal_tests metal_double_libraries)

# Once it is loaded, its name makes it the answer to any request for the Vulkan loader.
find_library(WINESAP_VULKAN_LOADER libvulkan.so.1)
add_library(molten_stand_in SHARED molten/stand_in.cpp)
winesap_set_options(molten_stand_in -O0)
set_target_properties(molten_stand_in PROPERTIES NO_SONAME ON)
target_link_options(molten_stand_in PRIVATE LINKER:-soname,libvulkan.so.1 LINKER:-Bsymbolic)
target_compile_definitions(molten_stand_in PRIVATE SYSTEM_VULKAN_LOADER="${WINESAP_VULKAN_LOADER}")
add_dependencies(metal_tests molten_stand_in)

set(personalities m1 m4 radeon580 virtual)
# The host's sanitizers watch the driver, and not the double or its kernels. So their build leaves
# out the tests of those, and keeps one Mac of each kind of memory.
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  get_target_property(sources metal_tests SOURCES)
  list(FILTER sources EXCLUDE REGEX "(mistakes|foreign_msl|training)_test.cpp$")
  set_target_properties(metal_tests PROPERTIES SOURCES "${sources}")
  set(personalities m1 radeon580)
endif()

foreach(personality ${personalities})
  add_test(NAME drivers_on_${personality}
           COMMAND ${PROJECT_SOURCE_DIR}/tests/metal_double/run ${personality}
                   $<TARGET_FILE:drivers_tests> --gtest_brief=1)
  set_tests_properties(drivers_on_${personality} PROPERTIES
    TIMEOUT 900 ENVIRONMENT "WINESAP_BUILD_DIR=${PROJECT_BINARY_DIR};WINESAP_TEST_DEVICES=metal:0")
endforeach()
