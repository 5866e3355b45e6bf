/// A group with symbolic sizes runs as the job of the same group with the current values put in.
/// So it is as fast as a fixed one, and takes its sums in the same order.
#include <algorithm>
#include <list>

#include "backend/distinct_work.hpp"
#include "cpu/job.hpp"

namespace winesap::cpu {
namespace {

/// What a group may hold in jobs for other sizes than the current ones. Only small jobs fit, and
/// only for those does making one take long beside running it.
constexpr std::uint64_t kKeptJobBytes = 128 << 10;

/// Roughly, and without its tables.
std::uint64_t job_bytes(const compiler::Group& group) {
  return 2048 + 768 * group.expressions.size();
}

class SymbolicJob final : public Job {
 public:
  SymbolicJob(const Source& source, const Machine& machine, std::vector<Size> sizes)
      : source_(source), machine_(machine), sizes_(std::move(sizes)) {
    SymbolicJob::follow_sizes();
  }

  void follow_sizes() const override {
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

  void run(const Context& context) const override {
    follow_sizes();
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

  void add_instance() const {
    forget_oldest();
    // The job refers to its instance, which joins the list only if making it succeeds.
    std::list<Instance> made;
    made.push_back({values_, at_current_sizes(source_.group), source_.buffers});
    Instance& instance = made.front();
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
