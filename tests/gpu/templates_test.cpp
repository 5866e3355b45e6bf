/// The case table meets only the tilings that this device would choose. These reach the others.
/// WINESAP_TEST_TILINGS sets how many are drawn.
#include <random>
#include <set>

#include "gpu/calibration.hpp"
#include "gpu/gpus.hpp"
#include "gpu/layout_probe.hpp"
#include "graph/scalar.hpp"
#include "support/environment.hpp"
#include "winesap/ops.hpp"

namespace winesap::gpu {
namespace {

using kernels::Tiling;

class Templates : public test::OnEachGpu {
 protected:
  Engine engine_{adapter().info, adapter().open()};

  void SetUp() override { engine_.machine().tile_layout = find_tile_layout(engine_); }

  std::string text_of(const Probe& probe, Tier tier) {
    return to_string(
        kernels::write_kernel({&engine_.machine(), probe.buffers, {&probe.group, 1}, tier}).kernel);
  }
};
WINESAP_ON_EACH_GPU(Templates);

int tiling_count() {
  return std::stoi(environment_variable("WINESAP_TEST_TILINGS").value_or("12"));
}

/// With a size that is ragged for it. In odd draws it has matrix tiles, if the machine does, and
/// every other draw of either kind is among the profile's extra ones.
std::pair<Tiling, compiler::MatmulSize> draw_tiling(const kernels::Machine& machine, DType dtype,
                                                    int draw, std::mt19937& generator) {
  std::vector<Tiling> tilings = possible_tilings(machine, dtype);
  const auto prefer = [&](const auto& holds) {
    if (std::ranges::any_of(tilings, holds)) std::erase_if(tilings, std::not_fn(holds));
  };
  if (draw % 2 == 1) prefer(&Tiling::has_matrix_tiles);
  if (draw % 4 >= 2) {
    prefer([&](const Tiling& tiling) {
      return tiling.rows * tiling.columns % 3 == 0 || tiling.threads(machine) < 64;
    });
  }
  const Tiling tiling = tilings[generator() % tilings.size()];
  const auto length = [&](std::uint32_t limit) {
    const std::int64_t grain = std::int64_t{1} << (generator() % 4);
    return static_cast<std::int64_t>(generator() % limit / grain + 2) * grain;
  };
  return {
      tiling,
      {1, length(tiling.rows + 9), length(tiling.columns + 9), length(3 * tiling.depth), dtype}};
}

TEST_P(Templates, MultiplyRightlyWithAnyTiling) {
  std::mt19937 generator(1);
  for (int draw = 0; draw < tiling_count(); ++draw) {
    const DType dtype = std::array{DType::Float32, DType::Float16, DType::BFloat16}[draw % 3];
    const auto [tiling, size] = draw_tiling(engine_.machine(), dtype, draw, generator);
    EXPECT_EQ(find_failure(engine_, {{matmul_probe(size, generator() % 2 == 0), tiling}}), "")
        << to_string(tiling) << " on " << to_string(dtype);
  }
}

Probe operand_sum_probe(const compiler::MatmulSize& size, bool transposed,
                        compiler::BufferId side) {
  Probe probe = unchecked_matmul(size, transposed);
  compiler::Group& group = probe.group;
  const int outer = side == 0 ? compiler::kRow : compiler::kColumn;
  group.epilogue_reduction =
      side == 0 ? compiler::EpilogueReduction::Left : compiler::EpilogueReduction::Right;
  group.expressions[2].result = 1;
  group.stores.clear();
  group.reduction_stores = {{2, group.axis(outer), 2}};
  const std::vector<std::byte> bytes = probe_input(probe, side);
  std::vector<float> sums(group.extent(outer));
  std::array<std::int64_t, compiler::kAxisCount> point{};
  for (std::int64_t number = 0; number < group.extent(outer) * size.inner; ++number) {
    point[outer] = number / size.inner;
    point[compiler::kInner] = number % size.inner;
    const std::int64_t place = group.expressions[side].index.evaluate(point.data());
    sums[point[outer]] +=
        load_scalar(&bytes[place * size_bytes(size.dtype)], size.dtype).as<float>();
  }
  probe.expect = [sums](const Probe&) { return sums; };
  return probe;
}

/// Counts, in each block of rows, the results that lie below their mean.
Probe block_sum_probe(compiler::MatmulSize size, std::int64_t block) {
  using Kind = compiler::Expression::Kind;
  size.rows = 2 * block;
  Probe probe = matmul_probe(size, false);
  const Tensor results = Tensor::from(probe.expect(probe), {2, block, size.columns});
  compiler::Group& group = probe.group;
  const auto add = [&](const compiler::Expression& value) { return add_expression(group, value); };
  const int scaled =
      add({.kind = Kind::Apply, .operands = {2, add({.constant = block})}, .op = Op::Multiply});
  const int is_below =
      add({Kind::Apply, DType::Bool, {scaled, add({.kind = Kind::Result, .result = 1})}, Op::Less});
  group.epilogue_reduction = compiler::EpilogueReduction::RowBlocks;
  group.block_rows = block;
  group.reductions = {{Op::Add, 2},
                      {Op::Add, add({Kind::Apply, DType::Float32, {is_below}, Op::Cast})}};
  group.stores.clear();
  const compiler::Index place =
      group.axis(compiler::kRow) / block * size.columns + group.axis(compiler::kColumn);
  group.reduction_stores = {{2, place, add({.kind = Kind::Result, .result = 2})}};
  auto counts = sum(results * block < sum(results, {1}, true), {1}).to_vector<float>();
  probe.expect = [counts = std::move(counts)](const Probe&) { return counts; };
  return probe;
}

TEST_P(Templates, MakeSideSumsRightlyWithAnyTiling) {
  const DeviceScope scope(Device("cpu"));
  std::mt19937 generator(2);
  for (int draw = 0; draw < tiling_count(); ++draw) {
    const DType dtype = draw % 4 < 2 ? DType::Float32 : DType::BFloat16;
    const auto [tiling, size] = draw_tiling(engine_.machine(), dtype, draw, generator);
    const Probe probe = draw % 3 == 2 ? block_sum_probe(size, tiling.rows)
                                      : operand_sum_probe(size, generator() % 2 == 0, draw % 3);
    EXPECT_EQ(find_failure(engine_, {{probe, tiling}}), "")
        << to_string(tiling) << " on " << to_string(dtype);
  }
}

TEST_P(Templates, AttendRightlyUnrolledAndWithNoVariants) {
  const std::vector<Check> checks{{attention_probe({1, 131, 36, 131}, true)},
                                  {attention_probe({1, 67, 36, 67}, false)},
                                  {attention_probe({1, 6, 12, 1100}, true)}};
  engine_.machine().unrolls = true;
  engine_.machine().dropped = kernels::Machine::bit(kernels::Variant::MatrixTiles);
  // Threads then have several rows, and the keys' gradients take two teams.
  engine_.machine().profile.attention.busy_threads = 1;
  EXPECT_EQ(find_failure(engine_, checks), "");
  engine_.machine().unrolls = false;
  engine_.machine() = engine_.machine().without_variants();
  EXPECT_EQ(find_failure(engine_, checks), "");
}

TEST_P(Templates, AreRightUnrolledAndWithNoVariants) {
  const std::vector<Check> checks{{map_probe(40004)},
                                  {reduce_probe(3, 4100, false)},
                                  {reduce_probe(70, 900, false)},
                                  {reduce_probe(4000, 6, true)},
                                  {reduce_probe(9, 1001, true)},
                                  {matmul_probe({1, 20, 36, 50}, true), Tiling{32, 32, 8}},
                                  {scatter_probe()}};
  engine_.machine().unrolls = true;
  EXPECT_EQ(find_failure(engine_, checks), "");
  engine_.machine() = engine_.machine().without_variants();
  EXPECT_EQ(find_failure(engine_, checks), "");
}

TEST_P(Templates, ShareGenericKernelsBetweenSizes) {
  std::set<std::string> generic;
  std::set<std::string> specialized;
  for (const std::int64_t length : {1001, 1003, 1005, 1203}) {
    for (const Probe& probe : {map_probe(length), reduce_probe(length, 41, false),
                               unchecked_matmul({1, length, length + 2, 33}, false)}) {
      generic.insert(text_of(probe, Tier::Generic));
      specialized.insert(text_of(probe, Tier::Specialized));
    }
  }
  EXPECT_EQ(generic.size(), 3);
  EXPECT_EQ(specialized.size(), 12);
}

TEST_P(Templates, UseWideIndicesOnlyForHugeTensors) {
  const auto is_wide = [&](std::int64_t rows) {
    return text_of(unchecked_matmul({1, rows, 8, 1024}, false), Tier::Specialized).find("u64") !=
           std::string::npos;
  };
  EXPECT_FALSE(is_wide(1 << 19));
  EXPECT_TRUE(is_wide(1 << 21));
}

// No test can afford a huge tensor, but one that merely claims to be huge gets the same kernel.
TEST_P(Templates, AreRightWithWideIndices) {
  std::vector<Check> checks{{map_probe(1001)},
                            {reduce_probe(5, 704, false)},
                            {matmul_probe({1, 36, 35, 52}, false)},
                            {scatter_probe()}};
  for (Check& check : checks) {
    const compiler::Index far = check.probe.group.axis(compiler::kRow) * (std::int64_t{1} << 32);
    check.probe.group.expressions.push_back(
        {.kind = compiler::Expression::Kind::Position, .dtype = DType::Int64, .index = far});
    EXPECT_NE(text_of(check.probe, Tier::Specialized).find("u64"), std::string::npos);
  }
  EXPECT_EQ(find_failure(engine_, checks), "");
}

}  // namespace
}  // namespace winesap::gpu
