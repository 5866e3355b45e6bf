// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// As `interpolate`, but the filter widens along an axis that shrinks, as in Pillow.
/// `resize_antialiased_with` also takes `align_corners`, `scales`.
pub fn resize_antialiased(input: &Tensor, size: &[i64], filter: ResizeFilter) -> Result<Tensor> {
    resize_antialiased_with(input, size, filter, ResizeAntialiasedOptions::default())
}

/// As `interpolate`, but the filter widens along an axis that shrinks, as in Pillow.
pub fn resize_antialiased_with(
    input: &Tensor,
    size: &[i64],
    filter: ResizeFilter,
    options: ResizeAntialiasedOptions<'_>,
) -> Result<Tensor> {
    let ResizeAntialiasedOptions {
        align_corners,
        scales,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_resize_antialiased(
            input.raw(),
            size.as_ptr(),
            size.len(),
            filter as i32,
            align_corners,
            scales.as_ptr(),
            scales.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `resize_antialiased_with`.
#[derive(Clone, Copy, Debug)]
pub struct ResizeAntialiasedOptions<'a> {
    /// By default `false`.
    pub align_corners: bool,
    /// By default `&[]`.
    pub scales: &'a [f64],
}

impl Default for ResizeAntialiasedOptions<'_> {
    fn default() -> Self {
        Self {
            align_corners: false,
            scales: &[],
        }
    }
}

/// Reads `input` at each point of `grid`, whose coordinates run from -1 to 1, the last axis
/// first. `grid_sample_with` also takes `mode`, `padding_mode`, `align_corners`.
pub fn grid_sample(input: &Tensor, grid: &Tensor) -> Result<Tensor> {
    grid_sample_with(input, grid, GridSampleOptions::default())
}

/// Reads `input` at each point of `grid`, whose coordinates run from -1 to 1, the last axis
/// first.
pub fn grid_sample_with(
    input: &Tensor,
    grid: &Tensor,
    options: GridSampleOptions,
) -> Result<Tensor> {
    let GridSampleOptions {
        mode,
        padding_mode,
        align_corners,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_grid_sample(
            input.raw(),
            grid.raw(),
            mode as i32,
            padding_mode as i32,
            align_corners,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `grid_sample_with`.
#[derive(Clone, Copy, Debug)]
pub struct GridSampleOptions {
    /// By default `Interpolation::Linear`.
    pub mode: Interpolation,
    /// By default `GridPadding::Zeros`.
    pub padding_mode: GridPadding,
    /// By default `false`.
    pub align_corners: bool,
}

impl Default for GridSampleOptions {
    fn default() -> Self {
        Self {
            mode: Interpolation::Linear,
            padding_mode: GridPadding::Zeros,
            align_corners: false,
        }
    }
}

/// The grid with which `grid_sample` applies the matrices `theta`, for a result of `size`.
/// `affine_grid_with` also takes `align_corners`.
pub fn affine_grid(theta: &Tensor, size: &[i64]) -> Result<Tensor> {
    affine_grid_with(theta, size, false)
}

/// The grid with which `grid_sample` applies the matrices `theta`, for a result of `size`.
pub fn affine_grid_with(theta: &Tensor, size: &[i64], align_corners: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_affine_grid(
            theta.raw(),
            size.as_ptr(),
            size.len(),
            align_corners,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// A 2-D convolution whose taps are moved by `offset` and scaled by `mask`, as in
/// torchvision. `deform_conv2d_with` also takes `bias`, `mask`, `stride`, `padding`,
/// `dilation`, `groups`.
pub fn deform_conv2d(input: &Tensor, offset: &Tensor, weight: &Tensor) -> Result<Tensor> {
    deform_conv2d_with(input, offset, weight, DeformConv2dOptions::default())
}

/// A 2-D convolution whose taps are moved by `offset` and scaled by `mask`, as in
/// torchvision.
pub fn deform_conv2d_with(
    input: &Tensor,
    offset: &Tensor,
    weight: &Tensor,
    options: DeformConv2dOptions<'_>,
) -> Result<Tensor> {
    let DeformConv2dOptions {
        bias,
        mask,
        stride,
        padding,
        dilation,
        groups,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_deform_conv2d(
            input.raw(),
            offset.raw(),
            weight.raw(),
            bias.map_or(null_mut(), Tensor::raw),
            mask.map_or(null_mut(), Tensor::raw),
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

/// The options of `deform_conv2d_with`.
#[derive(Clone, Copy, Debug)]
pub struct DeformConv2dOptions<'a> {
    /// By default `None`.
    pub bias: Option<&'a Tensor>,
    /// By default `None`.
    pub mask: Option<&'a Tensor>,
    /// By default `&[1]`.
    pub stride: &'a [i64],
    /// By default `&[0]`.
    pub padding: &'a [i64],
    /// By default `&[1]`.
    pub dilation: &'a [i64],
    /// By default `1`.
    pub groups: i64,
}

impl Default for DeformConv2dOptions<'_> {
    fn default() -> Self {
        Self {
            bias: None,
            mask: None,
            stride: &[1],
            padding: &[0],
            dilation: &[1],
            groups: 1,
        }
    }
}

/// Non-maximum suppression: the int64 positions of the boxes that are kept, best first. It
/// waits.
pub fn nms(boxes: &Tensor, scores: &Tensor, iou_threshold: f64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nms(
            boxes.raw(),
            scores.raw(),
            iou_threshold,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The mean of bilinear samples in each bin of each region `(image, x1, y1, x2, y2)`.
/// `roi_align_with` also takes `spatial_scale`, `sampling_ratio`, `aligned`.
pub fn roi_align(input: &Tensor, rois: &Tensor, size: &[i64]) -> Result<Tensor> {
    roi_align_with(input, rois, size, RoiAlignOptions::default())
}

/// The mean of bilinear samples in each bin of each region `(image, x1, y1, x2, y2)`.
pub fn roi_align_with(
    input: &Tensor,
    rois: &Tensor,
    size: &[i64],
    options: RoiAlignOptions,
) -> Result<Tensor> {
    let RoiAlignOptions {
        spatial_scale,
        sampling_ratio,
        aligned,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_roi_align(
            input.raw(),
            rois.raw(),
            size.as_ptr(),
            size.len(),
            spatial_scale,
            sampling_ratio,
            aligned,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `roi_align_with`.
#[derive(Clone, Copy, Debug)]
pub struct RoiAlignOptions {
    /// By default `1.0`.
    pub spatial_scale: f64,
    /// By default `-1`.
    pub sampling_ratio: i64,
    /// By default `false`.
    pub aligned: bool,
}

impl Default for RoiAlignOptions {
    fn default() -> Self {
        Self {
            spatial_scale: 1.0,
            sampling_ratio: -1,
            aligned: false,
        }
    }
}

/// The largest number in each bin of each region `(image, x1, y1, x2, y2)`. `roi_pool_with`
/// also takes `spatial_scale`.
pub fn roi_pool(input: &Tensor, rois: &Tensor, size: &[i64]) -> Result<Tensor> {
    roi_pool_with(input, rois, size, 1.0)
}

/// The largest number in each bin of each region `(image, x1, y1, x2, y2)`.
pub fn roi_pool_with(
    input: &Tensor,
    rois: &Tensor,
    size: &[i64],
    spatial_scale: f64,
) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_roi_pool(
            input.raw(),
            rois.raw(),
            size.as_ptr(),
            size.len(),
            spatial_scale,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}
