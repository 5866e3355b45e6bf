#include "cpu/matmul/accelerate.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "cpu/job.hpp"
#include "cpu/kernels/instruction_set.hpp"
#include "platform/cache_directory.hpp"
#include "platform/processor.hpp"
#include "platform/shared_library.hpp"
#include "platform/system_name.hpp"
#include "support/disk_cache.hpp"
#include "support/environment.hpp"
#include "support/hash.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::cpu {
namespace {

using compiler::Expression;
using compiler::Group;

/// Raise it when a change to our own kernels should bring a new calibration.
constexpr int kCalibrationVersion = 1;
constexpr std::uint64_t kCalibrationCacheBytes = 1 << 20;

/// A matmul as a linear layer has it, on small whole numbers, so that any order of summing gives
/// the same bits.
class Trial {
 public:
  Trial(std::int64_t rows, std::int64_t columns, std::int64_t inner) {
    group_.anchor = compiler::Anchor::Matmul;
    group_.rows = rows;
    group_.columns = columns;
    group_.inner = inner;
    const auto load = [this](compiler::BufferId buffer, int line_axis) {
      return Expression{
          .kind = Expression::Kind::Load,
          .index = group_.axis(line_axis) * group_.inner + group_.axis(compiler::kInner),
          .buffer = buffer};
    };
    group_.expressions = {
        load(0, compiler::kRow), load(1, compiler::kColumn), {.kind = Expression::Kind::Result}};
    group_.left = 0;
    group_.right = 1;
    group_.stores = {
        {2, group_.axis(compiler::kRow) * columns + group_.axis(compiler::kColumn), 2}};
    std::uint64_t state = 0;
    for (const std::int64_t elements : {rows * inner, columns * inner, rows * columns}) {
      buffers_.push_back({.elements = elements});
      for (float& value : values_.emplace_back(elements)) {
        state = mix_hash(state, 1);
        value = static_cast<float>(state >> 61U) - 4;
      }
    }
  }

  Source source() const { return {group_, buffers_}; }
  const std::vector<float>& result() const { return values_.back(); }

  /// The best of a few runs.
  double time(const Job& job, ThreadPool& pool) {
    std::vector<std::byte*> addresses;
    for (std::vector<float>& values : values_)
      addresses.push_back(reinterpret_cast<std::byte*>(values.data()));
    double best_seconds = std::numeric_limits<double>::infinity();
    for (int run = 0; run < 5; ++run) {
      const Stopwatch stopwatch;
      job.run({pool, addresses});
      best_seconds = std::min(best_seconds, stopwatch.seconds());
    }
    return best_seconds;
  }

 private:
  Group group_;
  std::vector<compiler::ProgramBuffer> buffers_;
  std::vector<std::vector<float>> values_;
};

}  // namespace

AccelerateOptions default_accelerate_options() {
  const std::string setting = environment_variable("WINESAP_ACCELERATE").value_or("on");
  if (setting != "on" && setting != "off") {
    throw UsageError(
        text("WINESAP_ACCELERATE is '{}'; set it to 'on' or 'off', or unset it", setting));
  }
  if (setting == "off" || processor().mac_kind == MacKind::NotAMac) return {};
  return {"/System/Library/Frameworks/Accelerate.framework/Accelerate", cache_directory() + "/cpu"};
}

bool Accelerate::may_take(std::int64_t rows, std::int64_t columns, std::int64_t inner) const {
  constexpr std::int64_t kShortestSide = 16;
  constexpr std::int64_t kFewestTerms = 1 << 21;
  return is_enabled() && std::min({rows, columns, inner}) >= kShortestSide &&
         rows * columns * inner >= kFewestTerms;
}

Sgemm Accelerate::choose(const Group& matmul) {
  constexpr std::int64_t kLongSide = 128;
  if (!may_take(matmul.rows, matmul.columns, matmul.inner) || open() == nullptr) return nullptr;
  const std::int64_t lines = std::min(matmul.rows, matmul.columns);
  Proportions proportions = lines < matmul.inner ? Proportions::FewLines : Proportions::ShortInner;
  if (std::min<std::int64_t>(lines, matmul.inner) >= kLongSide) proportions = Proportions::Square;
  std::optional<bool>& is_faster = is_faster_[static_cast<std::size_t>(proportions)];
  if (!is_faster) is_faster = recall_or_calibrate(proportions);
  return *is_faster ? *sgemm_ : nullptr;
}

Sgemm Accelerate::open() {
  if (sgemm_) return *sgemm_;
  const SharedLibrary library({options_.library_path});
  sgemm_ = library.find<Sgemm>("cblas_sgemm");
  if (*sgemm_ == nullptr) {
    log_line(LogLevel::Warning,
             text("cpu: large matmuls will not use Accelerate: {}",
                  library.is_open() ? "it has no cblas_sgemm" : library.error()));
  }
  return *sgemm_;
}

bool Accelerate::recall_or_calibrate(Proportions proportions) {
  DiskCache cache(options_.cache_directory, kCalibrationCacheBytes);
  const std::string key = text("{}|{}|{}|{}|{}|{}|{}", kCalibrationVersion, options_.library_path,
                               processor().name, describe_system(), instruction_set(),
                               pool_.thread_count(), static_cast<int>(proportions));
  if (const std::optional<std::string> stored = cache.load(key)) return *stored == "accelerate";
  const bool is_faster = calibrate(proportions);
  cache.store(key, is_faster ? "accelerate" : "own");
  return is_faster;
}

bool Accelerate::calibrate(Proportions proportions) {
  Trial trial = proportions == Proportions::Square     ? Trial(512, 512, 512)
                : proportions == Proportions::FewLines ? Trial(32, 1024, 1024)
                                                       : Trial(1024, 1024, 32);
  const double their_seconds = trial.time(*make_accelerated_job(trial.source(), *sgemm_), pool_);
  const std::vector<float> their_result = trial.result();
  const double own_seconds =
      trial.time(*make_tiled_job(trial.source(), pool_.thread_count()), pool_);
  const std::string name = summarize(trial.source().group);
  if (their_result != trial.result()) {
    log_line(LogLevel::Warning,
             text("cpu: Accelerate gets a {} wrong, so it is not used for those", name));
    return false;
  }
  log_line(LogLevel::Info, text("cpu: a {} takes {:.0f} us with Accelerate and {:.0f} us without",
                                name, their_seconds * 1e6, own_seconds * 1e6));
  return their_seconds * options_.required_speedup < own_seconds;
}

}  // namespace winesap::cpu
