#include "nn/checkpointer.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "backend/backend.hpp"
#include "data/dataset.hpp"
#include "nn/data_parallel.hpp"
#include "nn/optimizer_state.hpp"
#include "nn/state.hpp"
#include "platform/environment.hpp"
#include "platform/stopwatch.hpp"
#include "platform/text.hpp"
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
       {"training data", DatasetAccess::fingerprint(dataset)},
       {"validation data",
        options.validation ? DatasetAccess::fingerprint(*options.validation) : "none"}});
  return settings;
}

void require_same_run(const FitOptions& options, const data::Dataset& dataset,
                      const std::string& state_layout) {
  ranks::Facts facts = list_settings(options, dataset);
  facts["training data"] = data::DatasetAccess::full_fingerprint(dataset);
  if (options.validation)
    facts["validation data"] = data::DatasetAccess::full_fingerprint(*options.validation);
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

}  // namespace

Checkpointer::Checkpointer(const FitOptions& options, const data::Dataset& dataset, RunState& state)
    : options_(options.checkpoint),
      state_(state),
      device_(dataset.device()),
      has_peers_(options.distributed && distributed::world_size() > 1),
      owns_file_(!options_.path.empty() && (!has_peers_ || distributed::rank() == 0)),
      due_seconds_(HUGE_VAL) {
  if (has_peers_) require_same_run(options, dataset, describe_layout(collect()));
  if (!owns_file_) return;
  header_.settings = list_settings(options, dataset);
  // The stored options replace these, which would pass over a change in silence.
  for (const auto& [name, value] : optim::OptimizerAccess::state(state.optimizer).first_options())
    header_.settings.emplace("the optimizer's " + name, text("{}", value));
  header_.first_lr = state.optimizer.initial_lr().value().item<double>();
  double total_bytes = 0;
  for (const auto& [name, tensor] : collect())
    total_bytes += static_cast<double>(tensor.size() * size_bytes(tensor.dtype()));
  schedule(0, total_bytes / kGuessedBytesPerSecond);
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
  std::vector<std::string> differences;
  for (const auto& [name, value] : header_.settings) {
    const auto found = stored.settings.find(name);
    if (found == stored.settings.end() || found->second == value) continue;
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
  if (std::error_code ignored; !options_.resume || !std::filesystem::exists(options_.path, ignored))
    return false;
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
void Checkpointer::require_sound_weights() const {
  for (const Variable& parameter : state_.optimizer.parameters()) {
    const std::vector<float> values = parameter.value().to_vector<float>();
    if (std::ranges::none_of(values, [](float value) { return std::isnan(value); })) continue;
    throw DivergenceError(
        text("a weight became NaN by step {}, in epoch {}; lower the learning rate{}",
             state_.place.now.steps, state_.place.now.epoch, describe_last()));
  }
}

void Checkpointer::save(double seconds) {
  if (!owns_file_ || saved_steps_ == state_.place.now.steps) return;
  const Stopwatch writing;
  require_sound_weights();
  header_.place = state_.place;
  header_.provenance = provenance_of(device_);
  try {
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
