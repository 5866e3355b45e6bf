// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// A dense layer, with a weight `[out features, in features]`. `linear_with` also takes
/// `bias`.
pub fn linear(in_features: i64, out_features: i64) -> Result<Builtin> {
    linear_with(in_features, out_features, true)
}

/// A dense layer, with a weight `[out features, in features]`.
pub fn linear_with(in_features: i64, out_features: i64, bias: bool) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_linear(
            in_features,
            out_features,
            bias,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// Freezes the dense layer `base_layer`, and trains a product of rank `r` beside it.
/// `lora_linear_with` also takes `r`, `lora_alpha`, `lora_dropout`.
pub fn lora_linear(base_layer: &Builtin) -> Result<Builtin> {
    lora_linear_with(base_layer, LoraLinearOptions::default())
}

/// Freezes the dense layer `base_layer`, and trains a product of rank `r` beside it.
pub fn lora_linear_with(base_layer: &Builtin, options: LoraLinearOptions) -> Result<Builtin> {
    let LoraLinearOptions {
        r,
        lora_alpha,
        lora_dropout,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_lora_linear(
            base_layer.raw(),
            r,
            lora_alpha,
            lora_dropout,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `lora_linear_with`.
#[derive(Clone, Copy, Debug)]
pub struct LoraLinearOptions {
    /// By default `8`.
    pub r: i64,
    /// By default `8.0`.
    pub lora_alpha: f64,
    /// By default `0.0`.
    pub lora_dropout: f64,
}

impl Default for LoraLinearOptions {
    fn default() -> Self {
        Self {
            r: 8,
            lora_alpha: 8.0,
            lora_dropout: 0.0,
        }
    }
}

/// A table with a vector for each symbol.
pub fn embedding(num_embeddings: i64, embedding_dim: i64) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_embedding(
            num_embeddings,
            embedding_dim,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// Merges the axes from `start_dim` to `end_dim`, both included. `flatten_with` also takes
/// `start_dim`, `end_dim`.
pub fn flatten() -> Result<Builtin> {
    flatten_with(FlattenOptions::default())
}

/// Merges the axes from `start_dim` to `end_dim`, both included.
pub fn flatten_with(options: FlattenOptions) -> Result<Builtin> {
    let FlattenOptions { start_dim, end_dim } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_flatten(start_dim, end_dim, &mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `flatten_with`.
#[derive(Clone, Copy, Debug)]
pub struct FlattenOptions {
    /// By default `1`.
    pub start_dim: i64,
    /// By default `-1`.
    pub end_dim: i64,
}

impl Default for FlattenOptions {
    fn default() -> Self {
        Self {
            start_dim: 1,
            end_dim: -1,
        }
    }
}

/// Zeroes each element with probability `p` in training mode. `dropout_with` also takes `p`.
pub fn dropout() -> Result<Builtin> {
    dropout_with(0.5)
}

/// Zeroes each element with probability `p` in training mode.
pub fn dropout_with(p: f64) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_dropout(p, &mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `Identity`.
pub fn identity() -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_identity(&mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `ReLU`.
pub fn relu() -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_relu(&mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `Sigmoid`.
pub fn sigmoid() -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_sigmoid(&mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `SiLU`.
pub fn silu() -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_silu(&mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `Tanh`.
pub fn tanh() -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_tanh(&mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `LeakyReLU`. `leaky_relu_with` also takes `negative_slope`.
pub fn leaky_relu() -> Result<Builtin> {
    leaky_relu_with(0.01)
}

/// PyTorch's layer `LeakyReLU`.
pub fn leaky_relu_with(negative_slope: f64) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_leaky_relu(negative_slope, &mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `ELU`. `elu_with` also takes `alpha`.
pub fn elu() -> Result<Builtin> {
    elu_with(1.0)
}

/// PyTorch's layer `ELU`.
pub fn elu_with(alpha: f64) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_elu(alpha, &mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `GELU`. `gelu_with` also takes `approximate`.
pub fn gelu() -> Result<Builtin> {
    gelu_with(GeluApproximation::None)
}

/// PyTorch's layer `GELU`.
pub fn gelu_with(approximate: GeluApproximation) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_gelu(approximate as i32, &mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `PReLU`. `prelu_with` also takes `num_parameters`, `init`.
pub fn prelu() -> Result<Builtin> {
    prelu_with(PreluOptions::default())
}

/// PyTorch's layer `PReLU`.
pub fn prelu_with(options: PreluOptions) -> Result<Builtin> {
    let PreluOptions {
        num_parameters,
        init,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_prelu(num_parameters, init, &mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `prelu_with`.
#[derive(Clone, Copy, Debug)]
pub struct PreluOptions {
    /// By default `1`.
    pub num_parameters: i64,
    /// By default `0.25`.
    pub init: f64,
}

impl Default for PreluOptions {
    fn default() -> Self {
        Self {
            num_parameters: 1,
            init: 0.25,
        }
    }
}

/// PyTorch's layer `Softplus`. `softplus_with` also takes `beta`, `threshold`.
pub fn softplus() -> Result<Builtin> {
    softplus_with(SoftplusOptions::default())
}

/// PyTorch's layer `Softplus`.
pub fn softplus_with(options: SoftplusOptions) -> Result<Builtin> {
    let SoftplusOptions { beta, threshold } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_softplus(beta, threshold, &mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `softplus_with`.
#[derive(Clone, Copy, Debug)]
pub struct SoftplusOptions {
    /// By default `1.0`.
    pub beta: f64,
    /// By default `20.0`.
    pub threshold: f64,
}

impl Default for SoftplusOptions {
    fn default() -> Self {
        Self {
            beta: 1.0,
            threshold: 20.0,
        }
    }
}

/// PyTorch's layer `Softmax`.
pub fn softmax(dim: i64) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_softmax(dim, &mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `LogSoftmax`.
pub fn log_softmax(dim: i64) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_log_softmax(dim, &mut result_0))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// PyTorch's layer `BatchNorm1d`. `batch_norm1d_with` also takes `eps`, `momentum`.
pub fn batch_norm1d(num_features: i64) -> Result<Builtin> {
    batch_norm1d_with(num_features, BatchNorm1dOptions::default())
}

/// PyTorch's layer `BatchNorm1d`.
pub fn batch_norm1d_with(num_features: i64, options: BatchNorm1dOptions) -> Result<Builtin> {
    let BatchNorm1dOptions { eps, momentum } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_batch_norm1d(
            num_features,
            eps,
            momentum,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `batch_norm1d_with`.
#[derive(Clone, Copy, Debug)]
pub struct BatchNorm1dOptions {
    /// By default `1e-05`.
    pub eps: f64,
    /// By default `0.1`.
    pub momentum: f64,
}

impl Default for BatchNorm1dOptions {
    fn default() -> Self {
        Self {
            eps: 1e-05,
            momentum: 0.1,
        }
    }
}

/// PyTorch's layer `BatchNorm2d`. `batch_norm2d_with` also takes `eps`, `momentum`.
pub fn batch_norm2d(num_features: i64) -> Result<Builtin> {
    batch_norm2d_with(num_features, BatchNorm2dOptions::default())
}

/// PyTorch's layer `BatchNorm2d`.
pub fn batch_norm2d_with(num_features: i64, options: BatchNorm2dOptions) -> Result<Builtin> {
    let BatchNorm2dOptions { eps, momentum } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_batch_norm2d(
            num_features,
            eps,
            momentum,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `batch_norm2d_with`.
#[derive(Clone, Copy, Debug)]
pub struct BatchNorm2dOptions {
    /// By default `1e-05`.
    pub eps: f64,
    /// By default `0.1`.
    pub momentum: f64,
}

impl Default for BatchNorm2dOptions {
    fn default() -> Self {
        Self {
            eps: 1e-05,
            momentum: 0.1,
        }
    }
}

/// PyTorch's layer `BatchNorm3d`. `batch_norm3d_with` also takes `eps`, `momentum`.
pub fn batch_norm3d(num_features: i64) -> Result<Builtin> {
    batch_norm3d_with(num_features, BatchNorm3dOptions::default())
}

/// PyTorch's layer `BatchNorm3d`.
pub fn batch_norm3d_with(num_features: i64, options: BatchNorm3dOptions) -> Result<Builtin> {
    let BatchNorm3dOptions { eps, momentum } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_batch_norm3d(
            num_features,
            eps,
            momentum,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `batch_norm3d_with`.
#[derive(Clone, Copy, Debug)]
pub struct BatchNorm3dOptions {
    /// By default `1e-05`.
    pub eps: f64,
    /// By default `0.1`.
    pub momentum: f64,
}

impl Default for BatchNorm3dOptions {
    fn default() -> Self {
        Self {
            eps: 1e-05,
            momentum: 0.1,
        }
    }
}

/// Normalizes over the last axes, which must have the lengths `normalized_shape`.
/// `layer_norm_with` also takes `eps`.
pub fn layer_norm(normalized_shape: &[i64]) -> Result<Builtin> {
    layer_norm_with(normalized_shape, 1e-05)
}

/// Normalizes over the last axes, which must have the lengths `normalized_shape`.
pub fn layer_norm_with(normalized_shape: &[i64], eps: f64) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_layer_norm(
            normalized_shape.as_ptr(),
            normalized_shape.len(),
            eps,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// Divides by the root mean square over the last axes. With no `eps`, it takes the machine
/// epsilon. `rms_norm_with` also takes `eps`.
pub fn rms_norm(normalized_shape: &[i64]) -> Result<Builtin> {
    rms_norm_with(normalized_shape, None)
}

/// Divides by the root mean square over the last axes. With no `eps`, it takes the machine
/// epsilon.
pub fn rms_norm_with(normalized_shape: &[i64], eps: Option<f64>) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_rms_norm(
            normalized_shape.as_ptr(),
            normalized_shape.len(),
            pointer_to(&eps),
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// Normalizes each sample over each group of channels. `group_norm_with` also takes `eps`.
pub fn group_norm(num_groups: i64, num_channels: i64) -> Result<Builtin> {
    group_norm_with(num_groups, num_channels, 1e-05)
}

/// Normalizes each sample over each group of channels.
pub fn group_norm_with(num_groups: i64, num_channels: i64, eps: f64) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_group_norm(
            num_groups,
            num_channels,
            eps,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}
