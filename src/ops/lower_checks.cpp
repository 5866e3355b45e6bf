#include "ops/lower_checks.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>

#include "graph/subgraph.hpp"
#include "graph/walk.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

class CauseSet {
 public:
  void add(std::size_t cause) {
    words_.resize(std::max(words_.size(), cause / kWordBits + 1));
    words_[cause / kWordBits] |= std::uint64_t{1} << (cause % kWordBits);
  }

  void add(const CauseSet& other) {
    words_.resize(std::max(words_.size(), other.words_.size()));
    for (std::size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
  }

  Causes list() const {
    Causes causes;
    for (std::size_t i = 0; i < words_.size(); ++i) {
      for (std::uint64_t word = words_[i]; word != 0; word &= word - 1) {
        causes.push_back(static_cast<std::uint32_t>(i * kWordBits + std::countr_zero(word)));
      }
    }
    return causes;
  }

 private:
  static constexpr std::size_t kWordBits = 64;
  std::vector<std::uint64_t> words_;
};

/// The causes of each harm to one node.
struct Exposure {
  CauseSet lost;
  CauseSet skipped_write;
  CauseSet skipped_step;

  CauseSet& of(Harm harm) {
    if (harm == Harm::Lost) return lost;
    return harm == Harm::SkippedWrite ? skipped_write : skipped_step;
  }
};

class CheckLowering {
 public:
  CheckLowering(const Tensors& inputs, bool inputs_may_fail)
      : first_check_(inputs.size() * kHarmCount), inputs_may_fail_(inputs_may_fail) {
    std::size_t cause = 0;
    for (const Tensor& input : inputs) {
      Exposure exposure;
      for (const Harm harm : {Harm::Lost, Harm::SkippedWrite, Harm::SkippedStep}) {
        exposure.of(harm).add(cause++);
      }
      set_exposure(input, std::move(exposure));
    }
  }

  LoweredChecks run(const Tensors& outputs) && {
    for (const Tensor& tensor : pending_order(outputs)) {
      if (!exposures_.contains(&node_of(tensor))) lower(tensor);
    }
    result_.outputs = substitutes_(outputs);
    for (const Tensor& output : outputs) {
      const Exposure& exposure = exposure_of(output);
      result_.causes.push_back(
          {exposure.lost.list(), exposure.skipped_write.list(), exposure.skipped_step.list()});
    }
    return std::move(result_);
  }

 private:
  const Exposure& exposure_of(const Tensor& tensor) const {
    return *exposures_.at(&node_of(tensor));
  }

  void set_exposure(const Tensor& tensor, Exposure exposure) {
    exposures_[&node_of(tensor)] = std::make_shared<const Exposure>(std::move(exposure));
  }

  Exposure combined(const Tensors& tensors) const {
    Exposure total;
    for (const Tensor& tensor : tensors) {
      const Exposure& part = exposure_of(tensor);
      total.lost.add(part.lost);
      total.skipped_write.add(part.skipped_write);
      total.skipped_step.add(part.skipped_step);
    }
    return total;
  }

  /// Most nodes have one input that can be harmed, and share its exposure.
  void inherit(const Tensor& tensor) {
    const Tensors& inputs = node_of(tensor).inputs;
    std::shared_ptr<const Exposure> only = none_;
    for (const Tensor& input : inputs) {
      const std::shared_ptr<const Exposure>& part = exposures_.at(&node_of(input));
      if (part == none_ || part == only) continue;
      if (only != none_) {
        set_exposure(tensor, combined(inputs));
        return;
      }
      only = part;
    }
    exposures_[&node_of(tensor)] = only;
  }

  void lower(const Tensor& tensor) {
    switch (node_of(tensor).op) {
      case Op::Check: lower_check(tensor); break;
      case Op::Failed: lower_failed(tensor); break;
      case Op::Recover: lower_recover(tensor); break;
      case Op::Depend:
        inherit(tensor);
        substitutes_.set(tensor, substitutes_(node_of(tensor).inputs[0]));
        break;
      default: inherit(tensor); substitutes_.follow(tensor);
    }
  }

  void lower_check(const Tensor& check) {
    const Node& node = node_of(check);
    Exposure exposure = combined(node.inputs);
    exposure.lost.add(first_check_ + result_.statuses.size());
    set_exposure(check, std::move(exposure));
    substitutes_.set(check, result_.statuses.emplace_back(status_of(substitutes_(node.inputs[0]))));
    result_.complaints.push_back(node.get<Complaint>());
  }

  void lower_failed(const Tensor& failed) {
    const Node& node = node_of(failed);
    const Harm harm = harm_of(node);
    Exposure exposure = combined(node.inputs);
    CauseSet triggers = std::exchange(exposure.lost, {});
    if (harm == Harm::SkippedStep) triggers.add(std::exchange(exposure.skipped_write, {}));
    exposure.of(harm).add(triggers);
    set_exposure(failed, only_peeks(node) ? Exposure() : std::move(exposure));
    substitutes_.set(failed, any_came_about(triggers.list(), node.device));
  }

  void lower_recover(const Tensor& recover) {
    const Tensors& inputs = node_of(recover).inputs;
    Exposure exposure = combined({inputs[1], inputs[2]});
    exposure.lost = {};
    exposure.skipped_step.add(exposure_of(inputs[0]).skipped_step);
    set_exposure(recover, std::move(exposure));
    const Tensors now = substitutes_(inputs);
    substitutes_.set(
        recover, make_tensor({Op::Where, {broadcast_to(now[2], recover.shape()), now[1], now[0]}}));
  }

  Tensor any_came_about(const Causes& causes, Device device) {
    const auto checks = std::ranges::lower_bound(causes, first_check_);
    Tensor any;
    if (inputs_may_fail_ && checks != causes.begin()) {
      any = flag_for({causes.begin(), checks}, device);
    }
    for (auto check = checks; check != causes.end(); ++check) {
      const Tensor& status = result_.statuses[*check - first_check_];
      any = any.defined() ? any | status : status;
    }
    return any.defined() ? not_equal(any, 0) : make_constant(false, {}, DType::Bool, device);
  }

  Tensor flag_for(const Causes& causes, Device device) {
    Tensor& flag = flags_[causes];
    if (flag.defined()) return flag;
    flag = make_tensor({.op = Op::Placeholder, .dtype = DType::UInt32}, device);
    result_.flags.push_back(flag);
    result_.flag_causes.push_back(causes);
    return flag;
  }

  std::size_t first_check_;
  bool inputs_may_fail_;
  std::shared_ptr<const Exposure> none_ = std::make_shared<const Exposure>();
  std::unordered_map<const Node*, std::shared_ptr<const Exposure>> exposures_;
  std::map<Causes, Tensor> flags_;
  Substitutes substitutes_;
  LoweredChecks result_;
};

}  // namespace

// No bad index is 0, so the largest of them as an unsigned number is one of them.
Tensor status_of(const Tensor& evidence) {
  const bool is_wide = evidence.dtype() == DType::Int64;
  return max(astype(is_wide ? clip(evidence, INT32_MIN, INT32_MAX) : evidence, DType::UInt32));
}

LoweredChecks lower_checks(const Tensors& inputs, const Tensors& outputs, bool inputs_may_fail) {
  const SymbolicScope symbolic;
  return CheckLowering(inputs, inputs_may_fail).run(outputs);
}

}  // namespace winesap
