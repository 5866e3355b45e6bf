/// How a kernel's arguments reach it. The MSL printer and the driver both follow this.
///
/// Slot 0 holds a struct with the dispatch's first threadgroup and its parameters. That leaves
/// Metal 30 slots for buffers, and the struct also says where they are when there are more.
#pragma once

#include <cstddef>
#include <cstdint>

namespace winesap::gpu::metal {

constexpr std::size_t kArgumentSlot = 0;
constexpr std::size_t kFirstBufferSlot = 1;
constexpr std::size_t kBufferSlots = 30;

enum class Binding : std::uint8_t {
  /// Each buffer has a slot.
  Slots,
  /// The struct starts with each buffer's 64-bit address.
  Addresses,
  /// Whole allocations have the slots, and the struct starts with a slot and an offset in bytes
  /// for each buffer, both 32 bits.
  Slabs,
};

constexpr Binding binding_for(std::size_t buffer_count, bool has_addresses) {
  if (buffer_count <= kBufferSlots) return Binding::Slots;
  return has_addresses ? Binding::Addresses : Binding::Slabs;
}

}  // namespace winesap::gpu::metal
