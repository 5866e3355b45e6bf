#include "recipes.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace winesap::python::pytorch {
namespace {

/// 64 MiB of float32, from which the compiler makes logits a block at a time.
constexpr std::int64_t kLeastWithheldElements = std::int64_t{1} << 24U;
/// Enough for a product with its casts, a bias and a cap.
constexpr std::int64_t kMostRecipeWeight = 12;

struct Derivation {
  Selection records;
  /// What those read and do not make.
  std::set<Slot> operands;
};

bool is_repeatable(const Record& record) {
  return record.backward_pass == kNoBackwardPass && record.instruction->targets.empty() &&
         !record.instruction->makes_blank;
}

/// Follows the result back through the values that are over half as large.
std::optional<Derivation> derivation_of(const Pending& tape, Slot result) {
  const Code& code = tape.code();
  Derivation found{Selection(code.records.size()), {}};
  std::int64_t weight = 0;
  for (std::set<Slot> wanted{result}; !wanted.empty();) {
    const Slot slot = wanted.extract(std::prev(wanted.end())).value();
    if (slot >= 0 && found.records[tape.value(slot).record]) continue;
    if (slot < 0 || 2 * tape.value(slot).elements <= tape.value(result).elements) {
      found.operands.insert(slot);
      continue;
    }
    const Record& record = code.records[tape.value(slot).record];
    weight += record.instruction->weight;
    if (weight > kMostRecipeWeight || !is_repeatable(record)) return std::nullopt;
    found.records[tape.value(slot).record] = true;
    wanted.insert(code.operands_of(record).begin(), code.operands_of(record).end());
  }
  return found;
}

/// A revived recipe reads only inputs, so no result is withheld twice.
bool is_worthwhile(const Pending& tape, Slot result, const std::set<Slot>& operands) {
  const auto add = [&](std::int64_t total, Slot slot) {
    if (slot >= 0) return total + tape.value(slot).elements;
    return total + (tape.is_kept(slot) ? 0 : tape.inputs()[-slot - 1].size());
  };
  const std::int64_t stored =
      std::accumulate(operands.begin(), operands.end(), std::int64_t{0}, add);
  return !operands.empty() && *operands.rbegin() >= 0 && 2 * stored <= tape.value(result).elements;
}

}  // namespace

std::vector<Recipes::Recipe> Recipes::withhold(Pending& tape) {
  std::vector<Recipe> recipes;
  if (tape.backward_end.index == 0) return recipes;
  std::set<Slot> stored;
  for (Slot slot = tape.code().slot_count(); slot-- > 0;) {
    const Pending::Value& value = tape.value(slot);
    if (value.elements < kLeastWithheldElements || value.is_awaited || stored.contains(slot))
      continue;
    std::optional<Derivation> found = tape.is_kept(slot) ? derivation_of(tape, slot) : std::nullopt;
    if (!found || !is_worthwhile(tape, slot, found->operands)) continue;
    stored.insert(found->operands.begin(), found->operands.end());
    const std::shared_ptr<Cell> cell = tape.cell_of(slot);
    cell->slot.reset();
    recipes.push_back(
        {cell, slot + tape.inputs().size(), tape.copy_records(std::move(found->records))});
  }
  return recipes;
}

void Recipes::keep(std::vector<Recipe> recipes) {
  for (Recipe& recipe : recipes) {
    // An operand's cell may be a tensor's, which can be overwritten.
    for (std::shared_ptr<Cell>& operand : recipe.work.cells) {
      if (!operand) continue;
      const Tensor array = operand->array;
      operand = std::make_shared<Cell>();
      operand->array = array;
    }
    all_.push_back(std::move(recipe));
  }
}

void Recipes::prune() {
  std::erase_if(all_, [](const Recipe& recipe) {
    const std::shared_ptr<Cell> cell = recipe.result.lock();
    return !cell || cell->slot || cell->array.defined();
  });
}

void Recipes::append_recipe(const Cell& cell, Pending& tape) {
  const auto found = std::ranges::find(
      all_, &cell, [](const Recipe& recipe) -> const Cell* { return recipe.result.lock().get(); });
  if (found == all_.end()) return;
  found->work.cells[found->place] = found->result.lock();
  tape.take_over(found->work);
  all_.erase(found);
}

}  // namespace winesap::python::pytorch
