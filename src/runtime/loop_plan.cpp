#include "runtime/loop_plan.hpp"

#include <atomic>
#include <numeric>
#include <set>
#include <unordered_set>

#include "graph/shape.hpp"
#include "graph/walk.hpp"
#include "runtime/interrupt.hpp"
#include "support/arithmetic.hpp"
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

std::uint64_t tensor_bytes(const Tensor& tensor) {
  return static_cast<std::uint64_t>(tensor.size()) * size_bytes(tensor.dtype());
}

std::uint64_t row_stride_bytes(const Tensor& row) {
  return round_up(tensor_bytes(row), compiler::kBufferAlignment);
}

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

// A live carry needs its next value, which may bring further carries to life.
LiveParts find_live_parts(const Loop& loop, const std::vector<std::size_t>& wanted_results) {
  std::set<std::size_t> results(wanted_results.begin(), wanted_results.end());
  if (!loop.iterations.length) results.insert(0);
  LiveParts live;
  while (live.results.size() < results.size()) {
    live = {{}, {results.begin(), results.end()}};
    Tensors roots;
    for (const std::size_t place : results) roots.push_back(loop.results[place]);
    std::unordered_set<const Node*> used;
    for (const Tensor& tensor : pending_order(roots)) used.insert(&node_of(tensor));
    for (std::size_t place = 0; place < loop.parameters.size(); ++place) {
      const bool is_carry = place < loop.carry_count;
      if (!used.contains(&node_of(loop.parameters[place])) &&
          !(is_carry && results.contains(place))) {
        continue;
      }
      live.parameters.push_back(place);
      if (is_carry) results.insert(place);
    }
  }
  return live;
}

Shape padded_sequence_shape(std::int64_t length, const Tensor& row) {
  return {length, static_cast<std::int64_t>(row_stride_bytes(row) / size_bytes(row.dtype()))};
}

LoopPlan::LoopPlan(const Loop& loop, const LiveParts& live, Device device, Tier tier, bool fuse)
    : backend_(DeviceAccess::backend(device)), iterations_(loop.iterations) {
  compiler::Computation computation;
  for (const std::size_t place : live.parameters) {
    const Tensor& parameter = computation.inputs.emplace_back(loop.parameters[place]);
    if (place < loop.carry_count) {
      carry_bytes_.push_back(tensor_bytes(parameter));
    } else if (place < loop.carry_count + loop.sequence_count) {
      sequence_stride_bytes_.push_back(row_stride_bytes(parameter));
    }
  }
  for (const std::size_t place : live.results) {
    const Tensor& result = computation.outputs.emplace_back(loop.results[place]);
    if (place >= loop.carry_count) stacked_stride_bytes_.push_back(row_stride_bytes(result));
  }
  body_ = std::make_unique<Plan>(computation, device, tier, fuse);
}

bool LoopPlan::goes_on(std::int64_t turn, const std::vector<Placement>& inputs) const {
  if (iterations_.length) return turn < *iterations_.length;
  std::byte flag{};
  backend_.read(inputs[0], {&flag, 1});
  return flag != std::byte{0};
}

// Each turn reads the carries from one set of buffers and writes them to the other.
Buffers LoopPlan::run(std::vector<Placement> inputs) {
  const std::size_t carries = carry_bytes_.size();
  const auto length = static_cast<std::uint64_t>(iterations_.length.value_or(0));
  Buffers results;
  Buffers spare;
  for (const std::uint64_t bytes : carry_bytes_) {
    results.push_back(backend_.allocate(bytes));
    spare.push_back(backend_.allocate(bytes));
  }
  for (const std::uint64_t stride : stacked_stride_bytes_) {
    results.push_back(backend_.allocate(stride * length));
  }

  const std::vector<Placement> given = inputs;
  std::vector<Placement> outputs(results.size());
  Stopwatch stopwatch;
  std::int64_t turn = 0;
  for (; goes_on(turn, inputs); ++turn) {
    if (!iterations_.length) offer_interrupt(stopwatch);
    const std::uint64_t row = iterations_.reverse ? length - 1 - turn : turn;
    for (std::size_t i = 0; i < carries; ++i) {
      std::swap(results[i], spare[i]);
      outputs[i] = {results[i].get()};
    }
    for (std::size_t i = 0; i < sequence_stride_bytes_.size(); ++i) {
      inputs[carries + i].offset_bytes =
          given[carries + i].offset_bytes + row * sequence_stride_bytes_[i];
    }
    for (std::size_t i = 0; i < stacked_stride_bytes_.size(); ++i) {
      outputs[carries + i] = {results[carries + i].get(), row * stacked_stride_bytes_[i]};
    }
    body_->run_at(inputs, outputs);
    std::copy_n(outputs.begin(), carries, inputs.begin());
  }
  for (std::size_t i = 0; turn == 0 && i < carries; ++i) {
    if (carry_bytes_[i] > 0) backend_.copy(given[i], {results[i].get()}, carry_bytes_[i]);
  }
  return results;
}

std::int64_t LoopPlan::launch_count() const {
  return body_->launch_count() * iterations_.length.value_or(1);
}

std::uint64_t LoopPlan::scratch_bytes() const {
  return std::accumulate(carry_bytes_.begin(), carry_bytes_.end(), body_->scratch_bytes());
}

std::string LoopPlan::describe() const {
  const std::string turns =
      iterations_.length ? text("{} times", *iterations_.length) : "while the first input holds";
  return text("repeat {}{}:\n{}end of the loop\n", turns, iterations_.reverse ? ", backwards" : "",
              body_->describe());
}

}  // namespace winesap
