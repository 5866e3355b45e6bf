/// Gives the kernels that an M1 would get for the workloads to Mesa's compiler for Apple's GPUs,
/// and reports what it makes of them. Nothing runs. Mesa has no matrix tiles, so kernels with those
/// are only counted, and each workload is judged again as it would run without them.
#include <gtest/gtest.h>

#include <array>
#include <fstream>
#include <iostream>
#include <map>
#include <regex>
#include <set>

#include "gpu/planning_backend.hpp"
#include "gpu/vulkan/survey.hpp"
#include "graph/shape.hpp"
#include "models/workloads.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"
#include "winesap/winesap.hpp"

namespace winesap::gpu {
namespace {

constexpr int kFullOccupancy = 1024;
constexpr int kInstructionCacheBytes = 12 << 10;

struct Verdict {
  /// Of 32 bits.
  int registers = 0;
  /// How many a core can hold at a time.
  int threads = 0;
  int code_bytes = 0;
  bool spills = false;
};

/// From the line that AGX_MESA_DEBUG=shaderdb prints for each shader.
Verdict read_verdict(const std::string& line) {
  const auto number = [&](const std::string& after) {
    std::smatch match;
    if (!std::regex_search(line, match, std::regex("(\\d+)" + after)))
      throw std::runtime_error("Mesa did not report '" + after + "' in: " + line);
    return std::stoi(match[1]);
  };
  // It counts registers in halves.
  return {(number(" gprs") + 1) / 2, number(" threads"), number(" code size"),
          number(":\\d+ spills:fills") + number(" scratch") > 0};
}

class Judge {
 public:
  Judge() {
    for (const Adapter& adapter : vulkan::survey().adapters) {
      if (adapter.info.name.starts_with("Apple")) driver_ = adapter.open();
    }
    if (!driver_) throw std::runtime_error("no Apple GPU: run make test-apple-compiler");
  }

  /// As Metal would describe it.
  kernels::Machine m1(bool has_tiles) const {
    constexpr std::uint32_t kApplesLayout = 0x524310;
    Capabilities device = driver_->capabilities();
    device.family = Family::Apple7;
    device.compute_units = 8;
    device.rounds_quotients = true;
    if (has_tiles) device.tile_elements = {ir::Element::F32, ir::Element::F16};
    return {.capabilities = device, .tile_layout = has_tiles ? kApplesLayout : 0};
  }

  const Verdict& operator()(const ir::Kernel& kernel) {
    const auto [known, is_new] = verdicts_.try_emplace(serialize(kernel));
    if (is_new) {
      ::testing::internal::CaptureStderr();
      driver_->compile(kernel);
      known->second = read_verdict(::testing::internal::GetCapturedStderr());
    }
    return known->second;
  }

 private:
  std::unique_ptr<Driver> driver_;
  std::map<std::string, Verdict> verdicts_;
};

/// What real models have and the workloads lack.
const std::vector<std::string>& layer_names() {
  static const std::vector<std::string> names{"attention", "depthwise", "recurrent"};
  return names;
}

/// EfficientNet's and ConvNeXt's, each between the norms and the activations that fuse with it.
void plan_depthwise_layers() {
  for (const auto& [side, channels, kernel, stride] : {std::array{56, 144, 3, 1},
                                                       {112, 96, 3, 2},
                                                       {56, 144, 5, 2},
                                                       {14, 672, 5, 1},
                                                       {56, 96, 7, 1}}) {
    const Conv2dOptions options{.stride = stride, .padding = kernel / 2, .groups = channels};
    const auto activated = [](const Tensor& x) {
      return nn::functional::silu(nn::functional::batch_norm(x, std::nullopt, {}, {}, true));
    };
    const auto loss = [&](const Tensors& x) {
      const Tensor images = activated(moveaxis(astype(x[0], autocast_dtype()), 3, 1));
      return sum(
          max_pool2d(activated(conv2d(images, x[1], {}, options)), 3, {.stride = 2, .padding = 1}));
    };
    CompiledFunction([&](const Tensors& x) {
      return grad(loss, x);
    }).describe_kernels({zeros({32, side, side, channels}), zeros({channels, 1, kernel, kernel})});
  }
}

void plan_recurrent_layers() {
  for (const nn::RNNMode mode : {nn::RNNMode::LSTM, nn::RNNMode::GRU, nn::RNNMode::Tanh}) {
    const nn::RNN layer(128, 256, {}, mode);
    const auto loss = [&](const Tensors& x) { return sum(square(layer(x[0]).output)); };
    CompiledFunction([&](const Tensors& x) {
      return grad(loss, x);
    }).describe_kernels({zeros({70, 32, 128})});
  }
}

/// With dropout and a mask or a learned bias, at each width, and one query against a cache.
void plan_attention(DType precision) {
  const auto plan_one = [&](std::int64_t queries, std::int64_t features, DType mask) {
    const bool is_training = queries > 1;
    const auto attend = [&](const Tensors& x) {
      return nn::functional::scaled_dot_product_attention(
          x[0], x[1], x[2],
          {.attn_mask = x[3], .dropout_p = is_training ? 0.1 : 0, .enable_gqa = true});
    };
    const auto step = [&](const Tensors& x) -> Tensors {
      if (!is_training) return {attend(x)};
      const auto loss = [&](Tensors sources) {
        sources.resize(x.size(), x.back());
        return sum(square(attend(sources)));
      };
      return grad(loss, Tensors(x.begin(), x.end() - (mask == DType::Bool ? 1 : 0)));
    };
    const Tensor keys = zeros({2, 2, 197, features}, precision);
    CompiledFunction(step).describe_kernels({zeros({2, 8, queries, features}, precision), keys,
                                             ones_like(keys), zeros({2, 1, queries, 197}, mask)});
  };
  for (const std::int64_t features : {64, 128, 256}) {
    plan_one(197, features, DType::Bool);
    plan_one(1, features, DType::Bool);
  }
  plan_one(197, 64, precision);
}

void plan(const std::string& name, DType precision) {
  if (name == "attention") return plan_attention(precision);
  if (std::ranges::count(layer_names(), name) > 0) {
    const AutocastScope autocast(precision);
    return name == "depthwise" ? plan_depthwise_layers() : plan_recurrent_layers();
  }
  const nn::Workload workload = nn::make_workload(name, precision);
  workload.step.describe_kernels(workload.arguments);
}

struct Tally {
  std::vector<Verdict> judged;
  int unjudged = 0;
};

Tally judge_workload(Judge& judge, const std::string& name, DType precision, bool has_tiles) {
  static std::ofstream listing(test::build_directory() + "/apple-compiler.txt");
  Tally tally;
  std::set<std::string> seen;
  const auto visit = [&](const kernels::Request& request) {
    const kernels::LaunchKernel launch = write_kernel(request);
    if (!seen.insert(serialize(launch.kernel)).second) return;
    std::string line = text("{} in {}: {} {}: ", name, to_string(precision),
                            join(request.groups, " + ", compiler::summarize),
                            launch.tiling ? to_string(*launch.tiling) : "");
    if (uses_tiles(launch.kernel)) {
      ++tally.unjudged;
      listing << line << "unjudged\n";
      return;
    }
    const Verdict& verdict = tally.judged.emplace_back(judge(launch.kernel));
    line += text("{} registers, {} threads, {} bytes", verdict.registers, verdict.threads,
                 verdict.code_bytes);
    listing << line << "\n";
    EXPECT_FALSE(verdict.spills) << "it spills: " << line;
  };
  // Devices live until the process ends.
  static auto* const backends = new std::vector<std::unique_ptr<Backend>>;
  backends->push_back(std::make_unique<test::PlanningBackend>(judge.m1(has_tiles), visit));
  const DeviceScope scope(DeviceAccess::device(*backends->back()));
  plan(name, precision);
  return tally;
}

constexpr auto kRow = "{:<10}{:<10}{:>7}{:>9}{:>7}{:>10}{:>14}{:>13}{:>11}{:>10}\n";

std::string table_row(const std::string& name, DType precision, const Tally& tally) {
  const auto count = [&](const auto& holds) { return std::ranges::count_if(tally.judged, holds); };
  const auto most = [&](int Verdict::* figure) {
    return std::ranges::max(tally.judged, {}, figure).*figure;
  };
  return text(kRow, name, to_string(precision), tally.judged.size(), tally.unjudged,
              count([](const Verdict& one) { return one.spills; }), most(&Verdict::registers),
              std::ranges::min(tally.judged, {}, &Verdict::threads).threads,
              count([](const Verdict& one) { return 2 * one.threads <= kFullOccupancy; }),
              count([](const Verdict& one) { return one.code_bytes > kInstructionCacheBytes; }),
              text("{} KB", most(&Verdict::code_bytes) >> 10));
}

void judge_workloads(bool has_tiles) {
  static Judge* const judge = new Judge;
  std::cout << text(kRow, "workload", "precision", "judged", "in tiles", "spill", "registers",
                    "least threads", "half or less", "over 12 KB", "largest");
  for (const DType precision : {DType::Float32, DType::BFloat16}) {
    for (const std::string& name : joined(nn::training_workloads(), layer_names())) {
      const Tally tally = judge_workload(*judge, name, precision, has_tiles);
      ASSERT_FALSE(tally.judged.empty());
      std::cout << table_row(name, precision, tally) << std::flush;
    }
  }
}

TEST(AppleCompiler, NothingSpillsBesideMatrixTiles) { judge_workloads(true); }

TEST(AppleCompiler, NothingSpillsWithoutMatrixTiles) { judge_workloads(false); }

}  // namespace
}  // namespace winesap::gpu
