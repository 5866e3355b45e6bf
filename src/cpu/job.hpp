/// A fused group, made ready to run on the CPU.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "backend/current_sizes.hpp"
#include "cpu/float_mode.hpp"
#include "cpu/matmul/accelerate.hpp"
#include "cpu/routine.hpp"
#include "cpu/thread_pool.hpp"

namespace winesap::cpu {

/// What a job runs with.
struct Context {
  ThreadPool& pool;
  std::span<std::byte* const> buffers;
  bool flushes_subnormals = false;

  /// `ThreadPool::share`, on as many threads as the estimated cost is worth.
  template <class Body>
  void share(std::int64_t item_count, double cycles, const Body& body) const {
    constexpr double kCyclesWorthAThread = 6000;
    const double threads = std::min<double>(pool.thread_count(), cycles / kCyclesWorthAThread);
    pool.share(item_count, static_cast<int>(threads), [&](Worker& worker) {
      const FloatMode mode(flushes_subnormals);
      body(worker);
    });
  }
};

/// A rough cost of running `routine` at each point of `box`.
inline double estimate_cycles(const Routine& routine, const Box& box) {
  return 0.15 * static_cast<double>(routine.pass_count()) *
         static_cast<double>(box.point_count(box.axes()));
}

class Job {
 public:
  virtual ~Job() = default;
  /// The results do not depend on the number of threads.
  virtual void run(const Context& context) const = 0;
  /// Does ahead of `run` what other values of the symbolic sizes call for. Different jobs may do it
  /// on different threads at once.
  virtual void follow_sizes() const {}
  /// How the work is cut up, in a line.
  virtual std::string describe() const = 0;
};

/// What jobs are planned for.
struct Machine {
  int thread_count = 1;
  Accelerate& accelerate;
  CurrentSizes* current_sizes = nullptr;
};

/// The job that suits the group. It refers to `source`, which must outlive it. Once it is made, it
/// reads no index and no mask there, as those may by then be the ones for other sizes.
std::unique_ptr<Job> make_job(const Source& source, const Machine& machine);
/// The same, for a group whose sizes may be symbolic.
std::unique_ptr<Job> make_symbolic_job(const Source& source, const Machine& machine);
/// The same, and as fast as if its choices by a flag were not there while that flag is zero.
std::unique_ptr<Job> make_speculative_job(const Source& source, const Machine& machine);

/// Does `duties` at each point of the group's axes in `order`, which go from slowest to fastest.
std::unique_ptr<Job> make_map_job(const Source& source, std::initializer_list<int> order,
                                  const Duties& duties);
std::unique_ptr<Job> make_map_job(const Source& source, const Nest& nest, const Box& region,
                                  const Duties& duties);
bool joins_tensors(const compiler::Group& map);
std::unique_ptr<Job> make_joined_job(const Source& source);
std::unique_ptr<Job> make_reduce_job(const Source& source);
std::unique_ptr<Job> make_scatter_job(const Source& source);

// The ways to run a matmul, each in a file of matmul/.
/// Null unless the matmul, or the reduction, multiplies a few rows by a large matrix.
std::unique_ptr<Job> try_thin_job(const Source& source, int thread_count);
std::unique_ptr<Job> make_tiled_job(const Source& source, int thread_count);
bool suits_staging(const compiler::Group& matmul);
std::unique_ptr<Job> make_staged_job(const Source& source, const Machine& machine);
bool suits_accelerate(const Source& source);
std::unique_ptr<Job> make_accelerated_job(const Source& source, Sgemm sgemm);

}  // namespace winesap::cpu
