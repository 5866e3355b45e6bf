#include "libtorch.hpp"

#include <exception>

#include "platform/shared_library.hpp"

namespace winesap::python::pytorch::libtorch {
namespace {

// Two names have types of the standard library in them, so they are found only in a PyTorch whose
// containers are laid out as ours.
#if defined(_LIBCPP_VERSION)
constexpr bool kHasUsualContainers = _LIBCPP_ABI_VERSION == 1;
constexpr const char* kImportName =
    "_ZN2at19fromDLPackVersionedEP24DLManagedTensorVersionedNSt3__18functionIFvPvEEE";
constexpr const char* kConvertName =
    "_ZN2at4_ops8to_dtype4callERKNS_6TensorEN3c1010ScalarTypeEbbNSt3__18optionalINS5_"
    "12MemoryFormatEEE";
#else
constexpr bool kHasUsualContainers =
    _GLIBCXX_USE_CXX11_ABI == 1 && sizeof(Stack) == 3 * sizeof(void*);
constexpr const char* kImportName =
    "_ZN2at19fromDLPackVersionedEP24DLManagedTensorVersionedSt8functionIFvPvEE";
constexpr const char* kConvertName =
    "_ZN2at4_ops8to_dtype4callERKNS_6TensorEN3c1010ScalarTypeEbbSt8optionalINS5_12MemoryFormatEE";
#endif

}  // namespace

bool load(const std::string& library) {
  const SharedLibrary torch({library});
  bool is_whole = kHasUsualContainers;
  const auto find = [&]<class Pointer>(Pointer& pointer, const char* name,
                                       const char* older_name = nullptr) {
    pointer = torch.find<Pointer>(name);
    if (pointer == nullptr && older_name != nullptr) pointer = torch.find<Pointer>(older_name);
    is_whole = is_whole && pointer != nullptr;
  };
  Functions found{};
  find(found.dispatcher, "_ZN3c1010Dispatcher13realSingletonEv");
  find(found.find_operator, "_ZN3c1010Dispatcher17findSchemaOrThrowEPKcS2_");
  find(found.registered_kernel,
       "_ZNK3c104impl13OperatorEntry20kernelForDispatchKeyENS_11DispatchKeyE");
  find(found.effective_kernel,
       "_ZNK3c104impl13OperatorEntry25computeDispatchTableEntryERKNS_10DispatcherENS_"
       "11DispatchKeyE");
  find(found.update_dispatch_table,
       "_ZN3c104impl13OperatorEntry20updateDispatchTable_ERKNS_10DispatcherENS_11DispatchKeyE");
  find(found.is_defined, "aoti_torch_is_defined");
  find(found.is_negated, "_ZN2at6native6is_negERKNS_6TensorE");
  find(found.describe, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensorb",
       "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor");
  find(found.promote,
       "_ZN2at6native24update_result_type_stateERKNS_6TensorERKNS0_15ResultTypeStateE");
  find(found.import_tensor, kImportName);
  find(found.convert, kConvertName);
  find(found.delete_value, "aoti_torch_delete_c10_value_object");
  find(found.default_dtype, "_ZN3c1031get_default_dtype_as_scalartypeEv");
  find(found.autocast_dtype, "_ZN2at8autocast18get_autocast_dtypeEN3c1010DeviceTypeE");
  find(found.graph_task_id, "_ZN5torch8autograd25get_current_graph_task_idEv");
  find(found.begin_excluding, "_ZN3c104impl23ExcludeDispatchKeyGuardC1ENS_14DispatchKeySetE");
  find(found.end_excluding, "_ZN3c104impl23ExcludeDispatchKeyGuardD1Ev");
  find(found.device_guards, "_ZN3c104impl26device_guard_impl_registryE");
  if (is_whole) functions = found;
  return is_whole;
}

Operator find_operator(const std::string& name) {
  const std::size_t dot = name.find('.');
  const std::string overload = dot == std::string::npos ? "" : name.substr(dot + 1);
  const Returned<Operator> found = functions.find_operator(
      functions.dispatcher(), name.substr(0, dot).c_str(), overload.c_str());
  return {found.entry, found.iterator};
}

bool is_defined(TensorHandle tensor) {
  bool answer = false;
  functions.is_defined(tensor, &answer);
  return answer;
}

std::optional<dlpack::Description> describe(TensorHandle tensor) {
  try {
    dlpack::Description description;
    functions.describe(tensor, &description, true);
    return description;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

// PyTorch exports no destructor of a value, but it does delete one that is on the heap.
void drop(Value value) {
  if (!value.is_plain()) functions.delete_value(new Value(value));
}

}  // namespace winesap::python::pytorch::libtorch
