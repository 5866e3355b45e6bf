// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// A convolution of `[batch, channels, height, width]`. `conv2d_with` also takes `stride`,
/// `padding`, `dilation`, `groups`, `bias`.
pub fn conv2d(
    in_channels: i64,
    out_channels: i64,
    kernel_size: impl Into<Size2d>,
) -> Result<Builtin> {
    conv2d_with(
        in_channels,
        out_channels,
        kernel_size,
        Conv2dOptions::default(),
    )
}

/// A convolution of `[batch, channels, height, width]`.
pub fn conv2d_with(
    in_channels: i64,
    out_channels: i64,
    kernel_size: impl Into<Size2d>,
    options: Conv2dOptions,
) -> Result<Builtin> {
    let Conv2dOptions {
        stride,
        padding,
        dilation,
        groups,
        bias,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_conv2d(
            in_channels,
            out_channels,
            raw_size(kernel_size),
            raw_size(stride),
            raw_size(padding),
            raw_size(dilation),
            groups,
            bias,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `conv2d_with`.
#[derive(Clone, Copy, Debug)]
pub struct Conv2dOptions {
    /// By default `1.into()`.
    pub stride: Size2d,
    /// By default `0.into()`.
    pub padding: Size2d,
    /// By default `1.into()`.
    pub dilation: Size2d,
    /// By default `1`.
    pub groups: i64,
    /// By default `true`.
    pub bias: bool,
}

impl Default for Conv2dOptions {
    fn default() -> Self {
        Self {
            stride: 1.into(),
            padding: 0.into(),
            dilation: 1.into(),
            groups: 1,
            bias: true,
        }
    }
}

/// PyTorch's layer `Conv1d`. An option with one entry holds for every axis. `conv1d_with`
/// also takes `stride`, `padding`, `dilation`, `groups`, `bias`.
pub fn conv1d(in_channels: i64, out_channels: i64, kernel_size: &[i64]) -> Result<Builtin> {
    conv1d_with(
        in_channels,
        out_channels,
        kernel_size,
        Conv1dOptions::default(),
    )
}

/// PyTorch's layer `Conv1d`. An option with one entry holds for every axis.
pub fn conv1d_with(
    in_channels: i64,
    out_channels: i64,
    kernel_size: &[i64],
    options: Conv1dOptions<'_>,
) -> Result<Builtin> {
    let Conv1dOptions {
        stride,
        padding,
        dilation,
        groups,
        bias,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_conv1d(
            in_channels,
            out_channels,
            kernel_size.as_ptr(),
            kernel_size.len(),
            stride.as_ptr(),
            stride.len(),
            padding.as_ptr(),
            padding.len(),
            dilation.as_ptr(),
            dilation.len(),
            groups,
            bias,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `conv1d_with`.
#[derive(Clone, Copy, Debug)]
pub struct Conv1dOptions<'a> {
    /// By default `&[1]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `1`.
    pub groups: i64,
    /// By default `true`.
    pub bias: bool,
}

impl Default for Conv1dOptions<'_> {
    fn default() -> Self {
        Self {
            stride: &[1],
            padding: &[0],
            dilation: &[1],
            groups: 1,
            bias: true,
        }
    }
}

/// PyTorch's layer `Conv3d`. An option with one entry holds for every axis. `conv3d_with`
/// also takes `stride`, `padding`, `dilation`, `groups`, `bias`.
pub fn conv3d(in_channels: i64, out_channels: i64, kernel_size: &[i64]) -> Result<Builtin> {
    conv3d_with(
        in_channels,
        out_channels,
        kernel_size,
        Conv3dOptions::default(),
    )
}

/// PyTorch's layer `Conv3d`. An option with one entry holds for every axis.
pub fn conv3d_with(
    in_channels: i64,
    out_channels: i64,
    kernel_size: &[i64],
    options: Conv3dOptions<'_>,
) -> Result<Builtin> {
    let Conv3dOptions {
        stride,
        padding,
        dilation,
        groups,
        bias,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_conv3d(
            in_channels,
            out_channels,
            kernel_size.as_ptr(),
            kernel_size.len(),
            stride.as_ptr(),
            stride.len(),
            padding.as_ptr(),
            padding.len(),
            dilation.as_ptr(),
            dilation.len(),
            groups,
            bias,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `conv3d_with`.
#[derive(Clone, Copy, Debug)]
pub struct Conv3dOptions<'a> {
    /// By default `&[1]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `1`.
    pub groups: i64,
    /// By default `true`.
    pub bias: bool,
}

impl Default for Conv3dOptions<'_> {
    fn default() -> Self {
        Self {
            stride: &[1],
            padding: &[0],
            dilation: &[1],
            groups: 1,
            bias: true,
        }
    }
}

/// PyTorch's layer `ConvTranspose1d`. An option with one entry holds for every axis.
/// `conv_transpose1d_with` also takes `stride`, `padding`, `output_padding`, `dilation`,
/// `groups`, `bias`.
pub fn conv_transpose1d(
    in_channels: i64,
    out_channels: i64,
    kernel_size: &[i64],
) -> Result<Builtin> {
    conv_transpose1d_with(
        in_channels,
        out_channels,
        kernel_size,
        ConvTranspose1dOptions::default(),
    )
}

/// PyTorch's layer `ConvTranspose1d`. An option with one entry holds for every axis.
pub fn conv_transpose1d_with(
    in_channels: i64,
    out_channels: i64,
    kernel_size: &[i64],
    options: ConvTranspose1dOptions<'_>,
) -> Result<Builtin> {
    let ConvTranspose1dOptions {
        stride,
        padding,
        output_padding,
        dilation,
        groups,
        bias,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_conv_transpose1d(
            in_channels,
            out_channels,
            kernel_size.as_ptr(),
            kernel_size.len(),
            stride.as_ptr(),
            stride.len(),
            padding.as_ptr(),
            padding.len(),
            output_padding.as_ptr(),
            output_padding.len(),
            dilation.as_ptr(),
            dilation.len(),
            groups,
            bias,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `conv_transpose1d_with`.
#[derive(Clone, Copy, Debug)]
pub struct ConvTranspose1dOptions<'a> {
    /// By default `&[1]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[0]`.
    pub output_padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `1`.
    pub groups: i64,
    /// By default `true`.
    pub bias: bool,
}

impl Default for ConvTranspose1dOptions<'_> {
    fn default() -> Self {
        Self {
            stride: &[1],
            padding: &[0],
            output_padding: &[0],
            dilation: &[1],
            groups: 1,
            bias: true,
        }
    }
}

/// PyTorch's layer `ConvTranspose2d`. An option with one entry holds for every axis.
/// `conv_transpose2d_with` also takes `stride`, `padding`, `output_padding`, `dilation`,
/// `groups`, `bias`.
pub fn conv_transpose2d(
    in_channels: i64,
    out_channels: i64,
    kernel_size: &[i64],
) -> Result<Builtin> {
    conv_transpose2d_with(
        in_channels,
        out_channels,
        kernel_size,
        ConvTranspose2dOptions::default(),
    )
}

/// PyTorch's layer `ConvTranspose2d`. An option with one entry holds for every axis.
pub fn conv_transpose2d_with(
    in_channels: i64,
    out_channels: i64,
    kernel_size: &[i64],
    options: ConvTranspose2dOptions<'_>,
) -> Result<Builtin> {
    let ConvTranspose2dOptions {
        stride,
        padding,
        output_padding,
        dilation,
        groups,
        bias,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_conv_transpose2d(
            in_channels,
            out_channels,
            kernel_size.as_ptr(),
            kernel_size.len(),
            stride.as_ptr(),
            stride.len(),
            padding.as_ptr(),
            padding.len(),
            output_padding.as_ptr(),
            output_padding.len(),
            dilation.as_ptr(),
            dilation.len(),
            groups,
            bias,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `conv_transpose2d_with`.
#[derive(Clone, Copy, Debug)]
pub struct ConvTranspose2dOptions<'a> {
    /// By default `&[1]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[0]`.
    pub output_padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `1`.
    pub groups: i64,
    /// By default `true`.
    pub bias: bool,
}

impl Default for ConvTranspose2dOptions<'_> {
    fn default() -> Self {
        Self {
            stride: &[1],
            padding: &[0],
            output_padding: &[0],
            dilation: &[1],
            groups: 1,
            bias: true,
        }
    }
}

/// PyTorch's layer `ConvTranspose3d`. An option with one entry holds for every axis.
/// `conv_transpose3d_with` also takes `stride`, `padding`, `output_padding`, `dilation`,
/// `groups`, `bias`.
pub fn conv_transpose3d(
    in_channels: i64,
    out_channels: i64,
    kernel_size: &[i64],
) -> Result<Builtin> {
    conv_transpose3d_with(
        in_channels,
        out_channels,
        kernel_size,
        ConvTranspose3dOptions::default(),
    )
}

/// PyTorch's layer `ConvTranspose3d`. An option with one entry holds for every axis.
pub fn conv_transpose3d_with(
    in_channels: i64,
    out_channels: i64,
    kernel_size: &[i64],
    options: ConvTranspose3dOptions<'_>,
) -> Result<Builtin> {
    let ConvTranspose3dOptions {
        stride,
        padding,
        output_padding,
        dilation,
        groups,
        bias,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_conv_transpose3d(
            in_channels,
            out_channels,
            kernel_size.as_ptr(),
            kernel_size.len(),
            stride.as_ptr(),
            stride.len(),
            padding.as_ptr(),
            padding.len(),
            output_padding.as_ptr(),
            output_padding.len(),
            dilation.as_ptr(),
            dilation.len(),
            groups,
            bias,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `conv_transpose3d_with`.
#[derive(Clone, Copy, Debug)]
pub struct ConvTranspose3dOptions<'a> {
    /// By default `&[1]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[0]`.
    pub output_padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `1`.
    pub groups: i64,
    /// By default `true`.
    pub bias: bool,
}

impl Default for ConvTranspose3dOptions<'_> {
    fn default() -> Self {
        Self {
            stride: &[1],
            padding: &[0],
            output_padding: &[0],
            dilation: &[1],
            groups: 1,
            bias: true,
        }
    }
}

/// PyTorch's layer `MaxPool2d`. With no stride, the windows lie side by side.
/// `max_pool2d_with` also takes `stride`, `padding`.
pub fn max_pool2d(kernel_size: impl Into<Size2d>) -> Result<Builtin> {
    max_pool2d_with(kernel_size, MaxPool2dOptions::default())
}

/// PyTorch's layer `MaxPool2d`. With no stride, the windows lie side by side.
pub fn max_pool2d_with(
    kernel_size: impl Into<Size2d>,
    options: MaxPool2dOptions,
) -> Result<Builtin> {
    let MaxPool2dOptions { stride, padding } = options;
    let stride = stride.map(raw_size);
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_max_pool2d(
            raw_size(kernel_size),
            pointer_to(&stride),
            raw_size(padding),
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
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

/// PyTorch's layer `AvgPool2d`. With no stride, the windows lie side by side.
/// `avg_pool2d_with` also takes `stride`, `padding`.
pub fn avg_pool2d(kernel_size: impl Into<Size2d>) -> Result<Builtin> {
    avg_pool2d_with(kernel_size, AvgPool2dOptions::default())
}

/// PyTorch's layer `AvgPool2d`. With no stride, the windows lie side by side.
pub fn avg_pool2d_with(
    kernel_size: impl Into<Size2d>,
    options: AvgPool2dOptions,
) -> Result<Builtin> {
    let AvgPool2dOptions { stride, padding } = options;
    let stride = stride.map(raw_size);
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_avg_pool2d(
            raw_size(kernel_size),
            pointer_to(&stride),
            raw_size(padding),
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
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

/// The largest element of each window, over any number of axes. An empty stride is the kernel
/// size. `max_pool_with` also takes `stride`, `padding`, `dilation`, `ceil_mode`.
pub fn max_pool(kernel_size: &[i64]) -> Result<Builtin> {
    max_pool_with(kernel_size, MaxPoolOptions::default())
}

/// The largest element of each window, over any number of axes. An empty stride is the kernel
/// size.
pub fn max_pool_with(kernel_size: &[i64], options: MaxPoolOptions<'_>) -> Result<Builtin> {
    let MaxPoolOptions {
        stride,
        padding,
        dilation,
        ceil_mode,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_max_pool(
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
        Ok(Builtin::from_raw(result_0))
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
pub fn avg_pool(kernel_size: &[i64]) -> Result<Builtin> {
    avg_pool_with(kernel_size, AvgPoolOptions::default())
}

/// The mean of each window, over any number of axes. An empty stride is the kernel size.
pub fn avg_pool_with(kernel_size: &[i64], options: AvgPoolOptions<'_>) -> Result<Builtin> {
    let AvgPoolOptions {
        stride,
        padding,
        dilation,
        ceil_mode,
        count_include_pad,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_avg_pool(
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
        Ok(Builtin::from_raw(result_0))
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

/// Pools with windows that give the spatial axes the lengths `output_size`.
pub fn adaptive_max_pool(output_size: &[i64]) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_adaptive_max_pool(
            output_size.as_ptr(),
            output_size.len(),
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// Pools with windows that give the spatial axes the lengths `output_size`.
pub fn adaptive_avg_pool(output_size: &[i64]) -> Result<Builtin> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_adaptive_avg_pool(
            output_size.as_ptr(),
            output_size.len(),
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// Scales the spatial axes. `upsample_with` also takes `mode`, `align_corners`.
pub fn upsample(scale_factor: f64) -> Result<Builtin> {
    upsample_with(scale_factor, UpsampleOptions::default())
}

/// Scales the spatial axes.
pub fn upsample_with(scale_factor: f64, options: UpsampleOptions) -> Result<Builtin> {
    let UpsampleOptions {
        mode,
        align_corners,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nn_upsample(
            scale_factor,
            mode as i32,
            align_corners,
            &mut result_0,
        ))?;
        Ok(Builtin::from_raw(result_0))
    }
}

/// The options of `upsample_with`.
#[derive(Clone, Copy, Debug)]
pub struct UpsampleOptions {
    /// By default `Interpolation::Nearest`.
    pub mode: Interpolation,
    /// By default `false`.
    pub align_corners: bool,
}

impl Default for UpsampleOptions {
    fn default() -> Self {
        Self {
            mode: Interpolation::Nearest,
            align_corners: false,
        }
    }
}
