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
#include "winesap/ops.hpp"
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

/// The seed's first weights, with nothing trained yet.
TrainedModel new_model(const TrainArguments& arguments, const Description& description) {
  random::manual_seed(arguments.seed);
  TrainedModel result;
  result.description = description;
  result.model = nn::build_model(description.architecture);
  result.held_out = description.encoding ? "validation" : "test";
  return result;
}

/// Cuts the learning rate whenever the validation loss stalls, which ends the noise of the steps.
void slow_down_on_plateaus(const optim::Optimizer& optimizer, double rate,
                           train::FitOptions& options) {
  constexpr double kCut = 0.2;
  options.on_epoch = [&optimizer, rate, wait = *options.patience * 2 / 5, stale = std::int64_t{0},
                      lowest = HUGE_VAL](const train::Progress& epoch) mutable {
    stale = epoch.validation->loss < lowest ? 0 : stale + 1;
    lowest = std::min(lowest, epoch.validation->loss);
    if (stale > 0 && stale % wait == 0) optimizer.set_lr(rate *= kCut);
  };
}

void fit_model(const TrainArguments& arguments, const data::Dataset& samples,
               train::FitOptions options, TrainedModel& trained) {
  const optim::Adam optimizer(trained.model.parameters(), {.lr = arguments.learning_rate,
                                                           .weight_decay = arguments.weight_decay});
  ProgressDisplay display(samples.device().id(), trained.held_out, options.patience.has_value());
  display.attach(options);
  if (options.patience) slow_down_on_plateaus(optimizer, arguments.learning_rate, options);
  trained.history = train::fit(trained.model, optimizer, choose_loss(trained.description.target),
                               samples, options);
}

}  // namespace

TrainedModel train_on_images(const TrainArguments& arguments) {
  if (!arguments.target.empty() || arguments.task == "regress") {
    throw UsageError(
        text("--target and --task regress are for a CSV file, and {} holds labelled images",
             arguments.data));
  }
  // Decompressing the images and starting a GPU driver each take a good part of a second.
  auto reading = std::async(std::launch::async, data::read_image_collection, arguments.data,
                            data::ImageOptions{});
  const Device device = open_device(arguments);
  data::ImageCollection images = reading.get();

  const data::Target target{"label", images.classes, {}};
  const Description description{choose_architecture(arguments, images.train.sample_shape(), target),
                                target, std::nullopt};
  const data::Dataset samples = data::to_dataset(std::exchange(images.train, {}));
  const data::Dataset test = data::to_dataset(std::exchange(images.test, {}));
  note(text("Training {} on {}: {} images of {} classes, and {} to test", arguments.model,
            describe(device.info()), samples.size(), target.classes.size(), test.size()));

  TrainedModel result = new_model(arguments, description);
  fit_model(arguments, samples, fit_options(arguments, kImageEpochs, test), result);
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

/// Switches every ReLU on, so that the network starts as a linear model and bends only where the
/// data pulls hard. From the usual start it bends at once, and on a wide table fits the noise.
void straighten(const nn::Sequential& model) {
  constexpr double kMargin = 3;
  const Variables parameters = model.parameters();
  for (std::size_t i = 0; i + 2 < parameters.size(); i += 2) {
    const Tensor inflow = sum(parameters[i].value(), {1}) * (i == 0 ? 0 : kMargin);
    parameters[i + 1].assign(kMargin - inflow);
  }
  const Variable& last_weight = parameters[parameters.size() - 2];
  last_weight.assign(zeros_like(last_weight.value()));
}

/// Trains from both starts until each stops improving, and keeps the one that validates better.
TrainedModel train_until_done(const TrainArguments& arguments, const Description& description,
                              const data::Dataset& samples, const train::FitOptions& options) {
  std::optional<TrainedModel> best;
  for (const bool linear : {false, true}) {
    TrainedModel candidate = new_model(arguments, description);
    if (linear) straighten(candidate.model);
    fit_model(arguments, samples, options, candidate);
    const train::Progress& epoch = best_epoch(candidate);
    note(text("from {} start, the best of {} epochs has validation {}",
              linear ? "a linear" : "the usual", candidate.history.size(),
              describe(*epoch.validation)));
    if (!best || epoch.validation->loss < best_epoch(*best).validation->loss) best = candidate;
  }
  return *best;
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

  TrainedModel result;
  if (arguments.epochs || arguments.steps) {
    result = new_model(arguments, description);
    fit_model(arguments, samples, options, result);
  } else {
    options.patience = patience;
    result = train_until_done(arguments, description, samples, options);
  }
  note(text("Keeping the weights of epoch {}", best_epoch(result).epoch));
  result.test =
      train::evaluate(result.model, choose_loss(target), problem.dataset(problem.test_rows));
  result.baseline = problem.baseline();
  if (regress) result.test.loss *= target.scaling.deviation * target.scaling.deviation;
  if (regress && problem.test_variance() > 0)
    result.r_squared = 1 - result.test.loss / problem.test_variance();
  return result;
}

}  // namespace winesap::cli
