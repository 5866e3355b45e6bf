#include "models/generate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "support/unicode.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn {
namespace {

/// Whether `byte` may follow the unfinished `character`, which may be empty, in UTF-8 text that is
/// safe to print and has `room_bytes` left after it.
bool may_follow(std::string_view character, int byte, std::size_t room_bytes) {
  const std::string longer = std::string(character) + static_cast<char>(byte);
  return data::starts_printable_character(longer) &&
         data::character_bytes(longer.front()) <= longer.size() + room_bytes;
}

class ByteSampler {
 public:
  explicit ByteSampler(const SamplingOptions& options)
      : options_(options), generator_(options.seed) {}

  int draw(const std::vector<float>& logits, std::vector<int> candidates) {
    std::ranges::stable_sort(candidates, std::greater(), [&](int byte) { return logits[byte]; });
    if (options_.temperature == 0) return candidates.front();
    candidates.resize(std::min(std::ssize(candidates),
                               static_cast<std::ptrdiff_t>(options_.top_k.value_or(INT32_MAX))));
    std::vector<double> totals;
    for (const int byte : candidates)
      totals.push_back(
          std::exp((logits[byte] - logits[candidates.front()]) / options_.temperature));
    std::partial_sum(totals.begin(), totals.end(), totals.begin());
    // The standard distributions differ from one library to the next.
    const double point = std::ldexp(static_cast<double>(generator_() >> 11U), -53) * totals.back();
    return candidates[std::ranges::lower_bound(totals, point) - totals.begin()];
  }

 private:
  SamplingOptions options_;
  std::mt19937_64 generator_;
};

/// A causal model does not see padding, so a few lengths of window serve all lengths of text.
std::vector<float> next_logits(const CompiledFunction& last_row, std::string_view seen,
                               std::size_t context) {
  constexpr std::size_t kShortestWindow = 32;
  seen.remove_prefix(seen.size() - std::min(seen.size(), context));
  std::vector<std::int32_t> symbols(
      std::min(std::max(std::bit_ceil(seen.size()), kShortestWindow), context));
  std::ranges::transform(seen, symbols.begin(),
                         [](char byte) { return static_cast<std::uint8_t>(byte); });
  std::vector<float> logits =
      last_row({Tensor::from(symbols, {1, std::ssize(symbols)}),
                Tensor::from<std::int32_t>({static_cast<std::int32_t>(seen.size()) - 1})})
          .front()
          .to_vector<float>();
  if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }))
    throw Error("the model's output is not finite; look for NaN in its weights");
  return logits;
}

}  // namespace

void generate(const SavedModel& model, std::string prompt, const SamplingOptions& options,
              const std::function<void(char)>& emit) {
  model.require_kind(InputKind::Text, "a prompt");
  if (options.length_bytes < 0 || options.top_k.value_or(1) < 1 || !(options.temperature >= 0))
    throw UsageError(
        "generate: the length and the temperature must be 0 or more, and top_k 1 or more");
  const DeviceScope scope(model.device());
  const CompiledFunction last_row = compile([&](const Tensors& arguments) {
    return Tensors{take(model.network()(arguments[0]), arguments[1], 1)};
  });
  const auto context =
      static_cast<std::size_t>(model.description().architecture.input_shape.front());

  ByteSampler sampler(options);
  std::string seen = prompt.empty() ? "\n" : std::move(prompt);
  std::string character;
  for (auto room_bytes = static_cast<std::size_t>(options.length_bytes); room_bytes-- > 0;) {
    const std::vector<float> logits = next_logits(last_row, seen, context);
    std::vector<int> candidates;
    for (int byte = 0; byte < std::ssize(logits); ++byte) {
      if (!model.description().utf8 || may_follow(character, byte, room_bytes))
        candidates.push_back(byte);
    }
    seen += static_cast<char>(sampler.draw(logits, std::move(candidates)));
    character += seen.back();
    if (character.size() == data::character_bytes(character.front())) character.clear();
    emit(seen.back());
  }
}

}  // namespace winesap::nn
