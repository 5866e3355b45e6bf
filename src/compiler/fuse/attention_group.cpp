#include "compiler/fuse/attention_group.hpp"

#include <algorithm>

#include "graph/attention.hpp"

namespace winesap::compiler {
namespace {

Attention::Walk walk_of(AttentionPart part) {
  if (has_key_rows(part)) return Attention::Walk::KeyGradients;
  return part == AttentionPart::QueryGradient ? Attention::Walk::QueryGradient
                                              : Attention::Walk::Forward;
}

int result_number(AttentionPart part) {
  if (part == AttentionPart::Normalizer) return 2;
  return part == AttentionPart::Peak || part == AttentionPart::ValueGradient ? 1 : 0;
}

}  // namespace

bool share_a_walk(const Node& first, const Node& second) {
  return walk_of(attention_part(first)) == walk_of(attention_part(second)) &&
         std::ranges::equal(first.inputs, second.inputs, same_node);
}

Member start_attention(Lowering& lowering, Group& group, const Node& node) {
  const Tensors& inputs = node.inputs;
  const bool by_key = has_key_rows(attention_part(node));
  group.anchor = Anchor::Attention;
  group.batches = node.shape[0];
  group.rows = node.shape[1];
  group.columns = inputs[kQueryInput].dim(2);
  group.inner = inputs[by_key ? kQueryInput : kKeyInput].dim(1);

  const Index batch = group.axis(kBatch);
  const Index query = group.axis(by_key ? kInner : kRow);
  const Index key = group.axis(by_key ? kRow : kInner);
  const Index feature = group.axis(kColumn);
  Attention& attention = group.attention;
  attention.walk = walk_of(attention_part(node));
  attention.dtype = inputs[kQueryInput].dtype();
  auto& of_queries = by_key ? attention.others : attention.own;
  auto& of_keys = by_key ? attention.own : attention.others;
  of_queries[0] = lowering.value(inputs[kQueryInput], {batch, query, feature});
  of_keys = {lowering.value(inputs[kKeyInput], {batch, key, feature}),
             lowering.value(inputs[kValueInput], {batch, key, feature})};
  attention.first = lowering.value(inputs[kFirstInput], {batch, group.axis(kRow)});
  attention.end = lowering.value(inputs[kEndInput], {batch, group.axis(kRow)});
  attention.mask = lowering.value(inputs[kMaskInput], {batch, query, key});
  attention.scale = lowering.value(inputs[kScaleInput], {});
  if (attention.walk != Attention::Walk::Forward) {
    of_queries[1] = lowering.value(inputs[kGradientInput], {batch, query, feature});
    attention.peak = lowering.value(inputs[kPeakInput], {batch, query});
    attention.normalizer = lowering.value(inputs[kNormalizerInput], {batch, query});
    attention.drift = lowering.value(inputs[kDriftInput], {batch, query});
  }
  return attention_result(lowering, group, node);
}

Member attention_result(Lowering& lowering, const Group& group, const Node& node) {
  const AttentionPart part = attention_part(node);
  Coordinates at{group.axis(kBatch), group.axis(kRow)};
  if (!is_statistic(part)) at.push_back(group.axis(kColumn));
  return {at, lowering.result(result_number(part), node.dtype)};
}

}  // namespace winesap::compiler
