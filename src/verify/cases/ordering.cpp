/// Sorting, top-k, searching and running totals. A GPU's tile has at most 2304 elements.
#include "verify/cases/table.hpp"

namespace winesap::verify {
namespace {

Tensors sorted_both_ways(const Tensors& x) { return {argsort(x[0]), sort(x[0], -1, true)}; }

void add_sort_cases(const Family& family) {
  family
      .add("known order", {listed({2, kNan, -1, 2, kInfinity})},
           [](const Tensors& x) -> Tensors {
             return {argsort(x[0]), argsort(x[0], 0, true),
                     searchsorted(sort(x[0]), slice(x[0], 0, 2, 5), true)};
           })
      .gives({{2, 0, 3, 4, 1}, {1, 4, 0, 3, 2}, {1, 3, 4}});
  family
      .add("zeros are equal", {listed({0.0, -0.0, -kNan, -kInfinity, kNan, 0.0, -0.0})},
           [](const Tensors& x) -> Tensors { return {argsort(x[0]), argsort(x[0], 0, true)}; })
      .gives({{3, 0, 1, 5, 6, 2, 4}, {2, 4, 0, 1, 5, 6, 3}});
  family.add("many short lines with ties", {wholes({67, 37}, -9, 9)}, sorted_both_ways);
  family.add("two tiles with NaN",
             {listed({2311}, {3, kNan, -0.0, -kInfinity, 0.5, 0.0, -7, kInfinity, 0.5, -kNan, 1})},
             [](const Tensors& x) -> Tensors { return {argsort(x[0], 0, true)}; });
  for (const DType dtype : {DType::Bool, DType::Int8, DType::UInt16, DType::Float16}) {
    const std::int64_t low = dtype == DType::Int8 || dtype == DType::Float16 ? -20 : 0;
    family.add(with_dtype("sort", dtype),
               {wholes({2, 41}, low, dtype == DType::Bool ? 2 : 20, dtype)},
               [](const Tensors& x) -> Tensors { return {argsort(x[0], 1, true)}; });
  }
  family.add(with_dtype("sort", DType::Int64),
             {wholes({2, 41}, -(std::int64_t{1} << 34), std::int64_t{1} << 34, DType::Int64)},
             sorted_both_ways);
  family
      .add("sort along a middle axis", {reals({2, 11, 3})},
           [](const Tensors& x) -> Tensors { return {sort(x[0], 1)}; })
      .with_gradients();
  family
      .add("search in each row", {listed({2, 3}, {1, 3, 5, 2, 2, 8}), listed({2, 2}, {3, 9, 2, 1})},
           [](const Tensors& x) -> Tensors {
             return {searchsorted(x[0], x[1]), searchsorted(x[0], x[1], true)};
           })
      .gives({{1, 3, 0, 0}, {2, 3, 2, 0}});
}

void add_top_k_cases(const Family& family) {
  family
      .add("top k", {reals({9, 4})},
           [](const Tensors& x) -> Tensors { return {topk(x[0], 3, 0).values}; })
      .with_gradients();
  family.add("top k of two tiles with ties", {wholes({2401}, 0, 400)},
             [](const Tensors& x) -> Tensors { return {topk(x[0], 23).indices}; });
}

void add_running_total_cases(const Family& family) {
  family
      .add("running totals", {listed({1, 2, 0, 4, 5})},
           [](const Tensors& x) -> Tensors {
             return {cumulative_sum(x[0], 0), cumulative_prod(x[0], 0)};
           })
      .with_gradients()
      .gives({{1, 3, 3, 7, 12}, {1, 2, 0, 0, 0}, {8, 5, 53, 2, 1}});
  family
      .add("running extremes with NaN", {listed({1, -kInfinity, 4, kNan, 5})},
           [](const Tensors& x) -> Tensors {
             return {cumulative_max(x[0], 0), cumulative_min(x[0], 0)};
           })
      .gives({{1, 1, 4, kNan, kNan}, {1, -kInfinity, -kInfinity, kNan, kNan}});
  family
      .add("running maximum and logsumexp", {reals({3, 21})},
           [](const Tensors& x) -> Tensors {
             return {cumulative_max(x[0], 1), cumulative_logsumexp(x[0], 1)};
           })
      .with_gradients();
  family
      .add("running logsumexp of extremes",
           {listed({-kInfinity, -kInfinity, -200, 200, kInfinity})},
           [](const Tensors& x) -> Tensors { return {cumulative_logsumexp(x[0], 0)}; })
      .gives({{-kInfinity, -kInfinity, -200, 200, kInfinity}}, 1e-6);
  family.add("running sum of three tiles", {exact_reals({2, 4613})},
             [](const Tensors& x) -> Tensors { return {cumulative_sum(x[0], 1)}; });
  family.add("running sum along a middle axis", {wholes({2, 157, 33}, -99, 99, DType::Int64)},
             [](const Tensors& x) -> Tensors { return {cumulative_sum(x[0], 1)}; });
  family.add("running totals of narrow dtypes",
             {wholes({5, 19}, -3, 4, DType::Int8), exact_reals({5, 19}, DType::BFloat16)},
             [](const Tensors& x) -> Tensors {
               return {cumulative_prod(x[0], 1), cumulative_min(x[0], 0), cumulative_sum(x[1], 1)};
             });
}

}  // namespace

void add_ordering_cases(const Family& family) {
  add_sort_cases(family);
  add_top_k_cases(family);
  add_running_total_cases(family);
}

}  // namespace winesap::verify
