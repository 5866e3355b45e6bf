/// Random numbers: the exact bits, and the distributions made from them.

#include "winesap/random.hpp"

#include "graph/node.hpp"
#include "verify/cases/table.hpp"

namespace winesap::verify {
namespace {

Tensors philox_words(const Tensors& x) {
  return {make_tensor({.op = Op::RandomBits, .inputs = x, .dtype = DType::UInt32})};
}

Tensor mean_and_variance(const Tensor& sample) { return stack({mean(sample), var(sample, {0})}); }

}  // namespace

void add_random_cases(const Family& family) {
  const Input zero = listed({4}, {0}, DType::UInt64);
  // The test vector that Philox's authors publish for a zero key and counter.
  family.add("known Philox block", {zero, zero, counting({4}, DType::UInt64)}, philox_words)
      .gives({{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}});
  const Input any_word = {{67}, DType::UInt64, [](std::size_t, Dice& dice) { return dice.bits(); }};
  family.add("Philox on full words", {any_word, any_word, any_word}, philox_words);

  family.add("draws", {}, [](const Tensors&) -> Tensors {
    const random::Generator generator(7);
    return {generator.bits({3, 5}), random::uniform({4, 8}, -2, 3, generator),
            random::normal({33}, 1, 2, generator), random::bernoulli({50}, 0.3, generator),
            random::randint({2, 9}, -4, 5, generator)};
  });
  // With 20,000 draws, each tolerance is at least five standard errors.
  family
      .add("distributions", {},
           [](const Tensors&) -> Tensors {
             const random::Generator generator(11);
             const Tensor dice = random::randint({20000}, -1, 2, generator);
             return {mean_and_variance(random::uniform({20000}, 1, 4, generator)),
                     mean_and_variance(random::normal({20000}, -3, 0.5, generator)),
                     mean(random::bernoulli({20000}, 0.25, generator)),
                     mean_and_variance(dice),
                     min(dice),
                     max(dice)};
           })
      .gives({{2.5, 0.75}, {-3, 0.25}, {0.25}, {0, 0.6667}, {-1}, {1}}, 0.03);
  family
      .add("dropout", {reals({16, 20})},
           [](const Tensors& x) -> Tensors {
             return {where(random::bernoulli(x[0].shape(), 0.75, random::Generator(3)), x[0] / 0.75,
                           0)};
           })
      .with_gradients();
}

}  // namespace winesap::verify
