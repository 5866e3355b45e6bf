#include "ranks/open_mpi.hpp"

#include <utility>

#include "graph/scalar.hpp"
#include "ranks/launcher.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::ranks {
namespace {

/// The values of MPI_THREAD_SERIALIZED and MPI_IN_PLACE.
constexpr int kOneThreadAtATime = 2;
constexpr std::uintptr_t kInPlace = 1;
/// That of MPI_ERR_TRUNCATE.
constexpr int kTruncated = 15;

/// Open MPI's MPI_Status.
struct MpiStatus {
  int source = 0;
  int tag = 0;
  int error = 0;
  int is_cancelled = 0;
  std::size_t size_bytes = 0;
};

/// Releases 3 to 5 share the version 40. Homebrew's and MacPorts' folders are not searched unasked.
std::vector<std::string> mpi_library_names() {
  if (const auto chosen = environment_variable("WINESAP_MPI_LIBRARY")) return {*chosen};
#ifdef __APPLE__
  return {"libmpi.40.dylib", "/opt/homebrew/lib/libmpi.40.dylib", "/usr/local/lib/libmpi.40.dylib",
          "/opt/local/lib/openmpi-mp/libmpi.40.dylib"};
#else
  return {"libmpi.so.40"};
#endif
}

[[noreturn]] void refuse_without_mpi(std::string_view cause) {
  throw UsageError(
      text("this is one of {} processes that mpirun started, but they cannot train together, as "
           "{}; install Open MPI (brew install open-mpi, or apt install openmpi-bin) and use its "
           "mpirun, name its libmpi in WINESAP_MPI_LIBRARY, or start without mpirun",
           job_place().size, cause));
}

void add_bfloats(const std::uint16_t* terms, std::uint16_t* sums, const int* count,
                 void* /*type*/) {
  for (int i = 0; i < *count; ++i)
    sums[i] = float_to_bfloat(bfloat_to_float(terms[i]) + bfloat_to_float(sums[i]));
}

void require_mpi_success(int status, std::string_view name) {
  if (status == 0) return;
  throw RankError(text("{} failed with Open MPI's error {}; check the link between the machines",
                       name, status));
}

}  // namespace

template <class... Arguments>
void OpenMpi::call(const char* name, Arguments... arguments) const {
  require_mpi_success(reinterpret_cast<int (*)(Arguments...)>(handle(name))(arguments...), name);
}

OpenMpi::Handle OpenMpi::handle(const char* name) const {
  Handle found = library_.find<Handle>(name);
  if (found == nullptr) refuse_without_mpi(text("the library lacks Open MPI's {}", name));
  return found;
}

bool OpenMpi::ask(const char* name) const {
  int answer = 0;
  call(name, &answer);
  return answer != 0;
}

// The first thing that MPI_Finalize does is to delete the attributes of MPI_COMM_SELF.
void OpenMpi::watch_finalize() const {
  const auto on_delete = [](Handle /*self*/, int /*key*/, void* /*value*/, void* mpi) {
    static_cast<const OpenMpi*>(mpi)->before_finalize_();
    return 0;
  };
  int key = 0;
  call("MPI_Comm_create_keyval", handle("OMPI_C_MPI_COMM_NULL_COPY_FN"), +on_delete, &key, this);
  call("MPI_Comm_set_attr", handle("ompi_mpi_comm_self"), key, Handle());
}

OpenMpi::OpenMpi(void (*before_finalize)())
    : library_(mpi_library_names()), before_finalize_(before_finalize) {
  if (job_place().is_foreign) refuse_without_mpi("that mpirun is of another MPI than Open MPI");
  if (!library_.is_open())
    refuse_without_mpi(text("Open MPI's library cannot be loaded ({})", library_.error()));
  Handle everyone = handle("ompi_mpi_comm_world");
  test_ = reinterpret_cast<decltype(test_)>(handle("MPI_Test"));
  if (ask("MPI_Finalized"))
    throw UsageError("this program has ended MPI; call MPI_Finalize after its work with Winesap");
  is_guest_ = ask("MPI_Initialized");
  int threading = 0;
  if (!is_guest_)
    call<int*, char***>("MPI_Init_thread", nullptr, nullptr, kOneThreadAtATime, &threading);
  call("MPI_Comm_dup", everyone, &world_);
  // By default an error would abort the process.
  call("MPI_Comm_set_errhandler", world_, handle("ompi_mpi_errors_return"));
  int size = 0;
  call("MPI_Comm_size", world_, &size);
  if (size != job_place().size) refuse_without_mpi("the library is not that of this mpirun");
  call("MPI_Op_create", &add_bfloats, 1, &bfloat_sum_);
  watch_finalize();
}

OpenMpi::Handle OpenMpi::type_of(DType dtype) const {
  switch (dtype) {
    case DType::BFloat16: return handle("ompi_mpi_uint16_t");
    case DType::Float32: return handle("ompi_mpi_float");
    case DType::Float64: return handle("ompi_mpi_double");
    case DType::Int32: return handle("ompi_mpi_int32_t");
    case DType::Int64: return handle("ompi_mpi_int64_t");
    case DType::UInt32: return handle("ompi_mpi_uint32_t");
    case DType::UInt64: return handle("ompi_mpi_uint64_t");
    default: throw InternalError(text("MPI cannot combine values of {}", to_string(dtype)));
  }
}

OpenMpi::Handle OpenMpi::operation_of(const Transfer& transfer) const {
  if (transfer.collective == Collective::Max) return handle("ompi_mpi_op_max");
  if (transfer.collective == Collective::Min) return handle("ompi_mpi_op_min");
  return transfer.dtype == DType::BFloat16 ? bfloat_sum_ : handle("ompi_mpi_op_sum");
}

OpenMpi::Request OpenMpi::start_gather(const std::uint64_t& own,
                                       std::span<std::uint64_t> all) const {
  Handle type = type_of(DType::UInt64);
  Request request = nullptr;
  call("MPI_Iallgather", &own, 1, type, all.data(), 1, type, world_, &request);
  return request;
}

OpenMpi::Request OpenMpi::start(const Transfer& transfer, std::span<std::byte> part) const {
  Request request = nullptr;
  if (transfer.collective == Collective::Broadcast) {
    call("MPI_Ibcast", part.data(), static_cast<int>(part.size()), handle("ompi_mpi_byte"),
         transfer.root, world_, &request);
  } else {
    call("MPI_Iallreduce", kInPlace, part.data(),
         static_cast<int>(part.size() / size_bytes(transfer.dtype)), type_of(transfer.dtype),
         operation_of(transfer), world_, &request);
  }
  return request;
}

bool OpenMpi::is_done(Request& request) const {
  int done = 0;
  require_mpi_success(test_(&request, &done, nullptr), "MPI_Test");
  return done != 0;
}

OpenMpi::Request OpenMpi::start(const PeerTransfer& transfer) const {
  if (!std::in_range<int>(transfer.bytes.size()))
    throw UsageError("one rank can send another less than 2 GiB at a time; split the tensor");
  Request request = nullptr;
  call(transfer.is_send ? "MPI_Isend" : "MPI_Irecv", transfer.bytes.data(),
       static_cast<int>(transfer.bytes.size()), handle("ompi_mpi_byte"), transfer.peer,
       transfer.tag, world_, &request);
  return request;
}

bool OpenMpi::is_done(Request& request, PeerTransfer& transfer) const {
  int done = 0;
  MpiStatus status;
  const int outcome = test_(&request, &done, &status);
  if (outcome != kTruncated) require_mpi_success(outcome, "MPI_Test");
  if (done == 0 || transfer.is_send) return done != 0;
  if (outcome == kTruncated || status.size_bytes != transfer.bytes.size()) {
    throw RankError(
        text("rank {} expects {} bytes from rank {}, which has sent {}; give both tensors of the "
             "same shape and dtype",
             job_place().rank, transfer.bytes.size(), status.source,
             outcome == kTruncated ? "more" : "fewer"));
  }
  transfer.peer = status.source;
  return true;
}

void OpenMpi::leave() const {
  if (!is_guest_) call("MPI_Finalize");
}

}  // namespace winesap::ranks
