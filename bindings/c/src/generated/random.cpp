// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_random_generator(uint64_t seed, winesap_generator** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::Generator(seed));
  });
}

winesap_status winesap_random_keyed_generator(winesap_tensor* key, winesap_generator** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::Generator::keyed(required(key, "key")));
  });
}

winesap_status winesap_random_default_generator(winesap_generator** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::default_generator());
  });
}

winesap_status winesap_random_manual_seed(uint64_t seed) {
  return guard(__func__, [&] { random::manual_seed(seed); });
}

winesap_status winesap_random_uniform(const int64_t* shape, size_t shape_count, double low,
                                      double high, winesap_generator* generator,
                                      winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::uniform(to_vector(shape, shape_count, "shape"), low, high,
                                 generator_or_default(generator)));
  });
}

winesap_status winesap_random_normal(const int64_t* shape, size_t shape_count, double mean,
                                     double deviation, winesap_generator* generator,
                                     winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::normal(to_vector(shape, shape_count, "shape"), mean, deviation,
                                generator_or_default(generator)));
  });
}

winesap_status winesap_random_bernoulli(const int64_t* shape, size_t shape_count,
                                        double probability, winesap_generator* generator,
                                        winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::bernoulli(to_vector(shape, shape_count, "shape"), probability,
                                   generator_or_default(generator)));
  });
}

winesap_status winesap_random_randint(const int64_t* shape, size_t shape_count, int64_t low,
                                      int64_t high, winesap_generator* generator,
                                      winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::randint(to_vector(shape, shape_count, "shape"), narrowed(low, "low"),
                                 narrowed(high, "high"), generator_or_default(generator)));
  });
}

winesap_status winesap_random_truncated_normal(const int64_t* shape, size_t shape_count,
                                               double mean, double deviation, double low,
                                               double high, winesap_generator* generator,
                                               winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::truncated_normal(to_vector(shape, shape_count, "shape"), mean, deviation,
                                          low, high, generator_or_default(generator)));
  });
}

winesap_status winesap_random_exponential(const int64_t* shape, size_t shape_count, double rate,
                                          winesap_generator* generator, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::exponential(to_vector(shape, shape_count, "shape"), rate,
                                     generator_or_default(generator)));
  });
}

winesap_status winesap_random_gumbel(const int64_t* shape, size_t shape_count,
                                     winesap_generator* generator, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         random::gumbel(to_vector(shape, shape_count, "shape"), generator_or_default(generator)));
  });
}

winesap_status winesap_random_laplace(const int64_t* shape, size_t shape_count, double location,
                                      double scale, winesap_generator* generator,
                                      winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::laplace(to_vector(shape, shape_count, "shape"), location, scale,
                                 generator_or_default(generator)));
  });
}

winesap_status winesap_random_gamma(const int64_t* shape, size_t shape_count, double alpha,
                                    double scale, winesap_generator* generator,
                                    winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::gamma(to_vector(shape, shape_count, "shape"), alpha, scale,
                               generator_or_default(generator)));
  });
}

winesap_status winesap_random_beta(const int64_t* shape, size_t shape_count, double a, double b,
                                   winesap_generator* generator, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::beta(to_vector(shape, shape_count, "shape"), a, b,
                              generator_or_default(generator)));
  });
}

winesap_status winesap_random_log_gamma_variates(winesap_tensor* alphas,
                                                 winesap_generator* generator,
                                                 winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         random::log_gamma_variates(required(alphas, "alphas"), generator_or_default(generator)));
  });
}

winesap_status winesap_random_poisson(const int64_t* shape, size_t shape_count, double rate,
                                      winesap_generator* generator, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::poisson(to_vector(shape, shape_count, "shape"), rate,
                                 generator_or_default(generator)));
  });
}

winesap_status winesap_random_binomial(const int64_t* shape, size_t shape_count, int64_t trials,
                                       double probability, winesap_generator* generator,
                                       winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         random::binomial(to_vector(shape, shape_count, "shape"), narrowed(trials, "trials"),
                          probability, generator_or_default(generator)));
  });
}

winesap_status winesap_random_categorical(winesap_tensor* logits, winesap_generator* generator,
                                          winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::categorical(required(logits, "logits"), generator_or_default(generator)));
  });
}

winesap_status winesap_random_multinomial(winesap_tensor* weights, int64_t samples,
                                          bool replacement, winesap_generator* generator,
                                          winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::multinomial(required(weights, "weights"), samples, replacement,
                                     generator_or_default(generator)));
  });
}

winesap_status winesap_random_permutation(int64_t count, winesap_generator* generator,
                                          winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, random::permutation(count, generator_or_default(generator)));
  });
}

winesap_status winesap_generator_manual_seed(winesap_generator* self, uint64_t seed) {
  return guard(__func__, [&] { required(self, "self").manual_seed(seed); });
}

winesap_status winesap_generator_bits(winesap_generator* self, const int64_t* shape,
                                      size_t shape_count, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").bits(to_vector(shape, shape_count, "shape")));
  });
}

winesap_status winesap_generator_state(winesap_generator* self, winesap_variables* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").state());
  });
}
