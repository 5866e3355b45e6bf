/// Training on a CSV file.
#include <algorithm>
#include <filesystem>

#include "cli/console.hpp"
#include "cli/progress.hpp"
#include "cli/recipes.hpp"
#include "data/dataset.hpp"
#include "data/images.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"
#include "winesap/ops.hpp"

namespace winesap::cli {
namespace {

data::TableProblem read_table_problem(const TrainArguments& arguments) {
  if (std::error_code ignored; !std::filesystem::exists(arguments.data, ignored)) {
    throw DataError(
        text("{} does not exist; --data takes fashion-mnist, a folder of images, an .npz file or a "
             "CSV file",
             arguments.data));
  }
  if (data::is_named_as_photo(arguments.data))
    throw UsageError(text("{} is one photo; name the folder that holds a folder for each class",
                          arguments.data));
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
TrainedModel train_until_done(const TrainArguments& arguments, const nn::Description& description,
                              const data::Dataset& samples, const train::FitOptions& options,
                              RunKeeper& keeper) {
  std::optional<TrainedModel> best;
  for (const bool linear : {false, true}) {
    TrainedModel candidate = new_model(arguments, description, samples.size());
    if (linear) straighten(candidate.model);
    fit_model(arguments, samples, options, candidate, keeper);
    const train::Progress& epoch = best_epoch(candidate);
    note(text("from {} start, the best of {} epochs has validation {}",
              linear ? "a linear" : "the usual", candidate.history.size(),
              describe(*epoch.validation)));
    if (!best || epoch.validation->loss < best_epoch(*best).validation->loss) best = candidate;
  }
  return *best;
}

}  // namespace

TrainedModel train_on_table(const TrainArguments& arguments, RunKeeper& keeper) {
  const data::TableProblem problem = read_table_problem(arguments);
  const data::Target& target = problem.target;
  const bool regress = target.task() == data::Task::Regress;
  const nn::Architecture architecture =
      choose_architecture(arguments, {problem.encoding.width()}, target.outputs());
  const Device device =
      open_training_device(arguments, architecture, std::ssize(problem.train_rows));
  note(text(
      "Training mlp on {} to {} \"{}\"{} from {} inputs: {} rows, {} to validate and {} to test",
      describe(device.info()), regress ? "regress" : "classify", target.name,
      regress ? "" : text(" ({} classes)", target.classes.size()), problem.encoding.width(),
      problem.train_rows.size(), problem.validation_rows.size(), problem.test_rows.size()));

  const nn::Description description{architecture, nn::InputKind::Table, target, problem.encoding};
  const data::Dataset samples = problem.dataset(problem.train_rows);
  const std::int64_t steps_per_epoch =
      divide_up(samples.size(), choose_settings(arguments, samples.size()).batch);
  const std::int64_t patience =
      std::max<std::int64_t>(5, divide_up<std::int64_t>(500, steps_per_epoch));
  train::FitOptions options{.epochs = 20 * patience,
                            .validation = problem.dataset(problem.validation_rows),
                            .restore_best = true};
  options.checkpoint.settings["test data"] =
      data::DatasetAccess::fingerprint(problem.dataset(problem.test_rows));

  TrainedModel result;
  if (arguments.epochs || arguments.steps) {
    result = new_model(arguments, description, samples.size());
    fit_model(arguments, samples, options, result, keeper);
  } else {
    options.patience = patience;
    result = train_until_done(arguments, description, samples, options, keeper);
  }
  note(text("Keeping the weights of epoch {}", best_epoch(result).epoch));
  result.test =
      train::evaluate(result.model, choose_loss(description), problem.dataset(problem.test_rows));
  result.baseline = problem.baseline();
  if (regress) result.test.loss *= target.scaling.deviation * target.scaling.deviation;
  if (regress && problem.test_variance() > 0)
    result.r_squared = 1 - result.test.loss / problem.test_variance();
  return result;
}

}  // namespace winesap::cli
