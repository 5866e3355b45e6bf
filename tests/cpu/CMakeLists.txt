add_library(accelerate_stand_in MODULE stand_in/accelerate.cpp)
winesap_set_options(accelerate_stand_in -O2)
add_dependencies(cpu_tests accelerate_stand_in)
set_source_files_properties(accelerate_test.cpp TARGET_DIRECTORY cpu_tests PROPERTIES
  COMPILE_DEFINITIONS "WINESAP_ACCELERATE_STAND_IN=\"$<TARGET_FILE:accelerate_stand_in>\"")
