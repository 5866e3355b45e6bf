/// Sees that `train` loses no run: to a signal, a kill, a fault, or a later run in its folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "cli/output_folder.hpp"
#include "platform/stop_signals.hpp"
#include "winesap/train.hpp"

namespace winesap::cli {

class RunKeeper {
 public:
  /// `out` is null without `--out`, and must outlive the keeper.
  RunKeeper(const TrainArguments& arguments, const OutputFolder* out);
  ~RunKeeper();
  RunKeeper(const RunKeeper&) = delete;
  RunKeeper& operator=(const RunKeeper&) = delete;

  /// The device of the run that `--resume` continues, if this machine has it.
  std::optional<std::string> resumed_device() const;

  /// Gives the recipe's next fit its checkpoint, and has it heed signals.
  void attach(train::FitOptions& options, Device device);
  /// After a DeviceError: opens the device anew, and says whether the recipe should start over. Its
  /// fits then go on from their checkpoints.
  bool recover(const DeviceError& error);

 private:
  /// Empty if the run has no checkpoints.
  std::string path_of(int fit) const;

  const OutputFolder* out_;
  /// Without `--out`, it is made only for a GPU, whose work can be lost.
  std::filesystem::path temporary_folder_;
  bool resumes_;
  std::optional<double> every_seconds_;
  int fits_ = 0;
  /// The steps in all checkpoints at the last fault, and the faults since they last grew.
  std::int64_t saved_steps_ = 0;
  int fruitless_faults_ = 0;
  /// From the first fit on. Before it there is nothing to save, and a signal ends the program.
  std::optional<StopSignals> signals_;
};

}  // namespace winesap::cli
