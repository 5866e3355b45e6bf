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
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-psabi -fno-semantic-interposition>
    # In a unity build, g++ takes each source file for a header.
    $<$<AND:$<CXX_COMPILER_ID:GNU>,$<BOOL:${CMAKE_UNITY_BUILD}>>:-Wno-subobject-linkage>)
endfunction()

# Adds the sources below src/`folder`, less those that match EXCEPT, and lists them in `layers`.
function(winesap_add_layer folder optimization)
  cmake_parse_arguments(PARSE_ARGV 2 layer "" EXCEPT "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  if(layer_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${layer_EXCEPT})
  endif()
  if(sources)
    string(MAKE_C_IDENTIFIER winesap_${folder} target)
    add_library(${target} OBJECT ${sources})
    winesap_set_options(${target} ${optimization})
    set(layers ${layers} ${target} PARENT_SCOPE)
  endif()
endfunction()
