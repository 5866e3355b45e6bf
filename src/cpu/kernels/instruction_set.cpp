#include "cpu/kernels/instruction_set.hpp"

#include "cpu/kernels/simd_targets.hpp"
// After the choice of targets.
#include <hwy/targets.h>

namespace winesap::cpu {
namespace {

std::string name_of(std::int64_t target) {
  return target == HWY_AVX3 ? "AVX-512" : hwy::TargetName(target);
}

const std::vector<std::int64_t>& available_targets() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : available_targets()) names.push_back(name_of(target));
  return names;
}

std::string instruction_set() {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return name_of(targets.empty() ? HWY_STATIC_TARGET : targets.front());
}

void use_instruction_set(const std::string& name) {
  std::int64_t chosen = 0;
  for (const std::int64_t target : available_targets()) {
    if (name_of(target) == name) chosen = target;
  }
  hwy::SetSupportedTargetsForTest(chosen);
}

}  // namespace winesap::cpu
