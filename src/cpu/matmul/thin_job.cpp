/// GEMV, and a product of a few rows with a large matrix, as each layer is when text is generated.
/// The time goes into reading the matrix, so that is done once, in place, and in the order of its
/// memory. The compiler gives a product of one row as a reduction, and others as a matmul.
#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "compiler/fuse/embedding.hpp"
#include "cpu/evaluator.hpp"
#include "cpu/job.hpp"
#include "cpu/kernels/matmul_kernels.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

using compiler::Expression;
using compiler::ExpressionId;

/// Fewer lines or more steps are better off with split-K.
constexpr std::int64_t kFewestLines = 32;
constexpr std::int64_t kMostThinSteps = 1 << 15;

/// The group's axis that plays each part. The wide operand has a line for each column of results.
struct ThinAxes {
  int batch;
  int row;
  int line;
  int step;
};

ThinAxes thin_axes(const compiler::Group& group) {
  using enum compiler::Axis;
  return group.anchor == compiler::Anchor::Matmul ? ThinAxes{kBatch, kRow, kColumn, kInner}
                                                  : ThinAxes{kBatch, kInner, kRow, kColumn};
}

struct ThinProduct {
  ExpressionId thin = -1;
  compiler::BufferId buffer = -1;
  DType stored = DType::Float32;
  /// Of the wide operand, over batches, lines and steps.
  Offsets offsets;
  ThinForm form = ThinForm::Dots;

  static constexpr int kLineAxis = 1;
  static constexpr int kStepAxis = 2;
};

bool is_same_along(const compiler::Group& group, ExpressionId root, int axis) {
  const auto is_free = [&](const compiler::Index& index) { return !index.depends_on(axis); };
  return std::ranges::all_of(reachable_expressions(group, {root}), [&](ExpressionId id) {
    const Expression& value = group.expressions[id];
    return value.kind != Expression::Kind::Result && is_free(value.index) &&
           std::ranges::all_of(value.mask, is_free, &compiler::Bound::index);
  });
}

/// Whether it beats tiles, which for several rows need no sum across a vector's lanes, and which
/// read float32 in place too.
bool beats_tiles(const ThinProduct& product, std::int64_t rows, std::int64_t steps) {
  constexpr std::int64_t kStepsForEachRow = 32;
  if (product.form == ThinForm::Dots) return steps >= kStepsForEachRow * rows;
  return steps >= 8 && (product.stored != DType::Float32 || rows <= kMostThinRows / 2);
}

std::optional<ThinProduct> match_product(const Source& source, ExpressionId thin,
                                         ExpressionId wide) {
  const compiler::Group& group = source.group;
  const ThinAxes axes = thin_axes(group);
  const Expression& load = group.expressions[wide];
  if (load.kind != Expression::Kind::Load || load.dtype != DType::Float32 || !load.mask.empty() ||
      !load.operands.empty() || !is_same_along(group, thin, axes.line)) {
    return std::nullopt;
  }
  const auto is_linear = [&](const compiler::Term& term) {
    return term.atom->kind == compiler::Atom::Kind::Axis ||
           term.atom->axis_bits == std::uint64_t{1} << axes.batch;
  };
  if (!std::ranges::all_of(load.index.terms(), is_linear)) return std::nullopt;
  ThinProduct product{thin, load.buffer, source.buffers[load.buffer].dtype,
                      Offsets(load.index, Nest(group, {axes.batch, axes.line, axes.step}))};
  if (!product.offsets.is_contiguous_along(ThinProduct::kStepAxis)) {
    if (!product.offsets.is_contiguous_along(ThinProduct::kLineAxis)) return std::nullopt;
    product.form = ThinForm::Axpys;
  }
  if (!beats_tiles(product, group.extent(axes.row), group.extent(axes.step))) return std::nullopt;
  return product;
}

/// One for each of the group's results, or none.
std::vector<ThinProduct> match_products(const Source& source) {
  const compiler::Group& group = source.group;
  std::vector<ThinProduct> products;
  const auto add = [&](ExpressionId thin, ExpressionId wide) {
    std::optional<ThinProduct> product = match_product(source, thin, wide);
    if (product) products.push_back(std::move(*product));
    return product.has_value();
  };
  if (group.anchor == compiler::Anchor::Matmul) add(group.left, group.right);
  for (const compiler::Reduction& reduction : group.reductions) {
    const Expression& term = group.expressions[reduction.value];
    if (reduction.combine != Op::Add || term.op != Op::Multiply) return {};
    if (!add(term.operands[0], term.operands[1]) && !add(term.operands[1], term.operands[0]))
      return {};
  }
  return products;
}

class ThinJob final : public Job {
 public:
  ThinJob(const Source& source, std::vector<ThinProduct> products, int thread_count)
      : products_(std::move(products)),
        axes_(thin_axes(source.group)),
        thin_nest_(source.group, {axes_.batch, axes_.row, axes_.step}),
        result_nest_(source.group, {axes_.batch, axes_.row, axes_.line}),
        width_(choose_width(thread_count)),
        row_stride_(round_up<std::int64_t>(steps(), 16)),
        loading_(source, thin_nest_, loading_duties(source.group)),
        storing_(source, result_nest_,
                 {.stores = source.group.stores,
                  .result_index = result_nest_.position(axes_.row) * width_ +
                                  result_nest_.position(axes_.line)}) {
    for (const ThinProduct& product : products_)
      kernels_.push_back(thin_kernel(product.stored, product.form));
  }

  void run(const Context& context) const override {
    const Box& whole = result_nest_.whole();
    const Tiling items(whole, whole.axes(), PerAxis{{1, rows(), width_}});
    const std::int64_t count = std::ssize(products_);
    const auto elements = static_cast<double>(count * whole.size[0] * whole.size[2] * steps());
    context.share(
        items.block_count(), 0.1 * elements * static_cast<double>(1 + rows()), [&](Worker& worker) {
          Scratch& scratch = worker.scratch();
          Evaluator loader(loading_, context, scratch);
          Evaluator storer(storing_, context, scratch);
          const Room room{scratch.take<float>(count * rows() * row_stride_),
                          scratch.take<float>(count * rows() * width_)};
          StopPoll poll(context.pool, 8);
          std::int64_t batch = -1;
          Box results = whole;
          while (const std::optional<std::int64_t> item = worker.next()) {
            poll.step();
            items.place(*item, results);
            if (std::exchange(batch, results.start[0]) != results.start[0])
              load(loader, batch, room);
            for (int number = 0; number < count; ++number)
              storer.bind(number, multiply(number, results, room, context), results.start[2]);
            storer.run_region(results);
          }
        });
  }

  std::string describe() const override {
    return text("{} rows by {} in place, {} lines at a time, stores in {} passes", rows(),
                products_[0].form == ThinForm::Dots ? "dots" : "axpys", width_,
                storing_.pass_count());
  }

 private:
  /// For each product in turn.
  struct Room {
    float* thin;
    float* sums;
  };

  std::int64_t rows() const { return thin_nest_.whole().size[1]; }
  std::int64_t steps() const { return thin_nest_.whole().size[2]; }

  /// No sum's order depends on it. Axpys want long runs, and dots lose nothing by short items.
  std::int64_t choose_width(std::int64_t thread_count) const {
    const Box& whole = result_nest_.whole();
    const bool has_dots = products_[0].form == ThinForm::Dots;
    const std::int64_t most = has_dots ? 256 : 4096 / rows();
    const std::int64_t shares = divide_up((has_dots ? 4 : 1) * thread_count, whole.size[0]);
    const std::int64_t pieces = round_up(divide_up(whole.size[2], most), shares);
    return round_up<std::int64_t>(divide_up(whole.size[2], pieces), has_dots ? 16 : 64);
  }

  Duties loading_duties(const compiler::Group& group) const {
    Duties duties;
    for (const ThinProduct& product : products_) {
      duties.stores.push_back({local_buffer(static_cast<int>(duties.stores.size())),
                               group.axis(axes_.row) * row_stride_ + group.axis(axes_.step),
                               product.thin});
    }
    return duties;
  }

  void load(Evaluator& loader, std::int64_t batch, const Room& room) const {
    for (int number = 0; number < std::ssize(products_); ++number)
      loader.bind(number, room.thin + number * rows() * row_stride_, 0);
    loader.run_region({.rank = 3, .start = {{batch}}, .size = {{1, rows(), steps()}}});
  }

  float* multiply(int number, const Box& results, const Room& room, const Context& context) const {
    const ThinProduct& product = products_[number];
    const Offsets& offsets = product.offsets;
    const std::int64_t first = offsets.constant() + offsets.along(0, results.start[0]) +
                               offsets.along(ThinProduct::kLineAxis, results.start[2]);
    const auto element_bytes = static_cast<std::int64_t>(size_bytes(product.stored));
    const ThinArguments arguments{
        .rows = room.thin + number * rows() * row_stride_,
        .row_count = rows(),
        .row_stride = row_stride_,
        .wide = context.buffers[product.buffer] + first * element_bytes,
        .wide_stride = offsets.stride(product.form == ThinForm::Dots ? ThinProduct::kLineAxis
                                                                     : ThinProduct::kStepAxis),
        .line_count = results.size[2],
        .step_count = steps(),
        .out = room.sums + number * rows() * width_,
        .out_stride = width_};
    kernels_[number](arguments);
    return arguments.out;
  }

  std::vector<ThinProduct> products_;
  std::vector<ThinKernel> kernels_;
  ThinAxes axes_;
  Nest thin_nest_;
  Nest result_nest_;
  /// The lines in one item of work.
  std::int64_t width_;
  std::int64_t row_stride_;
  Routine loading_;
  Routine storing_;
};

std::unique_ptr<Job> make_if_thin(const Source& source, int thread_count) {
  const compiler::Group& group = source.group;
  const ThinAxes axes = thin_axes(group);
  const std::int64_t lines = group.extent(axes.line);
  const std::int64_t steps = group.extent(axes.step);
  if (group.extent(axes.row) > kMostThinRows || lines < kFewestLines ||
      steps > std::min(kMostThinSteps, 32 * lines) || !group.element_stores.empty() ||
      group.fallback.length > 0) {
    return nullptr;
  }
  std::vector<ThinProduct> products = match_products(source);
  if (products.empty()) return nullptr;
  return std::make_unique<ThinJob>(source, std::move(products), thread_count);
}

/// How many rows in turn share each value of `index`, as far as its form shows. 0 stands for all.
std::int64_t rows_in_run(const compiler::Index& index) {
  using compiler::Atom;
  std::int64_t rows = 0;
  for (const compiler::Term& term : index.terms()) {
    const Atom& atom = *term.atom;
    if (((atom.axis_bits >> compiler::kRow) & 1U) == 0) continue;
    if (atom.kind == Atom::Kind::Axis) return 1;
    const bool divides_row = atom.kind == Atom::Kind::Quotient &&
                             atom.numerator.terms().size() == 1 && atom.numerator.constant() == 0 &&
                             atom.numerator.terms()[0].atom->kind == Atom::Kind::Axis &&
                             atom.numerator.terms()[0].coefficient == 1;
    rows = std::gcd(rows, divides_row ? atom.amount.current() : rows_in_run(atom.numerator));
  }
  return rows;
}

/// A batch of one-row products is a reduction whose rows count through all the batches. This gives
/// it a batch axis again.
std::optional<compiler::Group> with_batch_axis(const compiler::Group& group) {
  if (group.reductions.empty()) return std::nullopt;
  const Expression& term = group.expressions[group.reductions[0].value];
  if (term.op != Op::Multiply) return std::nullopt;
  const std::int64_t lines = std::max(rows_in_run(group.expressions[term.operands[0]].index),
                                      rows_in_run(group.expressions[term.operands[1]].index));
  if (lines < kFewestLines || group.rows % lines != 0) return std::nullopt;
  compiler::Group batched = group;
  batched.batches = group.rows / lines;
  batched.rows = lines;
  const compiler::Index row = batched.axis(compiler::kBatch) * lines + batched.axis(compiler::kRow);
  substitute_axes(batched, [&](int axis, Size extent) {
    return axis == compiler::kRow ? row : compiler::Index::axis(axis, extent);
  });
  return batched;
}

}  // namespace

std::unique_ptr<Job> try_thin_job(const Source& source, int thread_count) {
  const std::optional<compiler::Group> batched = with_batch_axis(source.group);
  return make_if_thin({batched ? *batched : source.group, source.buffers, source.listings},
                      thread_count);
}

}  // namespace winesap::cpu
