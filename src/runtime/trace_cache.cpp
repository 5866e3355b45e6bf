#include "runtime/trace_cache.hpp"

#include <algorithm>
#include <utility>

#include "runtime/budget.hpp"
#include "support/environment.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"
#include "transforms/backward.hpp"
#include "winesap/error.hpp"
#include "winesap/ops/autocast.hpp"

namespace winesap {
namespace {

constexpr std::size_t kMostTraces = 256;
constexpr std::size_t kMostOutdatedTraces = 4;

std::atomic<std::int64_t> traces_made = 0;

/// The arguments, and then the presence of each that has one.
Tensors with_presences(const Tensors& arguments) {
  Tensors all = arguments;
  for (const Tensor& argument : arguments) {
    if (const Tensor presence = presence_of(argument); presence.defined()) all.push_back(presence);
  }
  return all;
}

/// Gradients that are absent, or may be, stay such, as arguments and as results.
Tensors call_with_absent_gradients(const TraceCache::TracedFunction& function, Tensors placeholders,
                                   const TraceCache::Call& call, TraceCache::Entry& entry) {
  std::size_t next = call.arguments.size();
  entry.takes_presences = placeholders.size() > next;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    if (!has_gradient(call.arguments[i])) placeholders[i] = absent_gradient_like(placeholders[i]);
    if (presence_of(call.arguments[i]).defined())
      placeholders[i] = with_presence(placeholders[i], placeholders[next++]);
  }
  placeholders.resize(call.arguments.size());
  const Shape& sizes = entry.sizes.sizes();
  const Tensors results =
      function(placeholders, {sizes.end() - std::ssize(call.integers), sizes.end()});
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!has_gradient(results[i])) entry.absent_gradients.push_back(i);
    if (presence_of(results[i]).defined()) entry.results_with_presence.push_back(i);
  }
  return with_presences(results);
}

void restore_absent_gradients(const TraceCache::Entry& entry, Tensors& results) {
  for (const std::size_t i : entry.absent_gradients) results[i] = absent_gradient_like(results[i]);
  const std::size_t count = results.size() - entry.results_with_presence.size();
  std::size_t next = count;
  for (const std::size_t i : entry.results_with_presence)
    results[i] = with_presence(results[i], results[next++]);
  results.resize(count);
}

char gradient_kind(const Node& argument) {
  if (argument.absent_gradient) return '!';
  return argument.gradient_presence.defined() ? '?' : ' ';
}

/// Growing an arena takes a GPU's driver longer than a step, so it starts at the largest sizes
/// seen.
void reserve_for_history(TraceCache::Entry& entry, const SizeHistory& history,
                         const Integers& now) {
  const Symbols::Scope open(entry.sizes.symbols().get());
  for (const Integers& call : history.calls()) {
    if (entry.sizes.pattern()->fits(call) && entry.sizes.bind(call))
      entry.trace->plan().reserve_arena();
  }
  entry.sizes.bind(now);
}

}  // namespace

CompileStats compile_stats() {
  return {traces_made, Trace::program_count(), compiled_kernel_count()};
}

TraceCache::TraceCache(CompileOptions options, std::string name)
    : options_(std::move(options)), name_(std::move(name)) {}

void TraceCache::describe_call(const Call& call) {
  const std::array counts{call.arguments.size(), call.integers.size()};
  key_.assign(reinterpret_cast<const char*>(counts.data()), sizeof(counts));
  key_.append(default_device().id()).push_back(static_cast<char>(autocast_dtype()));
  integers_.clear();
  for (const Tensor& argument : call.arguments) {
    const Node& node = node_of(argument);
    key_.append(node.device.id()).push_back(gradient_kind(node));
    key_.push_back(static_cast<char>(node.dtype));
    key_.push_back(static_cast<char>(node.shape.size()));
    for (const Size length : node.shape) integers_.push_back(length);
  }
  key_.append(call.key);
  integers_.insert(integers_.end(), call.integers.begin(), call.integers.end());
}

std::shared_ptr<TraceCache::Entry> TraceCache::find(const Call& call, const Objection& objection) {
  Family& family = family_of(call);
  refusal_.clear();
  if (family.has_orphans) adopt_orphans(family, call);
  const SizePattern* const pattern = family.history.find(integers_).get();
  std::vector<std::shared_ptr<Entry>>& entries = family.entries;
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    const bool is_candidate =
        (*entry)->sizes.pattern() == pattern && (*entry)->variant == call.variant;
    if (!is_candidate || !accepts(**entry, objection)) continue;
    (*entry)->last_use = ++calls_;
    family.history.count_use((*entry)->sizes, integers_);
    std::rotate(entries.begin(), entry, entry + 1);
    return entries.front();
  }
  return nullptr;
}

SizeHistory::Pattern TraceCache::pattern_for(const Family& family, const Call& call) const {
  const bool fixes_sizes = call.fixes_sizes || !options_.vary_sizes;
  const SizeHistory::Pattern& known = family.history.find(integers_);
  if (known && (!fixes_sizes || known->is_fixed())) return known;
  return family.history.propose(integers_, fixes_sizes, call.widens_sizes);
}

void TraceCache::adopt_orphans(Family& family, const Call& call) {
  const SizeHistory::Pattern pattern = pattern_for(family, call);
  for (const std::shared_ptr<Entry>& entry : family.entries) {
    if (entry->sizes.pattern() == pattern.get() || *entry->sizes.pattern() != *pattern) continue;
    entry->sizes.adopt(pattern);
    family.history.keep(pattern);
  }
}

bool TraceCache::accepts(Entry& entry, const Objection& objection) {
  if (!entry.sizes.bind(integers_)) return false;
  const Symbols::Scope open(entry.sizes.symbols().get());
  std::optional<Refusal> refusal;
  if (!entry.guards.hold()) {
    refusal = {"a module or a variable has changed", true};
  } else if (objection) {
    refusal = objection(entry);
  }
  entry.is_outdated = refusal && refusal->is_outdated;
  if (refusal && refusal_.empty()) refusal_ = std::move(refusal->reason);
  return !refusal;
}

std::shared_ptr<TraceCache::Entry> TraceCache::add(const Call& call, const TracedFunction& function,
                                                   std::shared_ptr<void> record) {
  if (TransformScope::innermost() != nullptr) {
    throw UsageError("compile: a function cannot be inspected inside compile, grad or cond");
  }
  const Family& known = family_of(call);
  const std::string reason = log_enabled(LogLevel::Info) ? explain_miss(known) : "";
  const SizeHistory::Pattern pattern = pattern_for(known, call);

  const auto entry = std::make_shared<Entry>();
  entry->record = std::move(record);
  entry->variant = call.variant;
  entry->sizes = TracedSizes(pattern, integers_);
  const auto traced = [&](const Tensors& placeholders) {
    return call_with_absent_gradients(function, placeholders, call, *entry);
  };
  entry->guards.record([&] {
    entry->trace =
        std::make_unique<Trace>(traced, with_presences(call.arguments), options_,
                                entry->sizes.symbols(), entry->sizes.sizes(), call.donated);
  });
  ++traces_made;
  entry->last_use = ++calls_;
  if (!reason.empty()) log_new_trace(*entry, reason);

  Family& family = family_of(call);
  if (!pattern->is_fixed()) reserve_for_history(*entry, family.history, integers_);
  family.history.keep(pattern);
  family.history.count_use(entry->sizes, integers_);
  family.entries.insert(family.entries.begin(), entry);
  evict(family);
  return entry;
}

TraceCache::Family& TraceCache::family_of(const Call& call) {
  describe_call(call);
  if (const auto found = families_.find(key_); found != families_.end()) return found->second;
  if (families_.size() >= 2 * kMostTraces) {
    std::erase_if(families_, [](const auto& family) { return family.second.entries.empty(); });
  }
  SizeHistory history(integers_.size(), integers_.size() - call.integers.size());
  const auto loaded = loaded_.extract(content_name(key_));
  if (loaded && loaded.mapped().is_like(history)) history = std::move(loaded.mapped());
  return families_.emplace(key_, Family{std::move(history)}).first->second;
}

void TraceCache::observe(const Call& call) {
  Family& family = family_of(call);
  family.history.observe(integers_);
}

Tensor TraceCache::save_history() const {
  SizeHistory::ByName histories = loaded_;
  for (const auto& [key, family] : families_) {
    if (!family.history.calls().empty()) histories.emplace(content_name(key), family.history);
  }
  return SizeHistory::save(histories);
}

void TraceCache::load_history(const Tensor& stored) {
  if (TransformScope::innermost() != nullptr) {
    throw UsageError("compile: a function cannot load its state inside compile, grad or cond");
  }
  take_history(SizeHistory::load(stored), false);
}

void TraceCache::merge_history(const Tensor& stored) {
  take_history(SizeHistory::load(stored), true);
}

void TraceCache::take_history(SizeHistory::ByName stored, bool keeps_others) {
  if (keeps_others) stored.merge(loaded_);
  loaded_ = std::move(stored);
  for (auto& [key, family] : families_) {
    const auto loaded = loaded_.extract(content_name(key));
    const bool fits = loaded && loaded.mapped().is_like(family.history);
    if (!fits && keeps_others) continue;
    family.history = fits ? std::move(loaded.mapped()) : family.history.blank();
    family.has_orphans = !family.entries.empty();
  }
}

std::string TraceCache::explain_miss(const Family& family) const {
  if (!refusal_.empty()) return refusal_;
  if (family.entries.empty())
    return entries().empty() ? "" : "its arguments differ in more than their sizes";
  const SizePattern* const pattern = family.history.find(integers_).get();
  const auto alike = std::ranges::find(family.entries, pattern,
                                       [](const auto& entry) { return entry->sizes.pattern(); });
  Entry& last = alike == family.entries.end() ? *family.entries.front() : **alike;
  std::string reason = "its guards have changed";
  if (last.sizes.pattern()->fits(integers_, &reason) && last.sizes.bind(integers_, &reason) &&
      last.sizes.pattern() != pattern) {
    return "its sizes have settled";
  }
  return last.pin_origin.empty() ? reason : text("{}; {}", reason, last.pin_origin);
}

void TraceCache::log_new_trace(const Entry& entry, const std::string& reason) const {
  const std::shared_ptr<Symbols>& symbols = entry.sizes.symbols();
  log_line(LogLevel::Info, text("compiled {} again, as {}{}", name_, reason,
                                symbols ? "; now for " + symbols->describe() : ""));
}

std::vector<std::shared_ptr<TraceCache::Entry>> TraceCache::entries() const {
  std::vector<std::shared_ptr<Entry>> all;
  for (const auto& [key, family] : families_) {
    all.insert(all.end(), family.entries.begin(), family.entries.end());
  }
  std::ranges::sort(all, std::greater(), &Entry::last_use);
  return all;
}

void TraceCache::evict(const Family& family) {
  std::vector<std::shared_ptr<Entry>> outdated = family.entries;
  std::erase_if(outdated, [](const std::shared_ptr<Entry>& entry) { return !entry->is_outdated; });
  std::ranges::sort(outdated, std::greater(), &Entry::last_use);
  for (std::size_t i = kMostOutdatedTraces; i < outdated.size(); ++i) forget(*outdated[i]);
  if (const auto all = entries(); all.size() > kMostTraces) forget(*all.back());
}

void TraceCache::forget(const Entry& entry) {
  for (auto& [key, family] : families_) {
    std::erase_if(family.entries, [&](const auto& other) { return other.get() == &entry; });
  }
}

Tensors TraceCache::run(Entry& entry, const Call& call, const TracedFunction& function) {
  try {
    Tensors results = entry.takes_presences
                          ? entry.trace->replay(with_presences(call.arguments), call.early)
                          : entry.trace->replay(call.arguments, call.early);
    restore_absent_gradients(entry, results);
    entry.guards.repeat_effects();
    return results;
  } catch (const MemoryError& error) {
    rethrow_with_advice(error, *entry.trace, [&] {
      // A front end may remember its last trace of the function, so the next call must make
      // another.
      forget(entry);
      return advise_on_batch(call, function);
    });
  }
}

/// Takes the first axis of the first argument for the batch, and traces smaller ones.
std::string TraceCache::advise_on_batch(const Call& call, const TracedFunction& function) const {
  const Tensors& arguments = call.arguments;
  if (!function || arguments.empty() || arguments[0].ndim() == 0 || arguments[0].dim(0) < 2)
    return "";
  const std::int64_t batch_size = arguments[0].dim(0);
  const Shape integers(call.integers.begin(), call.integers.end());
  return name_largest_batch(batch_size, [&](std::int64_t smaller_size) {
    Tensors smaller;
    for (const Tensor& argument : arguments) {
      Shape shape = argument.shape();
      if (!shape.empty() && shape[0] % batch_size == 0) {
        shape[0] = shape[0] / batch_size * smaller_size;
      }
      smaller.push_back(make_constant(0, shape, argument.dtype(), argument.device()));
    }
    return Trace([&](const Tensors& given) { return function(given, integers); }, smaller,
                 options_);
  });
}

}  // namespace winesap
