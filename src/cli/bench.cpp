/// `winesap bench`: times the reference workloads the way bench/peers.py times the peers.
#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "data/json.hpp"
#include "nn/workloads.hpp"
#include "platform/stopwatch.hpp"
#include "platform/text.hpp"
#include "runtime/diagnostics.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap::cli {
namespace {

using data::Json;
using nn::Workload;

constexpr int kWarmUpSteps = 4;
constexpr int kRounds = 5;
constexpr double kRoundSeconds = 0.4;
constexpr double kMostStepsInRound = 1000;

struct Measurement {
  std::string workload;
  double step_seconds = 0;
  double first_step_seconds = 0;
  std::int64_t launches = 0;
  std::uint64_t peak_bytes = 0;
  double teraflops = 0;
  std::vector<LaunchTime> profile;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Seconds for each of `steps` steps, with one wait at the end.
double time_steps(const Workload& workload, int steps) {
  const Stopwatch stopwatch;
  for (int i = 0; i < steps; ++i) workload.step(workload.arguments);
  synchronize();
  return stopwatch.seconds() / steps;
}

/// The median time of each launch.
std::vector<LaunchTime> profile_step(const Workload& workload) {
  std::vector<std::vector<LaunchTime>> runs(kRounds);
  for (auto& run : runs) run = profile_launches([&] { workload.step(workload.arguments); });
  std::vector<LaunchTime> launches = runs.front();
  for (std::size_t i = 0; i < launches.size(); ++i) {
    std::vector<double> seconds(kRounds);
    std::ranges::transform(runs, seconds.begin(),
                           [i](const auto& run) { return run.at(i).seconds; });
    launches[i].seconds = median(seconds);
  }
  return launches;
}

Measurement measure(const std::string& name, bool profile) {
  random::manual_seed(0);
  const Workload workload = nn::make_workload(name);
  synchronize();
  reset_peak_memory();

  Measurement result;
  result.workload = name;
  result.first_step_seconds = time_steps(workload, 1);
  time_steps(workload, kWarmUpSteps);
  const auto steps =
      static_cast<int>(std::clamp(kRoundSeconds / time_steps(workload, 1), 1.0, kMostStepsInRound));
  std::vector<double> rounds(kRounds);
  for (double& seconds : rounds) seconds = time_steps(workload, steps);

  result.step_seconds = median(rounds);
  result.launches = workload.step.stats(workload.arguments).launches;
  result.peak_bytes = memory_stats().peak_bytes;
  result.teraflops = workload.floating_point_operations / result.step_seconds / 1e12;
  if (profile) result.profile = profile_step(workload);

  const std::vector<float> values = workload.result.value().to_vector<float>();
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw Error(
        text("{} gave a result that is not finite, so its time means nothing; run winesap verify",
             name));
  }
  return result;
}

Json to_json(const Measurement& result, const std::string& device) {
  Json::Members members{{"workload", result.workload},
                        {"device", device},
                        {"ms_per_step", result.step_seconds * 1e3},
                        {"first_step_seconds", result.first_step_seconds},
                        {"launches", result.launches},
                        {"peak_bytes", result.peak_bytes}};
  if (result.teraflops > 0) members.emplace_back("tflops", result.teraflops);
  Json::List profile;
  for (const LaunchTime& launch : result.profile) {
    profile.push_back(Json::object({{"name", launch.name}, {"ms", launch.seconds * 1e3}}));
  }
  if (!profile.empty()) members.emplace_back("profile", Json::list(profile));
  return Json::object(members);
}

void print_profile(const Measurement& result) {
  double total_seconds = 0;
  for (const LaunchTime& launch : result.profile) total_seconds += launch.seconds;
  Rows rows{{text("launches of {}", result.workload), "us", "share"}};
  for (const LaunchTime& launch : result.profile) {
    rows.push_back({launch.name, text("{:.1f}", launch.seconds * 1e6),
                    text("{:.1f}%", 100 * launch.seconds / total_seconds)});
  }
  rows.push_back({"total", text("{:.1f}", total_seconds * 1e6)});
  print("\n" + format_table(rows, 1));
}

void print_results(const std::vector<Measurement>& results, const std::string& device) {
  Rows rows{{"workload", "device", "ms/step", "first step", "launches", "peak memory"}};
  for (const Measurement& result : results) {
    rows.push_back({result.workload, device, text("{:.4f}", result.step_seconds * 1e3),
                    text("{:.3f} s", result.first_step_seconds), text("{}", result.launches),
                    describe_bytes(result.peak_bytes)});
    if (result.teraflops > 0) rows.back().push_back(text("{:.3g} TFLOP/s", result.teraflops));
  }
  print(format_table(rows, 2));
  for (const Measurement& result : results) {
    if (!result.profile.empty()) print_profile(result);
  }
}

std::string describe_step(const Workload& workload, const std::string& what) {
  if (what == "graph") return workload.step.describe_graph(workload.arguments);
  if (what == "program") return workload.step.describe_program(workload.arguments);
  return workload.step.describe_kernels(workload.arguments);
}

}  // namespace

int run_bench(const BenchArguments& arguments) {
  const std::vector<std::string> names =
      arguments.workloads.empty() ? nn::training_workloads() : arguments.workloads;
  for (const std::string& name : names) nn::check_workload_name(name);
  const Device device = open_device(arguments);

  if (!arguments.show.empty()) {
    for (const std::string& name : names) {
      note(text("The {} of {} on {}", arguments.show, name, describe(device.info())));
      print(describe_step(nn::make_workload(name), arguments.show));
    }
    return kSuccess;
  }

  std::vector<Measurement> results;
  Json::List values;
  for (const std::string& name : names) {
    note(text("Timing {} on {}", name, describe(device.info())));
    results.push_back(measure(name, arguments.profile));
    values.push_back(to_json(results.back(), device.id()));
  }
  if (arguments.json) {
    print(Json::list(values).dump());
  } else {
    print_results(results, device.id());
  }
  return kSuccess;
}

}  // namespace winesap::cli
