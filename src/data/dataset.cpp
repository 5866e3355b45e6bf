/// Data sets on a device, and images on their way there.
#include "data/images.hpp"
#include "platform/text.hpp"
#include "winesap/data.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::data {

Dataset::Dataset(Tensor inputs, Tensor targets, Transform transform)
    : inputs_(std::move(inputs)), targets_(std::move(targets)), transform_(std::move(transform)) {
  if (inputs_.ndim() == 0)
    throw ShapeError("Dataset: the inputs are a scalar, with no axis of samples");
  Tensors stored{inputs_};
  if (targets_.defined()) {
    if (targets_.ndim() == 0 || targets_.dim(0) != size()) {
      throw ShapeError(
          text("Dataset: the inputs {} and the targets {} differ in their count of samples",
               to_string(inputs_.shape()), to_string(targets_.shape())));
    }
    if (targets_.device() != device()) {
      throw UsageError(text("Dataset: the inputs are on {} and the targets on {}", device().id(),
                            targets_.device().id()));
    }
    stored.push_back(targets_);
  }
  // Pending work would otherwise become part of every step that gathers a batch.
  evaluate(stored);
}

Batch Dataset::batch(const Tensor& indices) const {
  const Tensor inputs = take(inputs_, indices);
  return {transform_ ? transform_(inputs) : inputs,
          targets_.defined() ? take(targets_, indices) : Tensor()};
}

Dataset to_dataset(const Images& images) {
  return Dataset(
      Tensor::from_bytes(std::as_bytes(std::span(images.pixels)), images.shape, DType::UInt8),
      images.labels.empty() ? Tensor() : Tensor::from(images.labels),
      [](const Tensor& pixels) { return astype(pixels, DType::Float32) * (1.0 / kWhite); });
}

ImageSplits load_images(const std::string& name_or_folder) {
  const ImageCollection collection = read_image_collection(name_or_folder);
  return {to_dataset(collection.train), to_dataset(collection.test), collection.classes};
}

}  // namespace winesap::data
