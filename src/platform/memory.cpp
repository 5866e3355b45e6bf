#include "platform/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <cmath>
#include <fstream>

#include "support/environment.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

/// 0 until it has been set or read from the environment.
std::atomic<std::uint64_t> chosen_limit_bytes = 0;

/// 0 if there is no such unit. A lone letter is binary, as it is for `ulimit` and Docker.
double unit_bytes(std::string unit) {
  std::erase(unit, ' ');
  for (char& letter : unit) letter = static_cast<char>(letter | ' ');
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit.front());
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return 0;
  return std::pow(rest == "b" ? 1000.0 : 1024.0, static_cast<double>(power + 1));
}

}  // namespace

std::optional<std::uint64_t> address_space_left_bytes() {
  std::optional<std::uint64_t> left_bytes;
  // With the field of /proc/self/statm that counts the pages under each limit.
  for (const auto& [resource, field] : {std::pair{RLIMIT_AS, 0}, std::pair{RLIMIT_DATA, 5}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    std::ifstream counts("/proc/self/statm");
    std::array<std::uint64_t, 6> pages{};
    for (std::uint64_t& count : pages) counts >> count;
    if (!counts) continue;
    const std::uint64_t most = limit.rlim_cur;
    const std::uint64_t used = pages.at(field) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
    left_bytes = std::min(left_bytes.value_or(most), most - std::min(most, used));
  }
  return left_bytes;
}

std::uint64_t parse_size_bytes(std::string_view written, std::string_view setting) {
  double digits = 0;
  double divisor = 0;
  std::string_view rest = written;
  for (; !rest.empty(); rest.remove_prefix(1)) {
    if (std::isdigit(static_cast<unsigned char>(rest.front())) != 0) {
      digits = digits * 10 + (rest.front() - '0');
      divisor *= 10;
    } else if (rest.front() == '.' && divisor == 0) {
      divisor = 1;
    } else {
      break;
    }
  }
  const double size_bytes = digits * unit_bytes(std::string(rest)) / std::max(divisor, 1.0);
  if (size_bytes >= 1 && size_bytes < 0x1p63) return static_cast<std::uint64_t>(size_bytes);
  throw UsageError(text("{} takes a size such as 2GiB or 500MB, and not \"{}\"", setting, written));
}

std::uint64_t memory_limit_bytes() {
  if (const std::uint64_t known = chosen_limit_bytes.load(std::memory_order_relaxed)) return known;
  constexpr const char* kVariable = "WINESAP_MEMORY_LIMIT";
  const std::optional<std::string> written = environment_variable(kVariable);
  std::uint64_t unset = 0;
  chosen_limit_bytes.compare_exchange_strong(
      unset, written ? parse_size_bytes(*written, kVariable) : kNoMemoryLimit);
  return chosen_limit_bytes;
}

void change_memory_limit(std::uint64_t limit_bytes) {
  if (limit_bytes == 0) throw UsageError("the memory limit must be at least 1 byte");
  chosen_limit_bytes = limit_bytes;
}

}  // namespace winesap
