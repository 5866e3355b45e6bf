// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// Multiplies the initial rate by a function of the epoch, which is a floating scalar.
pub fn lambda_lr(
    optimizer: &Optimizer,
    lr_lambda: impl Fn(&Tensor) -> Result<Tensor> + Send + Sync + 'static,
) -> Result<Scheduler> {
    let lr_lambda = Callback::new(move |inputs| Ok(vec![lr_lambda(&inputs[0])?]))?;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_lambda_lr(
            optimizer.raw(),
            lr_lambda.raw(),
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// Multiplies the rate by `gamma` every `step_size` epochs. `step_lr_with` also takes
/// `gamma`.
pub fn step_lr(optimizer: &Optimizer, step_size: i64) -> Result<Scheduler> {
    step_lr_with(optimizer, step_size, 0.1)
}

/// Multiplies the rate by `gamma` every `step_size` epochs.
pub fn step_lr_with(optimizer: &Optimizer, step_size: i64, gamma: f64) -> Result<Scheduler> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_step_lr(
            optimizer.raw(),
            step_size,
            gamma,
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// Multiplies the rate by `gamma` at each milestone. `multi_step_lr_with` also takes `gamma`.
pub fn multi_step_lr(optimizer: &Optimizer, milestones: &[i64]) -> Result<Scheduler> {
    multi_step_lr_with(optimizer, milestones, 0.1)
}

/// Multiplies the rate by `gamma` at each milestone.
pub fn multi_step_lr_with(
    optimizer: &Optimizer,
    milestones: &[i64],
    gamma: f64,
) -> Result<Scheduler> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_multi_step_lr(
            optimizer.raw(),
            milestones.as_ptr(),
            milestones.len(),
            gamma,
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// Multiplies the rate by `gamma` every epoch.
pub fn exponential_lr(optimizer: &Optimizer, gamma: f64) -> Result<Scheduler> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_exponential_lr(
            optimizer.raw(),
            gamma,
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// Multiplies the rate by `factor` for the first `total_iters` epochs. `constant_lr_with`
/// also takes `factor`, `total_iters`.
pub fn constant_lr(optimizer: &Optimizer) -> Result<Scheduler> {
    constant_lr_with(optimizer, ConstantLrOptions::default())
}

/// Multiplies the rate by `factor` for the first `total_iters` epochs.
pub fn constant_lr_with(optimizer: &Optimizer, options: ConstantLrOptions) -> Result<Scheduler> {
    let ConstantLrOptions {
        factor,
        total_iters,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_constant_lr(
            optimizer.raw(),
            factor,
            total_iters,
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// The options of `constant_lr_with`.
#[derive(Clone, Copy, Debug)]
pub struct ConstantLrOptions {
    /// By default `0.3333333333333333`.
    pub factor: f64,
    /// By default `5`.
    pub total_iters: i64,
}

impl Default for ConstantLrOptions {
    fn default() -> Self {
        Self {
            factor: 0.3333333333333333,
            total_iters: 5,
        }
    }
}

/// Moves the factor on the rate in a straight line: a warm-up, or a linear decay.
/// `linear_lr_with` also takes `start_factor`, `end_factor`, `total_iters`.
pub fn linear_lr(optimizer: &Optimizer) -> Result<Scheduler> {
    linear_lr_with(optimizer, LinearLrOptions::default())
}

/// Moves the factor on the rate in a straight line: a warm-up, or a linear decay.
pub fn linear_lr_with(optimizer: &Optimizer, options: LinearLrOptions) -> Result<Scheduler> {
    let LinearLrOptions {
        start_factor,
        end_factor,
        total_iters,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_linear_lr(
            optimizer.raw(),
            start_factor,
            end_factor,
            total_iters,
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// The options of `linear_lr_with`.
#[derive(Clone, Copy, Debug)]
pub struct LinearLrOptions {
    /// By default `0.3333333333333333`.
    pub start_factor: f64,
    /// By default `1.0`.
    pub end_factor: f64,
    /// By default `5`.
    pub total_iters: i64,
}

impl Default for LinearLrOptions {
    fn default() -> Self {
        Self {
            start_factor: 0.3333333333333333,
            end_factor: 1.0,
            total_iters: 5,
        }
    }
}

/// Decays to 0 at `total_iters`. `polynomial_lr_with` also takes `total_iters`, `power`.
pub fn polynomial_lr(optimizer: &Optimizer) -> Result<Scheduler> {
    polynomial_lr_with(optimizer, PolynomialLrOptions::default())
}

/// Decays to 0 at `total_iters`.
pub fn polynomial_lr_with(
    optimizer: &Optimizer,
    options: PolynomialLrOptions,
) -> Result<Scheduler> {
    let PolynomialLrOptions { total_iters, power } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_polynomial_lr(
            optimizer.raw(),
            total_iters,
            power,
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// The options of `polynomial_lr_with`.
#[derive(Clone, Copy, Debug)]
pub struct PolynomialLrOptions {
    /// By default `5`.
    pub total_iters: i64,
    /// By default `1.0`.
    pub power: f64,
}

impl Default for PolynomialLrOptions {
    fn default() -> Self {
        Self {
            total_iters: 5,
            power: 1.0,
        }
    }
}

/// Half a cosine wave down to `eta_min` at `t_max`, after which it rises again.
/// `cosine_annealing_lr_with` also takes `eta_min`.
pub fn cosine_annealing_lr(optimizer: &Optimizer, t_max: i64) -> Result<Scheduler> {
    cosine_annealing_lr_with(optimizer, t_max, 0.0)
}

/// Half a cosine wave down to `eta_min` at `t_max`, after which it rises again.
pub fn cosine_annealing_lr_with(
    optimizer: &Optimizer,
    t_max: i64,
    eta_min: f64,
) -> Result<Scheduler> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_cosine_annealing_lr(
            optimizer.raw(),
            t_max,
            eta_min,
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// Cosine decays of `t_0` epochs, `t_0 * t_mult` epochs, and so on.
/// `cosine_annealing_warm_restarts_with` also takes `t_mult`, `eta_min`.
pub fn cosine_annealing_warm_restarts(optimizer: &Optimizer, t_0: i64) -> Result<Scheduler> {
    cosine_annealing_warm_restarts_with(
        optimizer,
        t_0,
        CosineAnnealingWarmRestartsOptions::default(),
    )
}

/// Cosine decays of `t_0` epochs, `t_0 * t_mult` epochs, and so on.
pub fn cosine_annealing_warm_restarts_with(
    optimizer: &Optimizer,
    t_0: i64,
    options: CosineAnnealingWarmRestartsOptions,
) -> Result<Scheduler> {
    let CosineAnnealingWarmRestartsOptions { t_mult, eta_min } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_cosine_annealing_warm_restarts(
            optimizer.raw(),
            t_0,
            t_mult,
            eta_min,
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// The options of `cosine_annealing_warm_restarts_with`.
#[derive(Clone, Copy, Debug)]
pub struct CosineAnnealingWarmRestartsOptions {
    /// By default `1`.
    pub t_mult: i64,
    /// By default `0.0`.
    pub eta_min: f64,
}

impl Default for CosineAnnealingWarmRestartsOptions {
    fn default() -> Self {
        Self {
            t_mult: 1,
            eta_min: 0.0,
        }
    }
}

/// Rises to `max_lr`, falls, and stays at its last value. The momentum, or beta1, goes the
/// other way between 0.95 and 0.85, until the optimizer's option "cycle_momentum" is set to
/// 0. `one_cycle_lr_with` also takes `pct_start`, `anneal_strategy`, `div_factor`,
/// `final_div_factor`.
pub fn one_cycle_lr(optimizer: &Optimizer, max_lr: f64, total_steps: i64) -> Result<Scheduler> {
    one_cycle_lr_with(optimizer, max_lr, total_steps, OneCycleLrOptions::default())
}

/// Rises to `max_lr`, falls, and stays at its last value. The momentum, or beta1, goes the
/// other way between 0.95 and 0.85, until the optimizer's option "cycle_momentum" is set to
/// 0.
pub fn one_cycle_lr_with(
    optimizer: &Optimizer,
    max_lr: f64,
    total_steps: i64,
    options: OneCycleLrOptions,
) -> Result<Scheduler> {
    let OneCycleLrOptions {
        pct_start,
        anneal_strategy,
        div_factor,
        final_div_factor,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_one_cycle_lr(
            optimizer.raw(),
            max_lr,
            total_steps,
            pct_start,
            anneal_strategy as i32,
            div_factor,
            final_div_factor,
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// The options of `one_cycle_lr_with`.
#[derive(Clone, Copy, Debug)]
pub struct OneCycleLrOptions {
    /// By default `0.3`.
    pub pct_start: f64,
    /// By default `AnnealStrategy::Cos`.
    pub anneal_strategy: AnnealStrategy,
    /// By default `25.0`.
    pub div_factor: f64,
    /// By default `10000.0`.
    pub final_div_factor: f64,
}

impl Default for OneCycleLrOptions {
    fn default() -> Self {
        Self {
            pct_start: 0.3,
            anneal_strategy: AnnealStrategy::Cos,
            div_factor: 25.0,
            final_div_factor: 10000.0,
        }
    }
}

/// Changes to the next scheduler at each milestone.
pub fn sequential_lr<'a>(
    optimizer: &Optimizer,
    schedulers: impl IntoIterator<Item = &'a Scheduler>,
    milestones: &[i64],
) -> Result<Scheduler> {
    let schedulers: Vec<_> = schedulers.into_iter().map(Scheduler::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_sequential_lr(
            optimizer.raw(),
            schedulers.as_ptr(),
            schedulers.len(),
            milestones.as_ptr(),
            milestones.len(),
            &mut result_0,
        ))?;
        Ok(Scheduler::from_raw(result_0))
    }
}

/// Lowers the rate once a metric has not improved for more than `patience` calls.
/// `reduce_lr_on_plateau_with` also takes `maximize`, `factor`, `patience`, `threshold`,
/// `relative_threshold`, `cooldown`, `min_lr`.
pub fn reduce_lr_on_plateau(optimizer: &Optimizer) -> Result<PlateauScheduler> {
    reduce_lr_on_plateau_with(optimizer, ReduceLrOnPlateauOptions::default())
}

/// Lowers the rate once a metric has not improved for more than `patience` calls.
pub fn reduce_lr_on_plateau_with(
    optimizer: &Optimizer,
    options: ReduceLrOnPlateauOptions,
) -> Result<PlateauScheduler> {
    let ReduceLrOnPlateauOptions {
        maximize,
        factor,
        patience,
        threshold,
        relative_threshold,
        cooldown,
        min_lr,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_schedule_reduce_lr_on_plateau(
            optimizer.raw(),
            maximize,
            factor,
            patience,
            threshold,
            relative_threshold,
            cooldown,
            min_lr,
            &mut result_0,
        ))?;
        Ok(PlateauScheduler::from_raw(result_0))
    }
}

/// The options of `reduce_lr_on_plateau_with`.
#[derive(Clone, Copy, Debug)]
pub struct ReduceLrOnPlateauOptions {
    /// By default `false`.
    pub maximize: bool,
    /// By default `0.1`.
    pub factor: f64,
    /// By default `10`.
    pub patience: i64,
    /// By default `0.0001`.
    pub threshold: f64,
    /// By default `true`.
    pub relative_threshold: bool,
    /// By default `0`.
    pub cooldown: i64,
    /// By default `0.0`.
    pub min_lr: f64,
}

impl Default for ReduceLrOnPlateauOptions {
    fn default() -> Self {
        Self {
            maximize: false,
            factor: 0.1,
            patience: 10,
            threshold: 0.0001,
            relative_threshold: true,
            cooldown: 0,
            min_lr: 0.0,
        }
    }
}

impl Scheduler {
    /// Moves on to the next epoch.
    pub fn step(&self) -> Result<()> {
        unsafe { check(sys::winesap_scheduler_step(self.raw())) }
    }

    /// The variables that a checkpoint needs, by name.
    pub fn named_state(&self) -> Result<Vec<(String, Variable)>> {
        unsafe {
            let mut result_0 = zeroed();
            let mut result_1 = zeroed();
            check(sys::winesap_scheduler_named_state(
                self.raw(),
                &mut result_0,
                &mut result_1,
            ))?;
            Ok(zip(take_texts(result_0), take_variables(result_1)).collect())
        }
    }
}

impl PlateauScheduler {
    /// Takes the next value of the metric, which has one element.
    pub fn step(&self, metric: &Tensor) -> Result<()> {
        unsafe { check(sys::winesap_plateau_step(self.raw(), metric.raw())) }
    }

    /// The variables that a checkpoint needs, by name.
    pub fn named_state(&self) -> Result<Vec<(String, Variable)>> {
        unsafe {
            let mut result_0 = zeroed();
            let mut result_1 = zeroed();
            check(sys::winesap_plateau_named_state(
                self.raw(),
                &mut result_0,
                &mut result_1,
            ))?;
            Ok(zip(take_texts(result_0), take_variables(result_1)).collect())
        }
    }
}
