/// Rematerializes large results that a training loop holds and seldom reads, such as the logits in
/// `out = model(**batch)`. The step stores their small operands instead, and their few records go
/// on the tape again if they are ever used. Everything here needs the graph lock and the GIL.
#pragma once

#include "pending.hpp"

namespace winesap::python::pytorch {

class Recipes {
 public:
  struct Recipe {
    std::weak_ptr<Cell> result;
    /// Where `work.cells` has room for the result.
    std::size_t place = 0;
    Pending::Remainder work;
  };

  /// Takes such results off a tape that is about to run. Once it has, give them to `keep`.
  static std::vector<Recipe> withhold(Pending& tape);
  void keep(std::vector<Recipe> recipes);

  /// Puts the cell's recipe on the tape, if it has one.
  void revive(const Cell& cell, Pending& tape) {
    if (!all_.empty() && !cell.slot && !cell.array.defined()) append_recipe(cell, tape);
  }
  /// Frees the operands of results that are gone.
  void prune();

 private:
  void append_recipe(const Cell& cell, Pending& tape);

  /// No cell owns its recipe, since cells also die without the GIL.
  std::vector<Recipe> all_;
};

}  // namespace winesap::python::pytorch
