/// Prefix scans, in order along each line. A running float32 is held as a float64, as the error of
/// a sum that is taken in order would otherwise grow with its length.
#include "ops/composites/prefix_scan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "cpu/native/native.hpp"

namespace winesap::cpu {
namespace {

/// Scans [batches, inner, columns] along the inner axis, as `ScanKind` defines it.
template <class T, ScanKind kKind>
class Scanner {
 public:
  explicit Scanner(const NativeRun& run)
      : run_(run), length_(run.group().inner), columns_(run.group().columns) {
    const std::vector<Scalar> identity = scan_identity(kKind, run.operand_dtype(0));
    for (int part = 0; part < kParts; ++part) {
      identity_[part] = identity[part].as<Wide>();
      operands_[part] = run.operand<T>(part);
      results_[part] = run.result<T>(part);
    }
  }

  void scan() const {
    constexpr std::int64_t kElementsInItem = 4096;
    const std::int64_t blocks = divide_up(columns_, kBlockColumns);
    const std::int64_t count = run_.group().batches.current() * blocks;
    const std::int64_t elements = length_ * std::min(columns_, kBlockColumns);
    const std::int64_t in_item = divide_up(kElementsInItem, elements);
    const auto cycles = static_cast<double>(2 * count * elements);
    run_.context.share(divide_up(count, in_item), cycles, [&](Worker& worker) {
      while (const std::optional<std::int64_t> item = worker.next()) {
        const std::int64_t end = std::min((*item + 1) * in_item, count);
        for (std::int64_t block = *item * in_item; block < end; ++block) {
          const std::int64_t column = block % blocks * kBlockColumns;
          const std::int64_t first = block / blocks * length_ * columns_ + column;
          columns_ == 1 ? scan_line(first)
                        : scan_block(first, std::min(kBlockColumns, columns_ - column));
        }
      }
    });
  }

 private:
  static constexpr bool kIsFloat = std::is_floating_point_v<T>;
  static constexpr int kParts = kKind >= ScanKind::LogSumExp ? 2 : 1;
  static constexpr std::int64_t kBlockColumns = 256;
  using Wide = std::conditional_t<kIsFloat, double, T>;
  using State = std::array<Wide, kParts>;

  static State combine(const State& earlier, const State& later) {
    const Wide a = earlier[0];
    const Wide b = later[0];
    if constexpr (kKind == ScanKind::Sum) {
      return {a + b};
    } else if constexpr (kKind == ScanKind::Product) {
      return {a * b};
    } else if constexpr (kKind == ScanKind::Maximum) {
      return {a > b || std::isnan(a) ? a : b};
    } else if constexpr (kKind == ScanKind::Minimum) {
      return {a < b || std::isnan(a) ? a : b};
    } else if constexpr (kKind == ScanKind::LogSumExp) {
      if (a == b) return {a, earlier[1] + later[1]};
      if (a > b || std::isnan(a)) return {a, earlier[1] + later[1] * std::exp(b - a)};
      return {b, earlier[1] * std::exp(a - b) + later[1]};
    } else {
      // Nothing reads the product of the factors here, and it would soon be subnormal and slow.
      return {b, (earlier[1] == 0 || b == 0 ? 0 : earlier[1] * b) + later[1]};
    }
  }

  void advance(State& state, std::int64_t position) const {
    State next;
    for (int part = 0; part < kParts; ++part) next[part] = operands_[part][position];
    state = combine(state, next);
    for (int part = 0; part < kParts; ++part) {
      if (kParts == 1 || results_[part] != nullptr)
        results_[part][position] = static_cast<T>(state[part]);
    }
  }

  void scan_line(std::int64_t first) const {
    State state = identity_;
    const std::int64_t end = first + length_;
    for (std::int64_t position = first; position < end; ++position) advance(state, position);
  }

  void scan_block(std::int64_t first, std::int64_t width) const {
    std::array<State, kBlockColumns> states;
    std::fill_n(states.begin(), width, identity_);
    for (std::int64_t step = 0; step < length_; ++step) {
      const std::int64_t start = first + step * columns_;
      for (std::int64_t column = 0; column < width; ++column)
        advance(states[column], start + column);
    }
  }

  const NativeRun& run_;
  std::int64_t length_;
  std::int64_t columns_;
  State identity_{};
  std::array<const T*, kParts> operands_{};
  std::array<T*, kParts> results_{};
};

/// Integers add and multiply as `Wrapping`, for which overflow is defined.
template <class T, class Wrapping = T>
void scan_as(const NativeRun& run) {
  using enum ScanKind;
  const auto kind = static_cast<ScanKind>(run.group().native.options[0]);
  if (kind == Sum) Scanner<Wrapping, Sum>(run).scan();
  if (kind == Product) Scanner<Wrapping, Product>(run).scan();
  if (kind == Maximum) Scanner<T, Maximum>(run).scan();
  if (kind == Minimum) Scanner<T, Minimum>(run).scan();
  if constexpr (std::is_floating_point_v<T>) {
    if (kind == LogSumExp) Scanner<T, LogSumExp>(run).scan();
    if (kind == Linear) Scanner<T, Linear>(run).scan();
  }
}

}  // namespace

void run_prefix_scan(const NativeRun& run) {
  switch (run.operand_dtype(0)) {
    case DType::Int32: scan_as<std::int32_t, std::uint32_t>(run); break;
    case DType::Int64: scan_as<std::int64_t, std::uint64_t>(run); break;
    case DType::UInt32: scan_as<std::uint32_t>(run); break;
    case DType::UInt64: scan_as<std::uint64_t>(run); break;
    case DType::Float32: scan_as<float>(run); break;
    default: scan_as<double>(run);
  }
}

Tensors lower_prefix_scan(const Composite& composite, const Tensors& inputs) {
  const auto& scan = static_cast<const PrefixScan&>(composite);
  const Tensors states = scan.states_from(inputs);
  const Shape& shape = states[0].shape();
  const KernelSpec spec{.family = "prefix_scan",
                        .name = "scan",
                        .options = {static_cast<std::int64_t>(scan.kind)},
                        .cost_axes = "bic",
                        .flops_per_point = 1};
  const KernelCall call{
      .spec = spec,
      .batches = shape[0],
      .columns = shape[2],
      .inner = shape[1],
      .operand_axes = std::vector<std::string_view>(states.size(), "bic"),
      .results = std::vector<KernelCall::Result>(states.size(), {"bic", states[0].dtype()}),
      .reads_memory = true};
  return scan.outputs_from(call_kernel(call, states));
}

}  // namespace winesap::cpu
