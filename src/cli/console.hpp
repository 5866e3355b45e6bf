/// What all commands share. Results go to standard output, and everything else to standard error.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cli/commands.hpp"
#include "models/workloads.hpp"
#include "winesap/device.hpp"

namespace winesap::cli {

/// From here on, only errors are written. Of several ranks, one speaks for all.
void fall_silent();
bool is_silent();

/// A line of the result.
void print(std::string_view line);
/// A part of a line, which is not held back.
void print_now(std::string_view part);
/// A line of progress.
void note(std::string_view line);
void print_warning(std::string_view message);
void print_error(std::string_view message) noexcept;
/// Throws if the result could not be written whole, as on a full disk.
void finish_output();

using Rows = std::vector<std::vector<std::string>>;
/// Lines up the cells. The first `text_columns` go to the left, and the others to the right.
std::string format_table(const Rows& rows, std::size_t text_columns);

/// From the arguments or the environment, and else "auto".
std::string requested_device(const CommonArguments& arguments);
/// Opens the device that the arguments ask for, and makes it the default.
Device open_device(const CommonArguments& arguments);
/// The same, except that "auto" takes the CPU if the step that `make` builds is faster there.
Device open_faster_device(const CommonArguments& arguments, const std::string& key,
                          const std::function<nn::Workload()>& make, std::int64_t epoch_steps = 0);
/// Such as "vulkan:0 (llvmpipe, software)".
std::string describe(const DeviceInfo& device);

}  // namespace winesap::cli
