#include "cli/run_keeper.hpp"

#include <random>
#include <utility>

#include "cli/console.hpp"
#include "nn/checkpoint_file.hpp"
#include "nn/description.hpp"
#include "platform/text.hpp"
#include "winesap/distributed.hpp"
#include "winesap/recovery.hpp"

namespace winesap::cli {
namespace {

namespace fs = std::filesystem;

/// A table is trained from two starts.
constexpr int kMostFits = 2;

std::optional<train::CheckpointHeader> readable_header(const std::string& path) {
  try {
    return train::read_checkpoint_header(path);
  } catch (const DataError&) {
    return std::nullopt;
  }
}

/// One rank of several cannot, as the others would go on.
bool can_start_over() { return distributed::world_size() == 1; }

/// Empty if none can be made, and the run then goes without.
fs::path make_private_folder() {
  std::error_code error;
  fs::path folder = fs::temp_directory_path(error) / text("winesap-{:08x}", std::random_device()());
  if (error || !fs::create_directory(folder, error)) return {};
  fs::permissions(folder, fs::perms::owner_all, error);
  return folder;
}

}  // namespace

RunKeeper::RunKeeper(const TrainArguments& arguments)
    : folder_(arguments.out),
      temporary_(arguments.out.empty()),
      resumes_(arguments.resume),
      every_seconds_(arguments.checkpoint_seconds) {
  if (resumes_ && temporary_)
    throw UsageError("--resume needs --out DIR, the folder of the run to continue");
  if (std::error_code ignored; resumes_ && !fs::exists(path_of(1), ignored))
    note(text("{} holds no checkpoint, so the run starts from the beginning", arguments.out));
}

RunKeeper::~RunKeeper() {
  std::error_code ignored;
  if (temporary_ && !folder_.empty()) fs::remove_all(folder_, ignored);
}

std::string RunKeeper::path_of(int fit) const {
  return (folder_ / (fit == 1 ? "checkpoint.safetensors" : text("checkpoint-{}.safetensors", fit)))
      .string();
}

std::optional<std::string> RunKeeper::resumed_device() const {
  const auto header = resumes_ ? readable_header(path_of(1)) : std::nullopt;
  if (!header) return std::nullopt;
  if (header->provenance.device_id == "cpu") return "cpu";
  for (const DeviceInfo& device : devices()) {
    if (device.id == header->provenance.device_id) return device.id;
  }
  return std::nullopt;
}

// Whoever forgot --resume can still get the run back. A run that ended wrote its model last.
void RunKeeper::set_aside_old_checkpoints() const {
  std::error_code error;
  const fs::file_time_type model_time = fs::last_write_time(folder_ / nn::kWeightsFile, error);
  for (int fit = 1; fit <= kMostFits; ++fit) {
    const std::string path = path_of(fit);
    if (fs::last_write_time(path, error) <= model_time) fs::remove(path, error);
    fs::rename(path, path + ".old", error);
    if (error) continue;
    print_warning(
        text("this run starts anew, as it has no --resume; the checkpoint of the unfinished run "
             "that was here is now {}.old",
             path));
  }
}

void RunKeeper::attach(train::FitOptions& options, Device device) {
  if (!signals_) {
    signals_.emplace();
    if (!temporary_ && !resumes_) set_aside_old_checkpoints();
    if (temporary_ && device.info().kind != DeviceKind::Cpu && can_start_over())
      folder_ = make_private_folder();
  }
  ++fits_;
  options.should_stop = StopSignals::received;
  if (folder_.empty()) return;
  options.checkpoint.path = path_of(fits_);
  options.checkpoint.resume = resumes_;
  options.checkpoint.temporary = temporary_;
  options.checkpoint.every_seconds = every_seconds_;
}

bool RunKeeper::recover(const DeviceError& error) {
  constexpr int kMostFruitlessFaults = 5;
  const bool has_begun = signals_.has_value();
  std::int64_t steps = 0;
  for (int fit = 1; has_begun && !folder_.empty() && fit <= kMostFits; ++fit) {
    if (const auto header = readable_header(path_of(fit))) steps += header->place.now.steps;
  }
  fruitless_faults_ = std::exchange(saved_steps_, steps) < steps ? 0 : fruitless_faults_ + 1;
  if (fruitless_faults_ > kMostFruitlessFaults || StopSignals::received() || !can_start_over() ||
      !reopen_failed_devices()) {
    if (steps > 0 && !temporary_) note(text("--resume goes on from {}", path_of(1)));
    return false;
  }
  print_warning(
      text("opening the device anew, to go on in shorter submissions from {}, after this: {}",
           steps > 0 ? "the last checkpoint" : "the start", error.what()));
  // Faults may be coming sooner than checkpoints do.
  if (fruitless_faults_ > 1) every_seconds_ = every_seconds_.value_or(1) / 8;
  fits_ = 0;
  resumes_ |= has_begun;
  return true;
}

}  // namespace winesap::cli
