/// How much of the machine Winesap may take. These settings hold for the whole process.
#pragma once

#include <cstdint>
#include <optional>

#include "winesap/device.hpp"

namespace winesap {

/// The most that tensors and running programs may hold on a device: the limit, if one is set, and
/// else what they hold now and what the system has free. Work that would pass it recomputes some
/// of its temporaries, and if that is not enough, throws MemoryError before it starts.
std::uint64_t memory_budget(Device device = default_device());

/// Sets the budget of each device, in place of WINESAP_MEMORY_LIMIT. Nothing means no limit.
void set_memory_limit(std::optional<std::uint64_t> limit_bytes);

/// On, devices rest for as long as they have worked, so that the machine stays cool and quick to
/// respond. It starts on if WINESAP_GENTLE is 1.
void set_gentle(bool gentle);

}  // namespace winesap
