# Each folder of src/ is a layer, compiled as an object library named winesap_<folder>.

function(winesap_set_options target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow
                         $<$<BOOL:${WINESAP_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

function(winesap_add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  if(sources)
    add_library(winesap_${name} OBJECT ${sources})
    winesap_set_options(winesap_${name})
    target_link_libraries(winesap PRIVATE $<BUILD_INTERFACE:winesap_${name}>)
  endif()
endfunction()
