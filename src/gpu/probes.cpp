#include "gpu/probes.hpp"

#include <array>
#include <cmath>

#include "gpu/kernels/attention.hpp"
#include "graph/scalar.hpp"
#include "support/arithmetic.hpp"
#include "support/hash.hpp"

namespace winesap::gpu {
namespace {

using compiler::Index;
using Kind = compiler::Expression::Kind;

constexpr std::int64_t kProbeValues = 7;

/// From 0 to kProbeValues - 1, in no pattern that a wrong index could hide in.
float probe_value(compiler::BufferId id, std::int64_t position) {
  return static_cast<float>(mix_hash(mix_hash(id, position), 1) % kProbeValues);
}

Probe start_probe(compiler::Anchor anchor, const compiler::MatmulSize& size) {
  Probe probe;
  probe.group.anchor = anchor;
  probe.group.batches = size.batches;
  probe.group.rows = size.rows;
  probe.group.columns = size.columns;
  probe.group.inner = size.inner;
  return probe;
}

/// Expressions 0 and 1 are the loads, and 2 is their product.
void add_loads(Probe& probe, const Index& first, const Index& second) {
  for (const Index& index : {first, second}) {
    const auto id = static_cast<compiler::BufferId>(probe.buffers.size());
    probe.buffers.push_back({.elements = index.highest() + 1});
    probe.group.expressions.push_back({.kind = Kind::Load, .index = index, .buffer = id});
  }
  probe.group.expressions.push_back({.kind = Kind::Apply, .operands = {0, 1}, .op = Op::Multiply});
}

/// Stores a new, last expression.
void add_store(Probe& probe, const Index& index, const compiler::Expression& value) {
  probe.buffers.push_back({.elements = index.highest() + 1});
  probe.group.stores.push_back({2, index, static_cast<int>(probe.group.expressions.size())});
  probe.group.expressions.push_back(value);
}

/// Each stored element is the sum of the loads' products at its points.
std::vector<float> sums_of_products(const Probe& probe) {
  const compiler::Group& group = probe.group;
  std::vector<float> sums(probe.buffers[2].elements);
  for (std::int64_t number = 0; number < point_count(group); ++number) {
    const std::array<std::int64_t, compiler::kAxisCount> point{
        0, number / group.inner / group.columns, number / group.inner % group.columns,
        number % group.inner};
    sums[group.stores[0].index.evaluate(point.data())] +=
        probe_value(0, group.expressions[0].index.evaluate(point.data())) *
        probe_value(1, group.expressions[1].index.evaluate(point.data()));
  }
  return sums;
}

Probe expecting_sums(Probe probe) {
  probe.expect = sums_of_products;
  return probe;
}

Index matrix_index(const compiler::Group& group, int major, int minor, bool transposed) {
  if (transposed) std::swap(major, minor);
  return group.axis(major) * group.extent(minor) + group.axis(minor);
}

constexpr double kProbeScale = 1.0 / 64;
/// The gradients take this for each query's row max, inverse row sum and delta.
constexpr double kProbeStatistic = 0.5;

/// Buffer 0 holds both operands of the rows, and buffer 1 both of the streamed side. The last row
/// sees all of that, and each before it one line less.
void add_attention_row(std::vector<float>& results, const Probe& probe, std::int64_t row,
                       bool is_forward) {
  const std::int64_t features = probe.group.columns;
  const std::int64_t last = row + probe.group.inner - probe.group.rows;
  std::vector<double> sums(is_forward ? features : 2 * features);
  double total = 0;
  for (std::int64_t other = 0; other <= last; ++other) {
    double dot = 0;
    for (std::int64_t feature = 0; feature < features; ++feature)
      dot += probe_value(0, row * features + feature) * probe_value(1, other * features + feature);
    const double share = std::exp(dot * kProbeScale - kProbeStatistic) * kProbeStatistic;
    const double slope = share * (dot - kProbeStatistic) * kProbeScale;
    total += share;
    for (std::int64_t place = 0; place < std::ssize(sums); ++place) {
      sums[place] += (is_forward || place >= features ? share : slope) *
                     probe_value(1, other * features + place % features);
    }
  }
  for (const double sum : sums)
    results.push_back(static_cast<float>(is_forward ? sum / total : sum));
}

}  // namespace

std::vector<std::byte> probe_input(const Probe& probe, compiler::BufferId id) {
  const compiler::ProgramBuffer& buffer = probe.buffers[id];
  std::vector<std::byte> bytes(buffer.size_bytes());
  for (std::int64_t position = 0; position < buffer.elements; ++position) {
    store_scalar(&bytes[position * size_bytes(buffer.dtype)], buffer.dtype,
                 probe_value(id, position));
  }
  return bytes;
}

Probe map_probe(std::int64_t count) {
  Probe probe = start_probe(compiler::Anchor::Map, {.rows = count});
  const Index row = probe.group.axis(compiler::kRow);
  add_loads(probe, row, row / 3);
  add_store(probe, row, {.kind = Kind::Apply, .operands = {2}, .op = Op::Abs});
  return expecting_sums(std::move(probe));
}

Probe reduce_probe(std::int64_t rows, std::int64_t columns, bool transposed) {
  Probe probe = start_probe(compiler::Anchor::Reduce, {.rows = rows, .columns = columns});
  compiler::Group& group = probe.group;
  add_loads(probe, matrix_index(group, compiler::kRow, compiler::kColumn, transposed),
            group.axis(compiler::kColumn));
  group.reductions.push_back({Op::Add, 2});
  add_store(probe, group.axis(compiler::kRow), {.kind = Kind::Result});
  return expecting_sums(std::move(probe));
}

Probe scatter_probe() {
  constexpr std::int64_t kColumns = 12;
  constexpr std::int64_t kUpdates = 21;
  Probe probe = start_probe(compiler::Anchor::Scatter, {1, kProbeValues, kColumns, kUpdates});
  compiler::Group& group = probe.group;
  add_loads(probe, group.axis(compiler::kInner),
            matrix_index(group, compiler::kInner, compiler::kColumn, false));
  group.expressions[2] = {
      .kind = Kind::Apply, .dtype = DType::Int32, .operands = {0}, .op = Op::Cast};
  group.target = 2;
  group.update = 1;
  group.accumulates = true;
  add_store(probe, matrix_index(group, compiler::kRow, compiler::kColumn, false),
            {.constant = 1.0});
  probe.expect = [](const Probe& /*made*/) {
    std::vector<float> table(kProbeValues * kColumns, 1);
    for (std::int64_t position = 0; position < kUpdates * kColumns; ++position) {
      const auto row = static_cast<std::int64_t>(probe_value(0, position / kColumns));
      table[row * kColumns + position % kColumns] += probe_value(1, position);
    }
    return table;
  };
  return probe;
}

Probe division_probe() {
  constexpr std::int64_t kCount = 1000;
  constexpr float kQuotientScale = 0x1p-10;
  Probe probe = start_probe(compiler::Anchor::Map, {.rows = kCount});
  const Index row = probe.group.axis(compiler::kRow);
  add_loads(probe, row, row);
  const auto add = [&](const compiler::Expression& value) {
    return add_expression(probe.group, value);
  };
  const auto apply = [&](Op op, compiler::ExpressionId a, compiler::ExpressionId b) {
    return add({.kind = Kind::Apply, .operands = {a, b}, .op = op});
  };
  const auto scaled = [&](compiler::ExpressionId load, const Index& index, double scale) {
    const compiler::ExpressionId position = add({.kind = Kind::Position, .index = index});
    return apply(Op::Multiply, apply(Op::Add, load, position), add({.constant = scale}));
  };
  const compiler::ExpressionId divisor = scaled(1, row / 3 + 1, 0x1p119);
  const compiler::ExpressionId dividend =
      apply(Op::Multiply, scaled(0, row, kQuotientScale), divisor);
  add_store(probe, row, {.kind = Kind::Apply, .operands = {dividend, divisor}, .op = Op::Divide});
  probe.expect = [](const Probe& /*made*/) {
    std::vector<float> quotients;
    for (std::int64_t number = 0; number < kCount; ++number)
      quotients.push_back((probe_value(0, number) + static_cast<float>(number)) * kQuotientScale);
    return quotients;
  };
  return probe;
}

Probe attention_probe(const compiler::MatmulSize& size, bool is_forward) {
  using compiler::kColumn, compiler::kInner, compiler::kRow;
  using enum AttentionPass;
  Probe probe = start_probe(compiler::Anchor::Native, size);
  compiler::Group& group = probe.group;
  const Index place = matrix_index(group, kRow, kColumn, false);
  add_loads(probe, place, matrix_index(group, kInner, kColumn, false));
  group.expressions.pop_back();
  for (compiler::ProgramBuffer& operand : probe.buffers) operand.dtype = size.dtype;
  const auto add = [&](const compiler::Expression& value) { return add_expression(group, value); };
  const compiler::ExpressionId statistic = add({.constant = kProbeStatistic});
  const compiler::ExpressionId query = is_forward ? 0 : 1;
  group.native = kernels::attention_spec({.pass = is_forward ? Forward : KeyValueGradients,
                                          .dtype = size.dtype,
                                          .has_few_rows = is_forward && size.rows < size.inner});
  const Index end = group.axis(kRow) + (1 + size.inner - size.rows);
  group.native_operands = {query,
                           1 - query,
                           1 - query,
                           add({.dtype = DType::Bool, .constant = true}),
                           add({.constant = kProbeScale}),
                           add({.dtype = DType::Int32, .constant = 0}),
                           add({.kind = Kind::Position, .dtype = DType::Int32, .index = end}),
                           add({.dtype = DType::Bool, .constant = true}),
                           statistic,
                           statistic,
                           query,
                           statistic,
                           statistic,
                           statistic};
  const int result_count = is_forward ? 1 : 2;
  probe.buffers.push_back({.elements = size.rows * size.columns * result_count});
  for (int result = 0; result < result_count; ++result) {
    const Index line = group.axis(kRow) * result_count + result;
    group.stores.push_back({2, line * size.columns + group.axis(kColumn),
                            add({.kind = Kind::Result, .result = result})});
  }
  probe.expect = [is_forward, rows = size.rows](const Probe& made) {
    std::vector<float> results;
    for (std::int64_t row = 0; row < rows; ++row) add_attention_row(results, made, row, is_forward);
    return results;
  };
  probe.tolerance = size.dtype == DType::Float32 ? 1e-4F : 1e-2F;
  return probe;
}

Probe unchecked_matmul(const compiler::MatmulSize& size, bool transposed) {
  using compiler::kColumn, compiler::kInner, compiler::kRow;
  Probe probe = start_probe(compiler::Anchor::Matmul, size);
  compiler::Group& group = probe.group;
  add_loads(probe, matrix_index(group, kRow, kInner, transposed),
            matrix_index(group, kInner, kColumn, transposed));
  group.expressions.pop_back();
  for (compiler::ProgramBuffer& operand : probe.buffers) operand.dtype = size.dtype;
  group.left = 0;
  group.right = 1;
  add_store(probe, matrix_index(group, kRow, kColumn, false), {.kind = Kind::Result});
  return probe;
}

Probe matmul_probe(const compiler::MatmulSize& size, bool transposed) {
  return expecting_sums(unchecked_matmul(size, transposed));
}

}  // namespace winesap::gpu
