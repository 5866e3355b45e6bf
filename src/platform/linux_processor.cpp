/// What Linux says of the processor, in the files below /proc and /sys.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>
#include <vector>

#include "platform/memory.hpp"
#include "platform/processor.hpp"
#include "support/text.hpp"

namespace winesap {
namespace {

/// Empty if the file is missing.
std::string first_line_of(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line.substr(0, line.find('\0'));
}

/// What follows the colon on the first line that starts with `key`.
std::string field_of(const std::string& path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const std::size_t start = line.find_first_not_of(": \t", line.find(':'));
    return start == std::string::npos ? "" : line.substr(start);
  }
  return "";
}

/// Zero for what is not a number, such as "max".
long long leading_number(const std::string& word) {
  return std::strtoll(word.c_str(), nullptr, 10);
}

/// Reads a list such as "0-3,8".
std::vector<long long> parse_cpu_list(const std::string& list) {
  std::vector<long long> cpus;
  std::istringstream ranges(list);
  for (std::string range; std::getline(ranges, range, ',');) {
    const long long last = leading_number(range.substr(range.find('-') + 1));
    for (long long cpu = leading_number(range); cpu <= last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

void count_linux_cores(const std::string& root, Processor& chip) {
  // The hardware threads of one core share its arithmetic units, so they count once.
  std::map<std::string, long long> capacities;
  long long best = 0;
  const std::string allowed = field_of(root + "/proc/self/status", "Cpus_allowed_list");
  const std::vector<long long> online =
      parse_cpu_list(first_line_of(root + "/sys/devices/system/cpu/online"));
  for (const long long cpu : parse_cpu_list(allowed)) {
    if (!online.empty() && !std::binary_search(online.begin(), online.end(), cpu)) continue;
    const std::string folder = text("{}/sys/devices/system/cpu/cpu{}/", root, cpu);
    const std::string siblings = first_line_of(folder + "topology/thread_siblings_list");
    const long long capacity = leading_number(first_line_of(folder + "cpu_capacity"));
    capacities[siblings.empty() ? std::to_string(cpu) : siblings] = capacity;
    best = std::max(best, capacity);
  }
  int fast_cores = 0;
  for (const auto& [core, capacity] : capacities) {
    ++(4 * capacity < 3 * best ? chip.efficiency_cores : fast_cores);
  }
  if (fast_cores == 0) fast_cores = static_cast<int>(std::thread::hardware_concurrency());
  chip.fast_cores = std::max(fast_cores, 1);
  chip.usable_cores = chip.fast_cores;
}

void limit_cores(Processor& chip, long long quota, long long period) {
  if (quota <= 0 || period <= 0) return;
  chip.usable_cores = static_cast<int>(std::clamp<long long>(quota / period, 1, chip.usable_cores));
}

void limit_memory(Processor& chip, long long limit_bytes) {
  if (limit_bytes <= 0) return;
  chip.usable_memory_bytes = std::min<std::uint64_t>(chip.usable_memory_bytes, limit_bytes);
}

/// The process's own control group and those above it, whose limits hold for it too.
std::vector<std::string> control_groups(const std::string& root) {
  std::vector<std::string> groups;
  std::string group = field_of(root + "/proc/self/cgroup", "0::");
  for (bool more = true; more; group.erase(std::min(group.rfind('/'), group.size()))) {
    more = group.starts_with('/');
    groups.push_back(group);
  }
  return groups;
}

/// What is left under a group's limit. Cached files count as free, as the system can drop them.
std::uint64_t room_in_group(const std::string& folder, const char* limit_file,
                            const char* usage_file) {
  const long long limit_bytes = leading_number(first_line_of(folder + limit_file));
  if (limit_bytes <= 0) return UINT64_MAX;
  long long used_bytes = leading_number(first_line_of(folder + usage_file));
  std::ifstream statistics(folder + "/memory.stat");
  for (std::string name, value; statistics >> name >> value;) {
    if (name == "active_file" || name == "inactive_file") used_bytes -= leading_number(value);
  }
  return limit_bytes - std::clamp(used_bytes, 0LL, limit_bytes);
}

void apply_control_groups(const std::string& root, Processor& chip) {
  const std::string top = root + "/sys/fs/cgroup";
  for (const std::string& group : control_groups(root)) {
    const std::string share = first_line_of(top + group + "/cpu.max");
    limit_cores(chip, leading_number(share), leading_number(share.substr(share.find(' ') + 1)));
    limit_memory(chip, leading_number(first_line_of(top + group + "/memory.max")));
  }
  // The first version of control groups, as a container sees it.
  limit_cores(chip, leading_number(first_line_of(top + "/cpu/cpu.cfs_quota_us")),
              leading_number(first_line_of(top + "/cpu/cpu.cfs_period_us")));
  limit_memory(chip, leading_number(first_line_of(top + "/memory/memory.limit_in_bytes")));
}

}  // namespace

std::optional<std::uint64_t> read_linux_available_bytes(const std::string& root) {
  const std::string available = field_of(root + "/proc/meminfo", "MemAvailable");
  if (available.empty()) return std::nullopt;
  const std::string top = root + "/sys/fs/cgroup";
  std::uint64_t least_bytes = std::min<std::uint64_t>(
      leading_number(available) * 1024,
      room_in_group(top + "/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes"));
  for (const std::string& group : control_groups(root))
    least_bytes =
        std::min(least_bytes, room_in_group(top + group, "/memory.max", "/memory.current"));
  return least_bytes;
}

Processor read_linux_processor(const std::string& root) {
  Processor chip;
  std::string name = field_of(root + "/proc/cpuinfo", "model name");
  // ARM processors have no model name, but the board may have one.
  if (name.empty()) name = first_line_of(root + "/proc/device-tree/model");
  if (!name.empty()) chip.name = std::move(name);
  chip.usable_memory_bytes = leading_number(field_of(root + "/proc/meminfo", "MemTotal")) * 1024;
  count_linux_cores(root, chip);
  apply_control_groups(root, chip);
  return chip;
}

}  // namespace winesap
