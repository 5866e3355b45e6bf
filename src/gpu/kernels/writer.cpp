#include "gpu/kernels/writer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "graph/scalar.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::kernels {
namespace {

/// Below 2^31 a negative index wraps to something out of bounds. The margin is for ragged tiles.
constexpr std::int64_t kNarrowIndexLimit = (std::int64_t{1} << 31) - (1 << 20);

bool is_narrow_index(const compiler::Index& index) {
  return index.lowest() > -kNarrowIndexLimit && index.highest() < kNarrowIndexLimit &&
         std::all_of(
             index.terms().begin(), index.terms().end(),
             [](const compiler::Term& term) { return is_narrow_index(term.atom->numerator); });
}

bool has_narrow_indices(const compiler::Group& group,
                        std::span<const compiler::ProgramBuffer> buffers) {
  bool narrow =
      std::max({group.batches, group.rows, group.columns, group.inner}) < kNarrowIndexLimit;
  for (const compiler::Expression& expression : group.expressions) {
    narrow &= is_narrow_index(expression.index);
    for (const compiler::Bound& bound : expression.mask) {
      narrow &= is_narrow_index(bound.index) && bound.extent < kNarrowIndexLimit;
    }
  }
  for (const auto& ids : {loaded_buffers(group), stored_buffers(group)}) {
    for (const compiler::BufferId id : ids) {
      narrow &= buffers[id].elements < kNarrowIndexLimit && buffers[id].size_bytes() <= UINT32_MAX;
    }
  }
  return narrow;
}

ir::Type choose_index_type(const Request& request) {
  const auto is_narrow = [&](const compiler::Group& group) {
    return has_narrow_indices(group, request.buffers);
  };
  return std::all_of(request.groups.begin(), request.groups.end(), is_narrow) ? ir::kU32 : ir::kU64;
}

/// A multiplication and a shift in 32 bits, where they divide every number up to `highest` exactly.
std::optional<Value> short_quotient(Value x, std::int64_t highest, std::int64_t divisor) {
  for (int shift = 1; shift < 32; ++shift) {
    const std::int64_t scale = std::int64_t{1} << shift;
    const std::int64_t multiplier = divide_up(scale, divisor);
    if (highest * multiplier > UINT32_MAX) break;
    if ((multiplier * divisor - scale) * highest < scale) return (x * multiplier) >> shift;
  }
  return std::nullopt;
}

}  // namespace

ir::Element stored_element(DType dtype) {
  using enum ir::Element;
  constexpr std::array kElements{U8, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32};
  if (dtype == DType::Float64) throw InternalError("a GPU kernel was asked to hold float64");
  return kElements.at(static_cast<std::size_t>(dtype));
}

ir::Type computed_type(DType dtype) {
  return dtype == DType::Bool ? ir::kBool : ir::Type{stored_element(compute_type(dtype))};
}

Writer::Writer(const Request& request, std::string name, std::uint32_t group_threads)
    : request_(request),
      threads_(group_threads),
      code_(std::move(name), group_threads),
      index_type_(choose_index_type(request)) {}

int Writer::buffer(compiler::BufferId id) { return buffer(id, stored_element(buffer_dtype(id))); }

int Writer::buffer(compiler::BufferId id, ir::Element element) {
  const auto [entry, is_new] = buffers_.try_emplace({id, element});
  if (is_new) {
    entry->second = code_.add_buffer(element);
    result_.buffers.push_back(id);
  }
  return entry->second;
}

int Writer::scratch(std::uint32_t words) {
  const auto large_enough = scratch_arrays_.lower_bound(words);
  if (large_enough != scratch_arrays_.end()) return large_enough->second;
  const std::uint32_t count = std::bit_ceil(words);
  return scratch_arrays_[count] = code_.add_shared_array(ir::kU32, count);
}

Value Writer::word(std::uint32_t bits, const void* origin, int part) {
  const auto known = parameters_.find({origin, part});
  if (known != parameters_.end()) return known->second;
  // One is kept for `repeat`.
  if (result_.parameters.size() + 1 >= ir::kMaxParameters) return code_.u32(bits);
  const Value value = code_.parameter(static_cast<std::uint32_t>(result_.parameters.size()));
  result_.parameters.push_back(bits);
  if (origin != nullptr) parameters_.emplace(std::pair(origin, part), value);
  return value;
}

Value Writer::number(ir::Type type, Scalar number, const void* origin) {
  if (is_specialized() || type == ir::kBool) return code_.constant(type, number);
  if (type == ir::kF32) {
    return bitcast(word(std::bit_cast<std::uint32_t>(number.as<float>()), origin, 0), type);
  }
  const auto bits = number.as<std::uint64_t>();
  const Value low = word(static_cast<std::uint32_t>(bits), origin, 0);
  if (ir::size_bytes(type.element) == 4) return bitcast(low, type);
  const Value high = word(static_cast<std::uint32_t>(bits >> 32U), origin, 1);
  return bitcast((convert(high, ir::kU64) << 32) | convert(low, ir::kU64), type);
}

Value Writer::quotient(Value x, std::int64_t highest, std::int64_t divisor, const void* origin) {
  const auto magnitude = static_cast<std::uint64_t>(divisor);
  if (x.type == ir::kU64 || (is_specialized() && std::has_single_bit(magnitude))) {
    return x / number(x.type, divisor, origin);
  }
  if (is_specialized()) {
    if (highest < divisor) return code_.u32(0);
    const std::optional<Value> quick = short_quotient(x, highest, divisor);
    return quick ? *quick : x / divisor;
  }
  // Granlund and Montgomery's method. The sum cannot overflow, as x is below 2^31.
  const auto shift = static_cast<std::uint32_t>(std::bit_width(magnitude - 1));
  const std::uint64_t multiplier =
      (((std::uint64_t{1} << shift) - magnitude) << 32U) / magnitude + 1;
  const Value high = multiply_high(x, word(static_cast<std::uint32_t>(multiplier), origin, 2));
  return (high + x) >> word(shift, origin, 3);
}

int Writer::vector_width(std::int64_t count) const {
  if (is_light() || !machine().allows(Variant::VectorAccess)) return 1;
  if (count % 4 == 0) return 4;
  return is_specialized() && count % 2 == 0 ? 2 : 1;
}

Value Writer::repeat(std::uint32_t count) {
  if (count == 1) return code_.u32(0);
  result_.turns = count;
  result_.turn_parameter = result_.parameters.size();
  result_.parameters.push_back(0);
  return code_.parameter(static_cast<std::uint32_t>(result_.turn_parameter));
}

LaunchKernel Writer::finish(std::int64_t group_count) {
  if (group_count > std::numeric_limits<std::int32_t>::max()) {
    throw DeviceError(text("{} needs {} groups of threads, more than a GPU can start; split it",
                           summarize(request_.groups[0]), group_count));
  }
  result_.kernel = code_.finish();
  result_.group_count = static_cast<std::uint32_t>(group_count);
  return std::move(result_);
}

}  // namespace winesap::gpu::kernels
