#include "cli/progress.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "cli/console.hpp"
#include "platform/power.hpp"
#include "platform/terminal.hpp"
#include "support/text.hpp"

namespace winesap::cli {
namespace {

constexpr double kSecondsBetweenPlainLines = 5;
constexpr int kWidestBar = 24;

std::string describe_duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::ceil(std::min(seconds, 1e12)));
  if (whole < 3600) return text("{}:{:02}", whole / 60, whole % 60);
  return text("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

double share_done(const train::Progress& progress) {
  return static_cast<double>(progress.steps) / static_cast<double>(progress.planned_steps);
}

/// Empty while the machine is cool.
std::string describe_heat() {
  const ThermalPressure pressure = thermal_pressure();
  return pressure == ThermalPressure::Nominal ? ""
                                              : text("  thermal pressure {}", to_string(pressure));
}

void redraw_line(const std::string& line) {
  if (is_silent()) return;
  static_cast<void>(std::fputs(text("\r{}\033[K", line).c_str(), stderr));
}

}  // namespace

std::string describe(const train::Metrics& metrics) {
  const std::string loss = text("loss {:#.4g}", metrics.loss);
  return metrics.accuracy ? text("{}  accuracy {:.4f}", loss, *metrics.accuracy) : loss;
}

ProgressDisplay::ProgressDisplay(std::string device, std::string held_out, bool may_stop_early)
    : device_(std::move(device)), held_out_(std::move(held_out)), may_stop_early_(may_stop_early) {}

ProgressDisplay::~ProgressDisplay() { erase_bar(); }

void ProgressDisplay::attach(train::FitOptions& options) {
  options.on_progress = [this](const train::Progress& progress) { show_progress(progress); };
  options.on_epoch = [this](const train::Progress& progress) { show_epoch(progress); };
  options.on_resume = [this](const auto& /*history*/, const train::Progress& now) {
    last_line_seconds_ = now.seconds;
    note(text("Resuming at step {}, in epoch {}", now.steps, now.epoch));
  };
}

std::string ProgressDisplay::describe_state(const train::Progress& progress) const {
  const double seconds_left = progress.seconds * (1 / share_done(progress) - 1);
  return text("{}  {:.0f} samples/s  {}{} left{}", describe(progress.train),
              static_cast<double>(progress.samples) / progress.seconds, may_stop_early_ ? "<" : "",
              describe_duration(seconds_left), describe_heat());
}

void ProgressDisplay::show_progress(const train::Progress& progress) {
  const std::optional<int> columns = terminal_columns();
  const double share = share_done(progress);
  if (!columns) {
    if (progress.seconds - last_line_seconds_ < kSecondsBetweenPlainLines) return;
    last_line_seconds_ = progress.seconds;
    note(text("{}  epoch {}  {:.0f}%  {}", device_, progress.epoch, 100 * share,
              describe_state(progress)));
    return;
  }

  // A line that wrapped could not be redrawn, so the bar gives way first, and then the end.
  const std::string state = describe_state(progress);
  const int room = *columns - static_cast<int>(device_.size() + state.size()) - 5;
  const auto width = static_cast<std::size_t>(std::clamp(room, 0, kWidestBar));
  std::string bar(static_cast<std::size_t>(share * static_cast<double>(width)), '#');
  bar.resize(width, '.');
  redraw_line(
      text("{} [{}] {}", device_, bar, state).substr(0, static_cast<std::size_t>(*columns - 1)));
  bar_shown_ = true;
}

void ProgressDisplay::show_epoch(const train::Progress& progress) {
  if (may_stop_early_) return;
  erase_bar();
  last_line_seconds_ = progress.seconds;
  const std::string held_out =
      progress.validation ? text("  |  {} {}", held_out_, describe(*progress.validation)) : "";
  note(text("epoch {}  {}{}  |  {:.0f} samples/s", progress.epoch, describe(progress.train),
            held_out, static_cast<double>(progress.samples) / progress.seconds) +
       describe_heat());
}

void ProgressDisplay::erase_bar() {
  if (std::exchange(bar_shown_, false)) static_cast<void>(std::fputs("\r\033[K", stderr));
}

}  // namespace winesap::cli
