/// The bounded symbols of one trace, the formulas that are built on them, and the guards that say
/// for which of their values the trace holds.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "graph/sizes.hpp"

namespace winesap {

class Formulas;

/// A Size is a formula only while a `Scope` of its symbols is open, on any thread. At other times
/// it is the plain integer that it was in the first call, so one that escapes a trace does no harm.
/// Using it after its symbols are gone throws UsageError.
class Symbols : public std::enable_shared_from_this<Symbols> {
 public:
  class Scope {
   public:
    /// Null opens nothing.
    explicit Scope(Symbols* symbols) : symbols_(symbols) {
      if (symbols_ != nullptr) ++symbols_->open_scopes_;
    }
    ~Scope() {
      if (symbols_ != nullptr) --symbols_->open_scopes_;
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Symbols* symbols_;
  };

  static std::shared_ptr<Symbols> make();
  /// Null for a plain integer.
  static std::shared_ptr<Symbols> of(Size size);
  ~Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;

  bool is_open() const { return open_scopes_ > 0; }

  /// A new symbol that is `value` now, and may be any from `lowest` to `highest`.
  Size add(std::int64_t value, std::int64_t lowest, std::int64_t highest);

  /// Gives each symbol its next value, in the order of `add`, if that breaks no bound and no guard.
  /// Otherwise nothing changes, and `objection`, if given, is told which was broken.
  bool bind(std::span<const std::int64_t> values, std::string* objection = nullptr);
  /// Changes whenever the values do.
  std::uint64_t binding() const { return binding_; }

  /// Ties the trace to the present value of `size`, or, if a scope is open, of every symbol.
  std::int64_t pin(Size size);
  void pin_all();
  /// Whether some symbol can take no other value, and whether none can.
  bool has_pins() const;
  bool is_fixed() const;
  /// Such as "s0 in 65..128, where s0 - 2*(s0 / 2) == 0".
  std::string describe() const;

 private:
  friend class Size;
  friend struct SizeAccess;
  explicit Symbols(std::uint32_t serial);

  std::uint32_t serial_;
  std::unique_ptr<Formulas> formulas_;
  std::atomic<int> open_scopes_ = 0;
  std::uint64_t binding_ = 1;
};

}  // namespace winesap
