/// The models that the program saves.
#include "models/saved_model.hpp"

#include "binding.hpp"
#include "callback.hpp"
#include "models/generate.hpp"
#include "support/strings.hpp"

namespace winesap::python {
namespace {

using NamedCells = std::vector<std::pair<std::string, std::vector<std::string>>>;

/// The columns have equal lengths.
data::Table table_of(const NamedCells& columns) {
  data::Table table{"the table", ',', {}, {}, {}};
  for (const auto& [name, cells] : columns) {
    table.positions.emplace(data::lowercase(data::trim(name)), table.columns.size());
    data::Column& column = table.columns.emplace_back(std::string(data::trim(name)));
    for (const std::string& cell : cells) column.append(data::trim(cell));
    while (table.size() < cells.size()) table.lines.push_back(std::ssize(table) + 1);
  }
  return table;
}

}  // namespace

void bind_saved_model(nb::module_& module) {
  using nn::Samples;
  using nn::SavedModel;
  nb::class_<Samples>(module, "Samples").def_ro("files", &Samples::files);
  nb::class_<SavedModel> model(module, "SavedModel");
  define_waiting(module, "load_model",
                 [](const std::string& folder) { return SavedModel(folder); });
  model.def("device", [](const SavedModel& self) { return self.device().id(); });
  define(model, "named_parameters",
         [](const SavedModel& self) { return self.network().named_parameters(); });
  define(model, "forward",
         [](const SavedModel& self, const Tensor& inputs) { return self.network()(inputs); });

  define_waiting(model, "read", &SavedModel::read);
  define_waiting(model, "from_photos", &SavedModel::from_photos);
  define_waiting(model, "from_table",
                 [](const SavedModel& self, const NamedCells& columns, const data::Warn& warn) {
                   return self.from_table(table_of(columns), warn);
                 });
  define_waiting(model, "from_pixels", [](const SavedModel& self, const Tensor& pixels) {
    std::string bytes(static_cast<std::size_t>(pixels.size()) * size_bytes(pixels.dtype()), '\0');
    pixels.read_bytes(std::as_writable_bytes(std::span(bytes)));
    return self.from_images(
        data::to_images({pixels.shape(), pixels.dtype(), std::move(bytes)}, "the array"),
        "the array");
  });
  define_waiting(model, "predict", [](const SavedModel& self, const Samples& samples) {
    return self.predict(samples.dataset);
  });
  define_waiting(
      model, "generate",
      [](const SavedModel& self, const std::string& prompt, std::int64_t length_bytes,
         double temperature, std::optional<std::int64_t> top_k, std::uint64_t seed,
         const std::function<void(int)>& emit) {
        nn::generate(self, prompt, {length_bytes, temperature, top_k, seed},
                     [&](char byte) { emit(static_cast<std::uint8_t>(byte)); });
      },
      nb::arg("prompt"), nb::arg("length"), nb::arg("temperature"), nb::arg("top_k").none(),
      nb::arg("seed"), nb::arg("emit"));
}

}  // namespace winesap::python
