/// Fused, unfused and uncompiled runs of random graphs must all agree with the reference.
/// WINESAP_TEST_SEEDS=first:count runs other seeds than the usual few.

#include "ops/random_graph.hpp"

#include <optional>

#include "platform/environment.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/tier_choice.hpp"
#include "support/devices.hpp"
#include "support/text.hpp"
#include "verify/compare.hpp"
#include "verify/reference/reference.hpp"
#include "winesap/compile.hpp"

namespace winesap::verify {
namespace {

enum class Mode : std::uint8_t { Fused, Unfused, Uncompiled };

struct Seeds {
  std::uint64_t first;
  std::uint64_t count;
};

Seeds chosen_seeds(std::uint64_t usual_count) {
  const std::optional<std::string> choice = environment_variable("WINESAP_TEST_SEEDS");
  if (!choice) return {0, usual_count};
  const std::size_t colon = choice->find(':');
  return {std::stoull(*choice),
          colon == std::string::npos ? 1 : std::stoull(choice->substr(colon + 1))};
}

Tensors upload_all(const std::vector<Array>& arrays) {
  Tensors tensors;
  for (const Array& array : arrays) tensors.push_back(array.upload());
  return tensors;
}

Variables make_variables(const std::vector<Array>& arrays) {
  Variables variables;
  for (const Array& array : arrays) variables.emplace_back(array.upload());
  return variables;
}

Tensors with_values(Tensors tensors, const Variables& variables) {
  for (const Variable& variable : variables) tensors.push_back(variable.value());
  return tensors;
}

class RandomGraphs : public test::OnEachDevice {
 protected:
  /// Calls the graph twice, so that the second call replays the first on what that left behind.
  std::string check(std::uint64_t seed, Mode mode) {
    GraphData data = make_graph_data(seed);
    const Tensors arguments = upload_all(data.arguments);
    const Variables variables = make_variables(data.variables);
    const Function graph = [&](const Tensors& x) { return build_random_graph(seed, x, variables); };
    const CompiledFunction compiled = compile(graph, {.fuse = mode != Mode::Unfused});

    for (int call = 0; call < 2; ++call) {
      std::vector<Array> expected = expected_results(seed, data);
      // A value that is still held must survive the update of its variable.
      const bool holds_old_value = call == 1 && !variables.empty() && seed % 2 == 0;
      const Tensor held = holds_old_value ? variables[0].value() : Tensor();

      Tensors results = mode == Mode::Uncompiled ? graph(arguments) : compiled(arguments);
      results = with_values(results, variables);
      evaluate(results);
      results.insert(results.end(), arguments.begin(), arguments.end());
      expected.insert(expected.end(), data.arguments.begin(), data.arguments.end());
      if (holds_old_value) {
        results.push_back(held);
        expected.push_back(data.variables[0]);
      }
      const std::string differences = describe_differences(results, expected);
      if (!differences.empty()) {
        return text("call {}: {}\n{}\n{}", call, differences, compiled.describe_graph(arguments),
                    compiled.describe_program(arguments));
      }
      for (std::size_t i = 0; i < variables.size(); ++i) {
        data.variables[i] = Array::read(variables[i].value());
      }
    }
    return {};
  }

  double mean_undecided_share() const { return undecided_ / arrays_; }

 private:
  std::vector<Array> expected_results(std::uint64_t seed, const GraphData& data) {
    const Variables variables = make_variables(data.variables);
    const Tensors results = build_random_graph(seed, upload_all(data.arguments), variables);
    Reference reference = compute_reference(with_values(results, variables));
    for (const Array& array : reference.arrays) undecided_ += undecided_share(array);
    arrays_ += static_cast<double>(reference.arrays.size());
    return std::move(reference.arrays);
  }

  double undecided_ = 0;
  double arrays_ = 0;
};
WINESAP_ON_EACH_DEVICE(RandomGraphs);

TEST_P(RandomGraphs, AgreeWithTheReference) {
  const Seeds seeds = chosen_seeds(on_cpu() ? 300 : 20);
  for (std::uint64_t seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    // Guards change where buffers lie, so a third of the seeds run as users' programs do.
    std::optional<GuardedAllocations> guards;
    if (seed % 3 != 0) guards.emplace();
    std::optional<AsIfHeavy> heavy;
    if (seed % 2 != 0) heavy.emplace();
    for (const auto& [mode, name] :
         {std::pair(Mode::Fused, "fused"), std::pair(Mode::Unfused, "unfused"),
          std::pair(Mode::Uncompiled, "uncompiled")}) {
      std::string failure;
      try {
        failure = check(seed, mode);
      } catch (const std::exception& error) {
        failure = error.what();
      }
      if (failure.empty()) continue;
      ADD_FAILURE() << "seed " << seed << ", " << name << ", " << failure;
      break;
    }
  }
  if (seeds.count >= 20) {
    EXPECT_LT(mean_undecided_share(), 0.05);
  }
}

}  // namespace
}  // namespace winesap::verify
