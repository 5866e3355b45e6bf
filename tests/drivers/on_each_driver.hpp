/// A fixture that runs a test on every GPU driver here, through the Driver interface alone.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/driver.hpp"
#include "gpu/ir/builder.hpp"

namespace winesap::test {

/// The GPUs' ids, or those among them that WINESAP_TEST_DEVICES names. A Vulkan device is there
/// twice: the second time, as "vulkan:0 staged", it acts as a discrete GPU with a tiny staging
/// ring.
std::vector<std::string> driver_names();
std::unique_ptr<gpu::Driver> open_driver(const std::string& name);
std::string driver_label(const ::testing::TestParamInfo<std::string>& parameter);

class OnEachDriver : public ::testing::TestWithParam<std::string> {
 protected:
  using MemoryPointer = std::unique_ptr<gpu::Memory>;

  /// One for each name, shared by all tests.
  static gpu::Driver& driver();

  template <class T>
  static MemoryPointer to_device(const std::vector<T>& values) {
    MemoryPointer memory = driver().allocate(values.size() * sizeof(T));
    driver().upload({memory.get()}, std::as_bytes(std::span(values)));
    return memory;
  }

  template <class T>
  static std::vector<T> from_device(const MemoryPointer& memory, std::size_t count,
                                    std::uint64_t offset_bytes = 0) {
    std::vector<T> values(count);
    driver().download({memory.get(), offset_bytes}, std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// Runs a kernel whose buffers are `input` and then the `count` results, which start as zeros.
  template <class Result, class Input>
  static std::vector<Result> run(gpu::ir::Builder& builder, const std::vector<Input>& input,
                                 std::size_t count, std::uint32_t group_count = 1) {
    const MemoryPointer source = to_device(input);
    const MemoryPointer results = to_device(std::vector<Result>(count));
    const auto pipeline = driver().compile(builder.finish());
    const std::vector<gpu::Region> buffers = {{source.get()}, {results.get()}};
    driver().dispatch({.pipeline = pipeline.get(), .buffers = buffers, .group_count = group_count});
    return from_device<Result>(results, count);
  }
};

/// 0, 1, 2 and so on.
template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = static_cast<T>(i);
  return values;
}

template <class T>
constexpr gpu::ir::Element element_of() {
  using gpu::ir::Element;
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_same_v<T, float>) return Element::F32;
  if (sizeof(T) == 1) return kSigned ? Element::I8 : Element::U8;
  if (sizeof(T) == 2) return kSigned ? Element::I16 : Element::U16;
  if (sizeof(T) == 4) return kSigned ? Element::I32 : Element::U32;
  return kSigned ? Element::I64 : Element::U64;
}

}  // namespace winesap::test

#define WINESAP_ON_EACH_DRIVER(fixture)                                                       \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(fixture);                                     \
  INSTANTIATE_TEST_SUITE_P(On, fixture, ::testing::ValuesIn(::winesap::test::driver_names()), \
                           ::winesap::test::driver_label)
