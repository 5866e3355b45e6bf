/// Data sets. One that lives on a device lets a compiled step gather and augment its own batch.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "winesap/ops/products.hpp"
#include "winesap/random.hpp"
#include "winesap/tensor.hpp"

namespace winesap::data {

struct Batch {
  Tensor inputs;
  Tensor targets;  ///< Not `defined()` if the data set has none.
};

/// Samples, and the transforms that a batch of them goes through. It is immutable and a cheap
/// handle. Transforms are traced, as by `compile`, and run on the device.
class Dataset {
 public:
  using Transform = std::function<Tensor(const Tensor&)>;
  using BatchTransform = std::function<Batch(const Batch&)>;

  /// The first axis of each tensor counts the samples. Data to predict on needs no `targets`.
  /// `transform` is as for `map`.
  explicit Dataset(Tensor inputs, Tensor targets = {}, Transform transform = {});

  /// Maps .npy files, which may be larger than memory. Each batch is read from them and copied to
  /// the default device when it is needed. Throws DataError with the cause.
  static Dataset stream(const std::string& inputs_path, const std::string& targets_path = {});

  /// Adds a last transform, such as one from bytes to floats. A Transform changes the inputs only.
  Dataset map(Transform transform) const;
  Dataset map(BatchTransform transform) const;
  /// As `map`, but evaluation and prediction pass over it.
  ///
  ///     images.augment([](const Tensor& x) { return data::random_crop(x, 32, 4); });
  Dataset augment(Transform transform) const;
  Dataset augment(BatchTransform transform) const;

  std::int64_t size() const;
  Device device() const;
  bool streamed() const;

  /// The samples at `indices`, a vector of integers on the data set's device. A streamed data set
  /// has to read the indices, so inside `compile` that throws UsageError.
  Batch batch(const Tensor& indices, bool augmented = false) const;

 private:
  friend struct DatasetAccess;
  struct Store;
  struct Stage {
    BatchTransform transform;
    bool augments = false;
  };

  explicit Dataset(std::shared_ptr<const Store> store) : store_(std::move(store)) {}
  Dataset with(Stage stage) const;

  std::shared_ptr<const Store> store_;
  std::vector<Stage> stages_;
};

/// Pads each of `images` [batch, ..., height, width] with zeros on all sides, and cuts a window of
/// `size` from a place that is drawn for that image.
Tensor random_crop(const Tensor& images, Size2d size, Size2d padding = 0,
                   const random::Generator& generator = random::default_generator());
/// Mirrors each of `images` [batch, ..., width] with probability `p`.
Tensor random_horizontal_flip(const Tensor& images, double p = 0.5,
                              const random::Generator& generator = random::default_generator());

struct LoaderOptions {
  std::int64_t batch_size = 32;
  bool shuffle = true;
  /// Leaves out a last batch that is shorter than the others.
  bool drop_last = false;
  bool augment = true;
  /// Decides the order of each pass, on every device and platform alike.
  std::uint64_t seed = 0;
  /// Under `mpirun`, gives each rank its part of each batch. It is empty on some if there are
  /// fewer samples than ranks. Ranks whose data or options differ get UsageError.
  bool distributed = false;
};

/// The batches of a data set, for a training loop of one's own. It never waits for the device.
///
///     while (const auto batch = loader.next()) step({batch->inputs, batch->targets});
class Loader {
 public:
  explicit Loader(const Dataset& dataset, const LoaderOptions& options = {});

  /// The batches in a pass.
  std::int64_t size() const;
  /// Nothing at the end of a pass. The call after that begins the next one.
  std::optional<Batch> next();
  /// Gives up the present pass, if one has begun.
  void restart();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Batches hold float32 images [batch, channels, height, width] from 0 to 1, and int32 labels.
struct ImageSplits {
  Dataset train;
  Dataset test;
  /// A name for each label.
  std::vector<std::string> classes;
};

/// These apply to photos only.
struct ImageOptions {
  /// The centred square of each photo is scaled to this many pixels a side.
  std::int64_t side = 64;
  /// Decides which fifth of each class is held out, unless there is a folder of test photos.
  std::uint64_t seed = 0;
};

/// Loads "fashion-mnist", a folder with a folder of JPEG or PNG photos for each class, or IDX,
/// CIFAR-10 or NumPy files. A pixel takes one byte on the default device, and images that would
/// take over a quarter of its memory are streamed. Throws DataError with the cause.
ImageSplits load_images(const std::string& name_or_path, const ImageOptions& options = {});

}  // namespace winesap::data
