/// Data sets that live on a device, so that a compiled step can gather its own batch.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "winesap/tensor.hpp"

namespace winesap::data {

struct Batch {
  Tensor inputs;
  Tensor targets;  ///< Not `defined()` if the data set has none.
};

class Dataset {
 public:
  /// Turns a batch of stored inputs into what a model takes, such as bytes into floats.
  using Transform = std::function<Tensor(const Tensor&)>;

  /// The first axis of each tensor counts the samples. Data to predict on needs no `targets`.
  explicit Dataset(Tensor inputs, Tensor targets = {}, Transform transform = {});

  std::int64_t size() const { return inputs_.dim(0); }
  Device device() const { return inputs_.device(); }

  /// The samples at `indices`, a vector of integers on the data set's device.
  Batch batch(const Tensor& indices) const;

 private:
  Tensor inputs_;
  Tensor targets_;
  Transform transform_;
};

/// Batches hold float32 images [batch, channels, height, width] from 0 to 1, and int32 labels.
struct ImageSplits {
  Dataset train;
  Dataset test;
  /// A name for each label.
  std::vector<std::string> classes;
};

/// Loads "fashion-mnist", or a folder of IDX or CIFAR-10 binary files, onto the default device,
/// where a pixel takes one byte. Fashion-MNIST comes from Debian's package if that is installed,
/// and is otherwise downloaded once into the cache. Throws DataError with the cause.
ImageSplits load_images(const std::string& name_or_folder);

}  // namespace winesap::data
