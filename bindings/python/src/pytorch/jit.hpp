/// Runs work uncompiled at first, and through the trace cache once it has come back.
#pragma once

#include "pytorch.hpp"
#include "runtime/trace_cache.hpp"
#include "support/recent_cache.hpp"

namespace winesap::python::pytorch {

/// It needs the graph lock, and gives up the GIL while it compiles or runs.
class Jit {
 public:
  /// The last two are for slight work, which leaves the rule for the rest as it is.
  enum class Compile : std::uint8_t {
    AtOnce,
    /// For work that is expected to come back: at once, unless many structures have been compiled.
    Expectantly,
    WhenWorthwhile,
    OnReturn,
    WhenFrequent,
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
  };

  /// Arrays, and sizes.
  using Results = std::pair<Tensors, Shape>;
  /// Builds the graph. Each of the numbers is a float or an array.
  using Function =
      std::function<Results(const Tensors& inputs, const Shape& integers, const nb::list& numbers)>;

  explicit Jit(std::string name);

  /// Starts the work, and does not wait for it.
  Results run(Work work, const Function& function);

 private:
  /// What the calls with one structure have shown.
  struct History {
    /// Stands for the structure, which may be long, in the trace cache.
    std::string key;
    std::int64_t runs = 0;
    bool is_compiled = false;
    std::vector<double> first_numbers;
    std::vector<bool> is_data;
    std::size_t data_count = 0;
    /// The numbers, as the last input of the program.
    Tensor data;
  };

  History& note(Work& work);
  bool should_compile(History& history, Compile compile);
  Results run_compiled(History& history, const Work& work, const Function& function);

  static constexpr std::size_t kMostStructures = 256;
  RecentCache<History> histories_{kMostStructures};
  TraceCache traces_;
  std::uint64_t structures_seen_ = 0;
  std::size_t structures_compiled_ = 0;
};

}  // namespace winesap::python::pytorch
