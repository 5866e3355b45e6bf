#include <algorithm>
#include <atomic>

#include "graph/sizes.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/region_plan.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace winesap {
namespace {

std::atomic<void (*)()> interrupt_check = nullptr;

void offer_interrupt(Stopwatch& since_last_offer) {
  constexpr double kSecondsBetweenOffers = 0.05;
  if (since_last_offer.seconds() < kSecondsBetweenOffers) return;
  since_last_offer = Stopwatch();
  if (const auto check = interrupt_check.load()) check();
}

Size row_stride_bytes(const Tensor& row) {
  return padded_row_length(row) * size_bytes(row.dtype());
}

class LoopPlan final : public RegionPlan {
 public:
  LoopPlan(const Node& node, const LiveParts& live, Tier tier, bool fuse)
      : backend_(DeviceAccess::backend(node.device)), iterations_(loop_of(node).iterations) {
    const Loop& loop = loop_of(node);
    compiler::Computation computation;
    for (const std::size_t i : live.parameters) {
      const Tensor& parameter = computation.inputs.emplace_back(loop.body.parameters[i]);
      if (i < loop.carry_count) carry_bytes_.push_back(tensor_bytes(parameter));
      if (loop.is_sequence(i)) sequence_stride_bytes_.push_back(row_stride_bytes(parameter));
    }
    for (const std::size_t i : live.results) {
      const Tensor& result = computation.outputs.emplace_back(loop.body.results[i]);
      if (i >= loop.carry_count) stacked_stride_bytes_.push_back(row_stride_bytes(result));
    }
    body_ = std::make_unique<Plan>(computation, node.device, tier, fuse);
  }

  void prepare() override { body_->prepare(); }

  // Each iteration reads the carries from one set of buffers and writes them to the other.
  Buffers run(std::vector<Placement> inputs) override {
    const std::size_t carries = carry_bytes_.size();
    const std::int64_t length = iterations_.length.value_or(0).current();
    Buffers results;
    Buffers spare;
    for (const Size bytes : carry_bytes_) {
      results.push_back(backend_.allocate(bytes.current()));
      spare.push_back(backend_.allocate(bytes.current()));
    }
    for (const Size stride : stacked_stride_bytes_)
      results.push_back(backend_.allocate(stride.current() * length));

    const std::vector<Placement> given = inputs;
    std::vector<Placement> outputs(results.size());
    Stopwatch stopwatch;
    std::int64_t done = 0;
    for (; iterations_.length ? done < length : read_predicate(backend_, inputs[0]); ++done) {
      if (!iterations_.length) offer_interrupt(stopwatch);
      const std::int64_t row = iterations_.reverse ? length - 1 - done : done;
      const auto offset = [row](Size stride) -> std::uint64_t { return row * stride.current(); };
      for (std::size_t i = 0; i < carries; ++i) {
        std::swap(results[i], spare[i]);
        outputs[i] = {results[i].get()};
      }
      for (std::size_t i = 0; i < sequence_stride_bytes_.size(); ++i) {
        inputs[carries + i].offset_bytes =
            given[carries + i].offset_bytes + offset(sequence_stride_bytes_[i]);
      }
      for (std::size_t i = 0; i < stacked_stride_bytes_.size(); ++i)
        outputs[carries + i] = {results[carries + i].get(), offset(stacked_stride_bytes_[i])};
      body_->run_at(inputs, outputs);
      std::copy_n(outputs.begin(), carries, inputs.begin());
    }
    for (std::size_t i = 0; done == 0 && i < carries; ++i) {
      const std::uint64_t bytes = carry_bytes_[i].current();
      if (bytes > 0) backend_.copy(given[i], {results[i].get()}, bytes);
    }
    return results;
  }

  std::int64_t launch_count() const override {
    return body_->launch_count() * iterations_.length.value_or(1).current();
  }

  std::uint64_t scratch_bytes() const override {
    std::uint64_t total = body_->scratch_bytes();
    for (const Size bytes : carry_bytes_) total += bytes.current();
    return total;
  }

  std::string describe() const override {
    const std::string count = iterations_.length ? to_formula(*iterations_.length) + " times"
                                                 : "while the first input holds";
    return text("repeat {}{}:\n{}end of the loop\n", count,
                iterations_.reverse ? ", backwards" : "", body_->describe());
  }

 private:
  Backend& backend_;
  Iterations iterations_;
  std::vector<Size> carry_bytes_;
  /// From one row to the next.
  std::vector<Size> sequence_stride_bytes_;
  std::vector<Size> stacked_stride_bytes_;
  std::unique_ptr<Plan> body_;
};

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

std::unique_ptr<RegionPlan> plan_loop(const Node& node, const LiveParts& live, Tier tier,
                                      bool fuse) {
  return std::make_unique<LoopPlan>(node, live, tier, fuse);
}

}  // namespace winesap
