/// Apple's declarations, as tables/ lists them. The double takes its numbers from here too, so that
/// it cannot share a wrong one with the driver.
#pragma once

#include <cstdint>
#include <string>

namespace metal_double {

struct Declaration {
  /// As in "id(uint64_t,id*)".
  std::string signature;
  /// The first macOS that has it, as 100 * major + minor.
  int since = 0;
};

/// Null if the class has no such method. A class method's selector starts with "+".
const Declaration* find_declaration(const std::string& class_name, const std::string& selector);

std::uint64_t constant(const std::string& name);
/// Whether `value` is one of an enumeration's.
bool is_constant(const std::string& enumeration, std::uint64_t value);

}  // namespace metal_double
