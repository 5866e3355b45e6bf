/// The stencil template, for reductions whose windows overlap: depthwise convolutions, both their
/// gradients, and pooling. A thread takes a block of results and of their terms at a time, and
/// loads once what several of them need.
#pragma once

#include <optional>
#include <vector>

#include "gpu/kernels/writer.hpp"

namespace winesap::gpu::kernels {

/// One of the axes that a reduction's rows or columns were flattened from, such as an image's width
/// or a kernel's. It is the digit `index / divisor % count`.
struct StencilAxis {
  Size divisor = 1;
  Size count = 1;
  /// The places that a thread takes at a time. A last, partial block overlaps the one before.
  int block = 1;

  Size blocks() const { return divide_up(count, Size(block)); }
};

struct StencilLayout {
  /// Each from the innermost on. Threads take the rows' blocks, and loop over the columns'.
  std::vector<StencilAxis> rows;
  std::vector<StencilAxis> columns;

  Size threads() const;
};

/// None if the reduce template serves as well. Of maps, it takes those that transpose a short axis.
std::optional<StencilLayout> lay_out_stencil(const Writer& writer, const compiler::Group& group);
void write_stencil(Writer& writer, const compiler::Group& reduce, const StencilLayout& layout,
                   Value group_number);

/// See `compiler::Target::filling_stencil_sums`.
std::int64_t filling_stencil_sums(const Machine& machine);

}  // namespace winesap::gpu::kernels
