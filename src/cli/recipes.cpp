#include "cli/recipes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cli/console.hpp"
#include "cli/progress.hpp"
#include "formats/content_hash.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"
#include "winesap/distributed.hpp"
#include "winesap/nn/losses.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap::cli {
namespace {

/// A straight rise over the first tenth of the steps, and then half a cosine wave down to 0.
optim::lr_scheduler::LRScheduler warm_up_and_anneal(const optim::Optimizer& optimizer,
                                                    double steps) {
  const double warm_up = std::ceil(steps / 10);
  return optim::lr_scheduler::LambdaLR(optimizer, [=](const Tensor& step) {
    const Tensor fallen = maximum(step - warm_up, 0.0) / std::max(steps - warm_up, 1.0);
    return minimum((step + 1) / warm_up, (cos(fallen * std::numbers::pi) + 1) / 2);
  });
}

/// Cuts the learning rate whenever the validation loss stalls, which ends the noise of the steps.
void slow_down_on_plateaus(const optim::Optimizer& optimizer, train::FitOptions& options) {
  constexpr double kCut = 0.2;
  struct Plateau {
    double lowest = HUGE_VAL;
    std::int64_t epochs = 0;

    void add(const train::Progress& epoch) {
      epochs = epoch.validation->loss < lowest ? 0 : epochs + 1;
      lowest = std::min(lowest, epoch.validation->loss);
    }
  };
  const auto plateau = std::make_shared<Plateau>();
  options.on_epoch = [&optimizer, plateau,
                      wait = *options.patience * 2 / 5](const train::Progress& epoch) {
    plateau->add(epoch);
    if (plateau->epochs > 0 && plateau->epochs % wait == 0)
      optimizer.set_lr(optimizer.lr().value().item<double>() * kCut);
  };
  options.on_resume = [plateau, show = options.on_resume](const auto& history, const auto& now) {
    for (const train::Progress& epoch : history) plateau->add(epoch);
    show(history, now);
  };
}

/// What `fit` cannot see of a run, and must not change when that is resumed.
std::map<std::string, std::string> lasting_settings(const TrainedModel& trained) {
  const nn::Architecture& architecture = trained.description.architecture;
  const std::vector<std::string>& augmentation = trained.settings.augmentation;
  // Samples are stored as numbers, which are the same for other names or another scale.
  const data::Json description = nn::to_json(trained.description, {});
  data::ContentHash encoding;
  encoding.add(description.at("inputs").dump()).add(description.at("target").dump());
  return {{"the hash of the columns, classes and scales", encoding.hex()},
          {"--model", architecture.name},
          {"--hidden", join(architecture.hidden, ",")},
          {"the input's shape", to_string(architecture.input_shape)},
          {"--target", trained.description.target.name},
          {"--weight-decay", text("{}", trained.settings.weight_decay)},
          {"--augment", augmentation.empty() ? "none" : join(augmentation, ",")}};
}

/// Losses and metrics take the classes on the second axis.
struct SymbolsSecond : nn::Layer {
  Tensor forward(const Tensor& logits) const override { return matrix_transpose(logits); }
};

}  // namespace

Settings choose_settings(const TrainArguments& arguments, std::int64_t samples) {
  constexpr std::int64_t kEnoughForLargeBatches = 10'000;
  Settings usual{32, 1e-3, 0};
  if (arguments.model == "gpt") usual = {16, 1e-3, 0.1};
  if (arguments.model == "resnet18")
    usual = {samples < kEnoughForLargeBatches ? 32 : 128, 2e-3, 0.05, {"crop", "flip"}};
  return {arguments.batch.value_or(usual.batch),
          arguments.learning_rate.value_or(usual.learning_rate),
          arguments.weight_decay.value_or(usual.weight_decay),
          arguments.augmentation.value_or(usual.augmentation)};
}

nn::Architecture choose_architecture(const TrainArguments& arguments, Shape input_shape,
                                     std::int64_t outputs) {
  std::vector<std::int64_t> hidden = arguments.hidden;
  if (hidden.empty() && arguments.model == "mlp") hidden = {128};
  if (hidden.empty() && arguments.model == "cnn") hidden = {64};
  if (hidden.empty() && arguments.model == "gpt") hidden = {384, 6, 6};
  return {arguments.model, std::move(input_shape), hidden, outputs};
}

Device open_training_device(const TrainArguments& arguments, const nn::Architecture& architecture,
                            std::int64_t samples) {
  // Ranks that each measured for themselves could choose differently.
  if (distributed::world_size() > 1) return open_device(arguments);
  const std::int64_t batch = std::min(samples, choose_settings(arguments, samples).batch);
  const std::string key = text("{} {} {} {} {} {}", architecture.name,
                               to_string(architecture.input_shape), to_string(architecture.hidden),
                               architecture.outputs, batch, to_string(arguments.precision));
  const auto make = [&] { return nn::training_workload(arguments.precision, architecture, batch); };
  return open_faster_device(arguments, key, make, divide_up(samples, batch));
}

train::Loss choose_loss(const nn::Description& description) {
  if (description.inputs != nn::InputKind::Text && description.target.task() == data::Task::Regress)
    return nn::MSELoss();
  return nn::CrossEntropyLoss();
}

TrainedModel new_model(const TrainArguments& arguments, const nn::Description& description,
                       std::int64_t samples) {
  random::manual_seed(arguments.seed);
  TrainedModel result;
  result.description = description;
  result.model = nn::build_model(description.architecture);
  result.settings = choose_settings(arguments, samples);
  result.held_out = description.encoding ? "validation" : "test";
  return result;
}

void fit_model(const TrainArguments& arguments, const data::Dataset& samples,
               train::FitOptions options, TrainedModel& trained, RunKeeper& keeper) {
  const Settings& settings = trained.settings;
  const bool gpt = arguments.model == "gpt";
  const bool deep = gpt || arguments.model == "resnet18";
  const optim::Adam optimizer(trained.model.parameters(), {.lr = settings.learning_rate,
                                                           .betas = {0.9, gpt ? 0.99 : 0.999},
                                                           .weight_decay = settings.weight_decay,
                                                           .decoupled_weight_decay = deep});
  if (arguments.epochs || arguments.steps) options.steps = arguments.steps;
  options.epochs = arguments.epochs.value_or(options.epochs);
  options.batch_size = settings.batch;
  options.validation_batch_size = nn::evaluation_batch_size(trained.description.architecture);
  options.seed = arguments.seed;
  options.step.precision = arguments.precision;
  options.step.exchange_precision = arguments.exchange_precision;
  if (gpt) options.step.max_grad_norm = 1;
  if (deep) {
    const std::int64_t steps =
        options.steps.value_or(options.epochs * divide_up(samples.size(), settings.batch));
    options.step.scheduler = warm_up_and_anneal(optimizer, static_cast<double>(steps));
  }

  ProgressDisplay display(samples.device().id(), trained.held_out, options.patience.has_value());
  display.attach(options);
  if (options.patience) slow_down_on_plateaus(optimizer, options);
  keeper.attach(options, samples.device());
  options.checkpoint.settings.merge(lasting_settings(trained));
  const nn::Sequential model = gpt ? nn::Sequential(trained.model, SymbolsSecond()) : trained.model;
  trained.history =
      train::fit(model, optimizer, choose_loss(trained.description), samples, options);
}

}  // namespace winesap::cli
