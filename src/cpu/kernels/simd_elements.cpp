/// Arithmetic, comparisons and selection on 4-byte values, alone and fused in small trees.
#include "cpu/kernels/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/simd_elements.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <numeric>

#include "cpu/kernels/simd_loop-inl.hpp"
#include "cpu/kernels/versions.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats negate(Floats a) { return hn::Neg(a); }
HWY_INLINE Floats absolute(Floats a) { return hn::Abs(a); }
HWY_INLINE Floats square_root(Floats a) { return hn::Sqrt(a); }
HWY_INLINE Floats subtract(Floats a, Floats b) { return hn::Sub(a, b); }
HWY_INLINE Floats divide(Floats a, Floats b) { return hn::Div(a, b); }

/// Rounded by itself. GCC would merge a plain product into the sum that follows, and then a value
/// would depend on which ops happened to share a kernel.
HWY_INLINE Floats multiply(Floats a, Floats b) { return hn::MulAdd(a, b, splat(-0.0F)); }

HWY_INLINE Floats bit_not(Floats a) { return hn::Not(a); }
HWY_INLINE Floats bit_and(Floats a, Floats b) { return hn::And(a, b); }
HWY_INLINE Floats bit_or(Floats a, Floats b) { return hn::Or(a, b); }
HWY_INLINE Floats where(Floats condition, Floats a, Floats b) {
  return hn::IfThenElse(hn::MaskFromVec(condition), a, b);
}
HWY_INLINE Floats truth_to_float(Floats a) { return hn::And(a, splat(1)); }
HWY_INLINE Floats integer_to_float(Floats a) { return hn::ConvertTo(kFloats, as_integers(a)); }

HWY_INLINE Floats equal(Floats a, Floats b) { return hn::VecFromMask(kFloats, hn::Eq(a, b)); }
HWY_INLINE Floats less(Floats a, Floats b) { return hn::VecFromMask(kFloats, hn::Lt(a, b)); }
HWY_INLINE Floats less_equal(Floats a, Floats b) { return hn::VecFromMask(kFloats, hn::Le(a, b)); }
HWY_INLINE Floats equal_integers(Floats a, Floats b) {
  return hn::BitCast(kFloats, hn::VecFromMask(kIntegers, hn::Eq(as_integers(a), as_integers(b))));
}
HWY_INLINE Floats less_integers(Floats a, Floats b) {
  return hn::BitCast(kFloats, hn::VecFromMask(kIntegers, hn::Lt(as_integers(a), as_integers(b))));
}

/// Where a fused tree is being worked out: `kVectors` vectors from `position` on, each of `count`
/// values. An op is done on all of them before the next op, so that their latencies overlap.
template <int kVectors>
struct Place {
  /// Not a std::array, whose constructor is not compiled for this instruction set.
  struct Values {
    HWY_INLINE Values() {
      for (Floats& vector : vectors) vector = hn::Zero(kFloats);
    }
    static constexpr std::size_t size() { return kVectors; }
    HWY_INLINE Floats& operator[](std::size_t place) { return vectors[place]; }
    HWY_INLINE const Floats& operator[](std::size_t place) const { return vectors[place]; }

    Floats vectors[kVectors];
  };

  const ElementArguments& arguments;
  std::int64_t position;
  std::int64_t count;

  HWY_INLINE Values load(std::size_t operand) const {
    const float* const from = arguments.in[operand].from<float>(position);
    Values values;
    for (int i = 0; i < kVectors; ++i) values[i] = load_some(from + i * kLanes, count);
    return values;
  }

  HWY_INLINE void store(const Values& values, void* room) const {
    float* const to = static_cast<float*>(room) + position;
    for (int i = 0; i < kVectors; ++i) store_some(values[i], to + i * kLanes, count);
  }
};

/// A leaf of a fused tree: the kernel's next operand.
struct X {
  static constexpr std::size_t kLeaves = 1;
  static constexpr std::size_t kSides = 0;

  static void list(std::vector<FusedKernel::Node>& tree) { tree.emplace_back(); }

  template <std::size_t kFirst, class At, class Values>
  static HWY_INLINE Values evaluate(const At& at, Values* /*sides*/) {
    return at.load(kFirst);
  }
};

template <Op kOp, DType kType, auto kFunction, class... Operands>
struct Apply {
  static constexpr std::size_t kLeaves = (Operands::kLeaves + ...);
  static constexpr std::size_t kSides = (Operands::kSides + ...);

  static void list(std::vector<FusedKernel::Node>& tree) {
    tree.push_back({kOp, kType});
    (Operands::list(tree), ...);
  }

  template <std::size_t kFirst, class At, class Values>
  static HWY_INLINE Values evaluate(const At& at, Values* sides) {
    return apply<kFirst>(at, sides, std::index_sequence_for<Operands...>());
  }

 private:
  static constexpr std::size_t leaves_before(std::size_t place) {
    const std::array counts = {Operands::kLeaves...};
    return std::accumulate(counts.begin(), counts.begin() + place, std::size_t{0});
  }

  template <std::size_t kFirst, class At, class Values, std::size_t... kPlace>
  static HWY_INLINE Values apply(const At& at, Values* sides,
                                 std::index_sequence<kPlace...> /*places*/) {
    const Values operands[] = {
        Operands::template evaluate<kFirst + leaves_before(kPlace)>(at, sides)...};
    Values values;
    for (std::size_t i = 0; i < Values::size(); ++i) values[i] = kFunction(operands[kPlace][i]...);
    return values;
  }
};

/// Side results are numbered in the order in which they are written.
template <std::size_t kNumber, class Tree>
struct Side {
  static constexpr std::size_t kLeaves = Tree::kLeaves;
  static constexpr std::size_t kSides = Tree::kSides + 1;

  static void list(std::vector<FusedKernel::Node>& tree) {
    const std::size_t root = tree.size();
    Tree::list(tree);
    tree[root].is_side_result = true;
  }

  template <std::size_t kFirst, class At, class Values>
  static HWY_INLINE Values evaluate(const At& at, Values* sides) {
    return sides[kNumber] = Tree::template evaluate<kFirst>(at, sides);
  }
};

template <Op kOp, auto kFunction, class... Operands>
using OnFloats = Apply<kOp, DType::Float32, kFunction, Operands...>;

// clang-format off
template <class A = X, class B = X> using Sum = OnFloats<Op::Add, add, A, B>;
template <class A = X, class B = X> using Difference = OnFloats<Op::Subtract, subtract, A, B>;
template <class A = X, class B = X> using Times = OnFloats<Op::Multiply, multiply, A, B>;
template <class A = X, class B = X> using Quotient = OnFloats<Op::Divide, divide, A, B>;
template <class Test, class A = X> using Select = OnFloats<Op::Where, where, Test, X, A>;
template <class A = X> using Root = OnFloats<Op::Sqrt, square_root, A>;
// clang-format on
using Average = Sum<Times<>, Times<>>;
using MeanSquare = Sum<Times<>, Times<Times<>>>;
template <class Direction, class Spread>
using ScaledStep = Difference<X, Times<X, Quotient<Direction, Sum<Root<Spread>>>>>;
using Same = OnFloats<Op::Equal, equal, X, X>;
using AtMost = OnFloats<Op::LessEqual, less_equal, X, X>;
using SamePlace = Apply<Op::Equal, DType::Int32, equal_integers, X, X>;
using SameOrNaN =
    Apply<Op::Or, DType::Bool, bit_or, Same, Apply<Op::Not, DType::Bool, bit_not, Same>>;

/// Stores come last, as a result may take the place of an operand.
template <class Tree, int kVectors>
HWY_INLINE void run_at(const Place<kVectors>& at) {
  typename Place<kVectors>::Values sides[Tree::kSides + 1];
  at.store(Tree::template evaluate<0>(at, sides), at.arguments.out);
  for (std::size_t side = 0; side != Tree::kSides; ++side) {
    at.store(sides[side], const_cast<void*>(at.arguments.in[Tree::kLeaves + side].data));
  }
}

template <class Tree>
void run_tree(const ElementArguments& arguments) {
  static_assert(Tree::kLeaves + Tree::kSides <= kMostOperands);
  constexpr std::int64_t kStride = kUsualUnroll * kLanes;
  const std::int64_t count = arguments.count;
  std::int64_t i = 0;
  for (; i + kStride <= count; i += kStride) run_at<Tree, kUsualUnroll>({arguments, i, kLanes});
  for (; i < count; i += kLanes) run_at<Tree, 1>({arguments, i, std::min(kLanes, count - i)});
}

template <class Tree>
FusedKernel fuse() {
  FusedKernel kernel{.tree = {}, .run = run_tree<Tree>};
  Tree::list(kernel.tree);
  return kernel;
}

ElementKernel float_kernel(Op op) {
  switch (op) {
    case Op::Negate: return loop<negate>;
    case Op::Abs: return loop<absolute>;
    case Op::Sqrt: return loop<square_root, 1>;
    case Op::Add: return loop<add>;
    case Op::Subtract: return loop<subtract>;
    case Op::Multiply: return loop<multiply>;
    case Op::Divide: return loop<divide, 1>;
    case Op::Maximum: return loop<maximum>;
    case Op::Minimum: return loop<minimum>;
    case Op::Equal: return loop<equal>;
    case Op::Less: return loop<less>;
    case Op::LessEqual: return loop<less_equal>;
    default: return nullptr;
  }
}

ElementKernel integer_kernel(Op op, DType dtype) {
  switch (op) {
    case Op::Not: return loop<bit_not>;
    case Op::And: return loop<bit_and>;
    case Op::Or: return loop<bit_or>;
    case Op::Equal: return loop<equal_integers>;
    case Op::Less: return dtype == DType::Int32 ? loop<less_integers> : nullptr;
    default: return nullptr;
  }
}

ElementKernel find_element_kernel(Op op, DType dtype) {
  if (value_bytes(dtype) != sizeof(float)) return nullptr;
  if (op == Op::Where) return loop<where>;
  return dtype == DType::Float32 ? float_kernel(op) : integer_kernel(op, dtype);
}

ElementKernel find_cast_kernel(DType from, DType to) {
  if (from == DType::Bool && to == DType::Float32) return loop<truth_to_float>;
  // A block holds a shorter integer as the int32 of the same value.
  const bool fits_int32 = from == DType::Int32 || (is_integer(from) && size_bytes(from) < 4);
  if (fits_int32 && to == DType::Float32) return loop<integer_to_float>;
  return nullptr;
}

const std::vector<FusedKernel>* find_fused_kernels() {
  static const auto* const kernels = new std::vector<FusedKernel>{
      // Running averages and the steps of optimizers.
      fuse<ScaledStep<Side<0, Average>, Side<1, MeanSquare>>>(),
      fuse<ScaledStep<X, X>>(),
      fuse<MeanSquare>(),
      fuse<Average>(),
      fuse<Difference<X, Times<>>>(),
      // Norms, and their gradients.
      fuse<Sum<Times<Times<Difference<>>>>>(),
      fuse<Sum<Times<>>>(),
      fuse<Difference<Times<>>>(),
      fuse<Times<Times<>>>(),
      fuse<Times<Difference<>>>(),
      // Activations, pooling, and their gradients.
      fuse<Select<AtMost, Select<SamePlace>>>(),
      fuse<Select<AtMost>>(),
      fuse<Select<SamePlace>>(),
      fuse<Select<Same>>(),
      fuse<Select<OnFloats<Op::Less, less, X, X>>>(),
      fuse<Apply<Op::Where, DType::Int32, where, SameOrNaN, X, X>>(),
  };
  return kernels;
}

}  // namespace
}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winesap::cpu {

HWY_EXPORT(find_element_kernel);
HWY_EXPORT(find_cast_kernel);
HWY_EXPORT(find_fused_kernels);

ElementKernel simd::element_kernel(Op op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_element_kernel)(op, dtype);
}

ElementKernel simd::cast_kernel(DType from, DType to) {
  return HWY_DYNAMIC_DISPATCH(find_cast_kernel)(from, to);
}

const std::vector<FusedKernel>& fused_kernels() {
  return *HWY_DYNAMIC_DISPATCH(find_fused_kernels)();
}

}  // namespace winesap::cpu
#endif
