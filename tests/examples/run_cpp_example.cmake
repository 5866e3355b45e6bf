# Installs the build, moves the installation, and builds and runs the C++ example against it.

set(work ${BUILD}/cpp-example)
file(REMOVE_RECURSE ${work})
file(MAKE_DIRECTORY ${work})

macro(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${work} OUTPUT_VARIABLE output
                  ECHO_OUTPUT_VARIABLE COMMAND_ERROR_IS_FATAL ANY)
endmacro()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/installed)
file(RENAME ${work}/installed ${work}/moved)
run(${CMAKE_COMMAND} -S ${EXAMPLE} -B build -DCMAKE_PREFIX_PATH=${work}/moved
    -DCMAKE_CXX_COMPILER=${COMPILER})
run(${CMAKE_COMMAND} --build build)
run(${work}/build/classify)

string(REGEX MATCH "epoch 2: [^\n]*test accuracy ([0-9.]+)" line "${output}")
if(NOT line OR CMAKE_MATCH_1 LESS 0.83 OR NOT EXISTS ${work}/classifier.safetensors)
  message(FATAL_ERROR "The example did not save a model with an accuracy of 0.83")
endif()
