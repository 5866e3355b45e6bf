// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_normalize(winesap_tensor* input, double p, int64_t dim, double eps,
                                 winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::normalize(required(input, "input"), p, narrowed(dim, "dim"), eps));
  });
}

winesap_status winesap_cosine_similarity(winesap_tensor* x1, winesap_tensor* x2, int64_t dim,
                                         double eps, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::cosine_similarity(required(x1, "x1"), required(x2, "x2"),
                                                   narrowed(dim, "dim"), eps));
  });
}

winesap_status winesap_pairwise_distance(winesap_tensor* x1, winesap_tensor* x2, double p,
                                         double eps, bool keepdim, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::pairwise_distance(required(x1, "x1"), required(x2, "x2"), p, eps,
                                                   keepdim));
  });
}

winesap_status winesap_margin_ranking_loss(winesap_tensor* input1, winesap_tensor* input2,
                                           winesap_tensor* target, double margin,
                                           winesap_reduction reduction, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::margin_ranking_loss(
                     required(input1, "input1"), required(input2, "input2"),
                     required(target, "target"), margin, to_reduction(reduction, "reduction")));
  });
}

winesap_status winesap_cosine_embedding_loss(winesap_tensor* input1, winesap_tensor* input2,
                                             winesap_tensor* target, double margin,
                                             winesap_reduction reduction, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::cosine_embedding_loss(
                     required(input1, "input1"), required(input2, "input2"),
                     required(target, "target"), margin, to_reduction(reduction, "reduction")));
  });
}

winesap_status winesap_hinge_embedding_loss(winesap_tensor* input, winesap_tensor* target,
                                            double margin, winesap_reduction reduction,
                                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::functional::hinge_embedding_loss(required(input, "input"), required(target, "target"),
                                              margin, to_reduction(reduction, "reduction")));
  });
}

winesap_status winesap_triplet_margin_loss(winesap_tensor* anchor, winesap_tensor* positive,
                                           winesap_tensor* negative, double margin, double p,
                                           double eps, bool swap, winesap_reduction reduction,
                                           winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::triplet_margin_loss(
                     required(anchor, "anchor"), required(positive, "positive"),
                     required(negative, "negative"),
                     {.margin = margin,
                      .p = p,
                      .eps = eps,
                      .swap = swap,
                      .reduction = to_reduction(reduction, "reduction")}));
  });
}
