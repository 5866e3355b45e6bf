/// A group with symbolic sizes runs as the job of the same group with the current values put in.
/// So it is as fast as a fixed one, and takes its sums in the same order.
#include <algorithm>
#include <span>
#include <utility>

#include "backend/distinct_work.hpp"
#include "cpu/job.hpp"
#include "support/hash.hpp"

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

  Index value_of(const Index& index) {
    Index sum = current_(index.constant());
    for (const compiler::Term& term : index.terms())
      sum = sum + value_of(term.atom) * current_(term.coefficient);
    return sum;
  }

  compiler::Mask value_of(const compiler::Mask& mask) {
    compiler::Mask value;
    for (const compiler::Bound& bound : mask) {
      restrict_mask(value, is_fixed(bound.index) ? bound.index : value_of(bound.index),
                    current_(bound.extent));
    }
    return value;
  }

 private:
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
    return atoms_.emplace_back(atom.get(), std::move(value)).second;
  }

  CurrentSizes& current_;
  std::vector<std::pair<const Atom*, Index>> atoms_;
};

/// The places in a group that hold each of its distinct formulas.
template <class T>
class Occurrences {
 public:
  void add(T& place) {
    const auto known = std::ranges::find(entries_, place, &Entry::formula);
    (known != entries_.end() ? *known : entries_.emplace_back(Entry{place}))
        .places.push_back(&place);
  }

  void fill(Substitution& substitution) const {
    for (const Entry& entry : entries_) {
      *entry.places[0] = substitution.value_of(entry.formula);
      for (T* place : std::span(entry.places).subspan(1)) *place = *entry.places[0];
    }
  }

 private:
  struct Entry {
    T formula;
    std::vector<T*> places = {};
  };
  std::vector<Entry> entries_;
};

/// One copy of a group, into which each size's values are written in turn.
class SizedGroup {
 public:
  explicit SizedGroup(const Source& source) : group_(source.group), buffers_(source.buffers) {
    for (Size* extent :
         {&group_.batches, &group_.rows, &group_.columns, &group_.inner, &group_.fallback.length}) {
      note(*extent);
    }
    for (compiler::ProgramBuffer& buffer : buffers_) note(buffer.elements);
    for (compiler::Expression& expression : group_.expressions) {
      note(expression.stride);
      if (!is_fixed(expression.index)) indices_.add(expression.index);
      if (!expression.mask.empty()) masks_.add(expression.mask);
    }
    for (std::vector<compiler::Store>* stores : group_.store_lists()) {
      for (compiler::Store& store : *stores) {
        if (!is_fixed(store.index)) indices_.add(store.index);
      }
    }
  }
  SizedGroup(const SizedGroup&) = delete;
  SizedGroup& operator=(const SizedGroup&) = delete;

  Source source() { return {group_, buffers_, &listings_}; }

  /// This is all that a job reads while it runs.
  void set_extents(CurrentSizes& current) {
    for (const auto& [formula, place] : extents_) *place = current(formula);
  }

  void set_indices(CurrentSizes& current) {
    Substitution substitution(current);
    indices_.fill(substitution);
    masks_.fill(substitution);
  }

 private:
  void note(Size& size) {
    if (size.is_symbolic()) extents_.emplace_back(size, &size);
  }

  compiler::Group group_;
  std::vector<compiler::ProgramBuffer> buffers_;
  ListingCache listings_;
  std::vector<std::pair<Size, Size*>> extents_;
  Occurrences<Index> indices_;
  Occurrences<compiler::Mask> masks_;
};

/// Roughly, and without its tables.
std::uint64_t job_bytes(const compiler::Group& group) {
  return 2048 + 128 * group.expressions.size();
}

class SymbolicJob final : public Job {
 public:
  SymbolicJob(const Source& source, const Machine& machine, std::vector<Size> sizes)
      : machine_(machine),
        // The choice of Accelerate may time a matmul, which takes the whole pool.
        needs_pool_(source.group.anchor == compiler::Anchor::Matmul &&
                    machine.accelerate.is_enabled()),
        sizes_(std::move(sizes)),
        group_(source) {
    choose_instance();
  }

  void follow_sizes() const override {
    if (!needs_pool_) choose_instance();
  }

  void run(const Context& context) const override {
    choose_instance();
    instances_.back().job->run(context);
  }

  std::string describe() const override { return instances_.back().job->describe(); }

 private:
  struct Instance {
    /// Of `values`, which are those of `sizes_`. It spares the search a cache miss for each.
    std::uint64_t hash = 0;
    std::vector<std::int64_t> values;
    std::unique_ptr<Job> job;
    std::uint64_t size_bytes = 0;
  };

  void choose_instance() const {
    CurrentSizes& current = *machine_.current_sizes;
    if (!instances_.empty() && binding_ == current.binding()) return;
    values_.clear();
    std::uint64_t hash = 0;
    for (const Size size : sizes_) {
      values_.push_back(current(size));
      hash = mix_hash(hash, static_cast<std::uint64_t>(values_.back()));
    }
    group_.set_extents(current);
    const auto known = std::ranges::find_if(instances_, [&](const Instance& instance) {
      return instance.hash == hash && instance.values == values_;
    });
    if (known == instances_.end()) {
      add_instance(hash);
    } else {
      std::rotate(known, known + 1, instances_.end());
    }
    binding_ = current.binding();
  }

  void add_instance(std::uint64_t hash) const {
    forget_oldest();
    group_.set_indices(*machine_.current_sizes);
    const Source source = group_.source();
    const std::uint64_t tabulated = tabulated_bytes();
    std::unique_ptr<Job> job = make_job(source, machine_);
    const std::uint64_t size_bytes = job_bytes(source.group) + tabulated_bytes() - tabulated;
    instances_.push_back({hash, values_, std::move(job), size_bytes});
    held_bytes_ += size_bytes;
  }

  void forget_oldest() const {
    auto kept = instances_.begin();
    for (; held_bytes_ > kKeptJobBytes; ++kept) held_bytes_ -= kept->size_bytes;
    instances_.erase(instances_.begin(), kept);
  }

  Machine machine_;
  bool needs_pool_;
  /// The group's symbolic sizes, each once.
  std::vector<Size> sizes_;
  mutable SizedGroup group_;
  mutable std::vector<std::int64_t> values_;
  mutable std::uint64_t binding_ = 0;
  /// The last used comes last.
  mutable std::vector<Instance> instances_;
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
