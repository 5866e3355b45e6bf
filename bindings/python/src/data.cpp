/// Files of arrays, data sets and the profiler.
#include "winesap/data.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

#include "binding.hpp"
#include "formats/npy.hpp"
#include "graph/scopes.hpp"
#include "runtime/profiler.hpp"
#include "winesap/npy.hpp"
#include "winesap/profile.hpp"
#include "winesap/safetensors.hpp"

namespace winesap::python {
namespace {

Tensors tensors_of(const data::Batch& batch) {
  return batch.targets.defined() ? Tensors{batch.inputs, batch.targets} : Tensors{batch.inputs};
}

void bind_array_files(nb::module_& module) {
  define_waiting(module, "save_npy", npy::save);
  define_waiting(module, "save_npz", npy::save_archive);
  define_waiting(module, "save_safetensors", safetensors::save);
  define_waiting(module, "load_npy", npy::load);
  define_waiting(module, "load_npz", [](const std::string& path) {
    npy::Archive archive = npy::read_archive(path);
    return std::tuple(std::move(archive.tensors), std::move(archive.left_out));
  });
  define_waiting(module, "load_safetensors", safetensors::load);
}

// Transforms written in Python stay there, where its collector can see them.
void bind_datasets(nb::module_& module) {
  using data::Dataset;
  using Pair = std::pair<std::int64_t, std::int64_t>;
  nb::class_<Dataset> dataset(module, "Dataset");
  dataset.def("size", &Dataset::size);
  dataset.def("device", [](const Dataset& self) { return self.device().id(); });
  define_waiting(dataset, "batch", [](const Dataset& self, const Tensor& indices) {
    return tensors_of(self.batch(indices));
  });
  define_waiting(module, "resident_dataset", [](const Tensors& stored) {
    return Dataset(stored.at(0), stored.size() > 1 ? stored[1] : Tensor());
  });
  define_waiting(module, "streamed_dataset", Dataset::stream);
  define_waiting(module, "load_images",
                 [](const std::string& name, std::int64_t side, std::uint64_t seed) {
                   const data::ImageSplits images = data::load_images(name, {side, seed});
                   return std::tuple(images.train, images.test, images.classes);
                 });

  nb::class_<data::Loader> loader(module, "Loader");
  loader.def("size", &data::Loader::size);
  define(loader, "restart", &data::Loader::restart);
  define_waiting(loader, "next", [](data::Loader& self) {
    const std::scoped_lock lock(graph_mutex());
    const std::optional<data::Batch> batch = self.next();
    return batch ? tensors_of(*batch) : Tensors();
  });
  define_waiting(module, "loader",
                 [](const Dataset& samples, std::int64_t batch_size, bool shuffle, bool drop_last,
                    std::uint64_t seed, bool distributed) {
                   return data::Loader(samples, {.batch_size = batch_size,
                                                 .shuffle = shuffle,
                                                 .drop_last = drop_last,
                                                 .seed = seed,
                                                 .distributed = distributed});
                 });

  define(module, "random_crop",
         [](const Tensor& images, Pair size, Pair padding, const random::Generator& generator) {
           return data::random_crop(images, {size.first, size.second},
                                    {padding.first, padding.second}, generator);
         });
  define(module, "random_horizontal_flip", data::random_horizontal_flip);
}

void bind_profiler(nb::module_& module) {
  nb::class_<Profiler> profiler(module, "Profiler");
  profiler.def(nb::init<>(), nb::call_guard<Exclusive>());
  define(profiler, "stop", &Profiler::stop);
  define(profiler, "table", &Profiler::table);
  define_waiting(profiler, "save_trace", &Profiler::save_trace);
  define(profiler, "kernels", [](const Profiler& self) {
    std::vector<std::tuple<std::string, std::string, std::int64_t, double, double, double>> rows;
    for (const KernelProfile& kernel : self.kernels())
      rows.emplace_back(kernel.device, kernel.name, kernel.launches, kernel.seconds, kernel.flops,
                        kernel.bytes);
    return rows;
  });
  module.def("require_place_for_trace", require_place_for_trace);
}

}  // namespace

void bind_data(nb::module_& module) {
  bind_array_files(module);
  bind_datasets(module);
  bind_profiler(module);
}

}  // namespace winesap::python
