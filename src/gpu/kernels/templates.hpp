/// The templates, one for each anchor.
#pragma once

#include "gpu/kernels/writer.hpp"

namespace winesap::gpu::kernels {

/// Maps and reductions may share a kernel, so each is given its own number for the threadgroup,
/// which runs up to the count that the function beside it gives.
Size count_map_groups(const Writer& writer, const compiler::Group& map);
void write_map(Writer& writer, const compiler::Group& map, Value group_number);

Size count_reduce_groups(const Writer& writer, const compiler::Group& reduce);
void write_reduce(Writer& writer, const compiler::Group& reduce, Value group_number);
/// See `compiler::Target::keeps_rows_whole`.
bool keeps_rows_whole(const Machine& machine, std::int64_t rows, std::int64_t columns);
/// See `compiler::Target::reduction_parts`.
std::int64_t choose_reduction_parts(const Machine& machine, std::int64_t rows,
                                    std::int64_t columns);

LaunchKernel write_matmul(const Request& request);
/// See `compiler::Target::affords_epilogue_reduction`.
bool affords_epilogue_reduction(const Machine& machine,
                                std::span<const compiler::ProgramBuffer> buffers,
                                const compiler::Group& matmul);
LaunchKernel write_scatter(const Request& request);
/// See `compiler::Target::scatter_parts`.
std::int64_t choose_scatter_parts(const Machine& machine, std::int64_t elements,
                                  std::int64_t updates);

/// These three go by the table of native.cpp. See `compiler::Target` for the last two.
LaunchKernel write_native(const Request& request);
Tensors lower_natively(const Machine& machine, const Composite& composite, const Tensors& inputs);
Fit native_fit(const Machine& machine, const Composite& composite, const Tensors& inputs);

}  // namespace winesap::gpu::kernels
