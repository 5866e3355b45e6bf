/// The file that holds a run between two of its steps. docs/checkpoints.md gives the format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "winesap/train.hpp"

namespace winesap::train {

/// How far a run has come.
struct Place {
  /// The end of each epoch so far.
  std::vector<Progress> history;
  Progress now;

  /// Whether an epoch has begun that is not yet in the history.
  bool is_within_epoch() const { return now.epoch > std::ssize(history); }
  Progress epoch_start() const { return history.empty() ? Progress() : history.back(); }
};

/// What the bits of a run depend on, beside its settings.
struct Provenance {
  std::string winesap;
  std::string device_id;
  /// The chip and its driver.
  std::string device;
  std::string calibration;
};

struct CheckpointHeader {
  Place place;
  std::map<std::string, std::string> settings;
  /// The optimizer's rate before the first step.
  double first_lr = 0;
  Provenance provenance;
};

struct Checkpoint {
  CheckpointHeader header;
  nn::StateDict tensors;
};

/// The header as JSON, and back. `origin` names it in errors.
std::string format_header(const CheckpointHeader& header);
CheckpointHeader parse_header(const std::string& json, const std::string& origin);

/// Replaces the file in one step, so that the old one is whole if this throws or the process dies.
void write_checkpoint(const std::string& path, const Checkpoint& checkpoint);

/// Whether the file's header is a checkpoint's, of any version.
bool is_checkpoint(const std::string& path);
/// Renames the file, if there is one, to the first free name of PATH.old, PATH.old.2 and so on,
/// with a warning. For a run that starts anew where an earlier one left its checkpoint.
void set_aside_checkpoint(const std::string& path);

/// These throw DataError if the file is missing, damaged or of another version.
CheckpointHeader read_checkpoint_header(const std::string& path);
/// Loads onto the default device.
Checkpoint read_checkpoint(const std::string& path);

}  // namespace winesap::train
