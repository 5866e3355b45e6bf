#include "gpu/kernels/launch.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "gpu/kernels/stencil.hpp"
#include "gpu/kernels/templates.hpp"
#include "support/recent_cache.hpp"
#include "support/text.hpp"

namespace winesap::gpu::kernels {
namespace {

using compiler::Anchor;

/// The number of threadgroups, and what writes the work of one of them.
std::pair<Size, std::function<void(Value)>> choose_template(Writer& writer,
                                                            const compiler::Group& group) {
  if (const std::optional<StencilLayout> layout = lay_out_stencil(writer, group)) {
    return {divide_up(layout->threads(), Size(writer.threads())),
            [&, layout](Value id) { write_stencil(writer, group, *layout, id); }};
  }
  if (group.anchor == Anchor::Map)
    return {count_map_groups(writer, group), [&](Value id) { write_map(writer, group, id); }};
  return {count_reduce_groups(writer, group), [&](Value id) { write_reduce(writer, group, id); }};
}

/// Each group of the launch takes a range of the grid.
LaunchKernel write_maps_and_reductions(const Request& request) {
  const bool is_shared = request.groups.size() > 1;
  const char* name = request.groups[0].anchor == Anchor::Map ? "map" : "reduce";
  Writer writer(request, is_shared ? "shared_launch" : name, request.machine->group_threads());
  ir::Builder& code = writer.code();
  Size first = 0;
  for (const compiler::Group& group : request.groups) {
    const auto [count, write] = choose_template(writer, group);
    if (is_shared) {
      const Value number = code.group_id() - writer.size(ir::kU32, first);
      code.when(number < writer.size(ir::kU32, count), std::bind_front(write, number));
    } else {
      write(code.group_id());
    }
    first += count;
  }
  return writer.finish(first);
}

}  // namespace

std::uint32_t SizeWord::bits(std::int64_t value, Part part) {
  const auto all = static_cast<std::uint64_t>(value);
  if (part == Part::Low) return static_cast<std::uint32_t>(all);
  if (part == Part::High) return static_cast<std::uint32_t>(all >> 32U);
  const std::uint64_t divisor = std::max<std::uint64_t>(all, 1);
  const auto shift = static_cast<std::uint32_t>(std::bit_width(divisor - 1));
  if (part == Part::Shift) return shift;
  return static_cast<std::uint32_t>((((std::uint64_t{1} << shift) - divisor) << 32U) / divisor + 1);
}

void LaunchKernel::bind(CurrentSizes& current) {
  for (const SizeWord& word : size_words)
    parameters[word.parameter] = SizeWord::bits(current(word.size), word.part);
  group_count = static_cast<std::uint32_t>(current(grid));
  iterations = static_cast<std::uint32_t>(current(repeats));
}

LaunchKernel write_kernel(const Request& request) {
  switch (request.groups[0].anchor) {
    case Anchor::Matmul: return write_matmul(request);
    case Anchor::Scatter: return write_scatter(request);
    case Anchor::Native: return write_native(request);
    default: return write_maps_and_reductions(request);
  }
}

compiler::Target describe_target(const Machine& machine) {
  return {
      .matmul_parts =
          [&machine, known = std::make_shared<RecentCache<std::int64_t>>(256)](
              const compiler::MatmulSize& size) {
            // The search takes a millisecond, and a model's layers repeat.
            const std::string key = text("{} {} {} {} {}", size.batches, size.rows, size.columns,
                                         size.inner, to_string(size.dtype));
            const std::int64_t* parts = known->find(key);
            return parts != nullptr ? *parts
                                    : known->insert(key, choose_matmul_parts(machine, size));
          },
      .reduction_parts =
          [&machine](std::int64_t rows, std::int64_t columns) {
            return choose_reduction_parts(machine, rows, columns);
          },
      .keeps_rows_whole = std::bind_front(keeps_rows_whole, std::cref(machine)),
      .scatter_parts =
          [&machine](std::int64_t elements, std::int64_t updates) {
            return choose_scatter_parts(machine, elements, updates);
          },
      .lower_natively = std::bind_front(lower_natively, std::cref(machine)),
      .native_fit = std::bind_front(native_fit, std::cref(machine)),
      .affords_epilogue_reduction =
          [&machine](std::span<const compiler::ProgramBuffer> buffers,
                     const compiler::Group& matmul) {
            return affords_epilogue_reduction(machine, buffers, matmul);
          },
      .largest_summing_matmul = machine.profile.largest_summing_matmul,
      .has_epilogue_broadcast = true,
      .wait_cost = machine.profile.wait_cost,
      .transform_cost = machine.profile.transform_cost,
      // Software drivers end a thread's loops after 65,535 iterations in all.
      .longest_fallback = machine.unrolls ? INT64_MAX : 8192,
      .filling_stencil_sums = filling_stencil_sums(machine),
      .stores_weights_by_output = true,
      .needs_contiguous_stores = true,
      .has_quick_divide = true,
      .costs = machine.profile.costs,
  };
}

}  // namespace winesap::gpu::kernels
