/// Sees that `train` loses no run: to a signal, to a kill, or to a later run in the same folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "platform/stop_signals.hpp"
#include "winesap/train.hpp"

namespace winesap::cli {

class RunKeeper {
 public:
  explicit RunKeeper(const TrainArguments& arguments);
  ~RunKeeper();
  RunKeeper(const RunKeeper&) = delete;
  RunKeeper& operator=(const RunKeeper&) = delete;

  /// The device of the run that `--resume` continues, if this machine has it.
  std::optional<std::string> resumed_device() const;

  /// Gives the recipe's next fit its checkpoint, and has it heed signals.
  void attach(train::FitOptions& options, Device device);
  /// The recipe starts over, and its fits go on from their checkpoints.
  void rewind();

 private:
  std::string path_of(int fit) const;
  void set_aside_old_checkpoints() const;

  /// Without `--out` it is a temporary one, and made only for a GPU, whose work can be lost.
  std::filesystem::path folder_;
  bool temporary_;
  bool resumes_;
  std::optional<double> every_seconds_;
  int fits_ = 0;
  /// From the first fit on. Before it there is nothing to save, and a signal ends the program.
  std::optional<StopSignals> signals_;
};

}  // namespace winesap::cli
