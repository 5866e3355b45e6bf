/// Training a gpt on the bytes of a file.
#include <algorithm>

#include "cli/console.hpp"
#include "cli/recipes.hpp"
#include "data/byte_text.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::cli {

TrainedModel train_on_text(const TrainArguments& arguments, RunKeeper& keeper) {
  constexpr std::int64_t kUsualContext = 256;
  constexpr std::int64_t kMostSteps = 2000;
  constexpr std::int64_t kMostEpochs = 20;
  const Device device = open_device(arguments);
  const std::int64_t wanted_context = arguments.context.value_or(kUsualContext);
  const data::TextSplits splits = data::open_text(arguments.data, wanted_context);
  if (splits.context < wanted_context)
    print_warning(text("{} is too short to test a context of {} bytes, so the model sees {}",
                       arguments.data, wanted_context, splits.context));

  const nn::Description description{
      .architecture = choose_architecture(arguments, {splits.context}, data::kByteValues),
      .inputs = nn::InputKind::Text,
      .target = {"the next byte", {}, {}},
      .utf8 = splits.utf8};
  TrainedModel result = new_model(arguments, description, splits.train.size());
  note(text("Training gpt on {}: {} of text as {} samples of {} bytes, and {} to test",
            describe(device.info()), describe_bytes(splits.size_bytes), splits.train.size(),
            splits.context, splits.test.size()));

  const std::int64_t steps =
      std::min(kMostSteps, kMostEpochs * divide_up(splits.train.size(), result.settings.batch));
  fit_model(arguments, splits.train, {.steps = steps, .validation = splits.test}, result, keeper);
  result.test = result.history.back().validation.value();
  return result;
}

}  // namespace winesap::cli
