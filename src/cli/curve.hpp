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

}  // namespace winesap::cli
