/// model.json: all that `predict` needs beside the weights. docs/program.md gives the format.
#pragma once

#include <optional>
#include <string>

#include "data/json.hpp"
#include "data/table_problem.hpp"
#include "nn/models.hpp"

namespace winesap::cli {

constexpr const char* kDescriptionFile = "model.json";
constexpr const char* kWeightsFile = "model.safetensors";

struct Description {
  nn::Architecture architecture;
  data::Target target;
  /// Absent for a model of images.
  std::optional<data::TableEncoding> encoding;
};

/// `training` is a record for people, which nothing reads back.
data::Json to_json(const Description& description, const data::Json& training);
/// Throws DataError if the file is missing, of a later version, or at odds with itself.
Description read_description(const std::string& path);

}  // namespace winesap::cli
