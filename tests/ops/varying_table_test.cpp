/// The table of op cases with symbolic sizes: every length that a case can take otherwise varies.
/// WINESAP_TEST_CASES narrows it to the names that hold some text, and takes all of those on a GPU.

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "runtime/diagnostics.hpp"
#include "runtime/trace_cache.hpp"
#include "support/devices.hpp"
#include "support/environment.hpp"
#include "verify/case.hpp"
#include "winesap/error.hpp"

namespace winesap::verify {
namespace {

/// The cases whose graph depends on the very value of a length: that of a convolution's kernel, of
/// attention's features, or of a Fourier transform.
const std::set<std::string>& cases_that_pin() {
  static const std::set<std::string> names = {
      "matmul/pooling before a convolution",
      "convolution/stride with a remainder",
      "convolution/stride beyond the kernel",
      "convolution/padding beyond the kernel",
      "convolution/depthwise",
      "convolution/depthwise, strided",
      "convolution/depthwise, one axis, two outputs each",
      "convolution/two layers with pooling",
      "autodiff/second order, convolution",
      "composed/convolution in 1-D",
      "composed/transposed convolution in 3-D",
      "composed/causal attention with shared heads",
      "numerics/known spectrum",
      "numerics/transform in two steps",
  };
  return names;
}

/// The cases that have no right answer at other sizes or in a second call.
bool is_tied_to_its_inputs(const Case& test) {
  static const std::set<std::string> names = {
      "ordering/search in each row",             // Its listed rows would not be sorted.
      "numerics/solve with a swap",              // Its listed matrix would be singular.
      "attention/a window, with blind queries",  // These two make masks of a fixed shape.
      "attention/a huge mask",
      "random/dropout",  // A replay draws fresh numbers, and the reference does not.
  };
  return names.contains(test.name);
}

/// A GPU's driver takes long over each kernel, so it gets only one case in this many.
constexpr int kGpuCaseStride = 12;

using Renaming = std::map<std::int64_t, std::int64_t>;

Case with_lengths(Case test, const Renaming& lengths) {
  test.known_values.clear();
  for (Input& input : test.inputs) {
    for (Size& length : input.shape) {
      if (const auto found = lengths.find(length); found != lengths.end()) length = found->second;
    }
  }
  return test;
}

bool accepts(const Case& test, const Renaming& lengths) {
  Tensors arguments;
  for (const Input& input : with_lengths(test, lengths).inputs) {
    arguments.push_back(make_constant(0, input.shape, input.dtype, default_device()));
  }
  try {
    test.function(arguments);
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

bool share_a_range(std::int64_t a, std::int64_t b) {
  const auto top = [](std::uint64_t length) {
    return std::max<std::uint64_t>(std::bit_ceil(length), 16);
  };
  return top(a) == top(b);
}

/// Lengths to trace with, and others to replay with. They grow by different steps, so that each
/// becomes a symbol of its own, and never shrink, so that indices stay in range.
std::pair<Renaming, Renaming> choose_lengths(const Case& test, bool on_cpu) {
  std::set<std::int64_t> given;
  for (const Input& input : test.inputs) given.insert(input.shape.begin(), input.shape.end());
  // A GPU's attention pins its features, which would hide a pin of the lengths.
  if (!on_cpu && test.name.starts_with("attention/")) given.erase(test.inputs[0].shape.back());
  std::pair<Renaming, Renaming> chosen;
  for (const std::int64_t length : given) {
    if (length < 2) continue;
    auto tried = chosen;
    const std::int64_t step = std::ssize(chosen.first) % 3 + 1;
    tried.first[length] = length + step;
    tried.second[length] =
        share_a_range(length + step, length + 2 * step) ? length + 2 * step : length;
    if (accepts(test, tried.first) && accepts(test, tried.second)) chosen = tried;
  }
  return chosen;
}

class VaryingCaseTable : public test::OnEachDevice {
 protected:
  void check(const Case& test) {
    const auto [traced, replayed] = choose_lengths(test, on_cpu());
    if (traced.empty()) return;
    ++varied_;
    const std::scoped_lock lock(graph_mutex());
    TraceCache cache({});
    cache.observe({"", make_trial(with_lengths(test, {})).arguments});
    const auto first = run(cache, with_lengths(test, traced));
    if (run(cache, with_lengths(test, replayed)) == first) ++replayed_;
    const Symbols& symbols = *first->sizes.symbols();
    log_line(LogLevel::Info, test.name + ": " + symbols.describe());
    EXPECT_EQ(symbols.has_pins(), cases_that_pin().contains(test.name)) << symbols.describe();
  }

  double replayed_share() const { return replayed_ / varied_; }

 private:
  static std::shared_ptr<TraceCache::Entry> run(TraceCache& cache, const Case& test) {
    const Trial trial = make_trial(test);
    const Reference reference = compute_reference(trial.function(trial.arguments));
    const auto function = [&](const Tensors& x, const Shape& /*integers*/) {
      return trial.function(x);
    };
    const TraceCache::Call call{"", trial.arguments};
    std::shared_ptr<TraceCache::Entry> entry = cache.find(call);
    if (!entry) entry = cache.add(call, function);
    const GuardedAllocations guards;
    EXPECT_EQ(check_run(test, reference, [&] { return cache.run(*entry, call, function); }), "");
    return entry;
  }

  double varied_ = 0;
  double replayed_ = 0;
};
WINESAP_ON_EACH_DEVICE(VaryingCaseTable);

TEST_P(VaryingCaseTable, AgreesWithTheReferenceAndPinsOnlyWhatItMust) {
  const std::optional<std::string> filter = environment_variable("WINESAP_TEST_CASES");
  int count = 0;
  for (const Case& test : all_cases()) {
    const auto is_double = [](const Input& input) { return input.dtype == DType::Float64; };
    if (test.name.starts_with(kLargeFamily) || is_tied_to_its_inputs(test)) continue;
    if (!on_cpu() && std::ranges::any_of(test.inputs, is_double)) continue;
    if (filter ? test.name.find(*filter) == std::string::npos
               : !on_cpu() && count++ % kGpuCaseStride != 0) {
      continue;
    }
    SCOPED_TRACE(test.name);
    EXPECT_NO_THROW(check(test));
  }
  if (!filter) {
    EXPECT_GT(replayed_share(), 0.75);
  }
}

}  // namespace
}  // namespace winesap::verify
