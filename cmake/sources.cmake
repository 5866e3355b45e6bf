# The pinned release of each dependency, for machines that have no installed copy.

include(FetchContent)

set(WINESAP_SOURCES_DIR ${PROJECT_SOURCE_DIR}/.tools/sources CACHE PATH
    "Unpacked dependencies, a folder for each, which take the place of downloads")

function(winesap_pin name debian_package path sha256)
  set(winesap_${name}_debian_package ${debian_package} PARENT_SCOPE)
  # No such subfolder exists, so the release is unpacked and its own build is never run.
  FetchContent_Declare(winesap_${name}
    URL https://github.com/${path}
    URL_HASH SHA256=${sha256}
    DOWNLOAD_EXTRACT_TIMESTAMP OFF
    SOURCE_SUBDIR not-built)
endfunction()

winesap_pin(cli11 libcli11-dev
            CLIUtils/CLI11/archive/v2.1.2.tar.gz
            26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb)
winesap_pin(fmt libfmt-dev
            fmtlib/fmt/archive/9.1.0.tar.gz
            5dea48d1fcddc3ec571ce2058e13910a0d4a6bab4cc09a809d8b1dd1c88ae6f2)
winesap_pin(googletest googletest
            google/googletest/archive/release-1.12.1.tar.gz
            81964fe578e9bd7c94dfdb09c8e4d6e6759e19967e397dbea48d1c10e45d0df2)
winesap_pin(highway highway
            google/highway/archive/refs/tags/1.0.3.tar.gz
            566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e)
winesap_pin(json nlohmann-json3-dev
            nlohmann/json/releases/download/v3.11.2/json.tar.xz
            8c4b26bf4b422252e13f332bc5e388ec0ab5c3443d24399acb675e68278d341f)
winesap_pin(mbedtls mbedtls
            Mbed-TLS/mbedtls/archive/refs/tags/v2.28.3.tar.gz
            bdf7c5bbdc338da3edad89b2885d4f8668f9a6fffeba6ec17a60333e36dade6f)
winesap_pin(spirv spirv-headers
            KhronosGroup/SPIRV-Headers/archive/refs/tags/sdk-1.3.239.0.tar.gz
            fdaf6670e311cd1c08ae90bf813e89dd31630205bc60030ffd25fb0af39b51fe)
winesap_pin(stb libstb-dev
            nothings/stb/archive/f0569113c93ad095470c54bf34a17b36646bbbb5.tar.gz
            4d05c96640ae3a8cbdafdad8d344b50ce610802f78aee80154acdb8e266282e0)
winesap_pin(utf8proc utf8proc
            JuliaStrings/utf8proc/archive/refs/tags/v2.8.0.tar.gz
            a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc)
winesap_pin(vulkan libvulkan-dev
            KhronosGroup/Vulkan-Headers/archive/refs/tags/sdk-1.3.239.0.tar.gz
            865fa8e8e8314fcca60777a92f50bd0cf612205a36e719d6975482d3366f619e)
winesap_pin(xxhash libxxhash-dev
            Cyan4973/xxHash/archive/v0.8.1.tar.gz
            3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c)
winesap_pin(zlib zlib
            madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
            9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23)

# Debian 12 has these same releases, and its mirror can be in reach where GitHub is not.
function(winesap_fetch_from_debian name folder)
  cmake_host_system_information(RESULT system QUERY DISTRIB_VERSION_CODENAME)
  if(system STREQUAL bookworm AND NOT IS_DIRECTORY ${folder})
    message(STATUS "No installed copy of ${name} can be used: fetching Debian's")
    execute_process(
      COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-debian ${winesap_${name}_debian_package} ${folder})
  endif()
endfunction()

# Sets `result` to the folder that holds the source of `name`, and downloads it if need be.
function(winesap_source name result)
  set(folder ${WINESAP_SOURCES_DIR}/${name})
  if(NOT IS_DIRECTORY ${folder} AND CMAKE_HOST_LINUX)
    set(folder ${PROJECT_BINARY_DIR}/_deps/debian/${name})
    winesap_fetch_from_debian(${name} ${folder})
  endif()
  if(NOT IS_DIRECTORY ${folder})
    message(STATUS "No installed copy of ${name} can be used: taking its pinned release")
    FetchContent_MakeAvailable(winesap_${name})
    set(folder ${winesap_${name}_SOURCE_DIR})
  endif()
  set(${result} ${folder} PARENT_SCOPE)
endfunction()
