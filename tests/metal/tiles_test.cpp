/// Kernels that reach into matrix tiles: with Apple's layout, with another, and with one that they
/// cannot use.
#include <bit>

#include "gpu/calibration.hpp"
#include "gpu/kernels/tile_layout.hpp"
#include "gpu/layout_probe.hpp"
#include "gpu/metal/survey.hpp"
#include "metal/on_double.hpp"
#include "support/expectations.hpp"
#include "winesap/ops.hpp"

namespace winesap::gpu {
namespace {

using kernels::Multiplier;
using kernels::TileLayout;
using kernels::Tiling;
using Numbers = std::vector<std::uint32_t>;

class Tiles : public test::OnDouble {
 protected:
  static test::Ending with_engine(const std::function<void(Engine&)>& work,
                                  const std::string& faults = {}) {
    const auto opened = [&] {
      const Adapter adapter = metal::survey().adapters.at(0);
      Engine engine(adapter.info, adapter.open());
      engine.machine().tile_layout = find_tile_layout(engine);
      work(engine);
    };
    return on("m4", opened, faults);
  }
};

ir::Kernel kernel_of(Engine& engine, const Check& check) {
  return kernels::write_kernel({&engine.machine(),
                                check.probe.buffers,
                                {&check.probe.group, 1},
                                Tier::Specialized,
                                check.tiling})
      .kernel;
}

std::int64_t count_of(const ir::Kernel& kernel, ir::Opcode opcode) {
  return std::ranges::count(kernel.instructions, opcode, &ir::Instruction::opcode);
}

/// A second store, of 16 bits, makes lanes trade their columns.
Probe also_storing_halves(Probe probe) {
  probe.buffers.push_back(probe.buffers[2]);
  probe.buffers.back().dtype = DType::BFloat16;
  probe.group.stores.push_back(probe.group.stores[0]);
  probe.group.stores.back().buffer = 3;
  return probe;
}

std::vector<Check> checks_in_tiles() {
  constexpr Multiplier kWide = Multiplier::MatrixTiles;
  return {{matmul_probe({1, 53, 51, 55}, false), Tiling{48, 48, 24, 24, 24, 1, 1, kWide}},
          {matmul_probe({1, 50, 52, 68, DType::Float16}, true),
           Tiling{48, 48, 32, 24, 24, 1, 2, Multiplier::PackedTiles}},
          {also_storing_halves(matmul_probe({1, 35, 44, 20}, true)),
           Tiling{32, 32, 8, 32, 32, 1, 1, kWide}},
          {attention_probe({1, 70, 20, 70}, true)},
          {attention_probe({1, 37, 12, 37, DType::BFloat16}, false)}};
}

TEST(TileLayouts, ThatOfNvidiasTensorCoresIsUnderstood) {
  std::vector<float> positions;
  for (int lane = 0; lane < 32; ++lane) {
    for (int element = 0; element < 8; ++element) {
      const int row = lane / 4 + element / 2 % 2 * 8;
      const int column = lane % 4 * 2 + element % 2 + element / 4 * 8;
      positions.push_back(static_cast<float>(16 * row + column));
    }
  }
  kernels::Machine machine{.capabilities = {.subgroup_width = 32, .tile_shape = {16, 16, 16}}};
  machine.tile_layout = TileLayout::encode(positions);
  const TileLayout layout(machine);
  EXPECT_EQ(layout.rows(16).offsets, (Numbers{0, 8}));
  EXPECT_EQ(layout.rows(16).lanes(), (Numbers{4, 8, 16}));
  EXPECT_EQ(layout.columns(32).offsets, (Numbers{0, 1, 8, 9, 16, 17, 24, 25}));
  EXPECT_EQ(layout.columns(32).lanes(), (Numbers{1, 2}));

  std::swap(positions[3], positions[5]);
  EXPECT_EQ(TileLayout::encode(positions), 0);
}

TEST_F(Tiles, TheProbeFindsApplesLayout) {
  const auto work = [](Engine& engine) {
    ASSERT_TRUE(engine.machine().reaches_into_tiles());
    const TileLayout layout(engine.machine());
    EXPECT_EQ(layout.rows(8).lanes(), (Numbers{2, 4, 16}));
    EXPECT_EQ(layout.columns(8).lanes(), (Numbers{1, 8}));
    EXPECT_EQ(layout.columns(8).offsets, (Numbers{0, 1}));
  };
  EXPECT_TRUE(with_engine(work).is_clean());
}

TEST_F(Tiles, SumsStayInRegistersWithEitherLayout) {
  const auto work = [](Engine& engine) {
    const std::vector<Check> checks = checks_in_tiles();
    for (const Check& check : checks) {
      const ir::Kernel kernel = kernel_of(engine, check);
      EXPECT_TRUE(uses(kernel, ir::Opcode::TileElement));
      EXPECT_FALSE(uses(kernel, ir::Opcode::TileStore));
    }
    EXPECT_EQ(find_failure(engine, checks), "");
  };
  for (const char* faults : {"", "matrix-layout=columns"})
    EXPECT_TRUE(with_engine(work, faults).is_clean()) << faults;
}

TEST_F(Tiles, TheForwardScoresAreComputedOnce) {
  const auto work = [](Engine& engine) {
    // One loop, over 32 keys at a time: 4x8 tile products for the scores, and 4x8 for the output.
    const ir::Kernel kernel = kernel_of(engine, {attention_probe({1, 128, 64, 128}, true)});
    EXPECT_EQ(count_of(kernel, ir::Opcode::TileMultiplyAdd), 64);
  };
  EXPECT_TRUE(with_engine(work).is_clean());
}

TEST_F(Tiles, SmallTilingsNeedTheProfileAndTheLayout) {
  const auto work = [](Engine& engine) {
    const auto count_small = [](const kernels::Machine& machine) {
      return std::ranges::count_if(possible_tilings(machine, DType::Float32), [&](auto tiling) {
        return tiling.has_matrix_tiles() &&
               (!std::has_single_bit(tiling.rows) || tiling.threads(machine) < 64);
      });
    };
    kernels::Machine machine = engine.machine();
    EXPECT_EQ(count_small(machine), 6);
    machine.profile = profile_of(Family::Nvidia, 8);
    EXPECT_EQ(count_small(machine), 0);
    engine.machine().tile_layout = 0;
    EXPECT_EQ(count_small(engine.machine()), 0);
  };
  EXPECT_TRUE(with_engine(work).is_clean());
}

TEST_F(Tiles, WithoutALayoutTheyStillMultiply) {
  const auto work = [] {
    const Tensor square = ones({64, 64});
    EXPECT_TRUE(test::has_values(matmul(square, square), std::vector<double>(4096, 64)));
  };
  for (const char* faults : {"matrix-layout=skewed", "compile=thread_elements"}) {
    const test::Ending ending = on("m1", work, faults);
    EXPECT_TRUE(ending.is_clean());
    EXPECT_TRUE(test::mentions(ending.output, "kernels with tile-elements")) << ending.output;
    EXPECT_FALSE(test::mentions(ending.output, "matrix-tiles")) << ending.output;
    EXPECT_FALSE(test::mentions(ending.output, "fused-attention")) << ending.output;
  }
}

TEST_F(Tiles, MetalDividesOnceUnlessThatFailsItsCheck) {
  const auto work = [](Engine& engine) {
    const auto divisions = [&] {
      return std::ranges::count_if(
          kernel_of(engine, {division_probe()}).instructions,
          [](const auto& one) { return one.opcode == ir::Opcode::Divide && one.type == ir::kF32; });
    };
    const auto plain = divisions();
    EXPECT_EQ(find_failure(engine, {{division_probe()}}), "");
    engine.machine().dropped |= kernels::Machine::bit(kernels::Variant::PlainDivision);
    EXPECT_EQ(divisions(), 2 * plain);
    EXPECT_EQ(find_failure(engine, {{division_probe()}}), "");
  };
  EXPECT_TRUE(with_engine(work).is_clean());
}

}  // namespace
}  // namespace winesap::gpu
