/// What copies of an optimizer share: its options, its moments and its counts of steps.
///
/// A step pays only for the freedom that a program uses. An option is a constant in the graph until
/// it first changes, and parameters share one count until they first miss a step. Either event has
/// compiled functions trace again, once.
#pragma once

#include <optional>

#include "winesap/ops/elementwise.hpp"
#include "winesap/optim.hpp"

namespace winesap::optim {

/// An option as an update rule sees it. `tensor` is undefined while the option is a constant.
struct Hyperparameter {
  double number;
  Tensor tensor;

  Operand value() const { return tensor.defined() ? Operand(tensor) : Operand(number); }
  /// 1 minus the value.
  Operand complement() const;
  bool is_always_zero() const { return !tensor.defined() && number == 0; }
  /// `used`, or `unused` whenever the option is 0.
  Tensor unless_zero(const Tensor& used, const Tensor& unused) const;
};

class OptimizerState : public std::enable_shared_from_this<OptimizerState> {
 public:
  /// A flag chooses between forms of the rule, so it is always a constant.
  enum class Range : std::uint8_t { NotNegative, Fraction, ProperFraction, Flag };

  OptimizerState(Variables parameters, const Variable& lr, const Variable& initial_lr,
                 Variable steps);

  void add_option(const std::string& name, double value, Range range = Range::NotNegative);
  bool has_option(std::string_view name) const;
  /// The options other than the rate, as the optimizer was made with them.
  std::map<std::string, double> first_options() const;
  bool flag(std::string_view name) { return hyperparameter(name).number != 0; }
  Hyperparameter hyperparameter(std::string_view name);
  /// Waits for the device if the option was last set there.
  double read_option(std::string_view name);
  void set_option(std::string_view name, double value);
  /// Sets an option to a scalar that is computed on the device.
  void assign_option(std::string_view name, const Tensor& value);
  /// Makes the option a variable, if it is not one yet.
  Variable option_variable(std::string_view name);

  /// The rate that a new scheduler starts from. From then on, setting "lr" leaves it alone.
  Variable attach_scheduler();
  /// Has later schedulers start from `rate`. Earlier ones keep their own.
  void start_schedulers_at(double rate);

  /// Adds a variable for each parameter. With an `option`, they are made once that is not 0.
  void add_slot(const std::string& name, double initial = 0, const std::string& option = "");
  /// Empty until the variables are made.
  const Variables& slot(std::string_view name) const;
  /// The parameter at `index`, and its variable of each slot.
  Variables variables_of(std::size_t index) const;
  /// All that a step may have changed. It leaves out frozen parameters' moments, which need no
  /// memory until they are evaluated.
  Variables variables_in_use() const;

  /// Has only those steps count at which `option` is not 0.
  void count_only_with(const std::string& option) { counted_option_ = option; }
  /// Counts a step for each parameter with a defined gradient, and a true or undefined condition.
  void count_step(const Tensors& gradients, const Tensors& conditions);
  /// For each defined gradient, the scalars that the elementwise `function` makes of its
  /// parameter's count. It is called at most twice, however many parameters there are.
  std::vector<Tensors> map_counts(const Tensors& gradients,
                                  const std::function<Tensors(const Tensor&)>& function);

  nn::StateDict save();
  void load(nn::StateDict state);

 private:
  struct Option {
    std::string name;
    Range range;
    /// What the optimizer was made with.
    double first;
    /// The last value from the host, and its upload, which the variable holds unless it has been
    /// assigned to since.
    double number;
    Tensor uploaded = {};
    std::optional<Variable> variable = std::nullopt;
  };
  struct Slot {
    std::string name;
    double initial;
    std::string option;
    Variables variables = {};
  };

  Option& find_option(std::string_view name);
  void make_slots_for(const std::string& option);
  Variables new_variables(const Slot& slot) const;
  Tensor upload(double value) const;
  void note_lagging(const std::vector<std::int64_t>& missed);
  std::map<std::string, double> take_options(nn::StateDict& state);
  void guard_form();
  void change_form();

  Variables parameters_;
  Variable lr_;
  Variable steps_;
  /// How many of the steps each parameter has missed, and whether that may be above 0.
  Variable missed_steps_;
  std::vector<bool> lags_;
  std::string counted_option_;
  std::vector<Option> options_;
  std::vector<Slot> slots_;
  std::optional<Variable> schedule_start_;
  /// Grows whenever a step's graph would come out differently.
  std::int64_t form_ = 0;
};

struct OptimizerAccess {
  static OptimizerState& state(const Optimizer& optimizer) { return *optimizer.state_; }
};

}  // namespace winesap::optim
