/// Metal with no driver in between, for tests that plant a mistake or bring their own MSL.
#pragma once

#include <string>
#include <vector>

#include "gpu/metal/api.hpp"

namespace winesap::test {

using gpu::metal::Size;
using objc::Id;
using objc::Reference;

/// Opens Metal's framework and calls one of its two functions.
Reference call_metal(const char* function);

/// The steps of a launch, each done rightly.
struct BareMetal {
  static constexpr std::size_t kBufferFloats = 1024;

  BareMetal();

  Reference options() const;
  /// These two throw with Metal's description of the error.
  Reference library(const std::string& source, const Reference& with_options) const;
  Reference pipeline(const std::string& source, const char* name = "test") const;

  Reference buffer(std::uint64_t size_bytes = kBufferFloats * sizeof(float),
                   std::uint64_t mode = gpu::metal::kResourceStorageModeShared) const;
  static float* floats(const Reference& buffer);

  Id commands() const;
  /// A concurrent one, with the buffers in slots from 0 on.
  static Id encoder(Id commands, const Reference& pipeline, const std::vector<Reference>& buffers);
  /// Commits, waits and checks.
  static void finish(Id commands);
  /// Runs a kernel on a buffer that holds `input`, and gives what it writes to a second one.
  std::vector<float> run(const Reference& pipeline, const std::vector<float>& input, Size groups,
                         Size threads) const;

  objc::AutoreleasePool pool;
  Reference device;
  Reference queue;
  std::uint64_t language_version;
};

}  // namespace winesap::test
