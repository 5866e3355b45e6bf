/// `winesap train`: picks the recipe, fills the folder of `--out`, and reports.
#include <cmath>
#include <filesystem>
#include <list>
#include <numbers>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/curve.hpp"
#include "cli/recipes.hpp"
#include "data/images.hpp"
#include "data/safetensors.hpp"
#include "platform/folder_lock.hpp"
#include "platform/stopwatch.hpp"
#include "platform/text.hpp"
#include "winesap/distributed.hpp"
#include "winesap/profile.hpp"

namespace winesap::cli {
namespace {

using data::Json;

/// Checked before training, so that no run is lost to a folder that cannot be written.
class OutputFolder {
 public:
  explicit OutputFolder(const std::string& path) : path_(path) {
    std::error_code error;
    created_ = std::filesystem::create_directories(path_, error);
    if (error)
      throw UsageError(text("cannot use {} as the folder for --out: {}", path, error.message()));
    if (lock_.emplace(path).is_held_elsewhere())
      throw UsageError(text("another run is writing to {}; stop it, or use another --out", path));
    remove_leftovers();
    const StagedFile probe((path_ / nn::kWeightsFile).string());
  }

  /// A run that fails leaves no empty folder. `remove` passes over one that has files.
  ~OutputFolder() {
    std::error_code ignored;
    if (created_) std::filesystem::remove(path_, ignored);
  }
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// No older file is replaced until all the new ones are on the disk.
  void save(const TrainedModel& trained, const Json& training) const {
    const nn::Description& description = trained.description;
    std::list<StagedFile> files;
    const auto stage = [&](const char* name) -> StagedFile& {
      return files.emplace_back((path_ / name).string());
    };
    const std::string title =
        text("{} predicting {}", description.architecture.name, description.target.name);
    safetensors::write(stage(nn::kWeightsFile), trained.model.state_dict(), {{"format", "pt"}});
    stage(nn::kDescriptionFile).append(nn::to_json(description, training).dump(2) + "\n");
    stage("metrics.csv").append(format_metrics_csv(trained.history, trained.held_out));
    stage("curve.svg").append(format_curve_svg(trained.history, trained.held_out, title));
    for (StagedFile& file : files) file.flush();
    for (StagedFile& file : files) file.commit();
  }

 private:
  /// The half-written files of a run that was killed.
  void remove_leftovers() const {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(path_, ignored)) {
      const std::string name = entry.path().filename().string();
      for (const char* own : {"checkpoint", "model.", "metrics.csv.", "curve.svg."}) {
        if (name.starts_with(own) && name.ends_with(".partial")) remove(entry.path(), ignored);
      }
    }
  }

  std::filesystem::path path_;
  std::optional<FolderLock> lock_;
  bool created_ = false;
};

/// All that repeats exactly in a second run with the same seed.
Json::Members list_results(const TrainedModel& trained) {
  const train::Progress& last = trained.history.back();
  Json::Members members{{"device", default_device().id()},
                        {"epochs", last.epoch},
                        {"steps", last.steps},
                        {"loss", last.train.loss}};
  const bool classified = trained.test.accuracy.has_value();
  members.emplace_back(classified ? "test_loss" : "test_mse", trained.test.loss);
  if (classified) members.emplace_back("test_accuracy", *trained.test.accuracy);
  if (trained.baseline)
    members.emplace_back(classified ? "baseline_accuracy" : "baseline_mse", *trained.baseline);
  if (trained.r_squared) members.emplace_back("test_r2", *trained.r_squared);
  return members;
}

Json training_record(const TrainArguments& arguments, const Settings& settings,
                     Json::Members results) {
  results.insert(results.end(), {{"winesap", WINESAP_VERSION},
                                 {"seed", std::to_string(arguments.seed)},
                                 {"batch", settings.batch},
                                 {"lr", settings.learning_rate},
                                 {"weight_decay", settings.weight_decay},
                                 {"augmentation", Json::list_of(settings.augmentation)},
                                 {"precision", to_string(arguments.precision)}});
  return Json::object(results);
}

std::string describe_test(const TrainedModel& trained) {
  if (trained.description.inputs == nn::InputKind::Text) {
    return text("Test loss {:.4f} ({:.3f} bits a byte); test accuracy {:.4f}", trained.test.loss,
                trained.test.loss / std::numbers::ln2, trained.test.accuracy.value());
  }
  if (trained.test.accuracy) {
    return text("Test accuracy {:.4f}", *trained.test.accuracy) +
           (trained.baseline
                ? text("; guessing the commonest class gives {:.4f}", *trained.baseline)
                : "");
  }
  const std::string r_squared =
      trained.r_squared ? text(", R squared {:.4f}", *trained.r_squared) : "";
  return text("Test MSE {:.6g} (RMSE {:.6g}{}); guessing the mean gives {:.6g} (RMSE {:.6g})",
              trained.test.loss, std::sqrt(trained.test.loss), r_squared, trained.baseline.value(),
              std::sqrt(*trained.baseline));
}

/// An option that does nothing for the data at hand is more likely a mistake than not.
TrainedModel follow_recipe(const TrainArguments& arguments, RunKeeper& keeper) {
  const bool gpt = arguments.model == "gpt";
  const bool images = data::is_image_collection(arguments.data);
  if (gpt && images)
    throw UsageError(text("gpt needs one text file, and {} is not one", arguments.data));
  if ((gpt || images) && (!arguments.target.empty() || arguments.task == "regress")) {
    throw UsageError(text("--target and --task regress are for a CSV file, and {} is taken as {}",
                          arguments.data, gpt ? "text" : "labelled images"));
  }
  if (!images && (arguments.image_size || arguments.augmentation))
    throw UsageError(
        text("--image-size and --augment are for images, and {} holds none", arguments.data));
  if (!gpt && arguments.context) throw UsageError("--context is for --model gpt");
  if (gpt) return train_on_text(arguments, keeper);
  return images ? train_on_images(arguments, keeper) : train_on_table(arguments, keeper);
}

void leave_output_to_rank_zero(TrainArguments& arguments) {
  fall_silent();
  arguments.out.clear();
  arguments.profile.clear();
  arguments.resume = false;
}

/// A fault loses the data on the device too, so the whole recipe starts over.
TrainedModel train_and_save(const TrainArguments& arguments, RunKeeper& keeper,
                            const std::optional<OutputFolder>& folder) {
  for (;;) {
    try {
      TrainedModel trained = follow_recipe(arguments, keeper);
      if (folder)
        folder->save(trained, training_record(arguments, trained.settings, list_results(trained)));
      return trained;
    } catch (const DeviceError& error) {
      if (!keeper.recover(error)) throw;
    }
  }
}

}  // namespace

int run_train(TrainArguments arguments) {
  const Stopwatch stopwatch;
  const int ranks = distributed::world_size();
  if (distributed::rank() > 0) leave_output_to_rank_zero(arguments);
  if (ranks > 1) note(text("{} ranks share each batch", ranks));
  std::optional<OutputFolder> folder;
  if (!arguments.out.empty()) folder.emplace(arguments.out);
  std::optional<Profiler> profiler;
  if (!arguments.profile.empty()) {
    const StagedFile probe(arguments.profile);
    profiler.emplace();
  }

  RunKeeper keeper(arguments);
  if (requested_device(arguments) == "auto" && ranks == 1)
    arguments.device = keeper.resumed_device().value_or(arguments.device);
  const TrainedModel trained = train_and_save(arguments, keeper, folder);
  Json::Members results = list_results(trained);
  note(folder ? text("Saved the model, its metrics and its learning curve in {}", arguments.out)
              : "The model is not kept; --out DIR saves it");
  if (profiler) {
    note(profiler->table());
    profiler->save_trace(arguments.profile);
    note(text("Saved a trace in {}, which https://ui.perfetto.dev opens", arguments.profile));
  }

  const std::uint64_t peak_bytes = memory_stats().peak_bytes;
  if (arguments.json) {
    results.insert(results.end(), {{"seconds", stopwatch.seconds()}, {"peak_bytes", peak_bytes}});
    if (ranks > 1) results.emplace_back("ranks", std::int64_t{ranks});
    note(describe_test(trained));
    print(Json::object(results).dump());
  } else {
    print(describe_test(trained));
    print(text("{} steps on {}; {:.2f} s in all; peak memory {}", trained.history.back().steps,
               default_device().id(), stopwatch.seconds(), describe_bytes(peak_bytes)));
  }
  return kSuccess;
}

}  // namespace winesap::cli
