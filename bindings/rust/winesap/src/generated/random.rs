// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// A generator of its own on the default device. One seed gives the same bits on every
/// device.
pub fn generator(seed: u64) -> Result<Generator> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_generator(seed, &mut result_0))?;
        Ok(Generator::from_raw(result_0))
    }
}

/// A generator whose draws are a pure function of `key`, one uint64.
pub fn keyed_generator(key: &Tensor) -> Result<Generator> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_keyed_generator(
            key.raw(),
            &mut result_0,
        ))?;
        Ok(Generator::from_raw(result_0))
    }
}

/// The default device's own generator, which a function draws from if it is given none.
pub fn default_generator() -> Result<Generator> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_default_generator(&mut result_0))?;
        Ok(Generator::from_raw(result_0))
    }
}

/// Restarts the default generators of all devices.
pub fn manual_seed(seed: u64) -> Result<()> {
    unsafe { check(sys::winesap_random_manual_seed(seed)) }
}

/// float32 values from `low` up to `high`. `uniform_with` also takes `low`, `high`,
/// `generator`.
pub fn uniform(shape: &[i64]) -> Result<Tensor> {
    uniform_with(shape, UniformOptions::default())
}

/// float32 values from `low` up to `high`.
pub fn uniform_with(shape: &[i64], options: UniformOptions<'_>) -> Result<Tensor> {
    let UniformOptions {
        low,
        high,
        generator,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_uniform(
            shape.as_ptr(),
            shape.len(),
            low,
            high,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `uniform_with`.
#[derive(Clone, Copy, Debug)]
pub struct UniformOptions<'a> {
    /// By default `0.0`.
    pub low: f64,
    /// By default `1.0`.
    pub high: f64,
    /// By default `None`.
    pub generator: Option<&'a Generator>,
}

impl Default for UniformOptions<'_> {
    fn default() -> Self {
        Self {
            low: 0.0,
            high: 1.0,
            generator: None,
        }
    }
}

/// Normal float32 values. `normal_with` also takes `mean`, `deviation`, `generator`.
pub fn normal(shape: &[i64]) -> Result<Tensor> {
    normal_with(shape, NormalOptions::default())
}

/// Normal float32 values.
pub fn normal_with(shape: &[i64], options: NormalOptions<'_>) -> Result<Tensor> {
    let NormalOptions {
        mean,
        deviation,
        generator,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_normal(
            shape.as_ptr(),
            shape.len(),
            mean,
            deviation,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `normal_with`.
#[derive(Clone, Copy, Debug)]
pub struct NormalOptions<'a> {
    /// By default `0.0`.
    pub mean: f64,
    /// By default `1.0`.
    pub deviation: f64,
    /// By default `None`.
    pub generator: Option<&'a Generator>,
}

impl Default for NormalOptions<'_> {
    fn default() -> Self {
        Self {
            mean: 0.0,
            deviation: 1.0,
            generator: None,
        }
    }
}

/// Bools that are true with the given probability. `bernoulli_with` also takes `generator`.
pub fn bernoulli(shape: &[i64], probability: f64) -> Result<Tensor> {
    bernoulli_with(shape, probability, None)
}

/// Bools that are true with the given probability.
pub fn bernoulli_with(
    shape: &[i64],
    probability: f64,
    generator: Option<&Generator>,
) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_bernoulli(
            shape.as_ptr(),
            shape.len(),
            probability,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// int32 values from `low` up to, and not including, `high`. `randint_with` also takes
/// `generator`.
pub fn randint(shape: &[i64], low: i64, high: i64) -> Result<Tensor> {
    randint_with(shape, low, high, None)
}

/// int32 values from `low` up to, and not including, `high`.
pub fn randint_with(
    shape: &[i64],
    low: i64,
    high: i64,
    generator: Option<&Generator>,
) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_randint(
            shape.as_ptr(),
            shape.len(),
            low,
            high,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Normal float32 values that keep between `low` and `high`. `truncated_normal_with` also
/// takes `mean`, `deviation`, `low`, `high`, `generator`.
pub fn truncated_normal(shape: &[i64]) -> Result<Tensor> {
    truncated_normal_with(shape, TruncatedNormalOptions::default())
}

/// Normal float32 values that keep between `low` and `high`.
pub fn truncated_normal_with(shape: &[i64], options: TruncatedNormalOptions<'_>) -> Result<Tensor> {
    let TruncatedNormalOptions {
        mean,
        deviation,
        low,
        high,
        generator,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_truncated_normal(
            shape.as_ptr(),
            shape.len(),
            mean,
            deviation,
            low,
            high,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `truncated_normal_with`.
#[derive(Clone, Copy, Debug)]
pub struct TruncatedNormalOptions<'a> {
    /// By default `0.0`.
    pub mean: f64,
    /// By default `1.0`.
    pub deviation: f64,
    /// By default `-2.0`.
    pub low: f64,
    /// By default `2.0`.
    pub high: f64,
    /// By default `None`.
    pub generator: Option<&'a Generator>,
}

impl Default for TruncatedNormalOptions<'_> {
    fn default() -> Self {
        Self {
            mean: 0.0,
            deviation: 1.0,
            low: -2.0,
            high: 2.0,
            generator: None,
        }
    }
}

/// float32 values of the exponential distribution. `exponential_with` also takes `rate`,
/// `generator`.
pub fn exponential(shape: &[i64]) -> Result<Tensor> {
    exponential_with(shape, ExponentialOptions::default())
}

/// float32 values of the exponential distribution.
pub fn exponential_with(shape: &[i64], options: ExponentialOptions<'_>) -> Result<Tensor> {
    let ExponentialOptions { rate, generator } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_exponential(
            shape.as_ptr(),
            shape.len(),
            rate,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `exponential_with`.
#[derive(Clone, Copy, Debug)]
pub struct ExponentialOptions<'a> {
    /// By default `1.0`.
    pub rate: f64,
    /// By default `None`.
    pub generator: Option<&'a Generator>,
}

impl Default for ExponentialOptions<'_> {
    fn default() -> Self {
        Self {
            rate: 1.0,
            generator: None,
        }
    }
}

/// float32 values of the standard Gumbel distribution. `gumbel_with` also takes `generator`.
pub fn gumbel(shape: &[i64]) -> Result<Tensor> {
    gumbel_with(shape, None)
}

/// float32 values of the standard Gumbel distribution.
pub fn gumbel_with(shape: &[i64], generator: Option<&Generator>) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_gumbel(
            shape.as_ptr(),
            shape.len(),
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// float32 values of the Laplace distribution. `laplace_with` also takes `location`, `scale`,
/// `generator`.
pub fn laplace(shape: &[i64]) -> Result<Tensor> {
    laplace_with(shape, LaplaceOptions::default())
}

/// float32 values of the Laplace distribution.
pub fn laplace_with(shape: &[i64], options: LaplaceOptions<'_>) -> Result<Tensor> {
    let LaplaceOptions {
        location,
        scale,
        generator,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_laplace(
            shape.as_ptr(),
            shape.len(),
            location,
            scale,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `laplace_with`.
#[derive(Clone, Copy, Debug)]
pub struct LaplaceOptions<'a> {
    /// By default `0.0`.
    pub location: f64,
    /// By default `1.0`.
    pub scale: f64,
    /// By default `None`.
    pub generator: Option<&'a Generator>,
}

impl Default for LaplaceOptions<'_> {
    fn default() -> Self {
        Self {
            location: 0.0,
            scale: 1.0,
            generator: None,
        }
    }
}

/// float32 values of the gamma distribution. `gamma_with` also takes `scale`, `generator`.
pub fn gamma(shape: &[i64], alpha: f64) -> Result<Tensor> {
    gamma_with(shape, alpha, GammaOptions::default())
}

/// float32 values of the gamma distribution.
pub fn gamma_with(shape: &[i64], alpha: f64, options: GammaOptions<'_>) -> Result<Tensor> {
    let GammaOptions { scale, generator } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_gamma(
            shape.as_ptr(),
            shape.len(),
            alpha,
            scale,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `gamma_with`.
#[derive(Clone, Copy, Debug)]
pub struct GammaOptions<'a> {
    /// By default `1.0`.
    pub scale: f64,
    /// By default `None`.
    pub generator: Option<&'a Generator>,
}

impl Default for GammaOptions<'_> {
    fn default() -> Self {
        Self {
            scale: 1.0,
            generator: None,
        }
    }
}

/// float32 values of the beta distribution. `beta_with` also takes `generator`.
pub fn beta(shape: &[i64], a: f64, b: f64) -> Result<Tensor> {
    beta_with(shape, a, b, None)
}

/// float32 values of the beta distribution.
pub fn beta_with(shape: &[i64], a: f64, b: f64, generator: Option<&Generator>) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_beta(
            shape.as_ptr(),
            shape.len(),
            a,
            b,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The logarithm of a gamma value for each of `alphas`, which must be positive.
/// `log_gamma_variates_with` also takes `generator`.
pub fn log_gamma_variates(alphas: &Tensor) -> Result<Tensor> {
    log_gamma_variates_with(alphas, None)
}

/// The logarithm of a gamma value for each of `alphas`, which must be positive.
pub fn log_gamma_variates_with(alphas: &Tensor, generator: Option<&Generator>) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_log_gamma_variates(
            alphas.raw(),
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// int32 counts of the Poisson distribution. `poisson_with` also takes `generator`.
pub fn poisson(shape: &[i64], rate: f64) -> Result<Tensor> {
    poisson_with(shape, rate, None)
}

/// int32 counts of the Poisson distribution.
pub fn poisson_with(shape: &[i64], rate: f64, generator: Option<&Generator>) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_poisson(
            shape.as_ptr(),
            shape.len(),
            rate,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// int32 counts of the binomial distribution. `binomial_with` also takes `generator`.
pub fn binomial(shape: &[i64], trials: i64, probability: f64) -> Result<Tensor> {
    binomial_with(shape, trials, probability, None)
}

/// int32 counts of the binomial distribution.
pub fn binomial_with(
    shape: &[i64],
    trials: i64,
    probability: f64,
    generator: Option<&Generator>,
) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_binomial(
            shape.as_ptr(),
            shape.len(),
            trials,
            probability,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// An int64 class for each row of `logits`, with the chances of their softmax.
/// `categorical_with` also takes `generator`.
pub fn categorical(logits: &Tensor) -> Result<Tensor> {
    categorical_with(logits, None)
}

/// An int64 class for each row of `logits`, with the chances of their softmax.
pub fn categorical_with(logits: &Tensor, generator: Option<&Generator>) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_categorical(
            logits.raw(),
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// int64 classes `[..., samples]`, with chances in proportion to `weights`.
/// `multinomial_with` also takes `replacement`, `generator`.
pub fn multinomial(weights: &Tensor, samples: i64) -> Result<Tensor> {
    multinomial_with(weights, samples, MultinomialOptions::default())
}

/// int64 classes `[..., samples]`, with chances in proportion to `weights`.
pub fn multinomial_with(
    weights: &Tensor,
    samples: i64,
    options: MultinomialOptions<'_>,
) -> Result<Tensor> {
    let MultinomialOptions {
        replacement,
        generator,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_multinomial(
            weights.raw(),
            samples,
            replacement,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `multinomial_with`.
#[derive(Clone, Copy, Debug)]
pub struct MultinomialOptions<'a> {
    /// By default `false`.
    pub replacement: bool,
    /// By default `None`.
    pub generator: Option<&'a Generator>,
}

impl Default for MultinomialOptions<'_> {
    fn default() -> Self {
        Self {
            replacement: false,
            generator: None,
        }
    }
}

/// The int64 numbers below `count`, in a random order. `permutation_with` also takes
/// `generator`.
pub fn permutation(count: i64) -> Result<Tensor> {
    permutation_with(count, None)
}

/// The int64 numbers below `count`, in a random order.
pub fn permutation_with(count: i64, generator: Option<&Generator>) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_random_permutation(
            count,
            generator.map_or(null_mut(), Generator::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

impl Generator {
    /// Starts again from `seed`. Functions that were compiled with this generator follow.
    pub fn manual_seed(&self, seed: u64) -> Result<()> {
        unsafe { check(sys::winesap_generator_manual_seed(self.raw(), seed)) }
    }

    /// Uniform uint32 values.
    pub fn bits(&self, shape: &[i64]) -> Result<Tensor> {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_generator_bits(
                self.raw(),
                shape.as_ptr(),
                shape.len(),
                &mut result_0,
            ))?;
            Ok(Tensor::from_raw(result_0))
        }
    }

    /// The seed and the count of draws, for a checkpoint.
    pub fn state(&self) -> Result<Vec<Variable>> {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_generator_state(self.raw(), &mut result_0))?;
            Ok(take_variables(result_0))
        }
    }
}
