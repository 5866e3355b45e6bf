#include "cli/output_folder.hpp"

#include <algorithm>
#include <list>

#include "cli/curve.hpp"
#include "formats/safetensors.hpp"
#include "models/description.hpp"
#include "support/text.hpp"
#include "train/checkpoint_file.hpp"

namespace winesap::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMetricsFile = "metrics.csv";
constexpr const char* kCurveFile = "curve.svg";

safetensors::Metadata weights_metadata() { return {{"format", "pt"}}; }

std::vector<std::string> model_names() {
  return {nn::kDescriptionFile, nn::kWeightsFile, kMetricsFile, kCurveFile};
}

std::vector<std::string> checkpoint_names(bool pending) {
  std::vector<std::string> names;
  for (int fit = 1; fit <= kMostFits; ++fit) names.push_back(checkpoint_name(fit, pending));
  return names;
}

std::vector<std::string> all_names() {
  std::vector<std::string> names = model_names();
  for (const bool pending : {false, true}) {
    for (const std::string& name : checkpoint_names(pending)) names.push_back(name);
  }
  return names;
}

/// Also through links, and for files that are yet to be written.
bool are_one_file(const fs::path& first, const fs::path& second) {
  std::error_code error;
  if (fs::equivalent(first, second, error)) return true;
  const auto resolve = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  const fs::path resolved = resolve(first);
  return !resolved.empty() && resolved == resolve(second);
}

}  // namespace

std::string checkpoint_name(int fit, bool pending) {
  return text("checkpoint{}{}.safetensors", fit == 1 ? "" : text("-{}", fit),
              pending ? ".new" : "");
}

OutputFolder::OutputFolder(const TrainArguments& arguments) : path_(arguments.out) {
  require_apart_from(arguments.data, "--data");
  if (!arguments.profile.empty()) require_apart_from(arguments.profile, "--profile");
  std::error_code error;
  created_ = fs::create_directories(path_, error);
  if (error) {
    throw UsageError(
        text("cannot use {} as the folder for --out: {}", arguments.out, error.message()));
  }
  if (lock_.emplace(arguments.out).is_held_elsewhere()) {
    throw UsageError(
        text("another run is writing to {}; stop it, or use another --out", arguments.out));
  }

  const auto is_held = [this](const std::string& name) { return holds(name); };
  const bool goes_on = arguments.resume && holds(checkpoint_name(1));
  replaces_ = (arguments.resume && std::ranges::any_of(checkpoint_names(true), is_held)) ||
              (arguments.overwrite && !goes_on && std::ranges::any_of(all_names(), is_held));
  if (!arguments.overwrite) require_nothing_to_lose(arguments.resume);
  for (const std::string& name : all_names()) const StagedFile probe(path_of(name));
  remove_leftovers();
}

// A run that fails leaves no empty folder. `remove` passes over one that has files.
OutputFolder::~OutputFolder() {
  std::error_code ignored;
  if (created_) fs::remove(path_, ignored);
}

bool OutputFolder::holds(const std::string& name) const { return holds_something(path_of(name)); }

// The description is the first of a model's files to be put in place, so the others are Winesap's
// only beside it.
bool OutputFolder::is_own(const std::string& name) const {
  constexpr std::size_t kTellingBytes = 256;
  const std::string path = path_of(name);
  if (name.starts_with("checkpoint")) return train::is_checkpoint(path);
  try {
    nn::read_description(path_of(nn::kDescriptionFile));
    if (name == nn::kWeightsFile) return safetensors::load_metadata(path) == weights_metadata();
  } catch (const DataError&) {
    return false;
  }
  if (name == kMetricsFile) return starts_as_metrics_csv(read_start(path, kTellingBytes));
  return name != kCurveFile || starts_as_curve_svg(read_start(path, kTellingBytes));
}

void OutputFolder::require_apart_from(const std::string& path, std::string_view option) const {
  for (const std::string& name : all_names()) {
    if (!are_one_file(path, path_ / name)) continue;
    throw UsageError(text("--out would write {}, which is the file of {}; use another --out",
                          path_of(name), option));
  }
}

void OutputFolder::require_nothing_to_lose(bool resumes) const {
  const bool has_checkpoint = replaces_ || holds(checkpoint_name(1));
  // A resumed fit reads its checkpoint before it writes, and says what is wrong with it.
  for (const std::string& name : resumes ? model_names() : all_names()) {
    if (!holds(name) || is_own(name)) continue;
    throw UsageError(
        text("{} is damaged, or is not a file that winesap train wrote; move it, use another "
             "--out, or add --overwrite to replace it",
             path_of(name)));
  }
  if (!holds(nn::kDescriptionFile) || (resumes && has_checkpoint)) return;
  throw UsageError(
      text("{} holds a finished model{}; use another --out, or add --overwrite to replace it{}",
           path_.string(), resumes ? ", and no checkpoint to go on from" : "",
           has_checkpoint ? ", or --resume to train it further" : ""));
}

/// The half-written files of a run that was killed.
void OutputFolder::remove_leftovers() const {
  std::error_code ignored;
  const std::vector<std::string> names = all_names();
  for (const auto& entry : fs::directory_iterator(path_, ignored)) {
    for (const std::string& name : names) {
      if (is_staging_name(entry.path().filename().string(), name)) remove(entry.path(), ignored);
    }
  }
}

void OutputFolder::save(const ModelFiles& model) const {
  std::list<StagedFile> files;
  files.emplace_back(path_of(nn::kDescriptionFile)).append(model.description);
  safetensors::write(files.emplace_back(path_of(nn::kWeightsFile)), model.weights,
                     weights_metadata());
  files.emplace_back(path_of(kMetricsFile)).append(model.metrics);
  files.emplace_back(path_of(kCurveFile)).append(model.curve);
  for (StagedFile& file : files) file.flush();
  for (StagedFile& file : files) file.commit();
  if (replaces_) promote_checkpoints();
}

// An old checkpoint that has no successor belongs to the model that has just gone.
void OutputFolder::promote_checkpoints() const {
  for (int fit = kMostFits; fit >= 1; --fit) {
    const std::string path = path_of(checkpoint_name(fit));
    std::error_code error;
    fs::rename(checkpoint_path(fit), path, error);
    if (error == std::errc::no_such_file_or_directory) fs::remove(path, error);
  }
}

}  // namespace winesap::cli
