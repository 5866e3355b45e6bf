/// With a large vocabulary, the logits and their gradient are the largest tensors of a step. But a
/// loss takes each row by itself. So the last matmul, the loss, its gradient and the matmuls of
/// that run for one block of rows after another, and the weight's gradient is summed over the
/// blocks. Nothing is computed twice.
///
/// The pass knows no loss. It divides whatever keeps the rows apart (row_region.hpp).
#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "compiler/lower/row_region.hpp"
#include "compiler/passes.hpp"
#include "graph/primitive.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

/// Each head takes a walk over the graph, and each block a copy of the region.
constexpr std::size_t kMostHeads = 4;
constexpr std::int64_t kMostBlocks = 32;
/// Logits are at least this many times as wide as the features that they come from.
constexpr std::int64_t kLeastWidening = 4;
/// How far the making of a wide operand, such as a one-hot mask, is divided too.
constexpr int kDeepestOperand = 24;

/// A Slice or a Pad of a matrix.
Tensor strided_view(Op op, const Tensor& x, Strided placement, Shape shape) {
  return make_tensor({op, {x}, std::move(placement), std::move(shape)});
}

Tensor widened(const Tensor& x) { return astype(x, compute_type(x.dtype())); }

/// A Slice or a Pad between all rows and the selected ones, of a matrix.
Tensor across_selection(Op op, const Tensor& matrix, const RowSelection& rows) {
  const Size width = matrix.length(1);
  const Shape& from = op == Op::Slice ? rows.all : rows.selected;
  const Shape& to = op == Op::Slice ? rows.selected : rows.all;
  const Strided placement{joined(rows.placement.starts, {0}), joined(rows.placement.steps, {1})};
  return reshape(
      strided_view(op, reshape(matrix, joined(from, {width})), placement, joined(to, {width})),
      {element_count(to), width});
}

/// The region's tables for one block of rows, each as a matrix. Those that have only the selected
/// rows get the others too, with values that mean nothing.
class RowBlock {
 public:
  /// Its work starts once `earlier` are done.
  RowBlock(const RowRegion& region, Size start, Size length, Tensors earlier)
      : region_(region), start_(start), length_(length), earlier_(std::move(earlier)) {
    for (const Tensor& table : region.tables) {
      const Node& node = node_of(table);
      const TableForm& form = region.forms.at(node);
      Tensor block;
      if (!region.is_divisible(table)) {
        block = delayed(cut(table, form));
      } else if (node.op == Op::Matmul) {
        const Tensor features = delayed(cut(node.inputs[0], {2}));
        block = squeeze(make_tensor({Op::Matmul, {expand_dims(features, 0), node.inputs[1]}}), 0);
      } else {
        block = remade(node, form);
      }
      tables_[node] = block;
    }
  }

  const Tensor& of_table(const Tensor& table) const { return tables_.at(node_of(table)); }

  /// The same with zeros in the rows that it lacks.
  Tensor masked(const Tensor& table) const {
    const Tensor& block = of_table(table);
    if (!region_.forms.at(node_of(table)).is_selected) return block;
    const Tensor all =
        make_constant(true, region_.selection->selected, DType::Bool, block.device());
    return where(cut(all, {TableForm::kOneColumn, true}), block,
                 make_constant(0, {}, block.dtype(), block.device()));
  }

  /// A view of the block's rows of any tensor.
  Tensor cut(const Tensor& x, const TableForm& form) const {
    const Size width = form.width(x.shape());
    const Size rows =
        element_count(form.is_wide() ? collapsed(x.shape(), {form.column_axis}) : x.shape());
    Tensor matrix = reshape(form.is_wide() ? moveaxis(x, form.column_axis, -1) : x, {rows, width});
    if (form.is_selected) matrix = across_selection(Op::Pad, matrix, *region_.selection);
    return strided_view(Op::Slice, matrix, {{start_, 0}, {1, 1}}, {length_, width});
  }

 private:
  Tensor delayed(const Tensor& x) const {
    return earlier_.empty() ? x : make_tensor({Op::Barrier, joined({x}, earlier_)});
  }

  Tensor remade(const Node& node, TableForm form, int depth = 0) {
    const Shape shape{length_, form.width(node.shape)};
    const Fusion fusion = fusion_of(node);
    if (fusion == Fusion::Reduce)
      return expand_dims(make_tensor({node.op, {of_table(node.inputs[0])}, Axes{1}}), 1);
    if (fusion == Fusion::View) return viewed(node, form, shape);
    Operation operation{.op = node.op, .shape = shape, .dtype = node.dtype};
    if (fusion != Fusion::Elementwise) {
      form.column_axis = node.get<Axes>()[0];
      operation.attributes = Axes{1};
    }
    for (const Tensor& input : node.inputs) operation.inputs.push_back(operand(input, form, depth));
    const Tensor block = make_tensor(std::move(operation));
    // Left to be inlined, a gather would hold its source until the blocks are joined.
    return fusion == Fusion::Gather ? make_tensor({Op::Materialize, {block}}) : block;
  }

  Tensor viewed(const Node& view, const TableForm& form, const Shape& shape) const {
    const Tensor& source = view.inputs[0];
    if (view.op != Op::Slice && view.op != Op::Pad) return broadcast_to(of_table(source), shape);
    Tensor block = form.is_selected ? of_table(source) : masked(source);
    const int axis = region_.forms.at(node_of(source)).column_axis;
    const Size start = view.get<Strided>().starts[axis];
    const Size step = view.get<Strided>().steps[axis];
    if (is_same(block.shape(), shape) && is_same(start, 0) && is_same(step, 1)) return block;
    return strided_view(view.op, block, {{0, start}, {1, step}}, shape);
  }

  Tensor operand(const Tensor& x, const TableForm& form, int depth) {
    const Node& node = node_of(x);
    if (const Tensor* block = tables_.find(node)) return *block;
    Tensor& block = operands_[{node.serial, form.column_axis, form.is_selected}];
    if (!block.defined() && form.is_wide() && depth < kDeepestOperand)
      block = divided_operand(node, form, depth + 1);
    if (!block.defined()) block = cut(x, form);
    return block;
  }

  /// Undefined if the operand is better cut from the whole.
  Tensor divided_operand(const Node& node, const TableForm& form, int depth) {
    const int axis = form.column_axis;
    if (node.op == Op::Broadcast) return stretched_operand(node, form);
    if (node.op == Op::Reshape) {
      const std::optional<int> own = reshaped_axis(node.shape, axis, node.inputs[0].shape());
      return own ? operand(node.inputs[0], {*own, form.is_selected}, depth) : Tensor();
    }
    if (node.op == Op::Permute) {
      const int own = node.get<Axes>()[axis];
      if (!moves_only(node.inputs[0].shape(), node.get<Axes>(), own)) return {};
      return operand(node.inputs[0], {own, form.is_selected}, depth);
    }
    if (node.op == Op::Constant)
      return make_constant(node.get<Scalar>(), {length_, node.shape[axis]}, node.dtype,
                           node.device);
    return fusion_of(node) == Fusion::Elementwise ? remade(node, form, depth) : Tensor();
  }

  Tensor stretched_operand(const Node& broadcast, const TableForm& form) const {
    const Tensor& source = broadcast.inputs[0];
    const Size width = source.length(form.column_axis);
    const Tensor narrow =
        is_same(element_count(source), width)
            ? reshape(source, {1, width})
            : cut(broadcast_to(source, with_length(broadcast.shape, form.column_axis, width)),
                  form);
    return broadcast_to(narrow, {length_, form.width(broadcast.shape)});
  }

  const RowRegion& region_;
  Size start_;
  Size length_;
  Tensors earlier_;
  NodeMap<Tensor> tables_;
  std::map<std::tuple<std::uint64_t, int, bool>, Tensor> operands_;
};

/// A value that the rest of the graph takes from the region. Either its blocks are joined, or they
/// are summed as they come.
class RegionResult {
 public:
  RegionResult(const RowRegion& region, const Tensor& value)
      : region_(region), node_(node_of(value)) {
    if (region.forms.contains(node_)) {
      table_ = value;
    } else {
      side_ = region.forms.contains(node_of(node_.inputs[0])) ? 0 : 1;
      table_ = node_.inputs[side_];
      // The left operand's K is its last axis, and the right one's its middle axis.
      is_summed_ = node_.op != Op::Matmul || form().column_axis != 2 - side_;
    }
  }

  const Node& node() const { return node_; }
  const Tensor& table() const { return table_; }

  /// Gives what must be done before the next block starts.
  Tensor add(const RowBlock& block) {
    if (!is_summed_) return parts_.emplace_back(part_in(block));
    const Tensor term = term_in(block);
    total_ = total_.defined() ? make_tensor({Op::Materialize, {term + total_}}) : term;
    return total_;
  }

  Tensor finish() const {
    if (is_summed_) return reshape(astype(total_, node_.dtype), node_.shape);
    Tensor matrix = concat(parts_, 0);
    if (form().is_selected) matrix = across_selection(Op::Slice, matrix, *region_.selection);
    return reshape(side_ == 1 ? matrix_transpose(matrix) : matrix, node_.shape);
  }

 private:
  const TableForm& form() const { return region_.forms.at(node_of(table_)); }

  Tensor part_in(const RowBlock& block) const {
    const Tensor& rows = block.of_table(table_);
    if (node_.op != Op::Matmul) return rows;
    const Tensor weight = side_ == 0 ? node_.inputs[1] : matrix_transpose(node_.inputs[0]);
    return squeeze(make_tensor({Op::Matmul, {expand_dims(rows, 0), weight}}), 0);
  }

  /// It is wide, so that 16-bit floats are rounded once, as they would be in one piece.
  Tensor term_in(const RowBlock& block) const {
    const Tensor rows = widened(block.masked(table_));
    if (node_.op != Op::Matmul)
      return sum(rows, is_same(element_count(node_.shape), 1) ? Axes{0, 1} : Axes{0});
    const Tensor other =
        widened(block.cut(node_.inputs[1 - side_], {2 - side_, form().is_selected}));
    return matmul(matrix_transpose(side_ == 0 ? rows : other), side_ == 0 ? other : rows);
  }

  const RowRegion& region_;
  const Node& node_;
  Tensor table_;
  /// Which input of the node the table is.
  int side_ = 0;
  bool is_summed_ = false;
  Tensors parts_;
  Tensor total_;
};

/// The exits, and the single columns that are made of wide tables. What follows from those outside
/// the blocks is left as it is.
std::vector<RegionResult> results_of(const RowRegion& region) {
  std::vector<RegionResult> results;
  for (const Tensor& table : region.tables) {
    const Node& node = node_of(table);
    if (!region.is_divisible(table) || region.forms.at(node).is_wide()) continue;
    const bool narrows = std::ranges::any_of(node.inputs, [&](const Tensor& input) {
      const TableForm* form = region.forms.find(node_of(input));
      return form != nullptr && form->is_wide();
    });
    if (narrows) results.emplace_back(region, table);
  }
  if (results.empty()) return results;
  for (const Tensor& exit : region.exits) {
    if (const RegionResult result(region, exit); region.is_divisible(result.table()))
      results.push_back(result);
  }
  // Beside logits that are whole, only their gradient is worth dividing.
  const auto is_matmul = [](const RegionResult& one) { return one.node().op == Op::Matmul; };
  if (!region.is_divisible(region.tables[0]) && std::ranges::none_of(results, is_matmul))
    results.clear();
  return results;
}

/// The fewest rows that a block of this matmul's result may have.
std::int64_t shortest_block(const Node& matmul, const DeviceCosts& device) {
  const auto element_bytes = static_cast<std::int64_t>(size_bytes(matmul.dtype));
  const auto large_bytes = static_cast<std::int64_t>(device.large_bytes);
  return std::max(device.block_column_bytes / element_bytes,
                  large_bytes / element_bytes / matmul.shape[2].estimate() + 1);
}

/// Where each block starts, and the end of the last. The order of the sums depends on them.
Shape block_bounds(const Node& matmul, const Target& target) {
  const Size rows = matmul.shape[1];
  const std::int64_t shortest = shortest_block(matmul, target.costs);
  std::int64_t count = 1;
  // With more blocks than one has rows, the last could be empty.
  while (count < kMostBlocks && target.exceeds(rows, 2 * count * shortest - 1) &&
         rows >= 4 * count * count) {
    count *= 2;
  }
  Size length = divide_up(rows, Size(count));
  if (!rows.is_symbolic() && !target.rounds_as_if_fixed) {
    length = round_up(length, Size(std::min(shortest, target.costs.moment_block_rows)));
    count = divide_up(rows, length);
  }
  Shape bounds;
  for (std::int64_t block = 0; block < count; ++block) bounds.push_back(length * block);
  bounds.push_back(rows);
  return bounds;
}

/// The last large matmuls that make wide rows, where rows of that width are reduced somewhere.
Tensors find_heads(const Tensors& outputs, const DeviceCosts& device) {
  Tensors heads;
  std::set<std::int64_t> reduced_widths;
  visit_in_order(outputs, has_run, [&](const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (node.op == Op::Matmul && node.inputs.size() == 2 && is_same(node.shape[0], 1) &&
        node.shape[2].estimate() >= kLeastWidening * node.inputs[0].length(2).estimate() &&
        node.shape[1].estimate() >= 2 * shortest_block(node, device)) {
      heads.push_back(tensor);
    } else if (fusion_of(node) == Fusion::Reduce && node.get<Axes>().size() == 1) {
      reduced_widths.insert(node.inputs[0].length(node.get<Axes>()[0]).estimate());
    }
  });
  // A vocabulary may be padded for the matmul, and cut back for the loss.
  std::erase_if(heads, [&](const Tensor& head) {
    const std::int64_t width = head.length(2).estimate();
    const auto reduced = reduced_widths.lower_bound(width - width / 16);
    return reduced == reduced_widths.end() || *reduced > width;
  });
  if (heads.size() > kMostHeads) heads.erase(heads.begin(), heads.end() - kMostHeads);
  return heads;
}

Tensors with_head_in_blocks(const Tensors& outputs, const Tensor& head, const Target& target) {
  const RowRegion region = find_row_region(outputs, head);
  std::vector<RegionResult> results = results_of(region);
  if (results.empty()) return outputs;
  const Shape bounds = block_bounds(node_of(head), target);
  if (bounds.size() == 2) return outputs;
  Tensors earlier;
  for (auto end = bounds.begin() + 1; end != bounds.end(); ++end) {
    const RowBlock block(region, end[-1], *end - end[-1], std::exchange(earlier, {}));
    for (RegionResult& result : results) earlier.push_back(result.add(block));
  }
  NodeMap<Tensor> replacements;
  for (const RegionResult& result : results) replacements[result.node()] = result.finish();
  return simplify(rewrite(outputs, [&](const Tensor& tensor) {
    const Tensor* replacement = replacements.find(node_of(tensor));
    return replacement != nullptr ? *replacement : tensor;
  }));
}

}  // namespace

Tensors block_logits(Tensors outputs, const Target& target) {
  for (const Tensor& head : find_heads(outputs, target.costs))
    outputs = with_head_in_blocks(outputs, head, target);
  return outputs;
}

}  // namespace winesap::compiler
