/// The traces of one compiled function, whichever front end it belongs to. Everything here needs
/// the graph lock.
///
/// The first call is traced for its very sizes. When a later one differs only in integers, those
/// that have changed become symbols, and its trace serves every call within their bounds and
/// guards.
#pragma once

#include <functional>
#include <unordered_map>

#include "graph/guards.hpp"
#include "runtime/size_history.hpp"
#include "runtime/trace.hpp"

namespace winesap {

class TraceCache {
 public:
  struct Call {
    /// Calls share a trace only if this is equal, and so are the ranks, dtypes and devices.
    std::string_view key;
    const Tensors& arguments;
    /// Offsets, lengths and the like that no argument's shape holds. They may become symbols too.
    std::span<const std::int64_t> integers = {};
    /// Whether a new trace must be for these very sizes.
    bool fixes_sizes = false;
    /// Like the key, but calls that differ in it still learn from each other which sizes vary.
    std::string_view variant = {};
    /// The indices of the arguments that the last results overwrite. The caller must drop those.
    /// They are the same for all calls with the key.
    std::span<const std::size_t> donated = {};
    /// Whether new symbols cover several octaves. That suits a length that keeps growing, or work
    /// that is too short to repay a program for each octave.
    bool widens_sizes = false;
    /// For the results that the host will want soon.
    EarlyRead* early = nullptr;
  };

  /// Gets placeholders for a call's arguments, and its integers.
  using TracedFunction = std::function<Tensors(const Tensors& arguments, const Shape& integers)>;

  struct Entry {
    /// What a front end has noted about the trace. It is dropped under the graph lock, on any
    /// thread.
    std::shared_ptr<void> record;
    std::string variant;
    Guards guards;
    /// A Size of the trace gives the last call's value within a `Symbols::Scope` of its
    /// `symbols()`.
    TracedSizes sizes;
    std::unique_ptr<Trace> trace;
    /// The results that are zeros in place of a gradient.
    std::vector<std::size_t> absent_gradients;
    /// The trace's last arguments and results are the presences of gradients among the others.
    std::vector<std::size_t> results_with_presence;
    bool takes_presences = false;
    /// Where a front end saw a size being pinned, for the log.
    std::string pin_origin;
    std::uint64_t last_use = 0;
    bool is_outdated = false;
  };

  /// Why a trace that fits a call's sizes will not do.
  struct Refusal {
    /// Such as "the attribute 'rate' changed".
    std::string reason;
    /// Whether it was made for a state that has passed. Few such are kept, as they keep it alive.
    bool is_outdated = false;
  };
  /// A front end's own guards. The call's sizes are bound, and their scope is open.
  using Objection = std::function<std::optional<Refusal>(Entry&)>;

  explicit TraceCache(CompileOptions options, std::string name = "a function");

  /// A trace for the call, with the call's sizes bound, or null. In that case `add` logs why.
  std::shared_ptr<Entry> find(const Call& call, const Objection& objection = nullptr);
  /// Traces the function for the call, and compiles it. If that throws, nothing is kept.
  std::shared_ptr<Entry> add(const Call& call, const TracedFunction& function,
                             std::shared_ptr<void> record = nullptr);
  /// Starts the work of the entry that was last found or added for the call, and does not wait.
  /// `function`, which may be null, is only used to name a batch that fits, when memory runs out.
  Tensors run(Entry& entry, const Call& call, const TracedFunction& function);
  /// Notes the integers of a call that runs uncompiled, so that the first trace knows what varies.
  void observe(const Call& call);
  void forget(const Entry& entry);

  /// What decides which sizes vary. A cache that loads it chooses programs as the one that saved it
  /// would. Its traces are kept, and serve where that one would make the same.
  Tensor save_history() const;
  void load_history(const Tensor& stored);
  /// The same, but what it knows of calls that the other never met stays as it is.
  void merge_history(const Tensor& stored);

  /// Every trace, the last used first.
  std::vector<std::shared_ptr<Entry>> entries() const;

 private:
  /// The traces of calls that differ only in their integers, or in the state that they meet.
  struct Family {
    SizeHistory history;
    /// The last used comes first.
    std::vector<std::shared_ptr<Entry>> entries = {};
    /// Whether the history was replaced, so that it may lack the very patterns of the entries.
    bool has_orphans = false;
  };

  void describe_call(const Call& call);
  Family& family_of(const Call& call);
  SizeHistory::Pattern pattern_for(const Family& family, const Call& call) const;
  void adopt_orphans(Family& family, const Call& call);
  void take_history(SizeHistory::ByName stored, bool keeps_others);
  bool accepts(Entry& entry, const Objection& objection);
  void log_new_trace(const Entry& entry, const std::string& reason) const;
  std::string explain_miss(const Family& family) const;
  void evict(const Family& family);
  std::string advise_on_batch(const Call& call, const TracedFunction& function) const;

  CompileOptions options_;
  std::string name_;
  std::unordered_map<std::string, Family> families_;
  /// Loaded for families that have had no call yet, by the hashes of their keys.
  SizeHistory::ByName loaded_;
  std::uint64_t calls_ = 0;
  /// Of the last call. They are members so that a call allocates nothing.
  std::string key_;
  Integers integers_;
  /// Why the last `find` refused a trace that had the right sizes.
  std::string refusal_;
};

}  // namespace winesap
