#include "compiler/lower/flash_attention.hpp"

#include <array>
#include <utility>

#include "graph/scalar.hpp"

namespace winesap::compiler {

// The features are pinned, as they decide how many registers a kernel takes.
Tensors flash_attention(AttentionPass pass, const Tensors& inputs) {
  const bool by_key = pass == AttentionPass::KeyValueGradients;
  const DType dtype = inputs[kQueryInput].dtype();
  const Shape& own = inputs[by_key ? kKeyInput : kQueryInput].shape();
  KernelCall call{.spec = attention_spec(pass, dtype),
                  .batches = own[0],
                  .rows = own[1],
                  .columns = static_cast<std::int64_t>(own[2]),
                  .inner = inputs[by_key ? kQueryInput : kKeyInput].shape()[1],
                  .results = {{"brc", dtype}}};
  if (by_key) {
    call.operand_axes = {"bic", "brc", "brc", "bir", "", "br", "br", "bic", "bi", "bi", "bi"};
    call.results.push_back({"brc", dtype});
  } else {
    call.operand_axes = {"brc", "bic", "bic", "bri", "", "br", "br", "brc", "br", "br", "br"};
  }
  if (pass == AttentionPass::Forward) call.results.resize(3, {"br", compute_type(dtype)});
  return call_kernel(std::move(call), inputs);
}

KernelSpec attention_spec(AttentionPass pass, DType dtype) {
  constexpr std::array kNames{"attention", "query gradient", "key gradients"};
  return {.family = "flash_attention",
          .name = kNames.at(static_cast<std::size_t>(pass)),
          .options = {static_cast<std::int64_t>(pass), static_cast<std::int64_t>(dtype)},
          .cost_axes = "brci",
          .cost_per_point = matmul_count(pass),
          .flops_per_point = 2 * matmul_count(pass)};
}

AttentionPass attention_pass(const KernelSpec& spec) {
  return static_cast<AttentionPass>(spec.options[0]);
}

DType attention_dtype(const KernelSpec& spec) { return static_cast<DType>(spec.options[1]); }

}  // namespace winesap::compiler
