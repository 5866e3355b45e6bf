/// A group with symbolic sizes runs as the job of the same group with the current values put in.
/// So it is as fast as a fixed one, and takes its sums in the same order.
#include <algorithm>
#include <list>
#include <utility>

#include "backend/distinct_work.hpp"
#include "cpu/job.hpp"

namespace winesap::cpu {
namespace {

using compiler::Atom;
using compiler::Index;

/// What a group may hold in jobs for other sizes than the current ones. Only small jobs fit, and
/// only for those does making one take long beside running it.
constexpr std::uint64_t kKeptJobBytes = 128 << 10;

bool is_fixed(const Index& index) {
  return !index.constant().is_symbolic() &&
         std::ranges::all_of(index.terms(), [](const compiler::Term& term) {
           return !term.coefficient.is_symbolic() && !term.atom->amount.is_symbolic() &&
                  is_fixed(term.atom->numerator);
         });
}

/// Puts the current values into indices, and simplifies them as the compiler would have.
class Substitution {
 public:
  explicit Substitution(CurrentSizes& current) : current_(current) {}

  void apply(compiler::Group& group) {
    for (Size* extent :
         {&group.batches, &group.rows, &group.columns, &group.inner, &group.fallback.length}) {
      *extent = current_(*extent);
    }
    for (compiler::Expression& expression : group.expressions) {
      apply(expression.index);
      expression.stride = current_(expression.stride);
      for (compiler::Bound& bound : std::exchange(expression.mask, {})) {
        apply(bound.index);
        restrict_mask(expression.mask, bound.index, current_(bound.extent));
      }
    }
    for (std::vector<compiler::Store>* stores : group.store_lists()) {
      for (compiler::Store& store : *stores) apply(store.index);
    }
  }

 private:
  void apply(Index& index) {
    if (!is_fixed(index)) index = value_of(index);
  }

  Index value_of(const Index& index) {
    Index sum = current_(index.constant());
    for (const compiler::Term& term : index.terms())
      sum = sum + value_of(term.atom) * current_(term.coefficient);
    return sum;
  }

  /// A group's indices have most of their atoms in common.
  const Index& value_of(const std::shared_ptr<const Atom>& atom) {
    for (const auto& [known, value] : atoms_) {
      if (known->hash == atom->hash && *known == *atom) return value;
    }
    const std::int64_t amount = current_(atom->amount);
    Index value = atom->kind == Atom::Kind::Axis ? Index::axis(atom->axis_id, amount)
                                                 : value_of(atom->numerator);
    if (atom->kind == Atom::Kind::Quotient) value = value / amount;
    if (atom->kind == Atom::Kind::Remainder) value = value % amount;
    return atoms_.emplace_back(atom, std::move(value)).second;
  }

  CurrentSizes& current_;
  std::vector<std::pair<std::shared_ptr<const Atom>, Index>> atoms_;
};

/// Roughly, and without its tables.
std::uint64_t job_bytes(const compiler::Group& group) {
  return 2048 + 768 * group.expressions.size();
}

class SymbolicJob final : public Job {
 public:
  SymbolicJob(const Source& source, const Machine& machine, std::vector<Size> sizes)
      : source_(source), machine_(machine), sizes_(std::move(sizes)) {
    choose_instance();
  }

  void follow_sizes() const override {
    // The choice of Accelerate may time a matmul, which takes the whole pool.
    if (source_.group.anchor != compiler::Anchor::Matmul || !machine_.accelerate.is_enabled())
      choose_instance();
  }

  void run(const Context& context) const override {
    choose_instance();
    instances_.front().job->run(context);
  }

  std::string describe() const override { return instances_.front().job->describe(); }

 private:
  struct Instance {
    /// Of `sizes_`.
    std::vector<std::int64_t> values;
    compiler::Group group;
    std::vector<compiler::ProgramBuffer> buffers;
    std::unique_ptr<Job> job = nullptr;
    std::uint64_t size_bytes = 0;
  };

  void choose_instance() const {
    CurrentSizes& current = *machine_.current_sizes;
    if (!instances_.empty() && binding_ == current.binding()) return;
    values_.clear();
    for (const Size size : sizes_) values_.push_back(current(size));
    const auto known = std::ranges::find(instances_, values_, &Instance::values);
    if (known == instances_.end()) {
      add_instance();
    } else {
      instances_.splice(instances_.begin(), instances_, known);
    }
    binding_ = current.binding();
  }

  void add_instance() const {
    forget_oldest();
    // The job refers to its instance, which joins the list only if making it succeeds.
    std::list<Instance> made;
    made.push_back({values_, source_.group, source_.buffers});
    Instance& instance = made.front();
    Substitution(*machine_.current_sizes).apply(instance.group);
    for (compiler::ProgramBuffer& buffer : instance.buffers)
      buffer.elements = (*machine_.current_sizes)(buffer.elements);
    const std::uint64_t tabulated = tabulated_bytes();
    instance.job = make_job({instance.group, instance.buffers}, machine_);
    instance.size_bytes = job_bytes(instance.group) + tabulated_bytes() - tabulated;
    held_bytes_ += instance.size_bytes;
    instances_.splice(instances_.begin(), made);
  }

  void forget_oldest() const {
    for (; held_bytes_ > kKeptJobBytes; instances_.pop_back())
      held_bytes_ -= instances_.back().size_bytes;
  }

  Source source_;
  Machine machine_;
  /// The group's symbolic sizes, each once.
  std::vector<Size> sizes_;
  mutable std::vector<std::int64_t> values_;
  mutable std::uint64_t binding_ = 0;
  /// The last used first.
  mutable std::list<Instance> instances_;
  mutable std::uint64_t held_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Job> make_symbolic_job(const Source& source, const Machine& machine) {
  std::vector<Size> sizes;
  const auto note = [&](Size size) {
    if (size.is_symbolic() && std::ranges::count(sizes, size.identity(), &Size::identity) == 0)
      sizes.push_back(size);
  };
  for_each_size(source.group, note);
  for (const compiler::ProgramBuffer& buffer : source.buffers) note(buffer.elements);
  if (sizes.empty()) return make_job(source, machine);
  return std::make_unique<SymbolicJob>(source, machine, std::move(sizes));
}

}  // namespace winesap::cpu
