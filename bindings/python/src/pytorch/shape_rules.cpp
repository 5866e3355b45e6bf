#include "shape_rules.hpp"

#include <algorithm>

#include "graph/scopes.hpp"

namespace winesap::python::pytorch {
namespace {

/// A rule costs no kernels, so its range is wide. It has an end so that no product overflows.
constexpr std::int64_t kMostGrowth = 16;

/// Drops writes to variables, such as the counter of a random generator.
class InferenceScope : public TransformScope {
 public:
  void write(const Variable& /*variable*/, const Tensor& /*value*/) override {}

 private:
  bool traces() const override { return true; }

  SymbolicScope nothing_runs_;
};

}  // namespace

ShapeRule::ShapeRule(const Integers& sizes, const std::vector<bool>& vary, const Inference& infer)
    : sizes_(sizes), symbol_of_(sizes.size(), kFixed) {
  const Shape given = make_symbols(vary);
  const Symbols::Scope formulas(symbols_.get());
  const InferenceScope scope;
  formulas_ = infer(given);
  for (const Size result : formulas_) results_.push_back(result.current());
}

Shape ShapeRule::make_symbols(const std::vector<bool>& vary) {
  Shape given(sizes_);
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (!vary[i] || sizes_[i] < 2) continue;
    const auto first =
        std::ranges::find(first_of_, sizes_[i], [&](std::size_t index) { return sizes_[index]; });
    symbol_of_[i] = static_cast<int>(first - first_of_.begin());
    if (first != first_of_.end()) {
      given[i] = given[*first];
      continue;
    }
    if (!symbols_) symbols_ = Symbols::make();
    first_of_.push_back(i);
    given[i] = symbols_->add(sizes_[i], 2, sizes_[i] * kMostGrowth);
  }
  return given;
}

const Integers* ShapeRule::apply(const Integers& sizes) {
  if (sizes == sizes_) return &results_;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const int symbol = symbol_of_[i];
    if (sizes[i] != (symbol == kFixed ? sizes_[i] : sizes[first_of_[symbol]])) return nullptr;
  }
  Integers values;
  values.reserve(first_of_.size());
  for (const std::size_t first : first_of_) values.push_back(sizes[first]);
  if (!symbols_->bind(values)) return nullptr;
  const Symbols::Scope formulas(symbols_.get());
  std::ranges::transform(formulas_, results_.begin(), &Size::current);
  sizes_ = sizes;
  return &results_;
}

}  // namespace winesap::python::pytorch
