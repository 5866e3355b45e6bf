#include "metal_double/report.hpp"

#include <map>

#include "metal_double/failure.hpp"
#include "metal_double/files.hpp"

namespace metal_double {
namespace {

std::map<std::string, std::uint64_t>& tallies() {
  static auto* const counts = new std::map<std::string, std::uint64_t>;
  return *counts;
}

[[gnu::destructor]] void write_report() {
  const std::string path = setting("WINESAP_METAL_REPORT");
  if (path.empty() || tallies().empty()) return;
  std::string lines;
  for (const auto& [name, count] : tallies()) lines += concatenate(count, "\t", name, "\n");
  write_file(path, lines, "a");
}

}  // namespace

void tally(const std::string& name, std::uint64_t count) {
  if (count > 0) tallies()[name] += count;
}

}  // namespace metal_double
