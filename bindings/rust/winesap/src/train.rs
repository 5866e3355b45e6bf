//! Whole training steps, and passes over a data set.

use std::ptr::null_mut;

use winesap_sys as sys;

use crate::callback::Callback;
use crate::data::Dataset;
use crate::error::check;
use crate::nn::{Builtin, Layer};
use crate::{Result, Tensor};

pub use crate::generated::in_train::*;

/// How well a model does on a data set.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Metrics {
    /// The mean over the samples.
    pub loss: f64,
    /// Given if the targets are integer labels.
    pub accuracy: Option<f64>,
}

/// Lets the library call `model` for as long as `body` runs.
fn lend<T>(model: &dyn Layer, body: impl FnOnce(&Builtin) -> Result<T>) -> Result<T> {
    let forward = Callback::new(|inputs| Ok(vec![model.forward(&inputs[0])?]))?;
    let mut made = null_mut();
    unsafe {
        check(sys::winesap_nn_custom_layer(
            model.registry().raw(),
            forward.raw(),
            &mut made,
        ))?;
        body(&Builtin::from_raw(made))
    }
}

/// The metrics over all samples, in evaluation mode. `loss` gets the output and the targets.
pub fn evaluate(
    model: &dyn Layer,
    loss: impl Fn(&Tensor, &Tensor) -> Result<Tensor>,
    dataset: &Dataset,
    batch_size: i64,
) -> Result<Metrics> {
    let criterion = Callback::new(|inputs| Ok(vec![loss(&inputs[0], &inputs[1])?]))?;
    let (mut mean, mut accuracy) = (0.0, 0.0);
    lend(model, |layer| {
        let (layer, criterion, dataset) = (layer.raw(), criterion.raw(), dataset.raw());
        check(unsafe {
            sys::winesap_train_evaluate(
                layer,
                criterion,
                dataset,
                batch_size,
                &mut mean,
                &mut accuracy,
            )
        })
    })?;
    Ok(Metrics {
        loss: mean,
        accuracy: (!accuracy.is_nan()).then_some(accuracy),
    })
}

/// The model's outputs for all samples, in their order, in evaluation mode.
pub fn predict(model: &dyn Layer, dataset: &Dataset, batch_size: i64) -> Result<Tensor> {
    lend(model, |layer| unsafe {
        let mut outputs = null_mut();
        check(sys::winesap_train_predict(
            layer.raw(),
            dataset.raw(),
            batch_size,
            &mut outputs,
        ))?;
        Ok(Tensor::from_raw(outputs))
    })
}
