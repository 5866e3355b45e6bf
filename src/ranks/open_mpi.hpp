/// The few calls of Open MPI that are needed. Its library is opened at run time and its handles are
/// found by name, so that neither a build nor a plain install needs it. One thread makes all calls.
#pragma once

#include "platform/shared_library.hpp"
#include "ranks/transfer.hpp"

namespace winesap::ranks {

class OpenMpi {
 public:
  using Request = void*;

  /// Joins the job. Throws UsageError if Open MPI cannot be loaded. The host program may have
  /// started MPI, as mpi4py does, and may end it: `before_finalize` is called then, while MPI still
  /// works.
  explicit OpenMpi(void (*before_finalize)());

  /// The memory must last until `is_done` holds. These throw RankError.
  Request start_gather(const std::uint64_t& own, std::span<std::uint64_t> all) const;
  /// `part` is of the transfer's bytes, and under 2 GiB.
  Request start(const Transfer& transfer, std::span<std::byte> part) const;
  Request start(const PeerTransfer& transfer) const;
  /// These also move the work on. The second compares the sizes, and fills in the sender.
  bool is_done(Request& request) const;
  bool is_done(Request& request, PeerTransfer& transfer) const;
  /// Ends MPI, unless the host program started it.
  void leave() const;

 private:
  using Handle = void*;

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;
  Handle handle(const char* name) const;
  bool ask(const char* name) const;
  void watch_finalize() const;
  Handle type_of(DType dtype) const;
  Handle operation_of(const Transfer& transfer) const;

  SharedLibrary library_;
  void (*before_finalize_)();
  bool is_guest_ = false;
  /// A copy of MPI_COMM_WORLD, so that no call of the host program can meet one of these.
  Handle world_ = nullptr;
  Handle bfloat_sum_ = nullptr;
  int (*test_)(Request*, int*, void*) = nullptr;
};

}  // namespace winesap::ranks
