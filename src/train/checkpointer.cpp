#include "train/checkpointer.hpp"

#include <algorithm>
#include <cmath>

#include "backend/backend.hpp"
#include "data/dataset.hpp"
#include "nn/state.hpp"
#include "optim/optimizer_state.hpp"
#include "platform/staged_file.hpp"
#include "support/environment.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "train/data_parallel.hpp"
#include "winesap/distributed.hpp"

namespace winesap::train {
namespace {

/// Checkpoints start often and grow rare, so that a kill costs at most a tenth of the time so far.
constexpr double kShortestIntervalSeconds = 1;
constexpr double kLongestIntervalSeconds = 300;
constexpr double kShareAtRisk = 0.1;
constexpr double kShareSpentWriting = 0.01;
/// Stands for the disk until the first checkpoint has been timed.
constexpr double kGuessedBytesPerSecond = 5e8;
constexpr const char* kScheduledRate = "step.scheduler.last_lr";

constexpr const char* kTrainingData = "training data";
constexpr const char* kValidationData = "validation data";

std::map<std::string, std::string> list_settings(const FitOptions& options,
                                                 const data::Dataset& dataset) {
  using data::DatasetAccess;
  std::map<std::string, std::string> settings = options.checkpoint.settings;
  settings.insert(
      {{"batch size", text("{}", options.batch_size)},
       {"shuffling", text("{}", options.shuffle)},
       {"seed", text("{}", options.seed)},
       {"precision", std::string(to_string(options.step.precision))},
       {"accumulation steps", text("{}", options.step.accumulation_steps)},
       {"keeping the best weights", text("{}", options.restore_best)},
       {kTrainingData, DatasetAccess::fingerprint(dataset)},
       {kValidationData,
        options.validation ? DatasetAccess::fingerprint(*options.validation) : "none"}});
  return settings;
}

void require_same_run(const FitOptions& options, ranks::Facts facts,
                      const std::string& state_layout) {
  facts.insert({{"the state", state_layout},
                {"the length", options.steps ? text("{} steps", *options.steps)
                                             : text("{} epochs", options.epochs)},
                {"patience", text("{}", options.patience.value_or(0))}});
  ranks::require_agreement(facts);
}

Provenance provenance_of(Device device) {
  const DeviceInfo& info = device.info();
  return {WINESAP_VERSION, info.id, text("{}, {}", info.name, info.driver),
          DeviceAccess::backend(device).calibration()};
}

/// The tensors whose names start with `prefix`, without it.
nn::StateDict section_of(const nn::StateDict& tensors, const std::string& prefix) {
  nn::StateDict section;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(prefix)) section.emplace(name.substr(prefix.size()), tensor);
  }
  return section;
}

/// "NaN" or "infinite" if an element is, and else empty.
std::string_view find_non_finite(const Tensor& tensor) {
  const auto search = [](const auto& values) -> std::string_view {
    const auto found = std::ranges::find_if(values, [](auto x) { return !std::isfinite(x); });
    if (found == values.end()) return "";
    return std::isnan(*found) ? "NaN" : "infinite";
  };
  if (!is_floating(tensor.dtype())) return "";
  return tensor.dtype() == DType::Float64 ? search(tensor.to_vector<double>())
                                          : search(tensor.to_vector<float>());
}

/// What the model holds beside the parameters that are trained: buffers and frozen parameters.
nn::StateDict untrained_state(const RunState& run) {
  nn::StateDict tensors = run.model.state_dict();
  const Variables& optimized = run.optimizer.parameters();
  for (const auto& [name, parameter] : run.model.named_parameters()) {
    if (parameter.requires_grad() && std::ranges::count(optimized, parameter) > 0)
      tensors.erase(name);
  }
  return tensors;
}

}  // namespace

Checkpointer::Checkpointer(const FitOptions& options, const data::Dataset& dataset, RunState& state)
    : options_(options.checkpoint),
      training_data_(dataset),
      validation_data_(options.validation),
      state_(state),
      device_(dataset.device()),
      has_peers_(options.distributed && distributed::world_size() > 1),
      owns_file_(!options_.path.empty() && (!has_peers_ || distributed::rank() == 0)),
      due_seconds_(HUGE_VAL) {
  if (has_peers_ || owns_file_) header_.settings = list_settings(options, dataset);
  if (has_peers_) require_same_run(options, header_.settings, describe_layout(collect()));
  if (!owns_file_) return;
  // The stored options replace these, which would pass over a change in silence.
  for (const auto& [name, value] : optim::OptimizerAccess::state(state.optimizer).first_options())
    header_.settings.emplace("the optimizer's " + name, text("{}", value));
  require_usable_path();
  for (const auto& [name, tensor] : untrained_state(state)) {
    if (!find_non_finite(tensor).empty()) masks_.insert(name);
  }
  header_.first_lr = state.optimizer.initial_lr().value().item<double>();
  double total_bytes = 0;
  for (const auto& [name, tensor] : collect())
    total_bytes += static_cast<double>(tensor.size() * size_bytes(tensor.dtype()));
  schedule(0, total_bytes / kGuessedBytesPerSecond);
}

// A resume reads the file first, and then says more exactly what is wrong with it.
void Checkpointer::require_usable_path() const {
  const std::string& path = options_.path;
  const StagedFile probe(path);
  if (options_.resume || !holds_something(path) || is_checkpoint(path)) return;
  throw UsageError(
      text("{} exists and is not a checkpoint; name another file, or remove it", path));
}

void Checkpointer::schedule(double seconds, double writing_seconds) {
  const double usual =
      std::clamp(seconds * kShareAtRisk, kShortestIntervalSeconds, kLongestIntervalSeconds);
  due_seconds_ = seconds + options_.every_seconds.value_or(
                               std::max(usual, writing_seconds / kShareSpentWriting));
}

nn::StateDict Checkpointer::collect() const {
  nn::StateDict tensors;
  const auto add = [&](const std::string& prefix, const nn::StateDict& section) {
    for (const auto& [name, tensor] : section) tensors.emplace(prefix + name, tensor);
  };
  add("model.", state_.model.state_dict());
  add("optimizer.", state_.optimizer.state_dict());
  add("run.", nn::read_state(state_.variables));
  add("best.", state_.best_model);
  return tensors;
}

void Checkpointer::restore(const nn::StateDict& tensors) const {
  try {
    state_.model.load_state_dict(section_of(tensors, "model."));
    state_.optimizer.load_state_dict(section_of(tensors, "optimizer."));
    nn::StateDict run = section_of(tensors, "run.");
    // Before this was stored, nothing but the schedule had a say in the rate.
    if (run.contains("step.scheduler.last_epoch"))
      run.try_emplace(kScheduledRate, state_.optimizer.lr().value());
    nn::write_state(state_.variables, run);
  } catch (const UsageError& error) {
    throw UsageError(text("{} does not fit this run: {}", options_.path, error.what()));
  }
  state_.best_model = section_of(tensors, "best.");
}

void Checkpointer::require_same_settings(const CheckpointHeader& stored) const {
  const auto fits_sample = [&](const std::string& name, const std::string& value) {
    using data::DatasetAccess;
    if (name == kTrainingData) return DatasetAccess::has_sampled_fingerprint(training_data_, value);
    return name == kValidationData && validation_data_ &&
           DatasetAccess::has_sampled_fingerprint(*validation_data_, value);
  };
  std::vector<std::string> differences;
  for (const auto& [name, value] : header_.settings) {
    const auto found = stored.settings.find(name);
    if (found == stored.settings.end() || found->second == value) continue;
    if (fits_sample(name, found->second)) continue;
    differences.push_back(text("{} was {} and is now {}", name, found->second, value));
  }
  if (differences.empty()) return;
  throw UsageError(text("{} is of another run: {}; repeat that run's settings, or start anew",
                        options_.path, join(differences, "; ")));
}

// A schedule or a plateau may have moved the rate since, so it is scaled and not replaced.
void Checkpointer::follow_new_rate(double stored_first_lr) const {
  if (stored_first_lr == header_.first_lr) return;
  Variables rates{state_.optimizer.lr(), state_.optimizer.initial_lr()};
  for (const auto& [name, variable] : state_.variables) {
    if (name == kScheduledRate) rates.push_back(variable);
  }
  for (const Variable& rate : rates) {
    const double share = stored_first_lr > 0 ? rate.value().item<double>() / stored_first_lr : 1;
    rate.assign(nn::upload_reals({share * header_.first_lr}, {}, rate.dtype(), device_));
  }
}

bool Checkpointer::resume() {
  const bool resumed = owns_file_ && load();
  return has_peers_ ? follow_rank_zero(resumed) : resumed;
}

bool Checkpointer::follow_rank_zero(bool resumed) {
  const std::vector<double> flags =
      ranks::sum_over_ranks({resumed ? 1.0 : 0.0, state_.best_model.empty() ? 0.0 : 1.0});
  if (flags[1] > 0 && state_.best_model.empty()) state_.best_model = state_.model.state_dict();
  restore(share_tensors(collect()));
  draw_apart(device_);
  if (flags[0] == 0) return false;
  header_.place = state_.place;
  state_.place = parse_header(ranks::share_text(format_header(header_)), "rank 0's run").place;
  return true;
}

bool Checkpointer::load() {
  if (!options_.resume || !holds_something(options_.path)) return false;
  const DeviceScope scope(device_);
  const Checkpoint stored = read_checkpoint(options_.path);
  require_same_settings(stored.header);
  restore(stored.tensors);
  follow_new_rate(stored.header.first_lr);
  state_.place = stored.header.place;
  saved_steps_ = state_.place.now.steps;

  const Provenance& before = stored.header.provenance;
  const Provenance now = provenance_of(device_);
  if (before.device == now.device && before.winesap == now.winesap) {
    DeviceAccess::backend(device_).adopt_calibration(before.calibration);
  } else {
    log_line(LogLevel::Warning,
             text("{} is from Winesap {} on {}, and this is {} on {}, so the run may round "
                  "differently from here on",
                  options_.path, before.winesap, before.device, now.winesap, now.device));
  }
  return true;
}

// The loss is from before the update, so it can be finite when the weights no longer are.
// The run's own variables are left out: a best loss starts as infinity, and gathered gradients hold
// an overflow until the loss scaler has seen it.
void Checkpointer::require_finite_state() const {
  const auto require_finite = [&](const Tensor& tensor, const std::string& what) {
    const std::string_view fault = find_non_finite(tensor);
    if (fault.empty()) return;
    throw DivergenceError(text("{} became {} by step {}, in epoch {}; lower the learning rate{}",
                               what, fault, state_.place.now.steps, state_.place.now.epoch,
                               describe_last()));
  };
  for (const Variable& parameter : state_.optimizer.parameters()) {
    if (parameter.requires_grad()) require_finite(parameter.value(), "a weight");
  }
  for (const auto& [name, tensor] : state_.optimizer.state_dict())
    require_finite(tensor, "the optimizer's " + name);
  for (const auto& [name, tensor] : untrained_state(state_)) {
    if (!masks_.contains(name)) require_finite(tensor, "the model's " + name);
  }
}

void Checkpointer::save(double seconds) {
  if (!owns_file_ || saved_steps_ == state_.place.now.steps) return;
  const Stopwatch writing;
  require_finite_state();
  header_.place = state_.place;
  header_.provenance = provenance_of(device_);
  try {
    if (!saved_steps_ && !options_.temporary) set_aside_checkpoint(options_.path);
    write_checkpoint(options_.path, {header_, collect()});
    saved_steps_ = state_.place.now.steps;
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    log_line(LogLevel::Warning, error.what() + describe_last());
  }
  schedule(seconds + writing.seconds(), writing.seconds());
}

std::string Checkpointer::describe_last() const {
  if (!owns_file_ || options_.temporary) return "";
  if (!saved_steps_) return "; there is no checkpoint of this run";
  return text("; the last good checkpoint is {}, from step {}", options_.path, *saved_steps_);
}

}  // namespace winesap::train
