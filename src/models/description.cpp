#include "models/description.hpp"

#include <algorithm>
#include <limits>
#include "graph/shape.hpp"

#include "data/byte_text.hpp"
#include "data/images.hpp"
#include "formats/input_file.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::nn {
namespace {

using data::Json;

constexpr std::string_view kModelFormatName = "winesap-model";
constexpr std::int64_t kModelFormatVersion = 1;

Json scaling_to_json(const std::string& name, const data::Scaling& scaling) {
  return Json::object({{"name", name}, {"mean", scaling.mean}, {"deviation", scaling.deviation}});
}

data::Scaling read_scaling(const Json& value) {
  return {value.at("mean").number(), value.at("deviation").number()};
}

Json inputs_to_json(const Description& description) {
  if (description.inputs == InputKind::Text)
    return Json::object({{"kind", "text"}, {"utf8", description.utf8}});
  const std::optional<data::TableEncoding>& encoding = description.encoding;
  if (!encoding) return Json::object({{"kind", "images"}, {"divisor", data::kWhite}});
  Json::List columns;
  for (const data::Feature& feature : encoding->features) {
    columns.push_back(feature.categories.empty()
                          ? scaling_to_json(feature.name, feature.scaling)
                          : Json::object({{"name", feature.name},
                                          {"categories", Json::list_of(feature.categories)}}));
  }
  const Json mark = encoding->decimal_mark ? Json(std::string(1, *encoding->decimal_mark)) : Json();
  return Json::object(
      {{"kind", "table"}, {"decimal_mark", mark}, {"columns", Json::list(columns)}});
}

data::TableEncoding read_encoding(const Json& inputs) {
  data::TableEncoding encoding;
  const Json mark = inputs.at("decimal_mark");
  if (!mark.is_null()) encoding.decimal_mark = mark.string() == "," ? ',' : '.';
  for (const Json& column : inputs.at("columns").items()) {
    data::Feature& feature = encoding.features.emplace_back();
    feature.name = column.at("name").string();
    if (column.has("categories")) {
      feature.categories = column.at("categories").strings();
    } else {
      feature.scaling = read_scaling(column);
    }
  }
  return encoding;
}

Json target_to_json(const Description& description) {
  const data::Target& target = description.target;
  if (description.inputs == InputKind::Text) return Json::object({{"name", target.name}});
  if (target.task() == data::Task::Regress) return scaling_to_json(target.name, target.scaling);
  return Json::object({{"name", target.name}, {"classes", Json::list_of(target.classes)}});
}

bool is_consistent(const Description& description) {
  const Architecture& architecture = description.architecture;
  constexpr double kLongestAxis = std::numeric_limits<std::int32_t>::max();
  double features = 1;
  for (const std::int64_t length : architecture.input_shape)
    features *= static_cast<double>(length);
  const auto fits = [](std::int64_t length) {
    return length > 0 && static_cast<double>(length) <= kLongestAxis;
  };
  return !architecture.input_shape.empty() && features <= kLongestAxis &&
         std::ranges::all_of(architecture.input_shape, fits) &&
         std::ranges::all_of(architecture.hidden, fits) &&
         (description.inputs == InputKind::Text) == (architecture.name == "gpt") &&
         architecture.outputs == (description.inputs == InputKind::Text
                                      ? data::kByteValues
                                      : description.target.outputs()) &&
         (!description.encoding ||
          architecture.input_shape == Shape{description.encoding->width()});
}

}  // namespace

std::string_view task_name(const Description& description) {
  if (description.inputs == InputKind::Text) return "generate";
  return description.target.task() == data::Task::Regress ? "regress" : "classify";
}

std::int64_t evaluation_batch_size(const Architecture& architecture) {
  constexpr std::int64_t kLargest = 256;
  constexpr std::int64_t kSymbolsAtOnce = 4096;
  constexpr std::int64_t kPixelsAtOnce = kLargest * 32 * 32;
  const Shape& input = architecture.input_shape;
  if (architecture.name == "mlp") {
    // Its batches are over so soon that their number is what costs time.
    constexpr std::int64_t kFeaturesAtOnce = 1 << 21;
    std::int64_t widest = std::max<std::int64_t>({element_count(input), architecture.outputs, 1});
    for (const std::int64_t width : architecture.hidden) widest = std::max(widest, width);
    return std::clamp(kFeaturesAtOnce / widest, kLargest, 16 * kLargest);
  }
  std::int64_t samples = kLargest;
  if (architecture.name == "gpt") samples = kSymbolsAtOnce / input.front();
  if (input.size() == 3) samples = kPixelsAtOnce / (input[1] * input[2]);
  return std::clamp<std::int64_t>(samples, 1, kLargest);
}

Json to_json(const Description& description, const Json& training) {
  const Architecture& architecture = description.architecture;
  return Json::object({
      {"format", kModelFormatName},
      {"version", kModelFormatVersion},
      {"architecture", Json::object({{"name", architecture.name},
                                     {"input_shape", Json::list_of(architecture.input_shape)},
                                     {"hidden", Json::list_of(architecture.hidden)},
                                     {"outputs", architecture.outputs}})},
      {"inputs", inputs_to_json(description)},
      {"task", task_name(description)},
      {"target", target_to_json(description)},
      {"training", training},
  });
}

Description read_description(const std::string& path) {
  const Json root = Json::parse(data::read_file(path), path);
  if (!root.has("format") || root.at("format").string() != kModelFormatName) {
    throw DataError(text("{} does not describe a model that winesap train wrote", path));
  }
  if (const std::int64_t version = root.at("version").integer(); version != kModelFormatVersion) {
    throw DataError(
        text("{} has format version {}, and this winesap reads version {}; update winesap", path,
             version, kModelFormatVersion));
  }

  Description description;
  const Json architecture = root.at("architecture");
  description.architecture = {
      architecture.at("name").string(), architecture.at("input_shape").integers(),
      architecture.at("hidden").integers(), architecture.at("outputs").integer()};
  const Json target = root.at("target");
  description.target.name = target.at("name").string();
  const std::string task = root.at("task").string();
  if (task == "regress") description.target.scaling = read_scaling(target);
  if (task == "classify") description.target.classes = target.at("classes").strings();
  const Json inputs = root.at("inputs");
  if (inputs.at("kind").string() == "table") {
    description.inputs = InputKind::Table;
    description.encoding = read_encoding(inputs);
  } else if (inputs.at("kind").string() == "text") {
    description.inputs = InputKind::Text;
    description.utf8 = inputs.at("utf8").boolean();
  }
  if (task != task_name(description) || !is_consistent(description)) {
    throw DataError(
        text("{} is damaged: its architecture does not fit its inputs and its target", path));
  }
  return description;
}

}  // namespace winesap::nn
