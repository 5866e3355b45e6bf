/// The folder that `winesap train --out` wrote: a network, and the way from raw data to its inputs.
#pragma once

#include <string>
#include <vector>

#include "data/images.hpp"
#include "models/description.hpp"

namespace winesap::nn {

struct Samples {
  data::Dataset dataset;
  /// The path of each photo. Empty for other data.
  std::vector<std::string> files = {};
};

class SavedModel {
 public:
  /// Loads onto the default device, in evaluation mode. Throws DataError with the cause.
  explicit SavedModel(const std::string& folder);

  const Description& description() const { return description_; }
  /// From prepared inputs to logits, or to a standardized value.
  const Sequential& network() const { return network_; }
  Device device() const { return device_; }

  /// These prepare data as training did. They throw UsageError if it is not of the model's kind.
  /// `name_or_path` is what `--data` takes.
  Samples read(const std::string& name_or_path, const data::Warn& warn) const;
  Samples from_table(const data::Table& table, const data::Warn& warn) const;
  Samples from_photos(const std::vector<std::string>& paths) const;
  /// RGB images with their channels last may have any size. `name` stands for them in errors.
  Samples from_images(const data::Images& images, const std::string& name) const;

  /// Row by row: the probability of each class, or a value on the target's own scale.
  std::vector<double> predict(const data::Dataset& samples) const;

  /// Throws UsageError, saying that `given` does not fit, unless the model takes `kind`.
  void require_kind(InputKind kind, const std::string& given) const;

 private:
  Description description_;
  Device device_ = default_device();
  Sequential network_;
};

}  // namespace winesap::nn
