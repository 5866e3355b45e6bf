// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#pragma once

#include "errors.hpp"
#include "winesap/winesap.hpp"

namespace winesap::c {

inline DType to_dtype(winesap_dtype value, const char* name) {
  switch (value) {
    case WINESAP_DTYPE_BOOL: return DType::Bool;
    case WINESAP_DTYPE_INT8: return DType::Int8;
    case WINESAP_DTYPE_INT16: return DType::Int16;
    case WINESAP_DTYPE_INT32: return DType::Int32;
    case WINESAP_DTYPE_INT64: return DType::Int64;
    case WINESAP_DTYPE_UINT8: return DType::UInt8;
    case WINESAP_DTYPE_UINT16: return DType::UInt16;
    case WINESAP_DTYPE_UINT32: return DType::UInt32;
    case WINESAP_DTYPE_UINT64: return DType::UInt64;
    case WINESAP_DTYPE_FLOAT16: return DType::Float16;
    case WINESAP_DTYPE_BFLOAT16: return DType::BFloat16;
    case WINESAP_DTYPE_FLOAT32: return DType::Float32;
    case WINESAP_DTYPE_FLOAT64: return DType::Float64;
    default: refuse(name, "is not a winesap_dtype");
  }
}

inline void give(winesap_dtype* result, DType value) {
  switch (value) {
    case DType::Bool: *result = WINESAP_DTYPE_BOOL; break;
    case DType::Int8: *result = WINESAP_DTYPE_INT8; break;
    case DType::Int16: *result = WINESAP_DTYPE_INT16; break;
    case DType::Int32: *result = WINESAP_DTYPE_INT32; break;
    case DType::Int64: *result = WINESAP_DTYPE_INT64; break;
    case DType::UInt8: *result = WINESAP_DTYPE_UINT8; break;
    case DType::UInt16: *result = WINESAP_DTYPE_UINT16; break;
    case DType::UInt32: *result = WINESAP_DTYPE_UINT32; break;
    case DType::UInt64: *result = WINESAP_DTYPE_UINT64; break;
    case DType::Float16: *result = WINESAP_DTYPE_FLOAT16; break;
    case DType::BFloat16: *result = WINESAP_DTYPE_BFLOAT16; break;
    case DType::Float32: *result = WINESAP_DTYPE_FLOAT32; break;
    case DType::Float64: *result = WINESAP_DTYPE_FLOAT64; break;
  }
}

inline DeviceKind to_device_kind(winesap_device_kind value, const char* name) {
  switch (value) {
    case WINESAP_DEVICE_KIND_CPU: return DeviceKind::Cpu;
    case WINESAP_DEVICE_KIND_INTEGRATED: return DeviceKind::Integrated;
    case WINESAP_DEVICE_KIND_DISCRETE: return DeviceKind::Discrete;
    case WINESAP_DEVICE_KIND_SOFTWARE: return DeviceKind::Software;
    default: refuse(name, "is not a winesap_device_kind");
  }
}

inline void give(winesap_device_kind* result, DeviceKind value) {
  switch (value) {
    case DeviceKind::Cpu: *result = WINESAP_DEVICE_KIND_CPU; break;
    case DeviceKind::Integrated: *result = WINESAP_DEVICE_KIND_INTEGRATED; break;
    case DeviceKind::Discrete: *result = WINESAP_DEVICE_KIND_DISCRETE; break;
    case DeviceKind::Software: *result = WINESAP_DEVICE_KIND_SOFTWARE; break;
  }
}

inline nn::Reduction to_reduction(winesap_reduction value, const char* name) {
  switch (value) {
    case WINESAP_REDUCTION_NONE: return nn::Reduction::None;
    case WINESAP_REDUCTION_MEAN: return nn::Reduction::Mean;
    case WINESAP_REDUCTION_SUM: return nn::Reduction::Sum;
    default: refuse(name, "is not a winesap_reduction");
  }
}

inline void give(winesap_reduction* result, nn::Reduction value) {
  switch (value) {
    case nn::Reduction::None: *result = WINESAP_REDUCTION_NONE; break;
    case nn::Reduction::Mean: *result = WINESAP_REDUCTION_MEAN; break;
    case nn::Reduction::Sum: *result = WINESAP_REDUCTION_SUM; break;
  }
}

inline nn::GeluApproximation to_gelu_approximation(winesap_gelu_approximation value,
                                                   const char* name) {
  switch (value) {
    case WINESAP_GELU_APPROXIMATION_NONE: return nn::GeluApproximation::None;
    case WINESAP_GELU_APPROXIMATION_TANH: return nn::GeluApproximation::Tanh;
    default: refuse(name, "is not a winesap_gelu_approximation");
  }
}

inline void give(winesap_gelu_approximation* result, nn::GeluApproximation value) {
  switch (value) {
    case nn::GeluApproximation::None: *result = WINESAP_GELU_APPROXIMATION_NONE; break;
    case nn::GeluApproximation::Tanh: *result = WINESAP_GELU_APPROXIMATION_TANH; break;
  }
}

inline Interpolation to_interpolation(winesap_interpolation value, const char* name) {
  switch (value) {
    case WINESAP_INTERPOLATION_NEAREST: return Interpolation::Nearest;
    case WINESAP_INTERPOLATION_NEAREST_EXACT: return Interpolation::NearestExact;
    case WINESAP_INTERPOLATION_LINEAR: return Interpolation::Linear;
    case WINESAP_INTERPOLATION_CUBIC: return Interpolation::Cubic;
    default: refuse(name, "is not a winesap_interpolation");
  }
}

inline void give(winesap_interpolation* result, Interpolation value) {
  switch (value) {
    case Interpolation::Nearest: *result = WINESAP_INTERPOLATION_NEAREST; break;
    case Interpolation::NearestExact: *result = WINESAP_INTERPOLATION_NEAREST_EXACT; break;
    case Interpolation::Linear: *result = WINESAP_INTERPOLATION_LINEAR; break;
    case Interpolation::Cubic: *result = WINESAP_INTERPOLATION_CUBIC; break;
  }
}

inline Border to_border(winesap_border value, const char* name) {
  switch (value) {
    case WINESAP_BORDER_REFLECT: return Border::Reflect;
    case WINESAP_BORDER_REPLICATE: return Border::Replicate;
    case WINESAP_BORDER_CIRCULAR: return Border::Circular;
    default: refuse(name, "is not a winesap_border");
  }
}

inline void give(winesap_border* result, Border value) {
  switch (value) {
    case Border::Reflect: *result = WINESAP_BORDER_REFLECT; break;
    case Border::Replicate: *result = WINESAP_BORDER_REPLICATE; break;
    case Border::Circular: *result = WINESAP_BORDER_CIRCULAR; break;
  }
}

inline nn::RNNMode to_rnn_mode(winesap_rnn_mode value, const char* name) {
  switch (value) {
    case WINESAP_RNN_MODE_TANH: return nn::RNNMode::Tanh;
    case WINESAP_RNN_MODE_RELU: return nn::RNNMode::ReLU;
    case WINESAP_RNN_MODE_LSTM: return nn::RNNMode::LSTM;
    case WINESAP_RNN_MODE_GRU: return nn::RNNMode::GRU;
    default: refuse(name, "is not a winesap_rnn_mode");
  }
}

inline void give(winesap_rnn_mode* result, nn::RNNMode value) {
  switch (value) {
    case nn::RNNMode::Tanh: *result = WINESAP_RNN_MODE_TANH; break;
    case nn::RNNMode::ReLU: *result = WINESAP_RNN_MODE_RELU; break;
    case nn::RNNMode::LSTM: *result = WINESAP_RNN_MODE_LSTM; break;
    case nn::RNNMode::GRU: *result = WINESAP_RNN_MODE_GRU; break;
  }
}

inline nn::init::Fan to_fan(winesap_fan value, const char* name) {
  switch (value) {
    case WINESAP_FAN_IN: return nn::init::Fan::In;
    case WINESAP_FAN_OUT: return nn::init::Fan::Out;
    default: refuse(name, "is not a winesap_fan");
  }
}

inline void give(winesap_fan* result, nn::init::Fan value) {
  switch (value) {
    case nn::init::Fan::In: *result = WINESAP_FAN_IN; break;
    case nn::init::Fan::Out: *result = WINESAP_FAN_OUT; break;
  }
}

inline optim::lr_scheduler::AnnealStrategy to_anneal_strategy(winesap_anneal_strategy value,
                                                              const char* name) {
  switch (value) {
    case WINESAP_ANNEAL_STRATEGY_COS: return optim::lr_scheduler::AnnealStrategy::Cos;
    case WINESAP_ANNEAL_STRATEGY_LINEAR: return optim::lr_scheduler::AnnealStrategy::Linear;
    default: refuse(name, "is not a winesap_anneal_strategy");
  }
}

inline void give(winesap_anneal_strategy* result, optim::lr_scheduler::AnnealStrategy value) {
  switch (value) {
    case optim::lr_scheduler::AnnealStrategy::Cos: *result = WINESAP_ANNEAL_STRATEGY_COS; break;
    case optim::lr_scheduler::AnnealStrategy::Linear:
      *result = WINESAP_ANNEAL_STRATEGY_LINEAR;
      break;
  }
}

inline ResizeFilter to_resize_filter(winesap_resize_filter value, const char* name) {
  switch (value) {
    case WINESAP_RESIZE_FILTER_TRIANGLE: return ResizeFilter::Triangle;
    case WINESAP_RESIZE_FILTER_CATMULL_ROM: return ResizeFilter::CatmullRom;
    case WINESAP_RESIZE_FILTER_LANCZOS3: return ResizeFilter::Lanczos3;
    case WINESAP_RESIZE_FILTER_LANCZOS5: return ResizeFilter::Lanczos5;
    default: refuse(name, "is not a winesap_resize_filter");
  }
}

inline void give(winesap_resize_filter* result, ResizeFilter value) {
  switch (value) {
    case ResizeFilter::Triangle: *result = WINESAP_RESIZE_FILTER_TRIANGLE; break;
    case ResizeFilter::CatmullRom: *result = WINESAP_RESIZE_FILTER_CATMULL_ROM; break;
    case ResizeFilter::Lanczos3: *result = WINESAP_RESIZE_FILTER_LANCZOS3; break;
    case ResizeFilter::Lanczos5: *result = WINESAP_RESIZE_FILTER_LANCZOS5; break;
  }
}

inline GridPadding to_grid_padding(winesap_grid_padding value, const char* name) {
  switch (value) {
    case WINESAP_GRID_PADDING_ZEROS: return GridPadding::Zeros;
    case WINESAP_GRID_PADDING_BORDER: return GridPadding::Border;
    case WINESAP_GRID_PADDING_REFLECTION: return GridPadding::Reflection;
    default: refuse(name, "is not a winesap_grid_padding");
  }
}

inline void give(winesap_grid_padding* result, GridPadding value) {
  switch (value) {
    case GridPadding::Zeros: *result = WINESAP_GRID_PADDING_ZEROS; break;
    case GridPadding::Border: *result = WINESAP_GRID_PADDING_BORDER; break;
    case GridPadding::Reflection: *result = WINESAP_GRID_PADDING_REFLECTION; break;
  }
}

}  // namespace winesap::c
