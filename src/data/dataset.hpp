/// What the readers and the training loop need of a Dataset beyond its public interface.
#pragma once

#include <span>
#include <vector>

#include "formats/host_array.hpp"
#include "winesap/data.hpp"

namespace winesap::data {

struct DatasetAccess {
  /// `arrays` holds the inputs, and maybe the targets. Batches go to the default device.
  static Dataset stream(std::vector<HostArray> arrays);
  /// Uploads the arrays if they take at most a quarter of the default device's memory.
  static Dataset place(std::vector<HostArray> arrays);

  /// The count of samples and a hash of all their bytes. Streaming does not change it.
  static std::string fingerprint(const Dataset& dataset);
  /// Whether `stored` is this data set's fingerprint in the form that the first checkpoints hold,
  /// which covers 1 MiB of each array.
  static bool has_sampled_fingerprint(const Dataset& dataset, const std::string& stored);

  /// Of a streamed data set: the stored inputs of `rows`, and the targets if it has any.
  static Tensors fetch(const Dataset& dataset, std::span<const std::int32_t> rows);
  /// The same of a data set that is on the device.
  static Tensors gather(const Dataset& dataset, const Tensor& indices);
  /// For a list of int32 that are known to be in range. A check would be a launch before this one.
  static Tensors gather_unchecked(const Dataset& dataset, const Tensor& indices);
  static void prefetch(const Dataset& dataset, std::span<const std::int32_t> rows);
  /// Applies the transforms to what `fetch` gave.
  static Batch transform(const Dataset& dataset, const Tensors& stored, bool augmented);
};

}  // namespace winesap::data
