/// The chip that the process runs on, and how much of it the process may use.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace winesap {

enum class MacKind : std::uint8_t { NotAMac, AppleSilicon, Intel };

struct Processor {
  std::string name = "CPU";
  MacKind mac_kind = MacKind::NotAMac;
  /// Whether this is an Intel program on Apple Silicon, under Rosetta.
  bool is_translated = false;
  /// Physical cores. A chip with one kind of core has only fast ones.
  int fast_cores = 1;
  int efficiency_cores = 0;
  /// The fast cores, or fewer under a container's quota. Work is shared out evenly, so a thread on
  /// an efficiency core would hold the others up.
  int usable_cores = 1;
  /// The physical memory, or less under a container's limit.
  std::uint64_t usable_memory_bytes = 0;
};

const Processor& processor();

/// Asks the system to keep the calling thread on the fast cores.
void prefer_fast_cores();

/// Gives the bytes of a macOS `sysctl` value, if the name exists.
using SystemControl = std::function<std::optional<std::string>(const std::string& name)>;

/// The two ways in which `processor` finds out. Either can be tested on any system.
Processor read_mac_processor(const SystemControl& control);
/// `root` is the folder that holds `proc` and `sys`.
Processor read_linux_processor(const std::string& root);

}  // namespace winesap
