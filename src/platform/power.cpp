#include "platform/power.hpp"

#include <algorithm>

namespace winesap {
namespace {

using objc::Id;
using objc::Message;

constinit const Message<std::int64_t()> kThermalState{"NSProcessInfo", "thermalState"};
constinit const Message<objc::Bool()> kIsLowPowerModeEnabled{"NSProcessInfo",
                                                             "isLowPowerModeEnabled"};
constinit const Message<Id(std::uint64_t, Id)> kBeginActivity{"NSProcessInfo",
                                                              "beginActivityWithOptions:reason:"};
constinit const Message<void(Id)> kEndActivity{"NSProcessInfo", "endActivity:"};

constexpr std::uint64_t kActivityUserInitiated = 0xFFFFFF;

bool has_process_info() { return objc::load_problem().empty(); }

}  // namespace

ThermalPressure thermal_pressure() {
  if (!has_process_info()) return ThermalPressure::Nominal;
  const objc::AutoreleasePool pool;
  constexpr auto kHighest = static_cast<std::int64_t>(ThermalPressure::Critical);
  return static_cast<ThermalPressure>(
      std::clamp<std::int64_t>(kThermalState(objc::process_info()), 0, kHighest));
}

std::string_view to_string(ThermalPressure pressure) {
  switch (pressure) {
    case ThermalPressure::Nominal: return "nominal";
    case ThermalPressure::Fair: return "fair";
    case ThermalPressure::Serious: return "serious";
    case ThermalPressure::Critical: break;
  }
  return "critical";
}

bool in_low_power_mode() {
  if (!has_process_info()) return false;
  const objc::AutoreleasePool pool;
  return objc::is_true(kIsLowPowerModeEnabled(objc::process_info()));
}

KeepAwake::KeepAwake(const std::string& reason) {
  if (!has_process_info()) return;
  const objc::AutoreleasePool pool;
  activity_ = objc::Reference::retain(
      kBeginActivity(objc::process_info(), kActivityUserInitiated, objc::make_string(reason)));
}

KeepAwake::~KeepAwake() {
  if (!activity_) return;
  const objc::AutoreleasePool pool;
  kEndActivity(objc::process_info(), activity_.get());
}

}  // namespace winesap
