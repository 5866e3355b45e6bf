/// Attention and the norms take other paths for large inputs. Each is checked against its plain
/// definition, values and gradients.
#include <cmath>

#include "ops/composites/attention.hpp"
#include "ops/composites/tiled_attention.hpp"
#include "support/devices.hpp"
#include "winesap/winesap.hpp"

namespace winesap::nn {
namespace {

class LargeInputs : public test::OnCpu {};

void expect_same_function(const Function& fast, const Function& plain, const Tensors& inputs) {
  const Tensors cotangents{random::normal(plain(inputs)[0].shape())};
  const auto run = [&](const Function& function, bool fuse) {
    const auto both = [&](const Tensors& x) {
      ValuesAndGradients result = vjp(function, x, cotangents);
      result.gradients.push_back(result.values[0]);
      return result.gradients;
    };
    return compile(both, {.fuse = fuse})(inputs);
  };
  const Tensors found = run(fast, true);
  const Tensors expected = run(plain, inputs[0].size() < 100'000);
  for (std::size_t place = 0; place < found.size(); ++place) {
    EXPECT_LT((max(abs(found[place] - expected[place])) / max(abs(expected[place]))).item(), 2e-4)
        << place;
  }
}

Tensor plain_attention(const Tensors& x, const Tensor& visible) {
  const Tensor scores = matmul(x[0], matrix_transpose(x[1])) / std::sqrt(x[0].dim(-1));
  return matmul(softmax(where(visible, scores, -HUGE_VAL)), x[2]);
}

void expect_plain_attention(std::int64_t queries, std::int64_t keys, bool is_causal) {
  random::manual_seed(1);
  const Tensor mask = random::bernoulli({queries, keys}, 0.7) | equal(arange(keys), 0);
  const Tensor earlier = arange(keys) <= expand_dims(arange(queries), 1);
  const AttentionOptions options{.attn_mask = mask, .is_causal = is_causal};
  // FlashAttention takes the first. Values so much wider than the keys leave it composed.
  for (const std::int64_t features : {3, 9}) {
    expect_same_function(
        [&](const Tensors& x) -> Tensors {
          return {functional::scaled_dot_product_attention(x[0], x[1], x[2], options)};
        },
        [&](const Tensors& x) -> Tensors {
          return {plain_attention(x, is_causal ? mask & earlier : mask)};
        },
        {random::normal({8, queries, 4}), random::normal({8, keys, 4}),
         random::normal({8, keys, features})});
  }
}

TEST_F(LargeInputs, CausalAttentionInBandsIsPlainAttention) {
  expect_plain_attention(201, 201, true);
  expect_plain_attention(150, 90, true);
  expect_plain_attention(130, 300, true);
}

TEST_F(LargeInputs, AttentionInTurnsIsPlainAttention) { expect_plain_attention(2100, 2001, true); }

class FusedAttention : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(FusedAttention);

// The table of cases cannot show this, as its reference is told the same reach as the kernels.
TEST_P(FusedAttention, SkipsOnlyWhatIsMasked) {
  random::manual_seed(1);
  const Tensor queries = expand_dims(arange(83), 1);
  const Tensor keys = arange(100);
  const Tensor padding = keys < reshape(Tensor::from<std::int32_t>({17, 64}), {2, 1, 1});
  const Tensor window = abs(queries - keys) < 20;
  const std::vector<std::pair<Tensor, bool>> masks{{padding, true}, {window, false}};
  for (const auto& [mask, is_causal] : masks) {
    const Tensor visible = is_causal ? mask & (keys <= queries) : mask;
    const bool causal = is_causal;
    const Tensor given = causal ? mask : where(mask, 0.0, -HUGE_VAL);
    expect_same_function(
        [&](const Tensors& x) -> Tensors {
          return {attend({x[0], x[1], x[2], given, {0.5, 0, causal, true}})};
        },
        [&](const Tensors& x) -> Tensors { return {plain_attention(x, visible)}; },
        {random::normal({2, 83, 4}), random::normal({2, 100, 4}), random::normal({2, 100, 4})});
  }
}

/// A fourth input is a mask that is learned, in place of the problem's.
void expect_flash_is_composed(const AttentionProblem& rest, const Tensors& inputs) {
  const auto problem_of = [&](const Tensors& x) {
    return AttentionProblem{x[0],          x[1],      x[2],       x.size() > 3 ? x[3] : rest.mask,
                            rest.settings, rest.seed, rest.stream};
  };
  expect_same_function([&](const Tensors& x) -> Tensors { return {attend(problem_of(x))}; },
                       [&](const Tensors& x) -> Tensors { return {attend_plainly(problem_of(x))}; },
                       inputs);
}

// The table's reference has the passes too, so only these show that they are put together rightly.
TEST_P(FusedAttention, DropsWhatTheComposedFormDrops) {
  random::manual_seed(1);
  const Tensor seed = full({}, 11, DType::UInt64);
  expect_flash_is_composed({{}, {}, {}, {}, {0.5, 0.3, true, true}, seed, seed},
                           {random::normal({2, 21, 4}), random::normal({2, 19, 4}),
                            random::normal({2, 19, 3}), random::normal({19})});
}

TEST_P(FusedAttention, GivesEachHeadThatSharesKeysItsOwnMask) {
  random::manual_seed(1);
  const Tensor mask = random::bernoulli({2, 3, 1, 19}, 0.7) | equal(arange(19), 0);
  expect_flash_is_composed(
      {{}, {}, {}, mask, {.scale = 0.5, .forces_flash = true}},
      {random::normal({2, 3, 1, 4}), random::normal({2, 1, 19, 4}), random::normal({2, 1, 19, 4})});
}

TEST_P(FusedAttention, PlansLinearMemoryWithALearnedMask) {
  const auto peak_bytes = [](std::int64_t length) {
    const auto loss = [](const Tensors& x) {
      return sum(
          square(functional::scaled_dot_product_attention(x[0], x[0], x[0], {.attn_mask = x[1]})));
    };
    return compile([&](const Tensors& inputs) { return grad(loss, inputs); })
        .stats({zeros({16, length, 4}), zeros({length})})
        .peak_bytes;
  };
  EXPECT_LT(peak_bytes(4096), 2 * peak_bytes(2048));
}

TEST_P(FusedAttention, GivesTheDtypeOfTheValuesAtAnyLength) {
  const Tensor x = zeros({64, 512, 16});
  const Tensor values = astype(x, DType::Float16);
  EXPECT_EQ(functional::scaled_dot_product_attention(x, x, values, {.is_causal = true}).dtype(),
            DType::Float16);
}

TEST_F(LargeInputs, AttentionPlansMemoryLinearInTheLength) {
  const auto peak_bytes = [](std::int64_t length, bool is_causal, std::int64_t value_features) {
    const auto loss = [&](const Tensors& x) {
      return sum(square(
          functional::scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = is_causal})));
    };
    const Tensor x = zeros({4, length, 64});
    return compile([&](const Tensors& inputs) { return grad(loss, inputs); })
        .stats({x, x, zeros({4, length, value_features})})
        .peak_bytes;
  };
  for (const bool is_causal : {false, true}) {
    // Values so much narrower than the keys leave it composed, with a tile of a constant size.
    // FlashAttention holds nothing but what is in proportion to the length.
    EXPECT_LT(peak_bytes(16384, is_causal, 16), 2 * peak_bytes(8192, is_causal, 16));
    EXPECT_LE(peak_bytes(16384, is_causal, 64), 2 * peak_bytes(8192, is_causal, 64));
    // A third of the scores alone.
    for (const std::int64_t features : {16, 64}) {
      EXPECT_LT(peak_bytes(8192, is_causal, features),
                std::uint64_t{4} * 8192 * 8192 * sizeof(float) / 3);
    }
  }
}

TEST_F(LargeInputs, AttentionStaysWithinItsPlannedMemory) {
  const auto loss = [](const Tensors& x) {
    return sum(functional::scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true}));
  };
  const CompiledFunction step = compile([&](const Tensors& inputs) { return grad(loss, inputs); });
  const std::uint64_t others_bytes = memory_stats().current_bytes;
  const Tensor x = ones({4, 3072, 8});
  reset_peak_memory();
  step({x, x, x});
  EXPECT_LE(memory_stats().peak_bytes - others_bytes, step.stats({x, x, x}).peak_bytes);
}

TEST_F(LargeInputs, BatchNormInBlocksIsPlainBatchNorm) {
  random::manual_seed(1);
  // Moments over the last axis are never taken by blocks.
  const auto plain = [](const Tensors& x) -> Tensors {
    const Tensor rows = matrix_transpose(x[0]);
    return {(x[0] - mean(rows, {1})) / sqrt(var(rows, {1}) + 1e-5) * x[1] + x[2]};
  };
  const auto fast = [](const Tensors& x) -> Tensors {
    return {functional::batch_norm(x[0], std::nullopt, x[1], x[2], true)};
  };
  // Far from 0, so that a variance from the mean of the squares would fail.
  for (const std::int64_t rows : {6000, 6144}) {
    expect_same_function(
        fast, plain,
        {random::normal({rows, 24}, 100, 1), random::normal({24}), random::normal({24})});
  }
}

// Here the compiler merges the sweeps of the gradient, and computes the activation again.
TEST_F(LargeInputs, FusedTransformerPartsAreTheUnfusedOnes) {
  random::manual_seed(1);
  const auto block = [](const Tensors& x) -> Tensors {
    const Tensor normal = functional::layer_norm(x[0], {64}, x[1], x[1]);
    return {tanh(matmul(functional::gelu(matmul(normal, x[2]) + x[1]), x[2]))};
  };
  expect_same_function(
      block, block,
      {random::normal({16500, 64}), random::normal({64}), random::normal({64, 64}, 0, 0.1)});
}

}  // namespace
}  // namespace winesap::nn
