/// `winesap predict`: a row of output for each sample, in the order of the input.
#include <algorithm>
#include <span>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "models/saved_model.hpp"
#include "support/text.hpp"

namespace winesap::cli {
namespace {

using data::Json;

void print_values(const std::vector<double>& values, bool json) {
  Json::List rows;
  if (!json) print("prediction");
  for (const double value : values) {
    if (json) {
      rows.push_back(Json::object({{"prediction", value}}));
    } else {
      // A float32 output has 7 digits, and the mean may put several more before them.
      print(text("{:.12g}", value));
    }
  }
  if (json) print(Json::list(rows).dump());
}

void print_classes(const std::vector<double>& outputs, const std::vector<std::string>& classes,
                   const std::vector<std::string>& files, bool json) {
  Json::List rows;
  const auto heading = [](const std::string& name) {
    return data::quote_csv("probability_" + name);
  };
  const auto shortest = [](double probability) {
    return text("{}", static_cast<float>(probability));
  };
  if (!json) print((files.empty() ? "label," : "file,label,") + join(classes, ",", heading));
  for (std::size_t row = 0; row < outputs.size() / classes.size(); ++row) {
    const std::span probabilities(&outputs[row * classes.size()], classes.size());
    const std::string& label = classes[static_cast<std::size_t>(
        std::ranges::max_element(probabilities) - probabilities.begin())];
    if (json) {
      Json::Members by_class;
      for (std::size_t i = 0; i < classes.size(); ++i)
        by_class.emplace_back(classes[i], probabilities[i]);
      Json::Members members{{"label", label}, {"probabilities", Json::object(by_class)}};
      if (!files.empty()) members.emplace_back("file", files[row]);
      rows.push_back(Json::object(members));
    } else {
      print((files.empty() ? "" : data::quote_csv(files[row]) + ",") + data::quote_csv(label) +
            "," + join(probabilities, ",", shortest));
    }
  }
  if (json) print(Json::list(rows).dump());
}

}  // namespace

int run_predict(const PredictArguments& arguments) {
  const Device device = open_device(arguments);
  const nn::SavedModel model(arguments.folder);
  const nn::Samples samples = model.read(arguments.data, print_warning);
  note(text("Predicting {} samples on {}", samples.dataset.size(), describe(device.info())));

  const std::vector<double> outputs = model.predict(samples.dataset);
  const data::Target& target = model.description().target;
  if (target.task() == data::Task::Regress) {
    print_values(outputs, arguments.json);
  } else {
    print_classes(outputs, target.classes, samples.files, arguments.json);
  }
  return kSuccess;
}

}  // namespace winesap::cli
