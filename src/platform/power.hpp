/// Heat, low-power mode and sleep on a Mac. Elsewhere there is nothing to report or to hold off.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "platform/objective_c.hpp"

namespace winesap {

/// From Serious on, the system slows the chip down. The numbers are those of macOS.
enum class ThermalPressure : std::uint8_t { Nominal, Fair, Serious, Critical };

ThermalPressure thermal_pressure();
std::string_view to_string(ThermalPressure pressure);

bool in_low_power_mode();

/// Holds off idle sleep for as long as it lives. The display may still sleep.
class KeepAwake {
 public:
  /// The system shows `reason` to whoever asks why it is awake.
  explicit KeepAwake(const std::string& reason);
  ~KeepAwake();
  KeepAwake(const KeepAwake&) = delete;
  KeepAwake& operator=(const KeepAwake&) = delete;

 private:
  objc::Reference activity_;
};

}  // namespace winesap
