/// The shape of compiled programs: what is fused, what is stored, and where. Nothing runs here.

#include "compiler/compile.hpp"
#include "compiler/lower/lower_graph.hpp"
#include "gpu/kernels/templates.hpp"
#include "graph/node.hpp"
#include "graph/shape.hpp"
#include "ops/composites/attention.hpp"
#include "support/devices.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/nn/normalization.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

class Programs : public test::OnCpu {
 protected:
  static Program build(const std::vector<Shape>& shapes, const Function& function,
                       std::vector<BufferId> overwritten_inputs = {}, const Target& target = {}) {
    Tensors inputs;
    for (const Shape& shape : shapes) inputs.push_back(make_placeholder(zeros(shape)));
    return compiler::compile(
        {inputs, lower_graph(function(inputs), target), std::move(overwritten_inputs)}, target,
        true);
  }

  /// Launches are set apart by "; ", and the groups of one launch by " + ".
  static std::string outline(const Program& program) {
    std::string words;
    for (const Launch& launch : program.launches) {
      for (const Group& group : launch.groups) {
        if (!words.empty()) words += &group == launch.groups.data() ? "; " : " + ";
        words += summarize(group);
      }
    }
    return words;
  }
};

TEST_F(Programs, ViewsAndArithmeticAreOneMap) {
  const Program program = build({{4, 6}, {4}}, [](const Tensors& x) -> Tensors {
    const Tensor y = tanh(matrix_transpose(x[0]) * x[1]);
    return {y * y + 1, -y};
  });
  EXPECT_EQ(outline(program), "map 24");
  EXPECT_EQ(program.arena_bytes(), 0U);
}

TEST_F(Programs, ASoftmaxIsOneReduction) {
  const Program program =
      build({{8, 10}}, [](const Tensors& x) -> Tensors { return {softmax(x[0] * 2)}; });
  EXPECT_EQ(outline(program), "reduce 8x10");
  EXPECT_EQ(program.arena_bytes(), 0U);
}

TEST_F(Programs, ATinyGroupWaitsForALaunchThatItCanShare) {
  const Program program = build({{8, 16}, {16, 16}, {5}}, [](const Tensors& x) -> Tensors {
    const Tensor hidden = matmul(x[0], x[1]);
    return {matmul(hidden, x[1]), sum(hidden), sum(x[2])};
  });
  EXPECT_EQ(outline(program), "matmul 8x16x16; reduce 1x128 + reduce 1x5; matmul 8x16x16");
}

TEST_F(Programs, ALayerIsOneMatmul) {
  const Program program = build({{8, 16}, {32, 16}, {32}}, [](const Tensors& x) -> Tensors {
    return {maximum(matmul(x[0], matrix_transpose(x[1])) + x[2], 0)};
  });
  EXPECT_EQ(outline(program), "matmul 8x32x16");
  EXPECT_EQ(program.arena_bytes(), 0U);
}

TEST_F(Programs, AConvolutionStoresNoUnfoldedCopy) {
  const Program program = build({{2, 6, 6, 3}, {8, 3, 3, 3}, {8}}, [](const Tensors& x) -> Tensors {
    const Tensor y = conv2d(moveaxis(x[0], 3, 1), x[1], x[2], {.padding = 1});
    return {moveaxis(maximum(y, 0), 1, 3)};
  });
  EXPECT_EQ(outline(program), "matmul 72x8x27");
  EXPECT_EQ(program.arena_bytes(), 0U);
}

TEST_F(Programs, EqualWorkIsDoneOnce) {
  const Program program = build({{4, 4}}, [](const Tensors& x) -> Tensors {
    return {matmul(x[0], x[0]) + matmul(x[0] * 1, x[0])};
  });
  EXPECT_EQ(outline(program), "matmul 4x4x4");
}

TEST_F(Programs, SmallIndependentGroupsShareALaunch) {
  const Program program = build({{3}, {5}, {2, 7}}, [](const Tensors& x) -> Tensors {
    return {x[0] + 1, exp(x[1]), sum(x[2], {1})};
  });
  EXPECT_EQ(outline(program), "map 3 + map 5 + reduce 2x7");
}

TEST_F(Programs, OnlyDependentLaunchesWaitAtABarrier) {
  const Program program = build({{4, 4}, {4, 4}}, [](const Tensors& x) -> Tensors {
    return {matmul(matmul(x[0], x[0]), matmul(x[1], x[1]))};
  });
  ASSERT_EQ(program.launches.size(), 3U);
  EXPECT_FALSE(program.launches[1].barrier);
  EXPECT_TRUE(program.launches[2].barrier);
}

TEST_F(Programs, TheLongestSumsOfAStageStartFirst) {
  const Program program = build({{4, 16}}, [](const Tensors& x) -> Tensors {
    return {matmul(matrix_transpose(x[0]), x[0]), matmul(x[0], matrix_transpose(x[0]))};
  });
  EXPECT_EQ(outline(program), "matmul 4x4x16; matmul 16x16x4");
}

TEST_F(Programs, ALongSumIsCutAsTheTargetAsks) {
  Target target;
  target.matmul_parts = [](const MatmulSize& size) { return size.inner / 256; };
  const Program program = build(
      {{4, 1024}, {1024, 8}}, [](const Tensors& x) -> Tensors { return {matmul(x[0], x[1]) + 1}; },
      {}, target);
  EXPECT_EQ(outline(program), "matmul 4x4x8x256; reduce 32x4");
}

TEST_F(Programs, AWeightGradientGoesStraightIntoItsUpdate) {
  const auto step = [](const Tensors& x) -> Tensors {
    const auto loss = [&](const Tensors& weight) { return sum(square(matmul(x[0], weight[0]))); };
    return {x[1] - 0.1 * grad(loss, {x[1]})[0]};
  };
  const Program program = build({{2, 64}, {64, 32}}, step, {1});
  EXPECT_EQ(outline(program), "matmul 2x32x64; matmul 64x32x2");
  EXPECT_EQ(program.buffers[1].role, ProgramBuffer::Role::State);
  EXPECT_LT(program.arena_bytes(), program.buffers[1].size_bytes());
}

Target folding_target() {
  Target target;
  target.affords_epilogue_reduction = [](auto /*buffers*/, const Group& /*matmul*/) {
    return true;
  };
  target.largest_summing_matmul = 1 << 20;
  target.has_epilogue_broadcast = true;
  return target;
}

TEST_F(Programs, ABiasGradientIsSummedByTheWeightGradient) {
  const auto gradients = [](const Tensors& x) -> Tensors {
    return {matmul(matrix_transpose(x[0]), x[1]), sum(x[0], {0})};
  };
  Target target = folding_target();
  const std::vector<Shape> shapes{{1000, 4}, {1000, 8}};
  EXPECT_EQ(outline(build(shapes, gradients, {}, target)), "matmul 4x8x1000 with sums");
  target.matmul_parts = [](const MatmulSize& /*size*/) { return 4; };
  target.reduction_parts = [](std::int64_t /*rows*/, std::int64_t /*columns*/) { return 7; };
  EXPECT_EQ(outline(build(shapes, gradients, {}, target)),
            "matmul 4x4x8x256 with sums; reduce 32x4 + reduce 4x4");
}

TEST_F(Programs, ASumThatAMatmulWaitsForStaysApart) {
  const auto centred = [](const Tensors& x) -> Tensors {
    return {matmul(matrix_transpose(x[0]), x[0] - sum(x[0], {0}))};
  };
  EXPECT_EQ(outline(build({{9, 4}}, centred, {}, folding_target())), "reduce 4x9; matmul 4x4x9");
}

TEST_F(Programs, TheMomentsOfABatchNormStartInTheMatmulBeforeIt) {
  const auto normalized = [](const Tensors& x) -> Tensors {
    return {nn::functional::batch_norm(matmul(x[0], x[1]), {}, {}, {}, true)};
  };
  EXPECT_EQ(outline(build({{4096, 8}, {8, 64}}, normalized, {}, folding_target())),
            "matmul 4096x64x8 with sums; reduce 64x32; map 262144");
}

TEST_F(Programs, APlainMeanAndVarianceReadTheirInputOnce) {
  const auto moments = [](const Tensors& x) -> Tensors {
    return {mean(x[0], {0}), var(x[0], {0})};
  };
  EXPECT_EQ(outline(build({{4096, 64}}, moments)), "reduce 2048x128; reduce 64x32");
  EXPECT_EQ(outline(build({{4000, 64}}, moments)), "reduce 2048x128; reduce 64x32");
  EXPECT_EQ(outline(build({{400, 64}}, moments)), "reduce 64x400");
}

TEST_F(Programs, AnEpilogueSkipsRowsThatALastBlockLacksOnlyIfTheirTermsAreZero) {
  const auto normalized = [](const Tensors& x) -> Tensors {
    const Tensor y = matmul(x[0], x[1]);
    return {(y - mean(y, {0}, true)) / sqrt(var(y, {0}, true))};
  };
  const std::vector<Shape> shapes{{4000, 8}, {8, 64}};
  EXPECT_EQ(outline(build(shapes, normalized, {}, folding_target())),
            "matmul 4000x64x8 with sums; reduce 64x32; map 256000");
  const auto shifted = [](const Tensors& x) -> Tensors {
    const Tensor y = matmul(x[0], x[1]);
    const Tensor blocks = sum(reshape(pad(y, {{0, 96}, {0, 0}}) + 1, {32, 128, 64}), {1});
    return {matmul(y - sum(blocks, {0}), matrix_transpose(x[1]))};
  };
  EXPECT_TRUE(outline(build(shapes, shifted, {}, folding_target()))
                  .starts_with("matmul 4000x64x8; reduce 2048x128;"));
}

TEST_F(Programs, LargeSumsOfOneTensorAreOneSweep) {
  const auto sums = [](const Tensors& x) -> Tensors {
    return {sum(x[0], {0}), sum(x[0] * x[1], {0})};
  };
  EXPECT_EQ(outline(build({{4096, 64}, {4096, 64}}, sums)), "reduce 64x4096");
  EXPECT_EQ(outline(build({{16, 64}, {16, 64}}, sums)), "reduce 64x16 + reduce 64x16");
}

TEST_F(Programs, ABarrierKeepsEqualWorkApart) {
  const Program program = build({{4, 4}}, [](const Tensors& x) -> Tensors {
    return {matmul(x[0], x[0]), matmul(x[0], make_tensor({Op::Barrier, {x[0]}}))};
  });
  EXPECT_EQ(outline(program), "matmul 4x4x4; matmul 4x4x4");
}

TEST_F(Programs, OnlyTheGroupOfAStatusRefusesToWaitForAVariablesReaders) {
  const Tensors inputs{make_placeholder(zeros({9})), make_placeholder(zeros({}))};
  const Tensor word = max(astype(inputs[0], DType::UInt32));
  const Tensors outputs{word, inputs[0] * inputs[1], where(word > 0, inputs[1], inputs[1] + 1)};
  const auto outline_with = [&](std::size_t status_count) {
    return outline(compiler::compile({inputs, outputs, {1}, status_count}, {}, true));
  };
  EXPECT_EQ(outline_with(0), "map 9; reduce 1x9");
  EXPECT_EQ(outline_with(1), "reduce 1x9 + map 9; map 1");
}

TEST_F(Programs, APoolingGradientIsStoredByTheMatmulBeforeIt) {
  const auto pulled_back = [](const Tensors& x) -> Tensors {
    const auto pool = [](const Tensors& images) -> Tensors {
      return {moveaxis(avg_pool2d(moveaxis(images[0], 3, 1), 2), 1, 3)};
    };
    return vjp(pool, {x[0]}, {matmul(x[1], x[2])}).gradients;
  };
  EXPECT_EQ(outline(build({{2, 6, 6, 8}, {2, 3, 3, 5}, {5, 8}}, pulled_back, {}, folding_target())),
            "matmul 18x8x5");
}

Target target_with_attention() {
  Target target;
  target.lower_natively = [](const Composite& composite, const Tensors& inputs) {
    return gpu::kernels::lower_natively({}, composite, inputs);
  };
  target.native_fit = [](const Composite& composite, const Tensors& inputs) {
    return gpu::kernels::native_fit({}, composite, inputs);
  };
  return target;
}

TEST_F(Programs, AttentionIsOneGroupForwardAndTwoBackward) {
  const auto gradients = [](const Tensors& x) -> Tensors {
    const auto attend = [](const Tensors& y) -> Tensors {
      return {winesap::attend({y[0], y[1], y[2], {}, {.is_causal = true}})};
    };
    return vjp(attend, {x[0], x[1], x[2]}, {x[3]}).gradients;
  };
  const Program program =
      build(std::vector(4, Shape{2, 512, 8}), gradients, {}, target_with_attention());
  EXPECT_EQ(outline(program),
            "attention 2x512x8x512; reduce 1024x8; key gradients 2x512x8x512; "
            "query gradient 2x512x8x512");
  EXPECT_LT(program.arena_bytes(), 512U * 512);
}

TEST_F(Programs, AttentionReadsAndWritesTransposedHeadsWithNoCopy) {
  const auto step = [](const Tensors& x) -> Tensors {
    const auto attend = [](Tensors y) -> Tensors {
      for (Tensor& operand : y) operand = moveaxis(operand, 2, 1);
      return {moveaxis(winesap::attend({y[0], y[1], y[2], {}, {.is_causal = true}}), 1, 2)};
    };
    const ValuesAndGradients found = vjp(attend, {x[0], x[1], x[2]}, {x[3]});
    return joined(found.values, found.gradients);
  };
  EXPECT_EQ(outline(build(std::vector(4, Shape{2, 200, 3, 8}), step, {}, target_with_attention())),
            "attention 6x200x8x200; reduce 1200x8; key gradients 6x200x8x200; "
            "query gradient 6x200x8x200");
}

TEST_F(Programs, OneQueryReadsSharedKeysOnceAndSplitsALongCache) {
  const auto decode = [](const Tensors& x) -> Tensors {
    return {winesap::attend({x[0], x[1], x[2]})};
  };
  const auto outline_for = [&](std::int64_t keys) {
    const Shape cache{2, 1, keys, 8};
    return outline(build({{2, 4, 1, 8}, cache, cache}, decode, {}, target_with_attention()));
  };
  EXPECT_EQ(outline_for(100), "attention 2x4x8x100");
  EXPECT_EQ(outline_for(4096), "attention 16x4x8x4096; reduce 64x8");
}

TEST_F(Programs, AnUpdateThatReadsOtherElementsGoesThroughACopy) {
  const auto mirror = [](const Tensors& x) -> Tensors { return {flip(x[0], {0})}; };
  EXPECT_EQ(outline(build({{9}}, mirror, {0})), "map 9; map 9");
}

TEST_F(Programs, AChainReusesItsMemory) {
  const Program program = build({{64, 64}}, [](const Tensors& x) -> Tensors {
    Tensor y = x[0];
    for (int layer = 0; layer < 10; ++layer) y = tanh(matmul(y, x[0]));
    return {y};
  });
  const std::uint64_t matrix_bytes = program.buffers[0].size_bytes();
  EXPECT_EQ(program.arena_bytes(), 2 * matrix_bytes);
  EXPECT_EQ(peak_bytes(program), 4 * matrix_bytes);
}

TEST_F(Programs, EmptyTensorsLaunchNothing) {
  EXPECT_EQ(outline(build({{0, 3}}, [](const Tensors& x) -> Tensors { return {exp(x[0])}; })), "");
}

TEST_F(Programs, PrintTheirBuffersAndExpressions) {
  const Program program =
      build({{2, 3}}, [](const Tensors& x) -> Tensors { return {sum(exp(x[0]), {1})}; });
  EXPECT_EQ(to_string(program), R"(1 launch, an arena of 0 B, a peak of 32 B
b0: float32[6], input
b1: float32[2], output

launch 0, behind a barrier
reduce 2x3
  e0: float32 = b0[row * 3 + column]
  e1: float32 = exp(e0)
  e2: float32 = result 0
  result 0 = add of e1
  b1[row] = e2

results: b1
)");
}

}  // namespace
}  // namespace winesap::compiler
