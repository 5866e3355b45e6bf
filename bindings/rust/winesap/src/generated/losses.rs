// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// The loss of logits against integer labels, or against probabilities of the same shape.
/// `cross_entropy_with` also takes `weight`, `ignore_index`, `reduction`, `label_smoothing`.
pub fn cross_entropy(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    cross_entropy_with(input, target, CrossEntropyOptions::default())
}

/// The loss of logits against integer labels, or against probabilities of the same shape.
pub fn cross_entropy_with(
    input: &Tensor,
    target: &Tensor,
    options: CrossEntropyOptions<'_>,
) -> Result<Tensor> {
    let CrossEntropyOptions {
        weight,
        ignore_index,
        reduction,
        label_smoothing,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cross_entropy(
            input.raw(),
            target.raw(),
            weight.map_or(null_mut(), Tensor::raw),
            pointer_to(&ignore_index),
            reduction as i32,
            label_smoothing,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `cross_entropy_with`.
#[derive(Clone, Copy, Debug)]
pub struct CrossEntropyOptions<'a> {
    /// By default `None`.
    pub weight: Option<&'a Tensor>,
    /// By default `None`.
    pub ignore_index: Option<i64>,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
    /// By default `0.0`.
    pub label_smoothing: f64,
}

impl Default for CrossEntropyOptions<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            ignore_index: None,
            reduction: Reduction::Mean,
            label_smoothing: 0.0,
        }
    }
}

/// The loss of log-probabilities against integer labels. `nll_loss_with` also takes `weight`,
/// `ignore_index`, `reduction`.
pub fn nll_loss(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    nll_loss_with(input, target, NllLossOptions::default())
}

/// The loss of log-probabilities against integer labels.
pub fn nll_loss_with(
    input: &Tensor,
    target: &Tensor,
    options: NllLossOptions<'_>,
) -> Result<Tensor> {
    let NllLossOptions {
        weight,
        ignore_index,
        reduction,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nll_loss(
            input.raw(),
            target.raw(),
            weight.map_or(null_mut(), Tensor::raw),
            pointer_to(&ignore_index),
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `nll_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct NllLossOptions<'a> {
    /// By default `None`.
    pub weight: Option<&'a Tensor>,
    /// By default `None`.
    pub ignore_index: Option<i64>,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
}

impl Default for NllLossOptions<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            ignore_index: None,
            reduction: Reduction::Mean,
        }
    }
}

/// PyTorch's `mse_loss`. The two shapes must be equal. `mse_loss_with` also takes
/// `reduction`.
pub fn mse_loss(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    mse_loss_with(input, target, Reduction::Mean)
}

/// PyTorch's `mse_loss`. The two shapes must be equal.
pub fn mse_loss_with(input: &Tensor, target: &Tensor, reduction: Reduction) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_mse_loss(
            input.raw(),
            target.raw(),
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's `l1_loss`. The two shapes must be equal. `l1_loss_with` also takes `reduction`.
pub fn l1_loss(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    l1_loss_with(input, target, Reduction::Mean)
}

/// PyTorch's `l1_loss`. The two shapes must be equal.
pub fn l1_loss_with(input: &Tensor, target: &Tensor, reduction: Reduction) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_l1_loss(
            input.raw(),
            target.raw(),
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's `soft_margin_loss`. The two shapes must be equal. `soft_margin_loss_with` also
/// takes `reduction`.
pub fn soft_margin_loss(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    soft_margin_loss_with(input, target, Reduction::Mean)
}

/// PyTorch's `soft_margin_loss`. The two shapes must be equal.
pub fn soft_margin_loss_with(
    input: &Tensor,
    target: &Tensor,
    reduction: Reduction,
) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_soft_margin_loss(
            input.raw(),
            target.raw(),
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's `huber_loss`. The two shapes must be equal. `huber_loss_with` also takes
/// `reduction`, `delta`.
pub fn huber_loss(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    huber_loss_with(input, target, HuberLossOptions::default())
}

/// PyTorch's `huber_loss`. The two shapes must be equal.
pub fn huber_loss_with(
    input: &Tensor,
    target: &Tensor,
    options: HuberLossOptions,
) -> Result<Tensor> {
    let HuberLossOptions { reduction, delta } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_huber_loss(
            input.raw(),
            target.raw(),
            reduction as i32,
            delta,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `huber_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct HuberLossOptions {
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
    /// By default `1.0`.
    pub delta: f64,
}

impl Default for HuberLossOptions {
    fn default() -> Self {
        Self {
            reduction: Reduction::Mean,
            delta: 1.0,
        }
    }
}

/// PyTorch's `smooth_l1_loss`. The two shapes must be equal. `smooth_l1_loss_with` also takes
/// `reduction`, `beta`.
pub fn smooth_l1_loss(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    smooth_l1_loss_with(input, target, SmoothL1LossOptions::default())
}

/// PyTorch's `smooth_l1_loss`. The two shapes must be equal.
pub fn smooth_l1_loss_with(
    input: &Tensor,
    target: &Tensor,
    options: SmoothL1LossOptions,
) -> Result<Tensor> {
    let SmoothL1LossOptions { reduction, beta } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_smooth_l1_loss(
            input.raw(),
            target.raw(),
            reduction as i32,
            beta,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `smooth_l1_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct SmoothL1LossOptions {
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
    /// By default `1.0`.
    pub beta: f64,
}

impl Default for SmoothL1LossOptions {
    fn default() -> Self {
        Self {
            reduction: Reduction::Mean,
            beta: 1.0,
        }
    }
}

/// The binary cross-entropy of logits. `binary_cross_entropy_with_logits_with` also takes
/// `weight`, `reduction`, `pos_weight`.
pub fn binary_cross_entropy_with_logits(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    binary_cross_entropy_with_logits_with(
        input,
        target,
        BinaryCrossEntropyWithLogitsOptions::default(),
    )
}

/// The binary cross-entropy of logits.
pub fn binary_cross_entropy_with_logits_with(
    input: &Tensor,
    target: &Tensor,
    options: BinaryCrossEntropyWithLogitsOptions<'_>,
) -> Result<Tensor> {
    let BinaryCrossEntropyWithLogitsOptions {
        weight,
        reduction,
        pos_weight,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_binary_cross_entropy_with_logits(
            input.raw(),
            target.raw(),
            weight.map_or(null_mut(), Tensor::raw),
            reduction as i32,
            pos_weight.map_or(null_mut(), Tensor::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `binary_cross_entropy_with_logits_with`.
#[derive(Clone, Copy, Debug)]
pub struct BinaryCrossEntropyWithLogitsOptions<'a> {
    /// By default `None`.
    pub weight: Option<&'a Tensor>,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
    /// By default `None`.
    pub pos_weight: Option<&'a Tensor>,
}

impl Default for BinaryCrossEntropyWithLogitsOptions<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            reduction: Reduction::Mean,
            pos_weight: None,
        }
    }
}

/// The binary cross-entropy of probabilities. `binary_cross_entropy_with` also takes
/// `weight`, `reduction`.
pub fn binary_cross_entropy(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    binary_cross_entropy_with(input, target, BinaryCrossEntropyOptions::default())
}

/// The binary cross-entropy of probabilities.
pub fn binary_cross_entropy_with(
    input: &Tensor,
    target: &Tensor,
    options: BinaryCrossEntropyOptions<'_>,
) -> Result<Tensor> {
    let BinaryCrossEntropyOptions { weight, reduction } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_binary_cross_entropy(
            input.raw(),
            target.raw(),
            weight.map_or(null_mut(), Tensor::raw),
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `binary_cross_entropy_with`.
#[derive(Clone, Copy, Debug)]
pub struct BinaryCrossEntropyOptions<'a> {
    /// By default `None`.
    pub weight: Option<&'a Tensor>,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
}

impl Default for BinaryCrossEntropyOptions<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            reduction: Reduction::Mean,
        }
    }
}

/// The Kullback-Leibler divergence. `input` holds log-probabilities. `kl_div_with` also takes
/// `reduction`, `log_target`.
pub fn kl_div(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    kl_div_with(input, target, KlDivOptions::default())
}

/// The Kullback-Leibler divergence. `input` holds log-probabilities.
pub fn kl_div_with(input: &Tensor, target: &Tensor, options: KlDivOptions) -> Result<Tensor> {
    let KlDivOptions {
        reduction,
        log_target,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_kl_div(
            input.raw(),
            target.raw(),
            reduction as i32,
            log_target,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `kl_div_with`.
#[derive(Clone, Copy, Debug)]
pub struct KlDivOptions {
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
    /// By default `false`.
    pub log_target: bool,
}

impl Default for KlDivOptions {
    fn default() -> Self {
        Self {
            reduction: Reduction::Mean,
            log_target: false,
        }
    }
}

/// The negative log-likelihood of a Poisson distribution. `poisson_nll_loss_with` also takes
/// `log_input`, `full`, `eps`, `reduction`.
pub fn poisson_nll_loss(input: &Tensor, target: &Tensor) -> Result<Tensor> {
    poisson_nll_loss_with(input, target, PoissonNllLossOptions::default())
}

/// The negative log-likelihood of a Poisson distribution.
pub fn poisson_nll_loss_with(
    input: &Tensor,
    target: &Tensor,
    options: PoissonNllLossOptions,
) -> Result<Tensor> {
    let PoissonNllLossOptions {
        log_input,
        full,
        eps,
        reduction,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_poisson_nll_loss(
            input.raw(),
            target.raw(),
            log_input,
            full,
            eps,
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `poisson_nll_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct PoissonNllLossOptions {
    /// By default `true`.
    pub log_input: bool,
    /// By default `false`.
    pub full: bool,
    /// By default `1e-08`.
    pub eps: f64,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
}

impl Default for PoissonNllLossOptions {
    fn default() -> Self {
        Self {
            log_input: true,
            full: false,
            eps: 1e-08,
            reduction: Reduction::Mean,
        }
    }
}

/// The negative log-likelihood of a normal distribution. `gaussian_nll_loss_with` also takes
/// `full`, `eps`, `reduction`.
pub fn gaussian_nll_loss(input: &Tensor, target: &Tensor, variance: &Tensor) -> Result<Tensor> {
    gaussian_nll_loss_with(input, target, variance, GaussianNllLossOptions::default())
}

/// The negative log-likelihood of a normal distribution.
pub fn gaussian_nll_loss_with(
    input: &Tensor,
    target: &Tensor,
    variance: &Tensor,
    options: GaussianNllLossOptions,
) -> Result<Tensor> {
    let GaussianNllLossOptions {
        full,
        eps,
        reduction,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_gaussian_nll_loss(
            input.raw(),
            target.raw(),
            variance.raw(),
            full,
            eps,
            reduction as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `gaussian_nll_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct GaussianNllLossOptions {
    /// By default `false`.
    pub full: bool,
    /// By default `1e-06`.
    pub eps: f64,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
}

impl Default for GaussianNllLossOptions {
    fn default() -> Self {
        Self {
            full: false,
            eps: 1e-06,
            reduction: Reduction::Mean,
        }
    }
}

/// Connectionist temporal classification, for `[time, batch, classes]` and padded targets.
/// `ctc_loss_with` also takes `blank`, `reduction`, `zero_infinity`.
pub fn ctc_loss(
    log_probs: &Tensor,
    targets: &Tensor,
    input_lengths: &Tensor,
    target_lengths: &Tensor,
) -> Result<Tensor> {
    ctc_loss_with(
        log_probs,
        targets,
        input_lengths,
        target_lengths,
        CtcLossOptions::default(),
    )
}

/// Connectionist temporal classification, for `[time, batch, classes]` and padded targets.
pub fn ctc_loss_with(
    log_probs: &Tensor,
    targets: &Tensor,
    input_lengths: &Tensor,
    target_lengths: &Tensor,
    options: CtcLossOptions,
) -> Result<Tensor> {
    let CtcLossOptions {
        blank,
        reduction,
        zero_infinity,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_ctc_loss(
            log_probs.raw(),
            targets.raw(),
            input_lengths.raw(),
            target_lengths.raw(),
            blank,
            reduction as i32,
            zero_infinity,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `ctc_loss_with`.
#[derive(Clone, Copy, Debug)]
pub struct CtcLossOptions {
    /// By default `0`.
    pub blank: i64,
    /// By default `Reduction::Mean`.
    pub reduction: Reduction,
    /// By default `false`.
    pub zero_infinity: bool,
}

impl Default for CtcLossOptions {
    fn default() -> Self {
        Self {
            blank: 0,
            reduction: Reduction::Mean,
            zero_infinity: false,
        }
    }
}
