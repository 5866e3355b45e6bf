/// Training's progress on standard error: a bar on a terminal, and plain lines elsewhere.
#pragma once

#include <string>

#include "winesap/train.hpp"

namespace winesap::cli {

class ProgressDisplay {
 public:
  /// `held_out` names the data that is evaluated after each epoch. A run that may stop early has
  /// short epochs and many of them, so they get no line each, and its time left is an upper bound.
  ProgressDisplay(std::string device, std::string held_out, bool may_stop_early);
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  /// Sets the callbacks of `options`. This display must outlive the run.
  void attach(train::FitOptions& options);

 private:
  void show_progress(const train::Progress& progress);
  void show_epoch(const train::Progress& progress);
  std::string describe_state(const train::Progress& progress) const;
  void erase_bar();

  std::string device_;
  std::string held_out_;
  bool may_stop_early_;
  bool bar_shown_ = false;
  double last_line_seconds_ = 0;
};

/// Such as "loss 0.3012  accuracy 0.8901".
std::string describe(const train::Metrics& metrics);

}  // namespace winesap::cli
