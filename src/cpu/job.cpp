#include "cpu/job.hpp"

#include "cpu/native/native.hpp"
#include "platform/forks.hpp"

namespace winesap::cpu {
namespace {

std::unique_ptr<Job> make_matmul_job(const Source& source, const Machine& machine) {
  if (suits_staging(source.group)) return make_staged_job(source, machine);
  if (machine.accelerate.is_enabled() && !is_forked_child() && suits_accelerate(source)) {
    if (const Sgemm sgemm = machine.accelerate.choose(source.group))
      return make_accelerated_job(source, sgemm);
  }
  return make_tiled_job(source, machine.thread_count);
}

}  // namespace

std::unique_ptr<Job> make_job(const Source& source, const Machine& machine) {
  const compiler::Anchor anchor = source.group.anchor;
  if (anchor == compiler::Anchor::Reduce || anchor == compiler::Anchor::Matmul) {
    if (std::unique_ptr<Job> job = try_thin_job(source, machine.thread_count)) return job;
  }
  switch (anchor) {
    case compiler::Anchor::Reduce: return make_reduce_job(source);
    case compiler::Anchor::Matmul: return make_matmul_job(source, machine);
    case compiler::Anchor::Scatter: return make_scatter_job(source);
    case compiler::Anchor::Native: return make_native_job(source);
    case compiler::Anchor::Map: break;
  }
  if (joins_tensors(source.group)) return make_joined_job(source);
  return make_map_job(source, {compiler::kRow},
                      {.stores = source.group.stores, .fetches_ahead = true});
}

}  // namespace winesap::cpu
