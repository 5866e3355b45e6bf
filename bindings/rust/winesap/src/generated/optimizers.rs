// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// PyTorch's optimizer `SGD`. `sgd_with` also takes `lr`, `momentum`, `dampening`,
/// `weight_decay`, `nesterov`.
pub fn sgd<'a>(parameters: impl IntoIterator<Item = &'a Variable>) -> Result<Optimizer> {
    sgd_with(parameters, SgdOptions::default())
}

/// PyTorch's optimizer `SGD`.
pub fn sgd_with<'a>(
    parameters: impl IntoIterator<Item = &'a Variable>,
    options: SgdOptions,
) -> Result<Optimizer> {
    let SgdOptions {
        lr,
        momentum,
        dampening,
        weight_decay,
        nesterov,
    } = options;
    let parameters: Vec<_> = parameters.into_iter().map(Variable::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_optim_sgd(
            parameters.as_ptr(),
            parameters.len(),
            lr,
            momentum,
            dampening,
            weight_decay,
            nesterov,
            &mut result_0,
        ))?;
        Ok(Optimizer::from_raw(result_0))
    }
}

/// The options of `sgd_with`.
#[derive(Clone, Copy, Debug)]
pub struct SgdOptions {
    /// By default `0.001`.
    pub lr: f64,
    /// By default `0.0`.
    pub momentum: f64,
    /// By default `0.0`.
    pub dampening: f64,
    /// By default `0.0`.
    pub weight_decay: f64,
    /// By default `false`.
    pub nesterov: bool,
}

impl Default for SgdOptions {
    fn default() -> Self {
        Self {
            lr: 0.001,
            momentum: 0.0,
            dampening: 0.0,
            weight_decay: 0.0,
            nesterov: false,
        }
    }
}

/// PyTorch's optimizer `Adam`. `adam_with` also takes `lr`, `beta1`, `beta2`, `eps`,
/// `weight_decay`, `amsgrad`.
pub fn adam<'a>(parameters: impl IntoIterator<Item = &'a Variable>) -> Result<Optimizer> {
    adam_with(parameters, AdamOptions::default())
}

/// PyTorch's optimizer `Adam`.
pub fn adam_with<'a>(
    parameters: impl IntoIterator<Item = &'a Variable>,
    options: AdamOptions,
) -> Result<Optimizer> {
    let AdamOptions {
        lr,
        beta1,
        beta2,
        eps,
        weight_decay,
        amsgrad,
    } = options;
    let parameters: Vec<_> = parameters.into_iter().map(Variable::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_optim_adam(
            parameters.as_ptr(),
            parameters.len(),
            lr,
            beta1,
            beta2,
            eps,
            weight_decay,
            amsgrad,
            &mut result_0,
        ))?;
        Ok(Optimizer::from_raw(result_0))
    }
}

/// The options of `adam_with`.
#[derive(Clone, Copy, Debug)]
pub struct AdamOptions {
    /// By default `0.001`.
    pub lr: f64,
    /// By default `0.9`.
    pub beta1: f64,
    /// By default `0.999`.
    pub beta2: f64,
    /// By default `1e-08`.
    pub eps: f64,
    /// By default `0.0`.
    pub weight_decay: f64,
    /// By default `false`.
    pub amsgrad: bool,
}

impl Default for AdamOptions {
    fn default() -> Self {
        Self {
            lr: 0.001,
            beta1: 0.9,
            beta2: 0.999,
            eps: 1e-08,
            weight_decay: 0.0,
            amsgrad: false,
        }
    }
}

/// PyTorch's optimizer `AdamW`. `adamw_with` also takes `lr`, `beta1`, `beta2`, `eps`,
/// `weight_decay`, `amsgrad`.
pub fn adamw<'a>(parameters: impl IntoIterator<Item = &'a Variable>) -> Result<Optimizer> {
    adamw_with(parameters, AdamwOptions::default())
}

/// PyTorch's optimizer `AdamW`.
pub fn adamw_with<'a>(
    parameters: impl IntoIterator<Item = &'a Variable>,
    options: AdamwOptions,
) -> Result<Optimizer> {
    let AdamwOptions {
        lr,
        beta1,
        beta2,
        eps,
        weight_decay,
        amsgrad,
    } = options;
    let parameters: Vec<_> = parameters.into_iter().map(Variable::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_optim_adamw(
            parameters.as_ptr(),
            parameters.len(),
            lr,
            beta1,
            beta2,
            eps,
            weight_decay,
            amsgrad,
            &mut result_0,
        ))?;
        Ok(Optimizer::from_raw(result_0))
    }
}

/// The options of `adamw_with`.
#[derive(Clone, Copy, Debug)]
pub struct AdamwOptions {
    /// By default `0.001`.
    pub lr: f64,
    /// By default `0.9`.
    pub beta1: f64,
    /// By default `0.999`.
    pub beta2: f64,
    /// By default `1e-08`.
    pub eps: f64,
    /// By default `0.01`.
    pub weight_decay: f64,
    /// By default `false`.
    pub amsgrad: bool,
}

impl Default for AdamwOptions {
    fn default() -> Self {
        Self {
            lr: 0.001,
            beta1: 0.9,
            beta2: 0.999,
            eps: 1e-08,
            weight_decay: 0.01,
            amsgrad: false,
        }
    }
}

/// PyTorch's optimizer `RMSprop`. `rmsprop_with` also takes `lr`, `alpha`, `eps`,
/// `weight_decay`, `momentum`, `centered`.
pub fn rmsprop<'a>(parameters: impl IntoIterator<Item = &'a Variable>) -> Result<Optimizer> {
    rmsprop_with(parameters, RmspropOptions::default())
}

/// PyTorch's optimizer `RMSprop`.
pub fn rmsprop_with<'a>(
    parameters: impl IntoIterator<Item = &'a Variable>,
    options: RmspropOptions,
) -> Result<Optimizer> {
    let RmspropOptions {
        lr,
        alpha,
        eps,
        weight_decay,
        momentum,
        centered,
    } = options;
    let parameters: Vec<_> = parameters.into_iter().map(Variable::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_optim_rmsprop(
            parameters.as_ptr(),
            parameters.len(),
            lr,
            alpha,
            eps,
            weight_decay,
            momentum,
            centered,
            &mut result_0,
        ))?;
        Ok(Optimizer::from_raw(result_0))
    }
}

/// The options of `rmsprop_with`.
#[derive(Clone, Copy, Debug)]
pub struct RmspropOptions {
    /// By default `0.01`.
    pub lr: f64,
    /// By default `0.99`.
    pub alpha: f64,
    /// By default `1e-08`.
    pub eps: f64,
    /// By default `0.0`.
    pub weight_decay: f64,
    /// By default `0.0`.
    pub momentum: f64,
    /// By default `false`.
    pub centered: bool,
}

impl Default for RmspropOptions {
    fn default() -> Self {
        Self {
            lr: 0.01,
            alpha: 0.99,
            eps: 1e-08,
            weight_decay: 0.0,
            momentum: 0.0,
            centered: false,
        }
    }
}

/// PyTorch's optimizer `Adagrad`. `adagrad_with` also takes `lr`, `lr_decay`, `weight_decay`,
/// `initial_accumulator_value`, `eps`.
pub fn adagrad<'a>(parameters: impl IntoIterator<Item = &'a Variable>) -> Result<Optimizer> {
    adagrad_with(parameters, AdagradOptions::default())
}

/// PyTorch's optimizer `Adagrad`.
pub fn adagrad_with<'a>(
    parameters: impl IntoIterator<Item = &'a Variable>,
    options: AdagradOptions,
) -> Result<Optimizer> {
    let AdagradOptions {
        lr,
        lr_decay,
        weight_decay,
        initial_accumulator_value,
        eps,
    } = options;
    let parameters: Vec<_> = parameters.into_iter().map(Variable::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_optim_adagrad(
            parameters.as_ptr(),
            parameters.len(),
            lr,
            lr_decay,
            weight_decay,
            initial_accumulator_value,
            eps,
            &mut result_0,
        ))?;
        Ok(Optimizer::from_raw(result_0))
    }
}

/// The options of `adagrad_with`.
#[derive(Clone, Copy, Debug)]
pub struct AdagradOptions {
    /// By default `0.01`.
    pub lr: f64,
    /// By default `0.0`.
    pub lr_decay: f64,
    /// By default `0.0`.
    pub weight_decay: f64,
    /// By default `0.0`.
    pub initial_accumulator_value: f64,
    /// By default `1e-10`.
    pub eps: f64,
}

impl Default for AdagradOptions {
    fn default() -> Self {
        Self {
            lr: 0.01,
            lr_decay: 0.0,
            weight_decay: 0.0,
            initial_accumulator_value: 0.0,
            eps: 1e-10,
        }
    }
}

/// Moves each weight by the learning rate, against the sign of a mix of its gradient and
/// momentum. `lion_with` also takes `lr`, `beta1`, `beta2`, `weight_decay`.
pub fn lion<'a>(parameters: impl IntoIterator<Item = &'a Variable>) -> Result<Optimizer> {
    lion_with(parameters, LionOptions::default())
}

/// Moves each weight by the learning rate, against the sign of a mix of its gradient and
/// momentum.
pub fn lion_with<'a>(
    parameters: impl IntoIterator<Item = &'a Variable>,
    options: LionOptions,
) -> Result<Optimizer> {
    let LionOptions {
        lr,
        beta1,
        beta2,
        weight_decay,
    } = options;
    let parameters: Vec<_> = parameters.into_iter().map(Variable::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_optim_lion(
            parameters.as_ptr(),
            parameters.len(),
            lr,
            beta1,
            beta2,
            weight_decay,
            &mut result_0,
        ))?;
        Ok(Optimizer::from_raw(result_0))
    }
}

/// The options of `lion_with`.
#[derive(Clone, Copy, Debug)]
pub struct LionOptions {
    /// By default `0.0001`.
    pub lr: f64,
    /// By default `0.9`.
    pub beta1: f64,
    /// By default `0.99`.
    pub beta2: f64,
    /// By default `0.0`.
    pub weight_decay: f64,
}

impl Default for LionOptions {
    fn default() -> Self {
        Self {
            lr: 0.0001,
            beta1: 0.9,
            beta2: 0.99,
            weight_decay: 0.0,
        }
    }
}

/// The norm of all the elements together. `get_total_norm_with` also takes `norm_type`.
pub fn get_total_norm<'a>(gradients: impl IntoIterator<Item = &'a Tensor>) -> Result<Tensor> {
    get_total_norm_with(gradients, 2.0)
}

/// The norm of all the elements together.
pub fn get_total_norm_with<'a>(
    gradients: impl IntoIterator<Item = &'a Tensor>,
    norm_type: f64,
) -> Result<Tensor> {
    let gradients: Vec<_> = gradients.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_optim_get_total_norm(
            gradients.as_ptr(),
            gradients.len(),
            norm_type,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The gradients, scaled alike so that their total norm is at most `max_norm`, and that norm
/// from before. `clip_grad_norm_with` also takes `norm_type`.
pub fn clip_grad_norm<'a>(
    gradients: impl IntoIterator<Item = &'a Tensor>,
    max_norm: f64,
) -> Result<(Vec<Tensor>, Tensor)> {
    clip_grad_norm_with(gradients, max_norm, 2.0)
}

/// The gradients, scaled alike so that their total norm is at most `max_norm`, and that norm
/// from before.
pub fn clip_grad_norm_with<'a>(
    gradients: impl IntoIterator<Item = &'a Tensor>,
    max_norm: f64,
    norm_type: f64,
) -> Result<(Vec<Tensor>, Tensor)> {
    let gradients: Vec<_> = gradients.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut clipped_0 = zeroed();
        let mut total_norm_0 = zeroed();
        check(sys::winesap_optim_clip_grad_norm(
            gradients.as_ptr(),
            gradients.len(),
            max_norm,
            norm_type,
            &mut clipped_0,
            &mut total_norm_0,
        ))?;
        Ok((take_tensors(clipped_0), Tensor::from_raw(total_norm_0)))
    }
}

/// Limits each element to the range from `-clip_value` to `clip_value`.
pub fn clip_grad_value<'a>(
    gradients: impl IntoIterator<Item = &'a Tensor>,
    clip_value: f64,
) -> Result<Vec<Tensor>> {
    let gradients: Vec<_> = gradients.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_optim_clip_grad_value(
            gradients.as_ptr(),
            gradients.len(),
            clip_value,
            &mut result_0,
        ))?;
        Ok(take_tensors(result_0))
    }
}

impl Optimizer {
    /// Differentiates `loss`, updates the parameters, and gives the loss from before the update.
    pub fn step(&self, loss: impl FnMut() -> Result<Tensor>) -> Result<Tensor> {
        let loss = RefCell::new(loss);
        let loss = Callback::new(|_| Ok(vec![loss.borrow_mut()()?]))?;
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_optimizer_step(
                self.raw(),
                loss.raw(),
                &mut result_0,
            ))?;
            Ok(Tensor::from_raw(result_0))
        }
    }

    /// Applies one gradient for each of the parameters, in their order. One whose gradient is the
    /// zeros that stand for no use by the loss is left alone.
    pub fn apply_gradients<'a>(
        &self,
        gradients: impl IntoIterator<Item = &'a Tensor>,
    ) -> Result<()> {
        let gradients: Vec<_> = gradients.into_iter().map(Tensor::raw).collect();
        unsafe {
            check(sys::winesap_optimizer_apply_gradients(
                self.raw(),
                gradients.as_ptr(),
                gradients.len(),
            ))
        }
    }

    /// The variables that the optimizer trains.
    pub fn parameters(&self) -> Result<Vec<Variable>> {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_optimizer_parameters(self.raw(), &mut result_0))?;
            Ok(take_variables(result_0))
        }
    }

    /// The learning rate, a scalar.
    pub fn lr(&self) -> Result<Variable> {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_optimizer_lr(self.raw(), &mut result_0))?;
            Ok(Variable::from_raw(result_0))
        }
    }

    /// Sets the learning rate. Compiled steps follow, with no new compile.
    pub fn set_lr(&self, lr: f64) -> Result<()> {
        unsafe { check(sys::winesap_optimizer_set_lr(self.raw(), lr)) }
    }

    /// An option by the name of the constructor's argument, or "maximize". A flag is 0 or 1.
    pub fn option(&self, name: &str) -> Result<f64> {
        let name = c_text(name.as_bytes())?;
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_optimizer_option(
                self.raw(),
                name.as_ptr(),
                &mut result_0,
            ))?;
            Ok(result_0)
        }
    }

    /// Sets an option. Compiled steps follow.
    pub fn set_option(&self, name: &str, value: f64) -> Result<()> {
        let name = c_text(name.as_bytes())?;
        unsafe {
            check(sys::winesap_optimizer_set_option(
                self.raw(),
                name.as_ptr(),
                value,
            ))
        }
    }

    /// The options, the counts of steps and each parameter's state, by name.
    pub fn state_dict(&self) -> Result<StateDict> {
        unsafe {
            let mut result_0 = zeroed();
            let mut result_1 = zeroed();
            check(sys::winesap_optimizer_state_dict(
                self.raw(),
                &mut result_0,
                &mut result_1,
            ))?;
            Ok(zip(take_texts(result_0), take_tensors(result_1)).collect())
        }
    }

    /// Copies state in. It fails, and changes nothing, unless the names and the shapes all match.
    pub fn load_state_dict(&self, state: &StateDict) -> Result<()> {
        let state = RawState::new(state)?;
        unsafe {
            check(sys::winesap_optimizer_load_state_dict(
                self.raw(),
                state.names.as_ptr(),
                state.tensors.as_ptr(),
                state.tensors.len(),
            ))
        }
    }
}
