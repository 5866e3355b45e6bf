// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// The same elements in another shape. One length may be -1, and is then worked out.
pub fn reshape(x: &Tensor, shape: &[i64]) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_reshape(
            x.raw(),
            shape.as_ptr(),
            shape.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Merges the axes from `first_axis` on into one.
pub fn flatten(x: &Tensor, first_axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_flatten(x.raw(), first_axis, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Adds an axis of length 1.
pub fn expand_dims(x: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_expand_dims(x.raw(), axis, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Removes an axis of length 1.
pub fn squeeze(x: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_squeeze(x.raw(), axis, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Axis `i` of the result is axis `order[i]` of `x`.
pub fn permute_dims(x: &Tensor, order: &[i64]) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_permute_dims(
            x.raw(),
            order.as_ptr(),
            order.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Moves one axis, and keeps the order of the others.
pub fn moveaxis(x: &Tensor, source: i64, destination: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_moveaxis(
            x.raw(),
            source,
            destination,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Swaps the last two axes.
pub fn matrix_transpose(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_matrix_transpose(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Repeats `x` along new axes and axes of length 1.
pub fn broadcast_to(x: &Tensor, shape: &[i64]) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_broadcast_to(
            x.raw(),
            shape.as_ptr(),
            shape.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Python's `x[start:stop:step]` along one axis, for a positive step. `slice_with` also takes
/// `step`.
pub fn slice(x: &Tensor, axis: i64, start: i64, stop: i64) -> Result<Tensor> {
    slice_with(x, axis, start, stop, 1)
}

/// Python's `x[start:stop:step]` along one axis, for a positive step.
pub fn slice_with(x: &Tensor, axis: i64, start: i64, stop: i64, step: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_slice(
            x.raw(),
            axis,
            start,
            stop,
            step,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Reverses some axes.
pub fn flip(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_flip(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Surrounds `x` with a value. `widths` holds two counts for each axis, from the first on:
/// the elements to add before it, and after it. `pad_with` also takes `value`.
pub fn pad(x: &Tensor, widths: &[i64]) -> Result<Tensor> {
    pad_with(x, widths, 0)
}

/// Surrounds `x` with a value. `widths` holds two counts for each axis, from the first on:
/// the elements to add before it, and after it.
pub fn pad_with(x: &Tensor, widths: &[i64], value: impl Scalar) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_pad(
            x.raw(),
            widths.as_ptr(),
            widths.len(),
            value.raw_scalar(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// As `pad`, but fills with the tensor's own elements.
pub fn pad_border(x: &Tensor, widths: &[i64], border: Border) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_pad_border(
            x.raw(),
            widths.as_ptr(),
            widths.len(),
            border as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Replaces one axis of `x` by the axes of `indices`. A bad index fails each read of the
/// result.
pub fn take(x: &Tensor, indices: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_take(
            x.raw(),
            indices.raw(),
            axis,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Picks elements along one axis. `indices` has the rank of `x`, and their other axes
/// broadcast.
pub fn take_along_axis(x: &Tensor, indices: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_take_along_axis(
            x.raw(),
            indices.raw(),
            axis,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// `x`, with `updates` written at `indices` along one axis. Of repeated indices the last one
/// wins.
pub fn scatter(x: &Tensor, indices: &Tensor, updates: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_scatter(
            x.raw(),
            indices.raw(),
            updates.raw(),
            axis,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// `x`, with `updates` added at `indices` along one axis.
pub fn scatter_add(x: &Tensor, indices: &Tensor, updates: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_scatter_add(
            x.raw(),
            indices.raw(),
            updates.raw(),
            axis,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Adds a last axis of `classes` elements, with a one at each label. `one_hot_with` also
/// takes `dtype`.
pub fn one_hot(labels: &Tensor, classes: i64) -> Result<Tensor> {
    one_hot_with(labels, classes, DType::Float32)
}

/// Adds a last axis of `classes` elements, with a one at each label.
pub fn one_hot_with(labels: &Tensor, classes: i64, dtype: DType) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_one_hot(
            labels.raw(),
            classes,
            dtype as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// A view in which one axis becomes two: the windows, and the elements of each.
/// `sliding_windows_with` also takes `stride`, `dilation`.
pub fn sliding_windows(x: &Tensor, axis: i64, size: i64) -> Result<Tensor> {
    sliding_windows_with(x, axis, size, SlidingWindowsOptions::default())
}

/// A view in which one axis becomes two: the windows, and the elements of each.
pub fn sliding_windows_with(
    x: &Tensor,
    axis: i64,
    size: i64,
    options: SlidingWindowsOptions,
) -> Result<Tensor> {
    let SlidingWindowsOptions { stride, dilation } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_sliding_windows(
            x.raw(),
            axis,
            size,
            stride,
            dilation,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `sliding_windows_with`.
#[derive(Clone, Copy, Debug)]
pub struct SlidingWindowsOptions {
    /// By default `1`.
    pub stride: i64,
    /// By default `1`.
    pub dilation: i64,
}

impl Default for SlidingWindowsOptions {
    fn default() -> Self {
        Self {
            stride: 1,
            dilation: 1,
        }
    }
}

/// The transpose of `sliding_windows`: two axes become one, with sums where the windows
/// overlap. `overlap_add_with` also takes `stride`, `dilation`.
pub fn overlap_add(x: &Tensor, axis: i64, length: i64) -> Result<Tensor> {
    overlap_add_with(x, axis, length, OverlapAddOptions::default())
}

/// The transpose of `sliding_windows`: two axes become one, with sums where the windows
/// overlap.
pub fn overlap_add_with(
    x: &Tensor,
    axis: i64,
    length: i64,
    options: OverlapAddOptions,
) -> Result<Tensor> {
    let OverlapAddOptions { stride, dilation } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_overlap_add(
            x.raw(),
            axis,
            length,
            stride,
            dilation,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `overlap_add_with`.
#[derive(Clone, Copy, Debug)]
pub struct OverlapAddOptions {
    /// By default `1`.
    pub stride: i64,
    /// By default `1`.
    pub dilation: i64,
}

impl Default for OverlapAddOptions {
    fn default() -> Self {
        Self {
            stride: 1,
            dilation: 1,
        }
    }
}

/// Joins tensors along an axis that they have.
pub fn concat<'a>(parts: impl IntoIterator<Item = &'a Tensor>, axis: i64) -> Result<Tensor> {
    let parts: Vec<_> = parts.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_concat(
            parts.as_ptr(),
            parts.len(),
            axis,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Joins tensors along a new axis.
pub fn stack<'a>(parts: impl IntoIterator<Item = &'a Tensor>, axis: i64) -> Result<Tensor> {
    let parts: Vec<_> = parts.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_stack(
            parts.as_ptr(),
            parts.len(),
            axis,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

impl Tensor {
    /// The same elements in another shape. One length may be -1, and is then worked out.
    pub fn reshape(&self, shape: &[i64]) -> Result<Tensor> {
        reshape(self, shape)
    }

    /// Merges the axes from `first_axis` on into one.
    pub fn flatten(&self, first_axis: i64) -> Result<Tensor> {
        flatten(self, first_axis)
    }

    /// Adds an axis of length 1.
    pub fn expand_dims(&self, axis: i64) -> Result<Tensor> {
        expand_dims(self, axis)
    }

    /// Removes an axis of length 1.
    pub fn squeeze(&self, axis: i64) -> Result<Tensor> {
        squeeze(self, axis)
    }

    /// Axis `i` of the result is axis `order[i]` of `x`.
    pub fn permute_dims(&self, order: &[i64]) -> Result<Tensor> {
        permute_dims(self, order)
    }

    /// Moves one axis, and keeps the order of the others.
    pub fn moveaxis(&self, source: i64, destination: i64) -> Result<Tensor> {
        moveaxis(self, source, destination)
    }

    /// Swaps the last two axes.
    pub fn matrix_transpose(&self) -> Result<Tensor> {
        matrix_transpose(self)
    }

    /// Repeats `x` along new axes and axes of length 1.
    pub fn broadcast_to(&self, shape: &[i64]) -> Result<Tensor> {
        broadcast_to(self, shape)
    }

    /// Python's `x[start:stop:step]` along one axis, for a positive step. `slice_with` also takes
    /// `step`.
    pub fn slice(&self, axis: i64, start: i64, stop: i64) -> Result<Tensor> {
        slice(self, axis, start, stop)
    }

    /// Python's `x[start:stop:step]` along one axis, for a positive step.
    pub fn slice_with(&self, axis: i64, start: i64, stop: i64, step: i64) -> Result<Tensor> {
        slice_with(self, axis, start, stop, step)
    }

    /// Reverses some axes.
    pub fn flip(&self, axes: &[i64]) -> Result<Tensor> {
        flip(self, axes)
    }

    /// Surrounds `x` with a value. `widths` holds two counts for each axis, from the first on:
    /// the elements to add before it, and after it. `pad_with` also takes `value`.
    pub fn pad(&self, widths: &[i64]) -> Result<Tensor> {
        pad(self, widths)
    }

    /// Surrounds `x` with a value. `widths` holds two counts for each axis, from the first on:
    /// the elements to add before it, and after it.
    pub fn pad_with(&self, widths: &[i64], value: impl Scalar) -> Result<Tensor> {
        pad_with(self, widths, value)
    }

    /// As `pad`, but fills with the tensor's own elements.
    pub fn pad_border(&self, widths: &[i64], border: Border) -> Result<Tensor> {
        pad_border(self, widths, border)
    }

    /// Replaces one axis of `x` by the axes of `indices`. A bad index fails each read of the
    /// result.
    pub fn take(&self, indices: &Tensor, axis: i64) -> Result<Tensor> {
        take(self, indices, axis)
    }

    /// Picks elements along one axis. `indices` has the rank of `x`, and their other axes
    /// broadcast.
    pub fn take_along_axis(&self, indices: &Tensor, axis: i64) -> Result<Tensor> {
        take_along_axis(self, indices, axis)
    }

    /// `x`, with `updates` written at `indices` along one axis. Of repeated indices the last one
    /// wins.
    pub fn scatter(&self, indices: &Tensor, updates: &Tensor, axis: i64) -> Result<Tensor> {
        scatter(self, indices, updates, axis)
    }

    /// `x`, with `updates` added at `indices` along one axis.
    pub fn scatter_add(&self, indices: &Tensor, updates: &Tensor, axis: i64) -> Result<Tensor> {
        scatter_add(self, indices, updates, axis)
    }

    /// Adds a last axis of `classes` elements, with a one at each label. `one_hot_with` also
    /// takes `dtype`.
    pub fn one_hot(&self, classes: i64) -> Result<Tensor> {
        one_hot(self, classes)
    }

    /// Adds a last axis of `classes` elements, with a one at each label.
    pub fn one_hot_with(&self, classes: i64, dtype: DType) -> Result<Tensor> {
        one_hot_with(self, classes, dtype)
    }

    /// A view in which one axis becomes two: the windows, and the elements of each.
    /// `sliding_windows_with` also takes `stride`, `dilation`.
    pub fn sliding_windows(&self, axis: i64, size: i64) -> Result<Tensor> {
        sliding_windows(self, axis, size)
    }

    /// A view in which one axis becomes two: the windows, and the elements of each.
    pub fn sliding_windows_with(
        &self,
        axis: i64,
        size: i64,
        options: SlidingWindowsOptions,
    ) -> Result<Tensor> {
        sliding_windows_with(self, axis, size, options)
    }

    /// The transpose of `sliding_windows`: two axes become one, with sums where the windows
    /// overlap. `overlap_add_with` also takes `stride`, `dilation`.
    pub fn overlap_add(&self, axis: i64, length: i64) -> Result<Tensor> {
        overlap_add(self, axis, length)
    }

    /// The transpose of `sliding_windows`: two axes become one, with sums where the windows
    /// overlap.
    pub fn overlap_add_with(
        &self,
        axis: i64,
        length: i64,
        options: OverlapAddOptions,
    ) -> Result<Tensor> {
        overlap_add_with(self, axis, length, options)
    }
}
