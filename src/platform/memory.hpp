/// The memory that the system has free, and the user's limit on what is taken of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "platform/processor.hpp"

namespace winesap {

/// What this process could take now without making the system swap, less a little to spare.
std::uint64_t available_memory_bytes();

/// What is left of the limits of `ulimit -v` and `ulimit -d`. Nothing if the system enforces
/// neither.
std::optional<std::uint64_t> address_space_left_bytes();

/// The two ways in which that is found, as for `processor`. Nothing if the system does not tell.
std::optional<std::uint64_t> read_mac_available_bytes(const SystemControl& control);
std::optional<std::uint64_t> read_linux_available_bytes(const std::string& root);

constexpr std::uint64_t kNoMemoryLimit = UINT64_MAX;

/// From `change_memory_limit`, or else from WINESAP_MEMORY_LIMIT.
std::uint64_t memory_limit_bytes();
void change_memory_limit(std::uint64_t limit_bytes);

/// Reads a size such as "2GiB", "1.5 GB" or "4096". Throws UsageError, naming `setting`.
std::uint64_t parse_size_bytes(std::string_view written, std::string_view setting);

}  // namespace winesap
