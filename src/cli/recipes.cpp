#include "cli/recipes.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <future>

#include "cli/console.hpp"
#include "cli/progress.hpp"
#include "data/images.hpp"
#include "data/input_file.hpp"
#include "data/strings.hpp"
#include "platform/arithmetic.hpp"
#include "platform/text.hpp"
#include "winesap/nn/losses.hpp"
#include "winesap/random.hpp"

namespace winesap::cli {
namespace {

constexpr std::int64_t kImageEpochs = 5;

nn::Architecture choose_architecture(const TrainArguments& arguments, Shape input_shape,
                                     const data::Target& target) {
  const std::vector<std::int64_t> usual{arguments.model == "cnn" ? 64 : 128};
  return {arguments.model, std::move(input_shape),
          arguments.hidden.empty() ? usual : arguments.hidden, target.outputs()};
}

train::Loss choose_loss(const data::Target& target) {
  if (target.task() == data::Task::Regress) return nn::MSELoss();
  return nn::CrossEntropyLoss();
}

train::FitOptions fit_options(const TrainArguments& arguments, std::int64_t usual_epochs,
                              const data::Dataset& held_out) {
  return {.epochs = arguments.epochs.value_or(usual_epochs),
          .steps = arguments.steps,
          .batch_size = arguments.batch,
          .seed = arguments.seed,
          .validation = held_out};
}

/// Trains a model from the seed's first weights.
TrainedModel train_new_model(const TrainArguments& arguments, const Description& description,
                             const data::Dataset& samples, train::FitOptions options,
                             double weight_decay) {
  random::manual_seed(arguments.seed);
  TrainedModel result;
  result.description = description;
  result.model = nn::build_model(description.architecture);
  result.weight_decay = weight_decay;
  result.held_out = description.encoding ? "validation" : "test";

  const optim::Adam optimizer(result.model.parameters(),
                              {.lr = arguments.learning_rate, .weight_decay = weight_decay});
  ProgressDisplay display(samples.device().id(), result.held_out, options.patience.has_value());
  display.attach(options);
  result.history =
      train::fit(result.model, optimizer, choose_loss(description.target), samples, options);
  return result;
}

}  // namespace

TrainedModel train_on_images(const TrainArguments& arguments) {
  if (!arguments.target.empty() || arguments.task == "regress") {
    throw UsageError(
        text("--target and --task regress are for a CSV file, and {} holds labelled images",
             arguments.data));
  }
  // Decompressing the images and starting a GPU driver each take a good part of a second.
  auto reading = std::async(std::launch::async, data::read_image_collection, arguments.data);
  const Device device = open_device(arguments);
  data::ImageCollection images = reading.get();

  const data::Target target{"label", images.classes, {}};
  const Description description{choose_architecture(arguments, images.train.sample_shape(), target),
                                target, std::nullopt};
  const data::Dataset samples = data::to_dataset(std::exchange(images.train, {}));
  const data::Dataset test = data::to_dataset(std::exchange(images.test, {}));
  note(text("Training {} on {}: {} images of {} classes, and {} to test", arguments.model,
            describe(device.info()), samples.size(), target.classes.size(), test.size()));

  TrainedModel result =
      train_new_model(arguments, description, samples, fit_options(arguments, kImageEpochs, test),
                      arguments.weight_decay.value_or(0));
  result.test = result.history.back().validation.value();
  return result;
}

namespace {

data::TableProblem read_table_problem(const TrainArguments& arguments) {
  if (std::error_code ignored; !std::filesystem::exists(arguments.data, ignored)) {
    throw DataError(
        text("{} does not exist; --data takes fashion-mnist, a folder of IDX or CIFAR-10 files, or "
             "a CSV file",
             arguments.data));
  }
  const data::Table table = data::read_csv(arguments.data, arguments.target);
  if (arguments.model != "mlp")
    throw UsageError(text("{} needs images, and {} is a table; use --model mlp", arguments.model,
                          arguments.data));
  if (arguments.target.empty()) {
    throw UsageError(text("a table needs --target COLUMN; the header of {} has {}", arguments.data,
                          table.list_names()));
  }
  std::optional<data::Task> task;
  if (!arguments.task.empty())
    task = arguments.task == "regress" ? data::Task::Regress : data::Task::Classify;
  return data::prepare_table(table, arguments.target, task, arguments.seed, print_warning);
}

const train::Progress& best_epoch(const TrainedModel& trained) {
  return *std::ranges::min_element(
      trained.history, {}, [](const train::Progress& epoch) { return epoch.validation->loss; });
}

}  // namespace

TrainedModel train_on_table(const TrainArguments& arguments) {
  const data::TableProblem problem = read_table_problem(arguments);
  const data::Target& target = problem.target;
  const bool regress = target.task() == data::Task::Regress;
  const Device device = open_device(arguments);
  note(text(
      "Training mlp on {} to {} \"{}\"{} from {} inputs: {} rows, {} to validate and {} to test",
      describe(device.info()), regress ? "regress" : "classify", target.name,
      regress ? "" : text(" ({} classes)", target.classes.size()), problem.encoding.width(),
      problem.train_rows.size(), problem.validation_rows.size(), problem.test_rows.size()));

  const Description description{choose_architecture(arguments, {problem.encoding.width()}, target),
                                target, problem.encoding};
  const data::Dataset samples = problem.dataset(problem.train_rows);
  const std::int64_t steps_per_epoch = divide_up(samples.size(), arguments.batch);
  const std::int64_t patience =
      std::max<std::int64_t>(5, divide_up<std::int64_t>(500, steps_per_epoch));
  train::FitOptions options =
      fit_options(arguments, 20 * patience, problem.dataset(problem.validation_rows));
  options.restore_best = true;
  if (!arguments.epochs && !arguments.steps) options.patience = patience;

  TrainedModel result =
      train_new_model(arguments, description, samples, options, arguments.weight_decay.value_or(0));
  note(text("best epoch {} of {}: {}", best_epoch(result).epoch, result.history.size(),
            describe(*best_epoch(result).validation)));
  result.test =
      train::evaluate(result.model, choose_loss(target), problem.dataset(problem.test_rows));
  result.baseline = problem.baseline();
  if (regress) result.test.loss *= target.scaling.deviation * target.scaling.deviation;
  if (regress && problem.test_variance() > 0)
    result.r_squared = 1 - result.test.loss / problem.test_variance();
  return result;
}

}  // namespace winesap::cli
