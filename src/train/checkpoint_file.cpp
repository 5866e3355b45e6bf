#include "train/checkpoint_file.hpp"

#include <zlib.h>

#include <filesystem>

#include "formats/json.hpp"
#include "platform/staged_file.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "winesap/safetensors.hpp"

namespace winesap::train {
namespace {

using data::Json;

constexpr const char* kCheckpointFormat = "winesap-checkpoint";
constexpr const char* kCheckpointVersion = "1";

Json metrics_to_json(const Metrics& metrics) {
  Json::Members members{{"loss", metrics.loss}};
  if (metrics.accuracy) members.emplace_back("accuracy", *metrics.accuracy);
  return Json::object(members);
}

Metrics metrics_from(const Json& value) {
  Metrics metrics{value.at("loss").number()};
  if (value.has("accuracy")) metrics.accuracy = value.at("accuracy").number();
  return metrics;
}

Json progress_to_json(const Progress& progress) {
  Json::Members members{{"epoch", progress.epoch},
                        {"steps", progress.steps},
                        {"planned_steps", progress.planned_steps},
                        {"samples", progress.samples},
                        {"seconds", progress.seconds},
                        {"train", metrics_to_json(progress.train)}};
  if (progress.validation)
    members.emplace_back("validation", metrics_to_json(*progress.validation));
  return Json::object(members);
}

Progress progress_from(const Json& value) {
  Progress progress{value.at("epoch").integer(),         value.at("steps").integer(),
                    value.at("planned_steps").integer(), value.at("samples").integer(),
                    value.at("seconds").number(),        metrics_from(value.at("train"))};
  if (value.has("validation")) progress.validation = metrics_from(value.at("validation"));
  return progress;
}

CheckpointHeader parse_run(safetensors::Metadata& metadata, const std::string& path) {
  if (metadata["format"] != kCheckpointFormat)
    throw DataError(text("{} holds tensors, but is not a checkpoint of Winesap", path));
  if (metadata["version"] != kCheckpointVersion) {
    throw DataError(text("{} is a checkpoint of version {}, and this Winesap reads version {}",
                         path, metadata["version"], kCheckpointVersion));
  }
  return parse_header(metadata["run"], "the run in " + path);
}

std::string checksum_of(const std::string& run, const nn::StateDict& tensors) {
  uLong checksum = 0;
  const auto add = [&](const std::string& bytes) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  add(run);
  std::string bytes;
  for (const auto& [name, tensor] : tensors) {
    add(text("{} {} {}", name, to_string(tensor.dtype()), join(tensor.shape(), ",")));
    bytes.resize(static_cast<std::size_t>(tensor.size()) * size_bytes(tensor.dtype()));
    tensor.read_bytes(std::as_writable_bytes(std::span(bytes)));
    add(bytes);
  }
  return text("{:08x}", checksum);
}

}  // namespace

std::string format_header(const CheckpointHeader& header) {
  Json::List history;
  for (const Progress& epoch : header.place.history) history.push_back(progress_to_json(epoch));
  const Provenance& origin = header.provenance;
  return Json::object({{"history", Json::list(history)},
                       {"now", progress_to_json(header.place.now)},
                       {"settings", Json::object({header.settings.begin(), header.settings.end()})},
                       {"first_lr", header.first_lr},
                       {"winesap", origin.winesap},
                       {"device_id", origin.device_id},
                       {"device", origin.device},
                       {"calibration", origin.calibration}})
      .dump();
}

CheckpointHeader parse_header(const std::string& json, const std::string& origin) {
  const Json run = Json::parse(json, origin);
  CheckpointHeader header;
  for (const Json& epoch : run.at("history").items())
    header.place.history.push_back(progress_from(epoch));
  header.place.now = progress_from(run.at("now"));
  for (const auto& [name, value] : run.at("settings").members())
    header.settings[name] = value.string();
  header.first_lr = run.at("first_lr").number();
  header.provenance = {run.at("winesap").string(), run.at("device_id").string(),
                       run.at("device").string(), run.at("calibration").string()};
  return header;
}

void write_checkpoint(const std::string& path, const Checkpoint& checkpoint) {
  const std::string run = format_header(checkpoint.header);
  safetensors::save(path, checkpoint.tensors,
                    {{"format", kCheckpointFormat},
                     {"version", kCheckpointVersion},
                     {"run", run},
                     {"crc32", checksum_of(run, checkpoint.tensors)}});
}

bool is_checkpoint(const std::string& path) {
  try {
    return safetensors::load_metadata(path)["format"] == kCheckpointFormat;
  } catch (const DataError&) {
    return false;
  }
}

void set_aside_checkpoint(const std::string& path) {
  if (!holds_something(path)) return;
  std::error_code error;
  std::string old_path = path + ".old";
  for (int number = 2; exists(std::filesystem::symlink_status(old_path, error)); ++number)
    old_path = text("{}.old.{}", path, number);
  std::filesystem::rename(path, old_path, error);
  if (error) throw UsageError(text("cannot rename {} to {}: {}", path, old_path, error.message()));
  log_line(LogLevel::Warning,
           text("this run starts anew, as it has no --resume or resume option; the checkpoint of "
                "the run that was here is now {}",
                old_path));
}

CheckpointHeader read_checkpoint_header(const std::string& path) {
  safetensors::Metadata metadata = safetensors::load_metadata(path);
  return parse_run(metadata, path);
}

Checkpoint read_checkpoint(const std::string& path) {
  safetensors::Metadata metadata = safetensors::load_metadata(path);
  Checkpoint checkpoint{parse_run(metadata, path), safetensors::load(path)};
  if (checksum_of(metadata["run"], checkpoint.tensors) != metadata["crc32"]) {
    throw DataError(
        text("{} is damaged: its checksum is wrong; copy it again, or start the run anew", path));
  }
  return checkpoint;
}

}  // namespace winesap::train
