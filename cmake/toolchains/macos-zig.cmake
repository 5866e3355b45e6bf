# Cross-builds for macOS with zig, which needs no Apple SDK.
# WINESAP_MAC_ARCHITECTURE is aarch64 or x86_64.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WINESAP_MAC_ARCHITECTURE)
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 22)
set(CMAKE_SYSTEM_PROCESSOR ${WINESAP_MAC_ARCHITECTURE})

find_program(WINESAP_ZIG zig REQUIRED)
set(zig_target -target ${WINESAP_MAC_ARCHITECTURE}-macos.13.0)
set(CMAKE_C_COMPILER ${WINESAP_ZIG} cc ${zig_target})
set(CMAKE_CXX_COMPILER ${WINESAP_ZIG} c++ ${zig_target})
# Unless it is told not to, zig adds debug information, and UBSan to unoptimized code.
set(CMAKE_C_FLAGS_INIT "-g0 -fno-sanitize=undefined")
set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})

# The host's archiver cannot index Mach-O objects.
set(CMAKE_CXX_CREATE_STATIC_LIBRARY "\"${WINESAP_ZIG}\" ar rcs --format=darwin <TARGET> <OBJECTS>")
# CMake insists on this tool, which only installing would run.
set(CMAKE_INSTALL_NAME_TOOL /usr/bin/false)
