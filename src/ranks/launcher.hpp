/// What `mpirun` tells a process through its environment. Reading it needs no MPI.
#pragma once

namespace winesap {

struct JobPlace {
  /// The processes of the job, and this one's place among them.
  int rank = 0;
  int size = 1;
  /// The same for those on this machine.
  int local_rank = 0;
  int local_size = 1;
  /// Whether another MPI than Open MPI started the job. Then only `size` is known.
  bool is_foreign = false;
};

const JobPlace& job_place();

}  // namespace winesap
