/// model.json: all that `predict` and `generate` need beside the weights. docs/program.md gives the
/// format.
#pragma once

#include <optional>
#include <string>

#include "data/tables/table_problem.hpp"
#include "formats/json.hpp"
#include "models/models.hpp"

namespace winesap::nn {

constexpr const char* kDescriptionFile = "model.json";
constexpr const char* kWeightsFile = "model.safetensors";

enum class InputKind : std::uint8_t { Images, Table, Text };

struct Description {
  Architecture architecture;
  InputKind inputs = InputKind::Images;
  /// For text it has only a name.
  data::Target target;
  /// Given for a table.
  std::optional<data::TableEncoding> encoding = std::nullopt;
  /// Whether the text was UTF-8.
  bool utf8 = false;
};

/// "classify", "regress" or "generate".
std::string_view task_name(const Description& description);
/// The samples to evaluate at once: fewer for the models with large activations.
std::int64_t evaluation_batch_size(const Architecture& architecture);

/// `training` is a record for people, which nothing reads back.
data::Json to_json(const Description& description, const data::Json& training);
/// Throws DataError if the file is missing, of a later version, or at odds with itself.
Description read_description(const std::string& path);

}  // namespace winesap::nn
