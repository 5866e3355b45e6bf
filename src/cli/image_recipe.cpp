/// Training on labelled images.
#include <algorithm>
#include <future>
#include <utility>

#include "cli/console.hpp"
#include "cli/recipes.hpp"
#include "data/images.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::cli {
namespace {

data::Dataset with_augmentation(data::Dataset samples, const Shape& image,
                                const std::vector<std::string>& names) {
  if (!names.empty() && image.size() != 3)
    throw UsageError(
        text("--augment needs images, and the samples have shape {}", to_string(image)));
  for (const std::string& name : names) {
    samples = samples.augment([name, image](const Tensor& images) {
      if (name == "flip") return data::random_horizontal_flip(images);
      const auto border = [](std::int64_t side) { return (side + 6) / 12; };
      return data::random_crop(images, {image[1], image[2]}, {border(image[1]), border(image[2])});
    });
  }
  return samples;
}

/// A few dozen photos make an epoch of one or two steps, so they get more epochs.
std::int64_t usual_epochs(const std::string& model, bool photos, std::int64_t steps_per_epoch) {
  constexpr std::int64_t kFewestSteps = 300;
  constexpr std::int64_t kMostEpochs = 60;
  const std::int64_t epochs = model == "resnet18" ? 10 : 5;
  return photos ? std::clamp(divide_up(kFewestSteps, steps_per_epoch), epochs, kMostEpochs)
                : epochs;
}

}  // namespace

TrainedModel train_on_images(const TrainArguments& arguments, RunKeeper& keeper) {
  data::ImageOptions options{.seed = arguments.seed};
  options.side = arguments.image_size.value_or(options.side);
  // Decompressing the images and starting a GPU driver each take a good part of a second.
  auto reading =
      std::async(std::launch::async, data::read_image_collection, arguments.data, options);
  open_device(arguments);
  data::ImageCollection images = reading.get();
  const Shape image = images.train.sample_shape();
  const bool photos = !images.train.files.empty();
  if (arguments.image_size && !photos)
    throw UsageError(
        text("--image-size is for photos, and the images of {} have the shape {} already",
             arguments.data, to_string(image)));

  const data::Target target{"label", images.classes, {}};
  const nn::Architecture architecture = choose_architecture(arguments, image, target.outputs());
  const Device device =
      open_training_device(arguments, architecture, std::ssize(images.train.labels));
  const data::Dataset samples = data::to_dataset(std::exchange(images.train, {}));
  const data::Dataset test = data::to_dataset(std::exchange(images.test, {}));
  TrainedModel result =
      new_model(arguments, {architecture, nn::InputKind::Images, target}, samples.size());
  const std::vector<std::string>& augmentation = result.settings.augmentation;
  note(text("Training {} on {}: {} {}images of {} classes{}, and {} to test", arguments.model,
            describe(device.info()), samples.size(), samples.streamed() ? "streamed " : "",
            target.classes.size(),
            augmentation.empty() ? "" : " with a random " + join(augmentation, " and "),
            test.size()));

  const std::int64_t epochs =
      usual_epochs(arguments.model, photos, divide_up(samples.size(), result.settings.batch));
  fit_model(arguments, with_augmentation(samples, image, augmentation),
            {.epochs = epochs, .validation = test}, result, keeper);
  result.test = result.history.back().validation.value();
  return result;
}

}  // namespace winesap::cli
