#include "platform/processor.hpp"

#include <unistd.h>

#ifdef __APPLE__
#include <pthread.h>
#include <sys/sysctl.h>
#endif

#include <algorithm>
#include <cstring>

#include "platform/memory.hpp"
#include "support/text.hpp"

namespace winesap {
namespace {

/// Integers come in 4 or 8 bytes, and every Mac is little-endian. A missing one is 0.
std::uint64_t control_number(const SystemControl& control, const std::string& name) {
  const std::string bytes = control(name).value_or("");
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof(number)));
  return number;
}

std::string control_text(const SystemControl& control, const std::string& name) {
  const std::string bytes = control(name).value_or("");
  return bytes.substr(0, bytes.find('\0'));
}

void count_mac_cores(const SystemControl& control, Processor& chip) {
  int fast_cores = 0;
  for (std::uint64_t level = 0; level < control_number(control, "hw.nperflevels"); ++level) {
    const std::string prefix = text("hw.perflevel{}.", level);
    // The second level is not always slow: some chips have "Super" and "Performance" cores.
    const bool slow = level > 0 && control_text(control, prefix + "name") == "Efficiency";
    (slow ? chip.efficiency_cores : fast_cores) +=
        static_cast<int>(control_number(control, prefix + "physicalcpu"));
  }
  if (fast_cores == 0) fast_cores = static_cast<int>(control_number(control, "hw.physicalcpu"));
  chip.fast_cores = std::max(fast_cores, 1);
  chip.usable_cores = chip.fast_cores;
}

#ifdef __APPLE__
std::optional<std::string> read_control(const std::string& name) {
  std::string bytes(256, '\0');
  std::size_t size = bytes.size();
  if (sysctlbyname(name.c_str(), bytes.data(), &size, nullptr, 0) != 0) return std::nullopt;
  return bytes.substr(0, size);
}
#endif

Processor read_this_processor() {
#ifdef __APPLE__
  Processor chip = read_mac_processor(read_control);
#else
  Processor chip = read_linux_processor("");
#endif
  if (chip.usable_memory_bytes == 0) {
    chip.usable_memory_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) *
                               static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  }
  return chip;
}

}  // namespace

Processor read_mac_processor(const SystemControl& control) {
  Processor chip;
  if (std::string name = control_text(control, "machdep.cpu.brand_string"); !name.empty()) {
    chip.name = std::move(name);
  }
  chip.is_translated = control_number(control, "sysctl.proc_translated") == 1;
  const bool is_arm = chip.is_translated || control_number(control, "hw.optional.arm64") == 1;
  chip.mac_kind = is_arm ? MacKind::AppleSilicon : MacKind::Intel;
  chip.usable_memory_bytes = control_number(control, "hw.memsize");
  count_mac_cores(control, chip);
  return chip;
}

// The share in per cent is what `memory_pressure` prints. Free pages alone would leave out caches.
std::optional<std::uint64_t> read_mac_available_bytes(const SystemControl& control) {
  const std::string share = "kern.memorystatus_level";
  if (!control(share)) return std::nullopt;
  return control_number(control, "hw.memsize") / 100 * control_number(control, share);
}

std::uint64_t available_memory_bytes() {
#ifdef __APPLE__
  const std::optional<std::uint64_t> found = read_mac_available_bytes(read_control);
#else
  const std::optional<std::uint64_t> found = read_linux_available_bytes("");
#endif
  // Threads that are yet to start each reserve a stack and a heap.
  constexpr std::uint64_t kReservedBytes = std::uint64_t{128} << 20U;
  const std::uint64_t left_bytes = address_space_left_bytes().value_or(UINT64_MAX);
  return std::min({found.value_or(UINT64_MAX), processor().usable_memory_bytes,
                   left_bytes - std::min(left_bytes / 2, kReservedBytes)}) /
         16 * 15;
}

const Processor& processor() {
  // Never destroyed, since buffers may be freed while the process exits.
  static const Processor& chip = *new Processor(read_this_processor());
  return chip;
}

void prefer_fast_cores() {
#ifdef __APPLE__
  pthread_set_qos_class_self_np(QOS_CLASS_USER_INITIATED, 0);
#endif
}

}  // namespace winesap
