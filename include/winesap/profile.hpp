/// The profiler: where a device spends its time.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace winesap {

/// The launches of one kernel, added up.
struct KernelProfile {
  std::string device;
  /// The kind and the size of its loops, such as "product 32x128x784".
  std::string name;
  std::int64_t launches = 0;
  /// On the device.
  double seconds = 0;
  /// Two for each term of a product, and one for every other operation on floats.
  double flops = 0;
  /// What must be read and written, counting each element once. Caches may serve some of it.
  double bytes = 0;
};

/// Times every launch that any thread starts, on any device, until `stop` or its own end.
/// Meanwhile launches run one at a time and the host waits for each program, so the whole is slower
/// than usual. Lazy work counts when it runs: read the results before stopping.
///
///     Profiler profiler;
///     step(batch);
///     profiler.stop();
///     std::cout << profiler.table() << '\n';
class Profiler {
 public:
  Profiler();
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  void stop();

  /// The one with the most time comes first.
  std::vector<KernelProfile> kernels() const;
  /// A line for each of the first `rows` kernels, with its FLOP/s and its bytes a second.
  std::string table(std::size_t rows = 25) const;
  /// Writes the first 100,000 launches as JSON in Chrome's trace format, which Perfetto opens.
  /// It replaces an earlier trace, and throws UsageError if any other file is there.
  void save_trace(const std::string& path) const;

 private:
  friend struct ProfilerAccess;
  struct Recording;
  std::unique_ptr<Recording> recording_;
};

}  // namespace winesap
