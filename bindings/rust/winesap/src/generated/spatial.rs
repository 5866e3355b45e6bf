// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// Cross-correlates `[batch, channels, height, width]` with a weight `[out channels, channels
/// / groups, height, width]`. `conv2d_with` also takes `bias`, `stride`, `padding`,
/// `dilation`, `groups`.
pub fn conv2d(input: &Tensor, weight: &Tensor) -> Result<Tensor> {
    conv2d_with(input, weight, Conv2dOptions::default())
}

/// Cross-correlates `[batch, channels, height, width]` with a weight `[out channels, channels
/// / groups, height, width]`.
pub fn conv2d_with(input: &Tensor, weight: &Tensor, options: Conv2dOptions<'_>) -> Result<Tensor> {
    let Conv2dOptions {
        bias,
        stride,
        padding,
        dilation,
        groups,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_conv2d(
            input.raw(),
            weight.raw(),
            bias.map_or(null_mut(), Tensor::raw),
            raw_size(stride),
            raw_size(padding),
            raw_size(dilation),
            groups,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `conv2d_with`.
#[derive(Clone, Copy, Debug)]
pub struct Conv2dOptions<'a> {
    /// By default `None`.
    pub bias: Option<&'a Tensor>,
    /// By default `1.into()`.
    pub stride: Size2d,
    /// By default `0.into()`.
    pub padding: Size2d,
    /// By default `1.into()`.
    pub dilation: Size2d,
    /// By default `1`.
    pub groups: i64,
}

impl Default for Conv2dOptions<'_> {
    fn default() -> Self {
        Self {
            bias: None,
            stride: 1.into(),
            padding: 0.into(),
            dilation: 1.into(),
            groups: 1,
        }
    }
}

/// PyTorch's `max_pool2d`. With no stride, the windows lie side by side. `max_pool2d_with`
/// also takes `stride`, `padding`.
pub fn max_pool2d(input: &Tensor, kernel_size: impl Into<Size2d>) -> Result<Tensor> {
    max_pool2d_with(input, kernel_size, MaxPool2dOptions::default())
}

/// PyTorch's `max_pool2d`. With no stride, the windows lie side by side.
pub fn max_pool2d_with(
    input: &Tensor,
    kernel_size: impl Into<Size2d>,
    options: MaxPool2dOptions,
) -> Result<Tensor> {
    let MaxPool2dOptions { stride, padding } = options;
    let stride = stride.map(raw_size);
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_max_pool2d(
            input.raw(),
            raw_size(kernel_size),
            pointer_to(&stride),
            raw_size(padding),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `max_pool2d_with`.
#[derive(Clone, Copy, Debug)]
pub struct MaxPool2dOptions {
    /// By default `None`.
    pub stride: Option<Size2d>,
    /// By default `0.into()`.
    pub padding: Size2d,
}

impl Default for MaxPool2dOptions {
    fn default() -> Self {
        Self {
            stride: None,
            padding: 0.into(),
        }
    }
}

/// PyTorch's `avg_pool2d`. With no stride, the windows lie side by side. `avg_pool2d_with`
/// also takes `stride`, `padding`.
pub fn avg_pool2d(input: &Tensor, kernel_size: impl Into<Size2d>) -> Result<Tensor> {
    avg_pool2d_with(input, kernel_size, AvgPool2dOptions::default())
}

/// PyTorch's `avg_pool2d`. With no stride, the windows lie side by side.
pub fn avg_pool2d_with(
    input: &Tensor,
    kernel_size: impl Into<Size2d>,
    options: AvgPool2dOptions,
) -> Result<Tensor> {
    let AvgPool2dOptions { stride, padding } = options;
    let stride = stride.map(raw_size);
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_avg_pool2d(
            input.raw(),
            raw_size(kernel_size),
            pointer_to(&stride),
            raw_size(padding),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `avg_pool2d_with`.
#[derive(Clone, Copy, Debug)]
pub struct AvgPool2dOptions {
    /// By default `None`.
    pub stride: Option<Size2d>,
    /// By default `0.into()`.
    pub padding: Size2d,
}

impl Default for AvgPool2dOptions {
    fn default() -> Self {
        Self {
            stride: None,
            padding: 0.into(),
        }
    }
}

/// Convolution over any number of axes. An option with one entry holds for every axis.
/// `conv_with` also takes `bias`, `stride`, `padding`, `dilation`, `groups`.
pub fn conv(input: &Tensor, weight: &Tensor) -> Result<Tensor> {
    conv_with(input, weight, ConvOptions::default())
}

/// Convolution over any number of axes. An option with one entry holds for every axis.
pub fn conv_with(input: &Tensor, weight: &Tensor, options: ConvOptions<'_>) -> Result<Tensor> {
    let ConvOptions {
        bias,
        stride,
        padding,
        dilation,
        groups,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_conv(
            input.raw(),
            weight.raw(),
            bias.map_or(null_mut(), Tensor::raw),
            stride.as_ptr(),
            stride.len(),
            padding.as_ptr(),
            padding.len(),
            dilation.as_ptr(),
            dilation.len(),
            groups,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `conv_with`.
#[derive(Clone, Copy, Debug)]
pub struct ConvOptions<'a> {
    /// By default `None`.
    pub bias: Option<&'a Tensor>,
    /// By default `&[1]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `1`.
    pub groups: i64,
}

impl Default for ConvOptions<'_> {
    fn default() -> Self {
        Self {
            bias: None,
            stride: &[1],
            padding: &[0],
            dilation: &[1],
            groups: 1,
        }
    }
}

/// The transpose of `conv`, with a weight `[channels, out channels / groups, space...]`.
/// `conv_transpose_with` also takes `bias`, `stride`, `padding`, `dilation`, `groups`,
/// `output_padding`.
pub fn conv_transpose(input: &Tensor, weight: &Tensor) -> Result<Tensor> {
    conv_transpose_with(input, weight, ConvTransposeOptions::default())
}

/// The transpose of `conv`, with a weight `[channels, out channels / groups, space...]`.
pub fn conv_transpose_with(
    input: &Tensor,
    weight: &Tensor,
    options: ConvTransposeOptions<'_>,
) -> Result<Tensor> {
    let ConvTransposeOptions {
        bias,
        stride,
        padding,
        dilation,
        groups,
        output_padding,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_conv_transpose(
            input.raw(),
            weight.raw(),
            bias.map_or(null_mut(), Tensor::raw),
            stride.as_ptr(),
            stride.len(),
            padding.as_ptr(),
            padding.len(),
            dilation.as_ptr(),
            dilation.len(),
            groups,
            output_padding.as_ptr(),
            output_padding.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `conv_transpose_with`.
#[derive(Clone, Copy, Debug)]
pub struct ConvTransposeOptions<'a> {
    /// By default `None`.
    pub bias: Option<&'a Tensor>,
    /// By default `&[1]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `1`.
    pub groups: i64,
    /// By default `&[0]`.
    pub output_padding: &'a [i64],
}

impl Default for ConvTransposeOptions<'_> {
    fn default() -> Self {
        Self {
            bias: None,
            stride: &[1],
            padding: &[0],
            dilation: &[1],
            groups: 1,
            output_padding: &[0],
        }
    }
}

/// The largest element of each window, over any number of axes. An empty stride is the kernel
/// size. `max_pool_with` also takes `stride`, `padding`, `dilation`, `ceil_mode`.
pub fn max_pool(input: &Tensor, kernel_size: &[i64]) -> Result<Tensor> {
    max_pool_with(input, kernel_size, MaxPoolOptions::default())
}

/// The largest element of each window, over any number of axes. An empty stride is the kernel
/// size.
pub fn max_pool_with(
    input: &Tensor,
    kernel_size: &[i64],
    options: MaxPoolOptions<'_>,
) -> Result<Tensor> {
    let MaxPoolOptions {
        stride,
        padding,
        dilation,
        ceil_mode,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_max_pool(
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

/// The options of `max_pool_with`.
#[derive(Clone, Copy, Debug)]
pub struct MaxPoolOptions<'a> {
    /// By default `&[]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `false`.
    pub ceil_mode: bool,
}

impl Default for MaxPoolOptions<'_> {
    fn default() -> Self {
        Self {
            stride: &[],
            padding: &[0],
            dilation: &[1],
            ceil_mode: false,
        }
    }
}

/// The mean of each window, over any number of axes. An empty stride is the kernel size.
/// `avg_pool_with` also takes `stride`, `padding`, `dilation`, `ceil_mode`,
/// `count_include_pad`.
pub fn avg_pool(input: &Tensor, kernel_size: &[i64]) -> Result<Tensor> {
    avg_pool_with(input, kernel_size, AvgPoolOptions::default())
}

/// The mean of each window, over any number of axes. An empty stride is the kernel size.
pub fn avg_pool_with(
    input: &Tensor,
    kernel_size: &[i64],
    options: AvgPoolOptions<'_>,
) -> Result<Tensor> {
    let AvgPoolOptions {
        stride,
        padding,
        dilation,
        ceil_mode,
        count_include_pad,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_avg_pool(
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
            count_include_pad,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `avg_pool_with`.
#[derive(Clone, Copy, Debug)]
pub struct AvgPoolOptions<'a> {
    /// By default `&[]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `false`.
    pub ceil_mode: bool,
    /// By default `true`.
    pub count_include_pad: bool,
}

impl Default for AvgPoolOptions<'_> {
    fn default() -> Self {
        Self {
            stride: &[],
            padding: &[0],
            dilation: &[1],
            ceil_mode: false,
            count_include_pad: true,
        }
    }
}

/// Pools with windows that give the spatial axes the lengths `size`.
pub fn adaptive_max_pool(input: &Tensor, size: &[i64]) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_adaptive_max_pool(
            input.raw(),
            size.as_ptr(),
            size.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Pools with windows that give the spatial axes the lengths `size`.
pub fn adaptive_avg_pool(input: &Tensor, size: &[i64]) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_adaptive_avg_pool(
            input.raw(),
            size.as_ptr(),
            size.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Resizes the spatial axes. Samples lie `input length / size` apart, or `1 / scales` if
/// given. `interpolate_with` also takes `align_corners`, `scales`.
pub fn interpolate(input: &Tensor, size: &[i64], mode: Interpolation) -> Result<Tensor> {
    interpolate_with(input, size, mode, InterpolateOptions::default())
}

/// Resizes the spatial axes. Samples lie `input length / size` apart, or `1 / scales` if
/// given.
pub fn interpolate_with(
    input: &Tensor,
    size: &[i64],
    mode: Interpolation,
    options: InterpolateOptions<'_>,
) -> Result<Tensor> {
    let InterpolateOptions {
        align_corners,
        scales,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_interpolate(
            input.raw(),
            size.as_ptr(),
            size.len(),
            mode as i32,
            align_corners,
            scales.as_ptr(),
            scales.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `interpolate_with`.
#[derive(Clone, Copy, Debug)]
pub struct InterpolateOptions<'a> {
    /// By default `false`.
    pub align_corners: bool,
    /// By default `&[]`.
    pub scales: &'a [f64],
}

impl Default for InterpolateOptions<'_> {
    fn default() -> Self {
        Self {
            align_corners: false,
            scales: &[],
        }
    }
}
