#include "models/saved_model.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "formats/photo.hpp"
#include "support/strings.hpp"
#include "support/text.hpp"
#include "winesap/nn/activations.hpp"
#include "winesap/ops.hpp"
#include "winesap/safetensors.hpp"
#include "winesap/train.hpp"

namespace winesap::nn {
namespace {

Description description_in(const std::string& folder) {
  const std::filesystem::path path = std::filesystem::path(folder) / kDescriptionFile;
  if (std::error_code ignored; !exists(path, ignored)) {
    throw DataError(
        text("{} does not exist; name the folder that winesap train --out wrote", path.string()));
  }
  return read_description(path.string());
}

bool takes_photos(const Shape& input) {
  return input.size() == 3 && (input[0] == 1 || input[0] == 3) && input[1] == input[2];
}

data::Images fit_squares(const data::Images& images, std::int64_t side) {
  const Shape& shape = images.shape;
  const auto image_bytes = static_cast<std::size_t>(shape[1] * shape[2] * shape[3]);
  data::Spool squares;
  for (std::string_view rest = images.pixels.view(); !rest.empty(); rest.remove_prefix(image_bytes))
    squares.append(data::fit_square({shape[2], shape[3], rest.substr(0, image_bytes)}, side));
  return {{shape[0], 3, side, side}, std::move(squares).finish(), {}};
}

/// The luma of ITU-R BT.601, which is also a JPEG's own.
Tensor to_grey(const Tensor& images) {
  return slice(images, 1, 0, 1) * 0.299 + slice(images, 1, 1, 2) * 0.587 +
         slice(images, 1, 2, 3) * 0.114;
}

}  // namespace

SavedModel::SavedModel(const std::string& folder) : description_(description_in(folder)) {
  const std::string path = (std::filesystem::path(folder) / kWeightsFile).string();
  const StateDict weights = safetensors::load(path);
  try {
    network_ = build_model(description_.architecture);
    network_.load_state_dict(weights);
  } catch (const UsageError& error) {
    throw DataError(text("{} does not fit {}: {}", path, kDescriptionFile, error.what()));
  }
  network_.eval();
}

void SavedModel::require_kind(InputKind kind, const std::string& given) const {
  if (description_.inputs == kind) return;
  switch (description_.inputs) {
    case InputKind::Images:
      throw UsageError(
          text("this model was trained on images, and cannot take {}; predict on photos, or on "
               "IDX, CIFAR-10 or NumPy files",
               given));
    case InputKind::Table:
      throw UsageError(
          text("this model was trained on a table, and cannot take {}; the data must be a CSV file",
               given));
    case InputKind::Text:
      throw UsageError(
          text("this model was trained on text, and cannot take {}; use generate", given));
  }
}

Samples SavedModel::read(const std::string& name_or_path, const data::Warn& warn) const {
  const std::string name = data::lowercase(name_or_path);
  const bool images = description_.inputs == InputKind::Table
                          ? data::is_image_collection(name_or_path) || data::is_named_as_photo(name)
                          : !name.ends_with(".csv") && !name.ends_with(".csv.gz");
  require_kind(images ? InputKind::Images : InputKind::Table, name_or_path);
  if (!images)
    return from_table(data::read_csv(name_or_path, description_.encoding->features.front().name),
                      warn);
  const Shape& input = description_.architecture.input_shape;
  return from_images(data::read_unlabelled_images(name_or_path, input.back()), name_or_path);
}

Samples SavedModel::from_table(const data::Table& table, const data::Warn& warn) const {
  require_kind(InputKind::Table, "a table");
  const DeviceScope scope(device_);
  return {data::Dataset(Tensor::from(data::encode(table, *description_.encoding, warn),
                                     {std::ssize(table), description_.encoding->width()}))};
}

Samples SavedModel::from_photos(const std::vector<std::string>& paths) const {
  require_kind(InputKind::Images, "photos");
  return from_images(data::read_photos(paths, description_.architecture.input_shape.back()),
                     "the photos");
}

Samples SavedModel::from_images(const data::Images& images, const std::string& name) const {
  require_kind(InputKind::Images, name);
  const DeviceScope scope(device_);
  const Shape& input = description_.architecture.input_shape;
  if (images.sample_shape() == input) return {data::to_dataset(images), images.files};

  const bool rgb_array = images.channels_last && images.shape[1] == 3;
  if (!takes_photos(input) || (images.files.empty() && !rgb_array)) {
    throw DataError(text("the images of {} have shape {}, and the model was trained on {}", name,
                         to_string(images.sample_shape()), to_string(input)));
  }
  const data::Dataset squares =
      data::to_dataset(rgb_array ? fit_squares(images, input.back()) : images);
  return {input.front() == 1 ? squares.map(to_grey) : squares, images.files};
}

std::vector<double> SavedModel::predict(const data::Dataset& samples) const {
  const data::Target& target = description_.target;
  const bool regress = target.task() == data::Task::Regress;
  const Sequential whole = regress ? network_ : Sequential(network_, Softmax());
  // Restoring the mode of `whole` afterwards would change that of the network.
  whole.eval();
  std::vector<double> outputs =
      train::predict(whole, samples, evaluation_batch_size(description_.architecture))
          .to_vector<double>();
  for (std::size_t place = 0; place < outputs.size(); ++place) {
    if (!std::isfinite(outputs[place])) {
      throw Error(
          text("the prediction for sample {} is not finite; look for huge values in it, or for NaN "
               "in the weights",
               static_cast<std::int64_t>(place) / target.outputs() + 1));
    }
    if (regress) outputs[place] = target.scaling.restore(outputs[place]);
  }
  return outputs;
}

}  // namespace winesap::nn
