// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// NumPy's `sum` over some axes. `sum_with` also takes `keepdims`.
pub fn sum(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    sum_with(x, axes, false)
}

/// NumPy's `sum` over some axes.
pub fn sum_with(x: &Tensor, axes: &[i64], keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_sum(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            keepdims,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `prod` over some axes. `prod_with` also takes `keepdims`.
pub fn prod(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    prod_with(x, axes, false)
}

/// NumPy's `prod` over some axes.
pub fn prod_with(x: &Tensor, axes: &[i64], keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_prod(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            keepdims,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `max` over some axes. `max_with` also takes `keepdims`.
pub fn max(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    max_with(x, axes, false)
}

/// NumPy's `max` over some axes.
pub fn max_with(x: &Tensor, axes: &[i64], keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_max(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            keepdims,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `min` over some axes. `min_with` also takes `keepdims`.
pub fn min(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    min_with(x, axes, false)
}

/// NumPy's `min` over some axes.
pub fn min_with(x: &Tensor, axes: &[i64], keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_min(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            keepdims,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `mean` over some axes. `mean_with` also takes `keepdims`.
pub fn mean(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    mean_with(x, axes, false)
}

/// NumPy's `mean` over some axes.
pub fn mean_with(x: &Tensor, axes: &[i64], keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_mean(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            keepdims,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `any` over some axes. `any_with` also takes `keepdims`.
pub fn any(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    any_with(x, axes, false)
}

/// NumPy's `any` over some axes.
pub fn any_with(x: &Tensor, axes: &[i64], keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_any(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            keepdims,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `all` over some axes. `all_with` also takes `keepdims`.
pub fn all(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    all_with(x, axes, false)
}

/// NumPy's `all` over some axes.
pub fn all_with(x: &Tensor, axes: &[i64], keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_all(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            keepdims,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The sum of all the elements.
pub fn sum_all(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_sum_all(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The product of all the elements.
pub fn prod_all(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_prod_all(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The largest of all the elements.
pub fn max_all(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_max_all(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The smallest of all the elements.
pub fn min_all(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_min_all(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The mean of all the elements.
pub fn mean_all(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_mean_all(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Whether any element at all is true.
pub fn any_true(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_any_true(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Whether every element is true.
pub fn all_true(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_all_true(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The variance, which divides by the count less `correction`. `var_with` also takes
/// `keepdims`, `correction`.
pub fn var(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    var_with(x, axes, VarOptions::default())
}

/// The variance, which divides by the count less `correction`.
pub fn var_with(x: &Tensor, axes: &[i64], options: VarOptions) -> Result<Tensor> {
    let VarOptions {
        keepdims,
        correction,
    } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_var(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            keepdims,
            correction,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `var_with`.
#[derive(Clone, Copy, Debug)]
pub struct VarOptions {
    /// By default `false`.
    pub keepdims: bool,
    /// By default `0.0`.
    pub correction: f64,
}

impl Default for VarOptions {
    fn default() -> Self {
        Self {
            keepdims: false,
            correction: 0.0,
        }
    }
}

/// The logarithm of the sum of the exponentials, without overflow. `logsumexp_with` also
/// takes `keepdims`.
pub fn logsumexp(x: &Tensor, axes: &[i64]) -> Result<Tensor> {
    logsumexp_with(x, axes, false)
}

/// The logarithm of the sum of the exponentials, without overflow.
pub fn logsumexp_with(x: &Tensor, axes: &[i64], keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_logsumexp(
            x.raw(),
            axes.as_ptr(),
            axes.len(),
            keepdims,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The first position of the extreme value, or of a NaN, as int64. `argmax_with` also takes
/// `keepdims`.
pub fn argmax(x: &Tensor, axis: i64) -> Result<Tensor> {
    argmax_with(x, axis, false)
}

/// The first position of the extreme value, or of a NaN, as int64.
pub fn argmax_with(x: &Tensor, axis: i64, keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_argmax(x.raw(), axis, keepdims, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The first position of the extreme value, or of a NaN, as int64. `argmin_with` also takes
/// `keepdims`.
pub fn argmin(x: &Tensor, axis: i64) -> Result<Tensor> {
    argmin_with(x, axis, false)
}

/// The first position of the extreme value, or of a NaN, as int64.
pub fn argmin_with(x: &Tensor, axis: i64, keepdims: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_argmin(x.raw(), axis, keepdims, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's `softmax` along one axis.
pub fn softmax(x: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_softmax(x.raw(), axis, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's `log_softmax` along one axis.
pub fn log_softmax(x: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_log_softmax(x.raw(), axis, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The running sums along one axis.
pub fn cumulative_sum(x: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cumulative_sum(x.raw(), axis, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The running products along one axis.
pub fn cumulative_prod(x: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cumulative_prod(x.raw(), axis, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The running maxima along one axis. From a NaN on, all is NaN.
pub fn cumulative_max(x: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cumulative_max(x.raw(), axis, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The running minima along one axis. From a NaN on, all is NaN.
pub fn cumulative_min(x: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cumulative_min(x.raw(), axis, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The logarithms of the running sums of `exp(x)` along one axis, with no overflow.
pub fn cumulative_logsumexp(x: &Tensor, axis: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cumulative_logsumexp(
            x.raw(),
            axis,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The elements in order along one axis. NaN is the largest. `sort_with` also takes
/// `descending`.
pub fn sort(x: &Tensor, axis: i64) -> Result<Tensor> {
    sort_with(x, axis, false)
}

/// The elements in order along one axis. NaN is the largest.
pub fn sort_with(x: &Tensor, axis: i64, descending: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_sort(x.raw(), axis, descending, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The int64 positions that sort `x`. Equal elements keep their order. `argsort_with` also
/// takes `descending`.
pub fn argsort(x: &Tensor, axis: i64) -> Result<Tensor> {
    argsort_with(x, axis, false)
}

/// The int64 positions that sort `x`. Equal elements keep their order.
pub fn argsort_with(x: &Tensor, axis: i64, descending: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_argsort(
            x.raw(),
            axis,
            descending,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The `k` largest elements, or the smallest, in order, and their positions. `topk_with` also
/// takes `largest`.
pub fn topk(x: &Tensor, k: i64, axis: i64) -> Result<(Tensor, Tensor)> {
    topk_with(x, k, axis, true)
}

/// The `k` largest elements, or the smallest, in order, and their positions.
pub fn topk_with(x: &Tensor, k: i64, axis: i64, largest: bool) -> Result<(Tensor, Tensor)> {
    unsafe {
        let mut values_0 = zeroed();
        let mut indices_0 = zeroed();
        check(sys::winesap_topk(
            x.raw(),
            k,
            axis,
            largest,
            &mut values_0,
            &mut indices_0,
        ))?;
        Ok((Tensor::from_raw(values_0), Tensor::from_raw(indices_0)))
    }
}

/// For each of `values`, the int64 position in the ascending vector `sorted` where it would
/// go. `searchsorted_with` also takes `right`.
pub fn searchsorted(sorted: &Tensor, values: &Tensor) -> Result<Tensor> {
    searchsorted_with(sorted, values, false)
}

/// For each of `values`, the int64 position in the ascending vector `sorted` where it would
/// go.
pub fn searchsorted_with(sorted: &Tensor, values: &Tensor, right: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_searchsorted(
            sorted.raw(),
            values.raw(),
            right,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The int64 row-major positions of the elements that are not zero. It cannot be compiled.
pub fn flatnonzero(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_flatnonzero(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

impl Tensor {
    /// NumPy's `sum` over some axes. `sum_with` also takes `keepdims`.
    pub fn sum(&self, axes: &[i64]) -> Result<Tensor> {
        sum(self, axes)
    }

    /// NumPy's `sum` over some axes.
    pub fn sum_with(&self, axes: &[i64], keepdims: bool) -> Result<Tensor> {
        sum_with(self, axes, keepdims)
    }

    /// NumPy's `prod` over some axes. `prod_with` also takes `keepdims`.
    pub fn prod(&self, axes: &[i64]) -> Result<Tensor> {
        prod(self, axes)
    }

    /// NumPy's `prod` over some axes.
    pub fn prod_with(&self, axes: &[i64], keepdims: bool) -> Result<Tensor> {
        prod_with(self, axes, keepdims)
    }

    /// NumPy's `max` over some axes. `max_with` also takes `keepdims`.
    pub fn max(&self, axes: &[i64]) -> Result<Tensor> {
        max(self, axes)
    }

    /// NumPy's `max` over some axes.
    pub fn max_with(&self, axes: &[i64], keepdims: bool) -> Result<Tensor> {
        max_with(self, axes, keepdims)
    }

    /// NumPy's `min` over some axes. `min_with` also takes `keepdims`.
    pub fn min(&self, axes: &[i64]) -> Result<Tensor> {
        min(self, axes)
    }

    /// NumPy's `min` over some axes.
    pub fn min_with(&self, axes: &[i64], keepdims: bool) -> Result<Tensor> {
        min_with(self, axes, keepdims)
    }

    /// NumPy's `mean` over some axes. `mean_with` also takes `keepdims`.
    pub fn mean(&self, axes: &[i64]) -> Result<Tensor> {
        mean(self, axes)
    }

    /// NumPy's `mean` over some axes.
    pub fn mean_with(&self, axes: &[i64], keepdims: bool) -> Result<Tensor> {
        mean_with(self, axes, keepdims)
    }

    /// NumPy's `any` over some axes. `any_with` also takes `keepdims`.
    pub fn any(&self, axes: &[i64]) -> Result<Tensor> {
        any(self, axes)
    }

    /// NumPy's `any` over some axes.
    pub fn any_with(&self, axes: &[i64], keepdims: bool) -> Result<Tensor> {
        any_with(self, axes, keepdims)
    }

    /// NumPy's `all` over some axes. `all_with` also takes `keepdims`.
    pub fn all(&self, axes: &[i64]) -> Result<Tensor> {
        all(self, axes)
    }

    /// NumPy's `all` over some axes.
    pub fn all_with(&self, axes: &[i64], keepdims: bool) -> Result<Tensor> {
        all_with(self, axes, keepdims)
    }

    /// The sum of all the elements.
    pub fn sum_all(&self) -> Result<Tensor> {
        sum_all(self)
    }

    /// The product of all the elements.
    pub fn prod_all(&self) -> Result<Tensor> {
        prod_all(self)
    }

    /// The largest of all the elements.
    pub fn max_all(&self) -> Result<Tensor> {
        max_all(self)
    }

    /// The smallest of all the elements.
    pub fn min_all(&self) -> Result<Tensor> {
        min_all(self)
    }

    /// The mean of all the elements.
    pub fn mean_all(&self) -> Result<Tensor> {
        mean_all(self)
    }

    /// Whether any element at all is true.
    pub fn any_true(&self) -> Result<Tensor> {
        any_true(self)
    }

    /// Whether every element is true.
    pub fn all_true(&self) -> Result<Tensor> {
        all_true(self)
    }

    /// The variance, which divides by the count less `correction`. `var_with` also takes
    /// `keepdims`, `correction`.
    pub fn var(&self, axes: &[i64]) -> Result<Tensor> {
        var(self, axes)
    }

    /// The variance, which divides by the count less `correction`.
    pub fn var_with(&self, axes: &[i64], options: VarOptions) -> Result<Tensor> {
        var_with(self, axes, options)
    }

    /// The logarithm of the sum of the exponentials, without overflow. `logsumexp_with` also
    /// takes `keepdims`.
    pub fn logsumexp(&self, axes: &[i64]) -> Result<Tensor> {
        logsumexp(self, axes)
    }

    /// The logarithm of the sum of the exponentials, without overflow.
    pub fn logsumexp_with(&self, axes: &[i64], keepdims: bool) -> Result<Tensor> {
        logsumexp_with(self, axes, keepdims)
    }

    /// The first position of the extreme value, or of a NaN, as int64. `argmax_with` also takes
    /// `keepdims`.
    pub fn argmax(&self, axis: i64) -> Result<Tensor> {
        argmax(self, axis)
    }

    /// The first position of the extreme value, or of a NaN, as int64.
    pub fn argmax_with(&self, axis: i64, keepdims: bool) -> Result<Tensor> {
        argmax_with(self, axis, keepdims)
    }

    /// The first position of the extreme value, or of a NaN, as int64. `argmin_with` also takes
    /// `keepdims`.
    pub fn argmin(&self, axis: i64) -> Result<Tensor> {
        argmin(self, axis)
    }

    /// The first position of the extreme value, or of a NaN, as int64.
    pub fn argmin_with(&self, axis: i64, keepdims: bool) -> Result<Tensor> {
        argmin_with(self, axis, keepdims)
    }

    /// PyTorch's `softmax` along one axis.
    pub fn softmax(&self, axis: i64) -> Result<Tensor> {
        softmax(self, axis)
    }

    /// PyTorch's `log_softmax` along one axis.
    pub fn log_softmax(&self, axis: i64) -> Result<Tensor> {
        log_softmax(self, axis)
    }

    /// The running sums along one axis.
    pub fn cumulative_sum(&self, axis: i64) -> Result<Tensor> {
        cumulative_sum(self, axis)
    }

    /// The running products along one axis.
    pub fn cumulative_prod(&self, axis: i64) -> Result<Tensor> {
        cumulative_prod(self, axis)
    }

    /// The running maxima along one axis. From a NaN on, all is NaN.
    pub fn cumulative_max(&self, axis: i64) -> Result<Tensor> {
        cumulative_max(self, axis)
    }

    /// The running minima along one axis. From a NaN on, all is NaN.
    pub fn cumulative_min(&self, axis: i64) -> Result<Tensor> {
        cumulative_min(self, axis)
    }

    /// The logarithms of the running sums of `exp(x)` along one axis, with no overflow.
    pub fn cumulative_logsumexp(&self, axis: i64) -> Result<Tensor> {
        cumulative_logsumexp(self, axis)
    }

    /// The elements in order along one axis. NaN is the largest. `sort_with` also takes
    /// `descending`.
    pub fn sort(&self, axis: i64) -> Result<Tensor> {
        sort(self, axis)
    }

    /// The elements in order along one axis. NaN is the largest.
    pub fn sort_with(&self, axis: i64, descending: bool) -> Result<Tensor> {
        sort_with(self, axis, descending)
    }

    /// The int64 positions that sort `x`. Equal elements keep their order. `argsort_with` also
    /// takes `descending`.
    pub fn argsort(&self, axis: i64) -> Result<Tensor> {
        argsort(self, axis)
    }

    /// The int64 positions that sort `x`. Equal elements keep their order.
    pub fn argsort_with(&self, axis: i64, descending: bool) -> Result<Tensor> {
        argsort_with(self, axis, descending)
    }

    /// The `k` largest elements, or the smallest, in order, and their positions. `topk_with` also
    /// takes `largest`.
    pub fn topk(&self, k: i64, axis: i64) -> Result<(Tensor, Tensor)> {
        topk(self, k, axis)
    }

    /// The `k` largest elements, or the smallest, in order, and their positions.
    pub fn topk_with(&self, k: i64, axis: i64, largest: bool) -> Result<(Tensor, Tensor)> {
        topk_with(self, k, axis, largest)
    }

    /// For each of `values`, the int64 position in the ascending vector `sorted` where it would
    /// go. `searchsorted_with` also takes `right`.
    pub fn searchsorted(&self, values: &Tensor) -> Result<Tensor> {
        searchsorted(self, values)
    }

    /// For each of `values`, the int64 position in the ascending vector `sorted` where it would
    /// go.
    pub fn searchsorted_with(&self, values: &Tensor, right: bool) -> Result<Tensor> {
        searchsorted_with(self, values, right)
    }

    /// The int64 row-major positions of the elements that are not zero. It cannot be compiled.
    pub fn flatnonzero(&self) -> Result<Tensor> {
        flatnonzero(self)
    }
}
