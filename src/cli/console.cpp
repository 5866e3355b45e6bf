#include "cli/console.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "models/device_choice.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::cli {
namespace {

bool silent = false;

/// A failed write leaves the stream's error flag set, which `finish_output` looks at.
void write(std::FILE* stream, std::string_view part) noexcept {
  static_cast<void>(std::fwrite(part.data(), 1, part.size(), stream));
}

}  // namespace

void fall_silent() { silent = true; }
bool is_silent() { return silent; }

void print(std::string_view line) {
  if (silent) return;
  write(stdout, line);
  write(stdout, "\n");
}

void print_now(std::string_view part) {
  write(stdout, part);
  finish_output();
}

void note(std::string_view line) {
  if (silent) return;
  // Keeps the two streams in order where they share a pipe.
  static_cast<void>(std::fflush(stdout));
  write(stderr, text("{}\n", line));
}

void print_warning(std::string_view message) { note(text("winesap: warning: {}", message)); }

void print_error(std::string_view message) noexcept {
  // In one call, so that the lines of several ranks do not mix.
  static_cast<void>(std::fprintf(stderr, "winesap: error: %.*s\n", static_cast<int>(message.size()),
                                 message.data()));
}

void finish_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw Error(text("cannot write to standard output: {}", std::generic_category().message(errno)));
}

std::string format_table(const Rows& rows, std::size_t text_columns) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  return join(rows, "\n", [&](const std::vector<std::string>& row) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - row[i].size(), ' ');
      line += (i < text_columns ? row[i] + gap : gap + row[i]) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line;
  });
}

std::string requested_device(const CommonArguments& arguments) {
  return arguments.device.empty() ? environment_variable("WINESAP_DEVICE").value_or("auto")
                                  : arguments.device;
}

Device open_device(const CommonArguments& arguments) {
  const Device device = arguments.device.empty() ? default_device() : Device(arguments.device);
  set_default_device(device);
  return device;
}

Device open_faster_device(const CommonArguments& arguments, const std::string& key,
                          const std::function<nn::Workload()>& make, std::int64_t epoch_steps) {
  const std::string name = requested_device(arguments);
  Device device(name);
  if (name == "auto" && device.info().kind != DeviceKind::Cpu) {
    const nn::DeviceChoice choice = nn::choose_faster_device(device, key, make, epoch_steps);
    note(text("Choosing {}, as {}", choice.device.id(), choice.reason));
    device = choice.device;
  }
  set_default_device(device);
  return device;
}

std::string describe(const DeviceInfo& device) {
  const bool software = device.kind == DeviceKind::Software;
  return text("{} ({}{})", device.id, device.name, software ? ", software" : "");
}

}  // namespace winesap::cli
