/// What every driver checks before it calls its API, where a mistake would be a crash.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "gpu/driver.hpp"

namespace winesap::gpu {

/// Verifies the kernel, and throws DeviceError if it needs more than the device has.
void check_fits(const ir::Kernel& kernel, const Capabilities& capabilities);

/// Throws InternalError unless the dispatch has as many arguments as its kernel.
void check_arguments(const Dispatch& dispatch, std::size_t buffer_count,
                     std::size_t parameter_count);

/// Throws InternalError unless the range lies within an allocation of `capacity_bytes`.
void check_range(std::uint64_t offset_bytes, std::uint64_t size_bytes,
                 std::uint64_t capacity_bytes);

/// Throws the MemoryError for an allocation that failed.
[[noreturn]] void throw_no_room(const std::string& device_name, std::uint64_t size_bytes,
                                const Capabilities& capabilities);

/// Writes a kernel's code into WINESAP_DUMP_DIR, if that is set. Throws UsageError if it cannot.
void dump_kernel(const ir::Kernel& kernel, std::string_view code, std::string_view extension);

}  // namespace winesap::gpu
