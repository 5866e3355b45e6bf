/// Runs work uncompiled at first, and through the trace cache once it has come back.
///
/// Compiled work may round otherwise than uncompiled work, and so may a program in which a number
/// is a constant. Those choices follow from a history that can be saved, never from what happens to
/// be compiled, so a run that resumes with it keeps its bits.
#pragma once

#include <map>
#include <tuple>

#include "pytorch.hpp"
#include "runtime/trace_cache.hpp"
#include "support/recent_cache.hpp"

namespace winesap::python::pytorch {

/// It needs the graph lock, and gives up the GIL while it compiles or runs.
class Jit {
 public:
  enum class Compile : std::uint8_t {
    AtOnce,
    /// For work that should come back: at once, unless many structures have been compiled.
    Expectantly,
    WhenWorthwhile,
    /// These two are for slight work, which leaves the rule for the rest as it is.
    OnReturn,
    WhenFrequent,
  };

  /// When in a run of training some work comes.
  enum class Phase : std::uint8_t { FirstStep, FirstResumedStep, Later };

  /// What a structure is in every process.
  struct Identity {
    std::string name;
    /// It is kept for the caller. See `outlines`.
    std::vector<std::uint32_t> outline = {};
  };

  struct Work {
    /// Equal for work that differs only in its elements, sizes, integers and numbers.
    std::string structure;
    /// To be overwritten in place, an input must have no other owner.
    Tensors& inputs;
    std::span<const std::int64_t> integers;
    /// One that has always had the same value is a constant of the program. One that has changed,
    /// as a step size does, is data.
    std::span<const double> numbers;
    /// The inputs that the last results replace.
    std::span<const std::size_t> donated;
    Compile compile = Compile::WhenWorthwhile;
    /// These two are as in `TraceCache::Call`.
    bool widens_sizes = false;
    EarlyRead* early = nullptr;
    /// Called for a new structure. Without it, the structure is its own name.
    std::function<Identity()> identify = nullptr;
    Phase phase = Phase::Later;
    /// Called for new work up to the first step: whether a resumed process may do it again, as it
    /// does with the preparation of data. Such work starts afresh there, so it runs as it did here.
    std::function<bool()> may_be_setup = nullptr;
    /// Whether a structure that has no history gets none, and runs uncompiled.
    bool is_one_off = false;
  };

  /// Arrays, and sizes.
  using Results = std::pair<Tensors, Shape>;
  /// Builds the graph. Each of the numbers is a float or an array.
  using Function =
      std::function<Results(const Tensors& inputs, const Shape& integers, const nb::list& numbers)>;

  explicit Jit(std::string name);

  /// Starts the work, and does not wait for it.
  Results run(Work work, const Function& function);

  /// Those that are not empty, the last used first. They hold until the next call of another kind.
  std::vector<const std::vector<std::uint32_t>*> outlines() const;

  /// For each structure, the last used last: its name, runs, whether it is compiled, the bits of
  /// its first numbers, which of them are data, its outline, its setup phase and its restarts.
  using SavedHistory =
      std::tuple<std::string, std::int64_t, bool, std::vector<std::uint64_t>, std::vector<bool>,
                 std::vector<std::uint32_t>, std::optional<int>, std::int64_t>;
  /// Those, how many structures have been compiled, and the history of sizes.
  using Saved = std::tuple<std::vector<SavedHistory>, std::size_t, std::string>;
  Saved save() const;
  /// Programs are kept, and so are the histories of structures that `saved` has not met.
  void load(const Saved& saved);

 private:
  struct Structure {
    Identity identity;
    /// Tells its programs from those of another structure with the same name.
    std::uint64_t serial = 0;
  };

  /// What the calls with one name have shown.
  struct History {
    std::int64_t runs = 0;
    bool is_compiled = false;
    std::vector<std::uint64_t> first_numbers = {};
    std::vector<bool> is_data = {};
    std::vector<std::uint32_t> outline = {};
    std::uint64_t last_use = 0;
    /// For work that may be setup: the latest phase that it has come in.
    std::optional<Phase> setup_phase = std::nullopt;
    std::int64_t restarts = 0;
    /// Whether it has not run since it was loaded.
    bool is_loaded = false;
    /// Names the history of its sizes. It is empty until the work runs.
    std::string key = {};
    /// Stands for the numbers that are constants. It is empty until a program needs it.
    std::string constants = {};
    /// The numbers, as the last input of the program.
    Tensor data = {};
  };

  const Structure& structure_of(Work& work);
  History& note(const Identity& identity, const Work& work);
  static void restart_if_setup(History& history, Phase phase);
  void make_room();
  std::vector<const std::pair<const std::string, History>*> by_last_use() const;
  bool should_compile(History& history, Compile compile);
  Results run_compiled(const Structure& structure, History& history, const Work& work,
                       const Function& function);

  static constexpr std::size_t kMostStructures = 256;
  RecentCache<Structure> structures_{kMostStructures};
  std::map<std::string, History> histories_;
  TraceCache traces_;
  std::uint64_t calls_ = 0;
  std::size_t structures_compiled_ = 0;
};

}  // namespace winesap::python::pytorch
