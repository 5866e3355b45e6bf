add_library(winesap STATIC)
add_library(winesap::winesap ALIAS winesap)
target_compile_features(winesap PUBLIC cxx_std_20)
target_include_directories(winesap PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(winesap PRIVATE Threads::Threads ZLIB::ZLIB hwy::hwy ${CMAKE_DL_LIBS})

foreach(layer platform graph ops autodiff compiler backend cpu gpu runtime nn data verify)
  winesap_add_layer(${layer})
endforeach()

file(GLOB program_sources CONFIGURE_DEPENDS cli/*.cpp)
if(program_sources)
  add_executable(winesap_program ${program_sources})
  winesap_set_options(winesap_program)
  target_link_libraries(winesap_program PRIVATE winesap)
  set_target_properties(winesap_program PROPERTIES
    OUTPUT_NAME winesap RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
