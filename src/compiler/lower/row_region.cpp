#include "compiler/lower/row_region.hpp"

#include <algorithm>
#include <utility>

#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"

namespace winesap::compiler {
namespace {

using MaybeForm = std::optional<TableForm>;

bool is_same_selection(const RowSelection& a, const RowSelection& b) {
  return is_same(a.all, b.all) && is_same(a.selected, b.selected) &&
         is_same(a.placement.starts, b.placement.starts) &&
         is_same(a.placement.steps, b.placement.steps);
}

/// What a Slice or a Pad does to the axes beside `column_axis`.
RowSelection selection_by(const Node& view, int column_axis) {
  const bool is_slice = view.op == Op::Slice;
  const Shape& all = is_slice ? view.inputs[0].shape() : view.shape;
  const Shape& selected = is_slice ? view.shape : view.inputs[0].shape();
  Axes axes = other_axes({column_axis}, static_cast<int>(all.size()));
  std::erase_if(axes,
                [&](int axis) { return is_same(all[axis], 1) && is_same(selected[axis], 1); });
  const auto& placement = view.get<Strided>();
  return {pick(all, axes),
          pick(selected, axes),
          {pick(placement.starts, axes), pick(placement.steps, axes)}};
}

bool selects_all(const RowSelection& rows) {
  const std::size_t rank = rows.all.size();
  return is_same_selection(rows, {rows.all, rows.all, {Shape(rank, 0), Shape(rank, 1)}});
}

/// A value of each row that is stretched along one axis.
MaybeForm stretched_form(const Node& broadcast, TableForm form) {
  const Shape& source = broadcast.inputs[0].shape();
  for (int axis = 0; axis < std::ssize(source); ++axis) {
    if (is_same(source[axis], broadcast.shape[axis])) continue;
    if (form.is_wide()) return std::nullopt;
    form.column_axis = axis;
  }
  return form;
}

/// Whether the reduction runs over all the rows of its input, if over the columns or not.
bool sums_rows(const Node& reduction, const TableForm& form) {
  const Shape& shape = reduction.inputs[0].shape();
  const Axes kept = other_axes(reduction.get<Axes>(), static_cast<int>(shape.size()));
  return reduction.op == Op::ReduceSum && is_floating(reduction.dtype) &&
         std::ranges::all_of(
             kept, [&](int axis) { return axis == form.column_axis || is_same(shape[axis], 1); });
}

class RegionFinder {
 public:
  explicit RegionFinder(const Tensor& matmul) : matmul_(matmul) {}

  RowRegion find(const Tensors& outputs) && {
    visit_in_order(outputs, has_run, [&](const Tensor& tensor) { visit(tensor); });
    for (const Tensor& output : outputs) require_whole(output);
    for (auto table = region_.tables.rbegin(); table != region_.tables.rend(); ++table) {
      if (!region_.whole.contains(node_of(*table))) continue;
      for (const Tensor& input : node_of(*table).inputs) region_.whole.insert(node_of(input));
    }
    return std::move(region_);
  }

 private:
  const TableForm* form_of(const Tensor& tensor) const {
    return region_.forms.find(node_of(tensor));
  }

  void add_table(const Tensor& tensor, TableForm form) {
    if (is_same(form.width(tensor.shape()), 1)) form.column_axis = TableForm::kOneColumn;
    region_.forms[node_of(tensor)] = form;
    region_.tables.push_back(tensor);
  }

  /// A single column is small, and can be put together from its blocks.
  void require_whole(const Tensor& tensor) {
    const TableForm* form = form_of(tensor);
    if (form != nullptr && form->is_wide()) region_.whole.insert(node_of(tensor));
  }

  void visit(const Tensor& tensor) {
    if (same_node(tensor, matmul_)) return add_table(tensor, {2});
    const Node& node = node_of(tensor);
    const auto table =
        std::ranges::find_if(node.inputs, [&](const Tensor& x) { return form_of(x) != nullptr; });
    const bool is_late = std::ranges::any_of(
        node.inputs, [&](const Tensor& input) { return late_.contains(node_of(input)); });
    if (table == node.inputs.end() && !is_late) return;
    if (!is_late) {
      if (const MaybeForm form = resulting_form(node, *form_of(*table)))
        return add_table(tensor, *form);
    }
    late_.insert(node);
    if (!is_late && is_exit(node, *form_of(*table))) return region_.exits.push_back(tensor);
    for (const Tensor& input : node.inputs) require_whole(input);
  }

  bool is_exit(const Node& node, const TableForm& form) const {
    if (!form.is_wide()) return false;
    if (fusion_of(node) == Fusion::Reduce) return sums_rows(node, form);
    return node.op == Op::Matmul && node.inputs.size() == 2 && is_same(node.shape[0], 1) &&
           (form_of(node.inputs[0]) == nullptr || form_of(node.inputs[1]) == nullptr);
  }

  /// Whether every table among the inputs has this form, or one column in its place.
  bool inputs_agree(const Node& node, const TableForm& form) const {
    return std::ranges::all_of(node.inputs, [&](const Tensor& input) {
      const TableForm* other = form_of(input);
      return other == nullptr || *other == form ||
             *other == TableForm{TableForm::kOneColumn, form.is_selected};
    });
  }

  /// `form` is that of the first table among the inputs.
  MaybeForm resulting_form(const Node& node, const TableForm& form) {
    switch (fusion_of(node)) {
      case Fusion::View: return viewed_form(node, form);
      case Fusion::Elementwise: break;
      case Fusion::Reduce:
        if (node.get<Axes>() != Axes{form.column_axis}) return std::nullopt;
        return TableForm{TableForm::kOneColumn, form.is_selected};
      case Fusion::Gather:
      case Fusion::Scatter: return indexed_form(node, form);
      default: return std::nullopt;
    }
    return inputs_agree(node, form) ? MaybeForm(form) : std::nullopt;
  }

  /// A gather or a scatter within each row.
  MaybeForm indexed_form(const Node& node, TableForm form) const {
    const int axis = node.get<Axes>()[0];
    form.column_axis = axis;
    const auto is_misplaced = [&](const Tensor& input) {
      const TableForm* own = form_of(input);
      return own != nullptr && !own->is_wide() && !is_same(input.length(axis), 1);
    };
    const bool fits = inputs_agree(node, form) && std::ranges::none_of(node.inputs, is_misplaced);
    return fits ? MaybeForm(form) : std::nullopt;
  }

  MaybeForm viewed_form(const Node& view, TableForm form) {
    const Shape& source = view.inputs[0].shape();
    if (view.op == Op::Broadcast) return stretched_form(view, form);
    if (view.op == Op::Slice || view.op == Op::Pad) return sliced_form(view, form);
    if (view.op == Op::Permute) {
      const auto& order = view.get<Axes>();
      if (!moves_only(source, order, form.column_axis)) return std::nullopt;
      if (form.is_wide()) form.column_axis = inverse_permutation(order)[form.column_axis];
      return form;
    }
    if (view.op != Op::Reshape) return std::nullopt;
    if (!form.is_wide()) return form;
    const std::optional<int> axis = reshaped_axis(source, form.column_axis, view.shape);
    return axis ? MaybeForm({*axis, form.is_selected}) : std::nullopt;
  }

  /// A slice makes the one selection, and the pad in its gradient ends it.
  MaybeForm sliced_form(const Node& view, TableForm form) {
    if (!form.is_wide()) return std::nullopt;
    const RowSelection rows = selection_by(view, form.column_axis);
    if (selects_all(rows)) return form;
    if (form.is_selected != (view.op == Op::Pad)) return std::nullopt;
    if (!region_.selection) region_.selection = rows;
    if (!is_same_selection(rows, *region_.selection)) return std::nullopt;
    return TableForm{form.column_axis, !form.is_selected};
  }

  const Tensor& matmul_;
  RowRegion region_;
  /// What depends on a table and is none, and so may have to wait for all rows.
  NodeSet late_;
};

}  // namespace

RowRegion find_row_region(const Tensors& outputs, const Tensor& matmul) {
  return RegionFinder(matmul).find(outputs);
}

std::optional<int> reshaped_axis(const Shape& from, int axis, const Shape& to) {
  const Size before = element_count(pick(from, all_axes(axis)));
  Size passed = 1;
  for (int found = 0; found < std::ssize(to); passed *= to[found++]) {
    if (is_same(passed, before) && is_same(to[found], from[axis])) return found;
  }
  return std::nullopt;
}

bool moves_only(const Shape& shape, Axes order, int axis) {
  std::erase_if(order, [&](int other) { return other == axis || is_same(shape[other], 1); });
  return std::ranges::is_sorted(order);
}

}  // namespace winesap::compiler
