/// Loads that widen and stores that narrow, as plain loops, for every dtype.
#include <algorithm>

#include "cpu/kernels/portable_loop.hpp"
#include "cpu/kernels/scalar_ops.hpp"
#include "cpu/kernels/versions.hpp"
#include "graph/scalar.hpp"

namespace winesap::cpu {
namespace portable {
namespace {

/// A codec says how a dtype is stored, and how it is held in a block.
template <class StoredType, class ValueType = StoredType>
struct Plain {
  using Stored = StoredType;
  using Value = ValueType;
  static Value widen(Stored stored) { return static_cast<Value>(+stored); }
  static Stored narrow(Value value) { return static_cast<Stored>(value); }
};

struct Boolean {
  using Stored = std::uint8_t;
  using Value = Truth;
  static Value widen(Stored stored) { return truth(stored != 0); }
  static Stored narrow(Value value) { return value != 0 ? 1 : 0; }
};

template <float (*kWiden)(std::uint16_t), std::uint16_t (*kNarrow)(float)>
struct ShortFloat {
  using Stored = std::uint16_t;
  using Value = float;
  static Value widen(Stored stored) { return kWiden(stored); }
  static Stored narrow(Value value) { return kNarrow(value); }
};

/// Integers are held as unsigned, so that adding them wraps.
template <class Visit>
auto with_codec(DType stored, const Visit& visit) {
  switch (stored) {
    case DType::Bool: return visit(Boolean());
    case DType::Int8: return visit(Plain<std::int8_t, std::uint32_t>());
    case DType::Int16: return visit(Plain<std::int16_t, std::uint32_t>());
    case DType::UInt8: return visit(Plain<std::uint8_t, std::uint32_t>());
    case DType::UInt16: return visit(Plain<std::uint16_t, std::uint32_t>());
    case DType::Int32:
    case DType::UInt32: return visit(Plain<std::uint32_t>());
    case DType::Int64:
    case DType::UInt64: return visit(Plain<std::uint64_t>());
    case DType::Float16: return visit(ShortFloat<half_to_float, float_to_half>());
    case DType::BFloat16: return visit(ShortFloat<bfloat_to_float, float_to_bfloat>());
    case DType::Float32: return visit(Plain<float>());
    default: return visit(Plain<double>());
  }
}

template <class Codec>
void load(void* values, const void* buffer, const Runs& runs) {
  const auto [starts, count, width, stride] = runs;
  auto* out = static_cast<typename Codec::Value*>(values);
  for (std::int64_t run = 0; run < count; ++run, out += width) {
    if (starts[run] == kMaskedRun) {
      std::fill_n(out, width, 0);
      continue;
    }
    const auto* const in = static_cast<const typename Codec::Stored*>(buffer) + starts[run];
    if (stride == 0) {
      std::fill_n(out, width, Codec::widen(*in));
    } else {
      for (std::int64_t i = 0; i < width; ++i) out[i] = Codec::widen(in[i * stride]);
    }
  }
}

template <class Codec, bool kAccumulates>
void store(void* buffer, const void* values, const Runs& runs) {
  const auto [starts, count, width, stride] = runs;
  const auto* in = static_cast<const typename Codec::Value*>(values);
  for (std::int64_t run = 0; run < count; ++run, in += width) {
    auto* const out = static_cast<typename Codec::Stored*>(buffer) + starts[run];
    for (std::int64_t i = 0; i < width; ++i) {
      out[i * stride] = Codec::narrow(kAccumulates ? Codec::widen(out[i * stride]) + in[i] : in[i]);
    }
  }
}

template <class T>
void positions(void* values, const void* /*buffer*/, const Runs& runs) {
  const auto [starts, count, width, stride] = runs;
  T* out = static_cast<T*>(values);
  for (std::int64_t run = 0; run < count; ++run, out += width) {
    const std::int64_t start = starts[run];
    for (std::int64_t i = 0; i < width; ++i) out[i] = static_cast<T>(start + i * stride);
  }
}

template <class Codec>
typename Codec::Value round_trip(typename Codec::Value value) {
  return Codec::widen(Codec::narrow(value));
}

}  // namespace

LoadKernel load_kernel(DType stored) {
  return with_codec(stored, []<class Codec>(Codec) -> LoadKernel { return load<Codec>; });
}

StoreKernel store_kernel(DType stored) {
  return with_codec(stored, []<class Codec>(Codec) -> StoreKernel { return store<Codec, false>; });
}

LoadKernel position_kernel(DType dtype) {
  return value_bytes(dtype) == 8 ? positions<std::int64_t> : positions<std::int32_t>;
}

}  // namespace portable

StoreKernel accumulate_kernel(DType stored) {
  return portable::with_codec(
      stored, []<class Codec>(Codec) -> StoreKernel { return portable::store<Codec, true>; });
}

ElementKernel portable::narrow_kernel(DType narrow) {
  return portable::with_codec(narrow, []<class Codec>(Codec) -> ElementKernel {
    return portable::loop<portable::round_trip<Codec>>;
  });
}

}  // namespace winesap::cpu
