/// `winesap predict`: a row of output for each sample, in the order of the input.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <span>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/description.hpp"
#include "data/images.hpp"
#include "data/strings.hpp"
#include "platform/text.hpp"
#include "winesap/nn/activations.hpp"
#include "winesap/safetensors.hpp"
#include "winesap/train.hpp"

namespace winesap::cli {
namespace {

using data::Json;

data::Dataset read_table_samples(const std::string& path, const data::TableEncoding& encoding) {
  if (data::is_image_collection(path)) {
    throw UsageError(text(
        "this model was trained on a table, so --data must be a CSV file, and {} is not", path));
  }
  const data::Table table = data::read_csv(path, encoding.features.front().name);
  return data::Dataset(Tensor::from(data::encode(table, encoding, print_warning),
                                    {std::ssize(table), encoding.width()}));
}

data::Dataset read_image_samples(const std::string& path, const Shape& expected) {
  if (data::lowercase(path).ends_with(".csv")) {
    throw UsageError(
        text("this model was trained on images, so --data must be IDX or CIFAR-10 data, and {} is "
             "a table",
             path));
  }
  const data::Images images = data::read_unlabelled_images(path, expected.back());
  if (images.sample_shape() != expected) {
    throw DataError(text("the images of {} have shape {}, and the model was trained on {}", path,
                         to_string(images.sample_shape()), to_string(expected)));
  }
  return data::to_dataset(images);
}

/// A classifier ends in a softmax, so that it gives probabilities.
nn::Sequential load_model(const Description& description, const std::string& weights_path) {
  const nn::StateDict weights = safetensors::load(weights_path);
  nn::Sequential model = nn::build_model(description.architecture);
  try {
    model.load_state_dict(weights);
  } catch (const UsageError& error) {
    throw DataError(text("{} does not fit {}: {}", weights_path, kDescriptionFile, error.what()));
  }
  if (description.target.task() == data::Task::Classify) model.append(nn::Softmax());
  return model;
}

void print_values(const std::vector<float>& outputs, const data::Scaling& scaling, bool json) {
  Json::List rows;
  if (!json) print("prediction");
  for (const float output : outputs) {
    if (json) {
      rows.push_back(Json::object({{"prediction", scaling.restore(output)}}));
    } else {
      // A float32 output has 7 digits, and the mean may put several more before them.
      print(text("{:.12g}", scaling.restore(output)));
    }
  }
  if (json) print(Json::list(rows).dump());
}

void print_classes(const std::vector<float>& outputs, const std::vector<std::string>& classes,
                   bool json) {
  Json::List rows;
  if (!json)
    print("label," + join(classes, ",", [](const std::string& name) {
            return data::quote_csv("probability_" + name);
          }));
  for (std::size_t start = 0; start < outputs.size(); start += classes.size()) {
    const std::span probabilities(outputs.data() + start, classes.size());
    const std::string& label = classes[static_cast<std::size_t>(
        std::ranges::max_element(probabilities) - probabilities.begin())];
    if (json) {
      Json::Members members;
      for (std::size_t i = 0; i < classes.size(); ++i)
        members.emplace_back(classes[i], double{probabilities[i]});
      rows.push_back(Json::object({{"label", label}, {"probabilities", Json::object(members)}}));
    } else {
      print(data::quote_csv(label) + "," + join(probabilities, ","));
    }
  }
  if (json) print(Json::list(rows).dump());
}

}  // namespace

int run_predict(const PredictArguments& arguments) {
  const std::filesystem::path folder(arguments.folder);
  if (std::error_code ignored; !exists(folder / kDescriptionFile, ignored)) {
    throw DataError(text("{} does not exist; name the folder that winesap train --out wrote",
                         (folder / kDescriptionFile).string()));
  }
  const Description description = read_description((folder / kDescriptionFile).string());
  const Device device = open_device(arguments);
  const nn::Sequential model = load_model(description, (folder / kWeightsFile).string());
  const data::Dataset samples =
      description.encoding
          ? read_table_samples(arguments.data, *description.encoding)
          : read_image_samples(arguments.data, description.architecture.input_shape);
  note(text("Predicting {} samples on {}", samples.size(), describe(device.info())));

  const std::vector<float> outputs = train::predict(model, samples).to_vector<float>();
  const auto broken =
      std::ranges::find_if_not(outputs, [](float output) { return std::isfinite(output); });
  if (broken != outputs.end()) {
    throw Error(
        text("the prediction for sample {} is not finite; look for huge values in it, or for NaN "
             "in the weights",
             (broken - outputs.begin()) / description.target.outputs() + 1));
  }
  if (description.target.task() == data::Task::Regress) {
    print_values(outputs, description.target.scaling, arguments.json);
  } else {
    print_classes(outputs, description.target.classes, arguments.json);
  }
  return kSuccess;
}

}  // namespace winesap::cli
