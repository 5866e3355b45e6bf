/// What the program's `doctor` and `verify` need beyond the public interface.
#pragma once

#include <string>
#include <vector>

#include "backend/backend.hpp"

namespace winesap {

/// Why a GPU API, or one of its devices, cannot be used.
struct DeviceProblem {
  std::string api;
  std::string cause;
  std::string fix;
};

std::vector<DeviceProblem> device_problems();

/// The id of the device that `Device(name)` would open. It opens nothing.
std::string resolve_device_name(std::string_view name);

/// While one lives, each buffer that a program writes gets an allocation of its own between two
/// guard zones. A run that changes a guard throws InternalError.
class GuardedAllocations {
 public:
  GuardedAllocations();
  ~GuardedAllocations();
  GuardedAllocations(const GuardedAllocations&) = delete;
  GuardedAllocations& operator=(const GuardedAllocations&) = delete;
};

}  // namespace winesap
