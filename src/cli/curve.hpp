/// The history of a run, as a table and as a picture.
#pragma once

#include <string>
#include <vector>

#include "winesap/train.hpp"

namespace winesap::cli {

/// `held_out` names the data that was evaluated after each epoch: "test" or "validation".
std::string format_metrics_csv(const std::vector<train::Progress>& history,
                               const std::string& held_out);
std::string format_curve_svg(const std::vector<train::Progress>& history,
                             const std::string& held_out, const std::string& title);

/// Whether a file that starts with these bytes is one of those two.
bool starts_as_metrics_csv(std::string_view start);
bool starts_as_curve_svg(std::string_view start);

}  // namespace winesap::cli
