# Each folder of src/ is a layer, compiled as an object library named winesap_<folder>.

# Gives `target` the project's headers and warnings, and `optimization` in a Release build.
function(winesap_set_options target optimization)
  target_include_directories(${target} PRIVATE
                             ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE winesap_dependencies)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow
    $<$<BOOL:${WINESAP_WARNINGS_AS_ERRORS}>:-Werror>
    $<$<CONFIG:Release>:${optimization}>
    # g++ 12 reports overlaps that cannot happen inside std::string's operator+.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-psabi -fno-semantic-interposition>)
endfunction()

function(winesap_add_layer name optimization)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  if(sources)
    add_library(winesap_${name} OBJECT ${sources})
    winesap_set_options(winesap_${name} ${optimization})
    set(layers ${layers} winesap_${name} PARENT_SCOPE)
  endif()
endfunction()
