// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// `input` times the transpose of `weight`, which is `[out, in]`, plus `bias`. `linear_with`
/// also takes `bias`.
pub fn linear(input: &Tensor, weight: &Tensor) -> Result<Tensor> {
    linear_with(input, weight, None)
}

/// `input` times the transpose of `weight`, which is `[out, in]`, plus `bias`.
pub fn linear_with(input: &Tensor, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_linear(
            input.raw(),
            weight.raw(),
            bias.map_or(null_mut(), Tensor::raw),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Zeroes each element with probability `p`, and scales up the rest. `dropout_with` also
/// takes `p`, `training`.
pub fn dropout(input: &Tensor) -> Result<Tensor> {
    dropout_with(input, DropoutOptions::default())
}

/// Zeroes each element with probability `p`, and scales up the rest.
pub fn dropout_with(input: &Tensor, options: DropoutOptions) -> Result<Tensor> {
    let DropoutOptions { p, training } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_dropout(
            input.raw(),
            p,
            training,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `dropout_with`.
#[derive(Clone, Copy, Debug)]
pub struct DropoutOptions {
    /// By default `0.5`.
    pub p: f64,
    /// By default `true`.
    pub training: bool,
}

impl Default for DropoutOptions {
    fn default() -> Self {
        Self {
            p: 0.5,
            training: true,
        }
    }
}

/// Zeroes whole channels of `[batch, channels, ...]` with probability `p`.
/// `channel_dropout_with` also takes `p`, `training`.
pub fn channel_dropout(input: &Tensor) -> Result<Tensor> {
    channel_dropout_with(input, ChannelDropoutOptions::default())
}

/// Zeroes whole channels of `[batch, channels, ...]` with probability `p`.
pub fn channel_dropout_with(input: &Tensor, options: ChannelDropoutOptions) -> Result<Tensor> {
    let ChannelDropoutOptions { p, training } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_channel_dropout(
            input.raw(),
            p,
            training,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `channel_dropout_with`.
#[derive(Clone, Copy, Debug)]
pub struct ChannelDropoutOptions {
    /// By default `0.5`.
    pub p: f64,
    /// By default `true`.
    pub training: bool,
}

impl Default for ChannelDropoutOptions {
    fn default() -> Self {
        Self {
            p: 0.5,
            training: true,
        }
    }
}

/// The rows of `weight` at `input`. The row `padding_idx` gets no gradient. `embedding_with`
/// also takes `padding_idx`.
pub fn embedding(input: &Tensor, weight: &Tensor) -> Result<Tensor> {
    embedding_with(input, weight, None)
}

/// The rows of `weight` at `input`. The row `padding_idx` gets no gradient.
pub fn embedding_with(input: &Tensor, weight: &Tensor, padding_idx: Option<i64>) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_embedding(
            input.raw(),
            weight.raw(),
            pointer_to(&padding_idx),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Normalizes each channel of `[batch, channels, ...]`. In training it uses the batch's
/// statistics, and updates the running ones if they are given. Otherwise it uses those.
/// `batch_norm_with` also takes `weight`, `bias`, `training`, `momentum`, `eps`.
pub fn batch_norm(
    input: &Tensor,
    running_mean: Option<&Variable>,
    running_var: Option<&Variable>,
) -> Result<Tensor> {
    batch_norm_with(
        input,
        running_mean,
        running_var,
        BatchNormOptions::default(),
    )
}

/// Normalizes each channel of `[batch, channels, ...]`. In training it uses the batch's
/// statistics, and updates the running ones if they are given. Otherwise it uses those.
pub fn batch_norm_with(
    input: &Tensor,
    running_mean: Option<&Variable>,
    running_var: Option<&Variable>,
    options: BatchNormOptions<'_>,
) -> Result<Tensor> {
    let BatchNormOptions {
        weight,
        bias,
        training,
        momentum,
        eps,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_batch_norm(
            input.raw(),
            running_mean.map_or(null_mut(), Variable::raw),
            running_var.map_or(null_mut(), Variable::raw),
            weight.map_or(null_mut(), Tensor::raw),
            bias.map_or(null_mut(), Tensor::raw),
            training,
            momentum,
            eps,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `batch_norm_with`.
#[derive(Clone, Copy, Debug)]
pub struct BatchNormOptions<'a> {
    /// By default `None`.
    pub weight: Option<&'a Tensor>,
    /// By default `None`.
    pub bias: Option<&'a Tensor>,
    /// By default `false`.
    pub training: bool,
    /// By default `0.1`.
    pub momentum: f64,
    /// By default `1e-05`.
    pub eps: f64,
}

impl Default for BatchNormOptions<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            bias: None,
            training: false,
            momentum: 0.1,
            eps: 1e-05,
        }
    }
}

/// Normalizes over the last axes, which must have the lengths `normalized_shape`.
/// `layer_norm_with` also takes `weight`, `bias`, `eps`.
pub fn layer_norm(input: &Tensor, normalized_shape: &[i64]) -> Result<Tensor> {
    layer_norm_with(input, normalized_shape, LayerNormOptions::default())
}

/// Normalizes over the last axes, which must have the lengths `normalized_shape`.
pub fn layer_norm_with(
    input: &Tensor,
    normalized_shape: &[i64],
    options: LayerNormOptions<'_>,
) -> Result<Tensor> {
    let LayerNormOptions { weight, bias, eps } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_layer_norm(
            input.raw(),
            normalized_shape.as_ptr(),
            normalized_shape.len(),
            weight.map_or(null_mut(), Tensor::raw),
            bias.map_or(null_mut(), Tensor::raw),
            eps,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `layer_norm_with`.
#[derive(Clone, Copy, Debug)]
pub struct LayerNormOptions<'a> {
    /// By default `None`.
    pub weight: Option<&'a Tensor>,
    /// By default `None`.
    pub bias: Option<&'a Tensor>,
    /// By default `1e-05`.
    pub eps: f64,
}

impl Default for LayerNormOptions<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            bias: None,
            eps: 1e-05,
        }
    }
}

/// Divides by the root mean square over the last axes. With no `eps`, it takes the machine
/// epsilon. `rms_norm_with` also takes `weight`, `eps`.
pub fn rms_norm(input: &Tensor, normalized_shape: &[i64]) -> Result<Tensor> {
    rms_norm_with(input, normalized_shape, RmsNormOptions::default())
}

/// Divides by the root mean square over the last axes. With no `eps`, it takes the machine
/// epsilon.
pub fn rms_norm_with(
    input: &Tensor,
    normalized_shape: &[i64],
    options: RmsNormOptions<'_>,
) -> Result<Tensor> {
    let RmsNormOptions { weight, eps } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_rms_norm(
            input.raw(),
            normalized_shape.as_ptr(),
            normalized_shape.len(),
            weight.map_or(null_mut(), Tensor::raw),
            pointer_to(&eps),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `rms_norm_with`.
#[derive(Clone, Copy, Debug)]
pub struct RmsNormOptions<'a> {
    /// By default `None`.
    pub weight: Option<&'a Tensor>,
    /// By default `None`.
    pub eps: Option<f64>,
}

impl Default for RmsNormOptions<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            eps: None,
        }
    }
}

/// Normalizes each sample of `[batch, channels, ...]` over each group of channels.
/// `group_norm_with` also takes `weight`, `bias`, `eps`.
pub fn group_norm(input: &Tensor, num_groups: i64) -> Result<Tensor> {
    group_norm_with(input, num_groups, GroupNormOptions::default())
}

/// Normalizes each sample of `[batch, channels, ...]` over each group of channels.
pub fn group_norm_with(
    input: &Tensor,
    num_groups: i64,
    options: GroupNormOptions<'_>,
) -> Result<Tensor> {
    let GroupNormOptions { weight, bias, eps } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_group_norm(
            input.raw(),
            num_groups,
            weight.map_or(null_mut(), Tensor::raw),
            bias.map_or(null_mut(), Tensor::raw),
            eps,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `group_norm_with`.
#[derive(Clone, Copy, Debug)]
pub struct GroupNormOptions<'a> {
    /// By default `None`.
    pub weight: Option<&'a Tensor>,
    /// By default `None`.
    pub bias: Option<&'a Tensor>,
    /// By default `1e-05`.
    pub eps: f64,
}

impl Default for GroupNormOptions<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            bias: None,
            eps: 1e-05,
        }
    }
}

/// Where `max_pool` finds each of its results: int64 row-major positions within a channel.
/// `max_pool_indices_with` also takes `stride`, `padding`, `dilation`, `ceil_mode`.
pub fn max_pool_indices(input: &Tensor, kernel_size: &[i64]) -> Result<Tensor> {
    max_pool_indices_with(input, kernel_size, MaxPoolIndicesOptions::default())
}

/// Where `max_pool` finds each of its results: int64 row-major positions within a channel.
pub fn max_pool_indices_with(
    input: &Tensor,
    kernel_size: &[i64],
    options: MaxPoolIndicesOptions<'_>,
) -> Result<Tensor> {
    let MaxPoolIndicesOptions {
        stride,
        padding,
        dilation,
        ceil_mode,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_max_pool_indices(
            input.raw(),
            kernel_size.as_ptr(),
            kernel_size.len(),
            stride.as_ptr(),
            stride.len(),
            padding.as_ptr(),
            padding.len(),
            dilation.as_ptr(),
            dilation.len(),
            ceil_mode,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `max_pool_indices_with`.
#[derive(Clone, Copy, Debug)]
pub struct MaxPoolIndicesOptions<'a> {
    /// By default `&[]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `false`.
    pub ceil_mode: bool,
}

impl Default for MaxPoolIndicesOptions<'_> {
    fn default() -> Self {
        Self {
            stride: &[],
            padding: &[0],
            dilation: &[1],
            ceil_mode: false,
        }
    }
}

/// Zeros whose spatial axes have the lengths `size`, with `input` written at `indices`.
pub fn max_unpool(input: &Tensor, indices: &Tensor, size: &[i64]) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_max_unpool(
            input.raw(),
            indices.raw(),
            size.as_ptr(),
            size.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The root of the sum of the powers in each window. `lp_pool_with` also takes `stride`,
/// `padding`, `dilation`, `ceil_mode`.
pub fn lp_pool(input: &Tensor, norm_type: f64, kernel_size: &[i64]) -> Result<Tensor> {
    lp_pool_with(input, norm_type, kernel_size, LpPoolOptions::default())
}

/// The root of the sum of the powers in each window.
pub fn lp_pool_with(
    input: &Tensor,
    norm_type: f64,
    kernel_size: &[i64],
    options: LpPoolOptions<'_>,
) -> Result<Tensor> {
    let LpPoolOptions {
        stride,
        padding,
        dilation,
        ceil_mode,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_lp_pool(
            input.raw(),
            norm_type,
            kernel_size.as_ptr(),
            kernel_size.len(),
            stride.as_ptr(),
            stride.len(),
            padding.as_ptr(),
            padding.len(),
            dilation.as_ptr(),
            dilation.len(),
            ceil_mode,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `lp_pool_with`.
#[derive(Clone, Copy, Debug)]
pub struct LpPoolOptions<'a> {
    /// By default `&[]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `false`.
    pub ceil_mode: bool,
}

impl Default for LpPoolOptions<'_> {
    fn default() -> Self {
        Self {
            stride: &[],
            padding: &[0],
            dilation: &[1],
            ceil_mode: false,
        }
    }
}

/// PyTorch's `pixel_shuffle`, which moves elements between the channels and the two spatial
/// axes.
pub fn pixel_shuffle(input: &Tensor, factor: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_pixel_shuffle(
            input.raw(),
            factor,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's `pixel_unshuffle`, which moves elements between the channels and the two spatial
/// axes.
pub fn pixel_unshuffle(input: &Tensor, factor: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_pixel_unshuffle(
            input.raw(),
            factor,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}
