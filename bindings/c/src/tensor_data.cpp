/// Elements on their way between the caller's memory and a tensor.
#include "glue.hpp"
#include "graph/node.hpp"

using namespace winesap;
using namespace winesap::c;

namespace {

/// On the CPU, which has every dtype, and from a copy, which no gradient in progress can see.
Tensor converted(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  std::vector<std::byte> bytes(static_cast<size_t>(tensor.size()) * size_bytes(tensor.dtype()));
  tensor.read_bytes(bytes);
  const DeviceScope scope(Device("cpu"));
  return astype(Tensor::from_bytes(bytes, tensor.shape(), tensor.dtype()), dtype);
}

}  // namespace

winesap_status winesap_tensor_new(const void* elements, size_t size_bytes, const int64_t* shape,
                                  size_t shape_count, winesap_dtype dtype,
                                  winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const auto bytes = to_span(static_cast<const std::byte*>(elements), size_bytes, "elements");
    give(result, Tensor::from_bytes(bytes, to_vector(shape, shape_count, "shape"),
                                    to_dtype(dtype, "dtype")));
  });
}

winesap_status winesap_tensor_shape(winesap_tensor* self, const int64_t** shape,
                                    size_t* shape_count) {
  return guard(__func__, [&] {
    clear_result(shape, "shape");
    clear_result(shape_count, "shape_count");
    // C sees plain integers, so the sizes are pinned. A plain Size is stored as its integer.
    Shape& lengths = node_of(required(self, "self")).shape;
    for (Size& length : lengths) {
      if (length.is_symbolic()) length = static_cast<std::int64_t>(length);
    }
    *shape = reinterpret_cast<const int64_t*>(lengths.data());
    *shape_count = lengths.size();
  });
}

winesap_status winesap_tensor_read(winesap_tensor* self, winesap_dtype dtype, void* destination,
                                   size_t size_bytes) {
  return guard(__func__, [&] {
    const auto bytes = to_span(static_cast<std::byte*>(destination), size_bytes, "destination");
    converted(required(self, "self"), to_dtype(dtype, "dtype")).read_bytes(bytes);
  });
}
