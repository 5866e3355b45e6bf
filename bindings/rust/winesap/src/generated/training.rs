// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// A whole training step as a compiled function. It passes its arguments to `loss`, updates
/// the parameters, and gives the loss as its only result. Products are computed in
/// `precision`, each update applies the mean gradient of `accumulation_steps` calls, and
/// `scheduler` steps after it. `compile_step_with` also takes `precision`, `max_grad_norm`,
/// `accumulation_steps`, `scheduler`.
pub fn compile_step<'f>(
    optimizer: &Optimizer,
    loss: impl Fn(&[Tensor]) -> Result<Tensor> + Send + Sync + 'f,
) -> Result<Compiled<'f>> {
    compile_step_with(optimizer, loss, CompileStepOptions::default())
}

/// A whole training step as a compiled function. It passes its arguments to `loss`, updates
/// the parameters, and gives the loss as its only result. Products are computed in
/// `precision`, each update applies the mean gradient of `accumulation_steps` calls, and
/// `scheduler` steps after it.
pub fn compile_step_with<'f>(
    optimizer: &Optimizer,
    loss: impl Fn(&[Tensor]) -> Result<Tensor> + Send + Sync + 'f,
    options: CompileStepOptions<'_>,
) -> Result<Compiled<'f>> {
    let CompileStepOptions {
        precision,
        max_grad_norm,
        accumulation_steps,
        scheduler,
    } = options;
    let loss = Callback::new(move |inputs| Ok(vec![loss(inputs)?]))?;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_train_compile_step(
            optimizer.raw(),
            loss.raw(),
            precision as i32,
            pointer_to(&max_grad_norm),
            accumulation_steps,
            scheduler.map_or(null_mut(), Scheduler::raw),
            &mut result_0,
        ))?;
        Ok(Compiled::from_raw(result_0))
    }
}

/// The options of `compile_step_with`.
#[derive(Clone, Copy, Debug)]
pub struct CompileStepOptions<'a> {
    /// By default `DType::Float32`.
    pub precision: DType,
    /// By default `None`.
    pub max_grad_norm: Option<f64>,
    /// By default `1`.
    pub accumulation_steps: i64,
    /// By default `None`.
    pub scheduler: Option<&'a Scheduler>,
}

impl Default for CompileStepOptions<'_> {
    fn default() -> Self {
        Self {
            precision: DType::Float32,
            max_grad_norm: None,
            accumulation_steps: 1,
            scheduler: None,
        }
    }
}
