#include <algorithm>
#include <map>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// A letter for each axis. The axes under "..." get characters below all letters, counted from the
/// right, so that they line up as in broadcasting.
using Labels = std::string;
constexpr char kPastHiddenLabels = 'A';

bool has_label(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels labels_where(const Labels& labels, const Labels& others, bool shared) {
  Labels chosen;
  for (const char label : labels) {
    if (has_label(others, label) == shared) chosen += label;
  }
  return chosen;
}

struct Factor {
  Tensor values;
  Labels labels;

  Axes axes_of(const Labels& wanted) const {
    Axes axes;
    for (const char label : wanted) axes.push_back(static_cast<int>(labels.find(label)));
    return axes;
  }
  Shape lengths_of(const Labels& wanted) const { return pick(values.shape(), axes_of(wanted)); }

  /// Three axes, one for each group of labels.
  Tensor merged(const Labels& batch, const Labels& rows, const Labels& columns) const {
    return reshape(permute_dims(values, axes_of(batch + rows + columns)),
                   {element_count(lengths_of(batch)), element_count(lengths_of(rows)),
                    element_count(lengths_of(columns))});
  }

  void sum_all_but(const Labels& kept) {
    values = astype(sum(values, axes_of(labels_where(labels, kept, false))), values.dtype());
    labels = labels_where(labels, kept, true);
  }

  /// A repeated label means a diagonal: every (length + 1)th element of the two axes together.
  void take_diagonals() {
    for (int axis = values.ndim() - 1; axis > 0; --axis) {
      const char label = labels[axis];
      const auto first = static_cast<int>(labels.find(label));
      if (first == axis) continue;
      const Tensor square = flatten(moveaxis(moveaxis(values, axis, -1), first, -1), -2);
      const Size length = values.length(axis);
      const int last = square.ndim() - 1;
      const Strided diagonal{Shape(square.ndim(), 0),
                             with_length(Shape(square.ndim(), 1), last, length + 1)};
      values = moveaxis(
          make_tensor({Op::Slice, {square}, diagonal, with_length(square.shape(), last, length)}),
          -1, first);
      labels.erase(axis, 1);
    }
  }
};

Factor contract(Factor a, Factor b, const Labels& needed) {
  a.sum_all_but(needed + b.labels);
  b.sum_all_but(needed + a.labels);
  const Labels shared = labels_where(a.labels, b.labels, true);
  const Labels batch = labels_where(shared, needed, true);
  const Labels inner = labels_where(shared, needed, false);
  const Labels rows = labels_where(a.labels, shared, false);
  const Labels columns = labels_where(b.labels, shared, false);
  return {reshape(matmul(a.merged(batch, rows, inner), b.merged(batch, inner, columns)),
                  joined(a.lengths_of(batch + rows), b.lengths_of(columns))),
          batch + rows + columns};
}

class Equation {
 public:
  Equation(std::string_view written, const Tensors& operands) : written_(written) {
    std::erase(written_, ' ');
    const std::size_t arrow = written_.find("->");
    std::string inputs = written_.substr(0, arrow) + ",";
    if (std::ranges::count(inputs, ',') != std::ssize(operands)) {
      refuse(text("does not have a term for each of {} operands", operands.size()));
    }
    for (const Tensor& operand : operands) {
      add_factor(inputs.substr(0, inputs.find(',')), operand);
      inputs.erase(0, inputs.find(',') + 1);
    }
    output_ =
        arrow == Labels::npos ? implicit_output() : explicit_output(written_.substr(arrow + 2));
  }

  Tensor evaluate() const {
    Factor product = prepared(0);
    for (std::size_t next = 1; next < factors_.size(); ++next) {
      product = contract(product, prepared(next), output_ + labels_from(next + 1));
    }
    product.sum_all_but(output_);
    return permute_dims(product.values, product.axes_of(output_));
  }

 private:
  [[noreturn]] void refuse(const std::string& fault) const {
    throw ShapeError(text("einsum: \"{}\" {}", written_, fault));
  }

  Labels parse_term(Labels term, int hidden_axes) const {
    const std::size_t dots = term.find("...");
    if (dots != Labels::npos) term.erase(dots, 3);
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    if (!std::ranges::all_of(term, is_letter)) refuse("may hold only letters and one ... a term");
    for (int place = 1; dots != Labels::npos && place <= hidden_axes; ++place) {
      term.insert(dots, 1, static_cast<char>(kPastHiddenLabels - place));
    }
    return term;
  }

  void add_factor(const std::string& term, const Tensor& operand) {
    const int hidden_axes = operand.ndim() - static_cast<int>(parse_term(term, 0).size());
    const Labels labels = parse_term(term, hidden_axes);
    if (std::ssize(labels) != operand.ndim()) {
      refuse(
          text("has the term \"{}\" for an operand of shape {}", term, to_string(operand.shape())));
    }
    most_hidden_axes_ = std::max(most_hidden_axes_, hidden_axes);
    for (int axis = 0; axis < operand.ndim(); ++axis) {
      Size& length = lengths_.try_emplace(labels[axis], 1).first->second;
      if (length == 1) length = operand.length(axis);
      if (operand.length(axis) != 1 && operand.length(axis) != length) {
        refuse(text("needs a length of {} at axis {} of {}", length, axis,
                    to_string(operand.shape())));
      }
    }
    dtype_ = promote_types(dtype_, operand.dtype());
    factors_.push_back({operand, labels});
  }

  Labels labels_from(std::size_t first) const {
    Labels labels;
    for (std::size_t i = first; i < factors_.size(); ++i) labels += factors_[i].labels;
    return labels;
  }

  Labels implicit_output() const {
    Labels output;
    for (const auto& entry : lengths_) {
      const char label = entry.first;
      if (label < kPastHiddenLabels || std::ranges::count(labels_from(0), label) == 1)
        output += label;
    }
    return output;
  }

  Labels explicit_output(const std::string& term) const {
    Labels output = parse_term(term, most_hidden_axes_);
    for (const char label : output) {
      if (lengths_.contains(label) && std::ranges::count(output, label) == 1) continue;
      refuse(text("repeats {} in its output, or has it in no operand", label));
    }
    return output;
  }

  Factor prepared(std::size_t position) const {
    Factor factor = factors_[position];
    Shape shape;
    for (const char label : factor.labels) shape.push_back(lengths_.at(label));
    factor.values = broadcast_to(astype(factor.values, dtype_), shape);
    factor.take_diagonals();
    return factor;
  }

  std::string written_;
  std::vector<Factor> factors_;
  std::map<char, Size> lengths_;
  int most_hidden_axes_ = 0;
  DType dtype_ = DType::Bool;
  Labels output_;
};

}  // namespace

Tensor einsum(std::string_view equation, const Tensors& operands) {
  return Equation(equation, operands).evaluate();
}

}  // namespace winesap
