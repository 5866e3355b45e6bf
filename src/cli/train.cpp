/// `winesap train`: picks the recipe, fills the folder of `--out`, and reports.
#include <cmath>
#include <numbers>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/curve.hpp"
#include "cli/recipes.hpp"
#include "data/images.hpp"
#include "runtime/profiler.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "winesap/distributed.hpp"
#include "winesap/profile.hpp"

namespace winesap::cli {
namespace {

using data::Json;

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

ModelFiles format_files(const TrainArguments& arguments, const TrainedModel& trained) {
  const nn::Description& description = trained.description;
  const Json training = training_record(arguments, trained.settings, list_results(trained));
  const std::string title =
      text("{} predicting {}", description.architecture.name, description.target.name);
  return {trained.model.state_dict(), nn::to_json(description, training).dump(2) + "\n",
          format_metrics_csv(trained.history, trained.held_out),
          format_curve_svg(trained.history, trained.held_out, title)};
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
  arguments.overwrite = false;
}

/// A fault loses the data on the device too, so the whole recipe starts over.
TrainedModel train_and_save(const TrainArguments& arguments, RunKeeper& keeper,
                            const std::optional<OutputFolder>& folder) {
  for (;;) {
    try {
      TrainedModel trained = follow_recipe(arguments, keeper);
      if (folder) folder->save(format_files(arguments, trained));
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
  if (!arguments.out.empty()) folder.emplace(arguments);
  if (!folder && arguments.overwrite)
    throw UsageError("--overwrite needs --out DIR, the folder of the model to replace");
  std::optional<Profiler> profiler;
  if (!arguments.profile.empty()) {
    require_place_for_trace(arguments.profile);
    profiler.emplace();
  }

  RunKeeper keeper(arguments, folder ? &*folder : nullptr);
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
