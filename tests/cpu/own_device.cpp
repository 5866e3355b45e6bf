#include "own_device.hpp"

#include <vector>

namespace winesap::test {

Device open_cpu(cpu::Options options) {
  static auto* const backends = new std::vector<std::unique_ptr<Backend>>;
  options.id = "cpu:" + std::to_string(backends->size());
  return DeviceAccess::device(*backends->emplace_back(cpu::open(options)));
}

}  // namespace winesap::test
