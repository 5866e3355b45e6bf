/// Works out what is known of an instruction when it is built: integer constants and identities.
/// Float arithmetic is left alone, as it must round on the device.
#pragma once

#include <cstdint>
#include <optional>

#include "gpu/ir/builder.hpp"

namespace winesap::gpu::ir {

/// A simpler value equal to `instruction`, which must have valid types, if there is one.
/// `kernel` is the one that `builder` is building.
std::optional<Value> fold(Builder& builder, const Kernel& kernel, const Instruction& instruction);

/// The bits of a value, if it is a constant.
std::optional<std::uint64_t> constant_bits(const Kernel& kernel, ValueId id);

/// The bits of a number that a scalar of `type` keeps.
std::uint64_t bit_mask(Type type);

}  // namespace winesap::gpu::ir
