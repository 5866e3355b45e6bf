#include "cli/description.hpp"

#include <algorithm>
#include <limits>

#include "data/images.hpp"
#include "data/input_file.hpp"
#include "platform/text.hpp"
#include "winesap/error.hpp"

namespace winesap::cli {
namespace {

using data::Json;

constexpr std::string_view kFormatName = "winesap-model";
constexpr std::int64_t kFormatVersion = 1;

Json scaling_to_json(const std::string& name, const data::Scaling& scaling) {
  return Json::object({{"name", name}, {"mean", scaling.mean}, {"deviation", scaling.deviation}});
}

data::Scaling read_scaling(const Json& value) {
  return {value.at("mean").number(), value.at("deviation").number()};
}

Json inputs_to_json(const std::optional<data::TableEncoding>& encoding) {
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

bool is_consistent(const Description& description) {
  const nn::Architecture& architecture = description.architecture;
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
         architecture.outputs == description.target.outputs() &&
         (!description.encoding ||
          architecture.input_shape == Shape{description.encoding->width()});
}

}  // namespace

Json to_json(const Description& description, const Json& training) {
  const nn::Architecture& architecture = description.architecture;
  const data::Target& target = description.target;
  const bool regress = target.task() == data::Task::Regress;
  return Json::object({
      {"format", kFormatName},
      {"version", kFormatVersion},
      {"architecture", Json::object({{"name", architecture.name},
                                     {"input_shape", Json::list_of(architecture.input_shape)},
                                     {"hidden", Json::list_of(architecture.hidden)},
                                     {"outputs", architecture.outputs}})},
      {"inputs", inputs_to_json(description.encoding)},
      {"task", regress ? "regress" : "classify"},
      {"target",
       regress ? scaling_to_json(target.name, target.scaling)
               : Json::object({{"name", target.name}, {"classes", Json::list_of(target.classes)}})},
      {"training", training},
  });
}

Description read_description(const std::string& path) {
  const Json root = Json::parse(data::read_file(path), path);
  if (!root.has("format") || root.at("format").string() != kFormatName) {
    throw DataError(text("{} does not describe a model that winesap train wrote", path));
  }
  if (const std::int64_t version = root.at("version").integer(); version != kFormatVersion) {
    throw DataError(
        text("{} has format version {}, and this winesap reads version {}; update winesap", path,
             version, kFormatVersion));
  }

  Description description;
  const Json architecture = root.at("architecture");
  description.architecture = {
      architecture.at("name").string(), architecture.at("input_shape").integers(),
      architecture.at("hidden").integers(), architecture.at("outputs").integer()};
  const Json target = root.at("target");
  description.target.name = target.at("name").string();
  if (root.at("task").string() == "regress") {
    description.target.scaling = read_scaling(target);
  } else {
    description.target.classes = target.at("classes").strings();
  }
  if (root.at("inputs").at("kind").string() == "table")
    description.encoding = read_encoding(root.at("inputs"));
  if (!is_consistent(description)) {
    throw DataError(
        text("{} is damaged: its architecture does not fit its inputs and its target", path));
  }
  return description;
}

}  // namespace winesap::cli
