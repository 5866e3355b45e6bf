/// Each store of a guarded step chooses by one flag, which is nearly always clear. On the CPU such
/// a choice is a pass of its own, and keeps an update from being written straight to its variable.
/// So the group is also made without the choices, and that form runs while the flags are zero.
#include <numeric>
#include <optional>
#include <set>

#include "cpu/job.hpp"

namespace winesap::cpu {
namespace {

using compiler::BufferId;
using compiler::Expression;
using compiler::ExpressionId;

/// The value of a bool or a status if every flag that it reads is zero.
struct Guess {
  bool is_zero = true;
  std::set<BufferId> flags = {};
};

std::optional<Guess> guess(const Source& source, ExpressionId id) {
  const Expression& value = source.group.expressions[id];
  if (value.dtype != DType::Bool && value.dtype != DType::UInt32) return std::nullopt;
  if (value.kind == Expression::Kind::Constant && !value.constant.as<bool>()) return Guess();
  if (value.kind == Expression::Kind::Load && value.mask.empty() && value.operands.empty() &&
      is_same(source.buffers[value.buffer].elements, 1)) {
    return Guess{.flags = {value.buffer}};
  }
  if (value.kind != Expression::Kind::Apply) return std::nullopt;
  if (value.op != Op::Not && value.op != Op::Or && value.op != Op::Equal) return std::nullopt;

  std::optional<Guess> result = guess(source, value.operands[0]);
  if (!result) return std::nullopt;
  if (value.op == Op::Not) {
    result->is_zero = !result->is_zero;
    return value.dtype == DType::Bool ? result : std::nullopt;
  }
  std::optional<Guess> other = guess(source, value.operands[1]);
  if (!other || !other->is_zero || !result->is_zero) return std::nullopt;
  result->flags.merge(other->flags);
  result->is_zero = value.op == Op::Or;
  return result;
}

struct Speculation {
  compiler::Group group;
  std::set<BufferId> flags = {};
};

Speculation speculate(const Source& source) {
  Speculation result{source.group};
  std::vector<ExpressionId> stand_ins(source.group.expressions.size());
  std::iota(stand_ins.begin(), stand_ins.end(), 0);
  for (ExpressionId id = 0; id < std::ssize(stand_ins); ++id) {
    Expression& value = result.group.expressions[id];
    for (ExpressionId& operand : value.operands) operand = stand_ins[operand];
    if (value.kind != Expression::Kind::Apply || value.op != Op::Where) continue;
    if (std::optional<Guess> condition = guess(source, source.group.expressions[id].operands[0])) {
      stand_ins[id] = value.operands[condition->is_zero ? 2 : 1];
      result.flags.merge(condition->flags);
    }
  }
  for (ExpressionId* root : expression_roots(result.group)) *root = stand_ins[*root];
  drop_unused_expressions(result.group);
  return result;
}

class SpeculativeJob final : public Job {
 public:
  SpeculativeJob(const Source& source, const Machine& machine, Speculation speculation)
      : source_(source),
        machine_(machine),
        speculation_(std::move(speculation)),
        usual_(make_symbolic_job({speculation_.group, source.buffers}, machine)) {}

  void run(const Context& context) const override {
    const auto is_clear = [&](BufferId flag) {
      const std::span bytes(context.buffers[flag], source_.buffers[flag].size_bytes());
      return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; });
    };
    const bool is_usual = std::ranges::all_of(speculation_.flags, is_clear);
    if (!is_usual && !general_) general_ = make_symbolic_job(source_, machine_);
    last_run_ = is_usual ? usual_.get() : general_.get();
    last_run_->run(context);
  }

  void follow_sizes() const override { last_run_->follow_sizes(); }

  std::string describe() const override { return usual_->describe(); }

 private:
  Source source_;
  Machine machine_;
  Speculation speculation_;
  std::unique_ptr<Job> usual_;
  mutable std::unique_ptr<Job> general_;
  mutable const Job* last_run_ = usual_.get();
};

}  // namespace

std::unique_ptr<Job> make_speculative_job(const Source& source, const Machine& machine) {
  Speculation speculation = speculate(source);
  if (speculation.flags.empty()) return make_symbolic_job(source, machine);
  return std::make_unique<SpeculativeJob>(source, machine, std::move(speculation));
}

}  // namespace winesap::cpu
