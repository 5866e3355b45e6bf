/// The two versions behind each look-up in kernels.hpp.
#pragma once

#include "cpu/kernels/kernels.hpp"

/// Plain loops for every op and dtype.
namespace winesap::cpu::portable {

ElementKernel element_kernel(Op op, DType dtype);
ElementKernel cast_kernel(DType from, DType to);
ElementKernel narrow_kernel(DType narrow);
LoadKernel load_kernel(DType stored);
StoreKernel store_kernel(DType stored);
LoadKernel position_kernel(DType dtype);
FoldKernel fold_kernel(Op combine, DType dtype, FoldLayout layout);

}  // namespace winesap::cpu::portable

/// Highway's loops, for what training spends its time on. They give null for the rest.
namespace winesap::cpu::simd {

ElementKernel element_kernel(Op op, DType dtype);
ElementKernel float32_function_kernel(Op op);
ElementKernel random_kernel();
ElementKernel cast_kernel(DType from, DType to);
ElementKernel narrow_kernel(DType narrow);
LoadKernel load_kernel(DType stored);
StoreKernel store_kernel(DType stored);
LoadKernel position_kernel(DType dtype);
FoldKernel fold_kernel(Op combine, DType dtype, FoldLayout layout);

}  // namespace winesap::cpu::simd
