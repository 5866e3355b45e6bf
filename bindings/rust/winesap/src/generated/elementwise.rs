// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// Converts the elements. A float becomes an integer by truncation.
pub fn astype(x: &Tensor, dtype: DType) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_astype(x.raw(), dtype as i32, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The negative of each element.
pub fn negative(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_negative(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `abs` of each element.
pub fn abs(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_abs(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `sign` of each element.
pub fn sign(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_sign(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `square` of each element.
pub fn square(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_square(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `floor` of each element.
pub fn floor(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_floor(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `ceil` of each element.
pub fn ceil(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_ceil(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `round` of each element.
pub fn round(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_round(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `trunc` of each element.
pub fn trunc(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_trunc(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `reciprocal` of each element.
pub fn reciprocal(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_reciprocal(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `isnan` of each element.
pub fn isnan(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_isnan(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `isinf` of each element.
pub fn isinf(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_isinf(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `isfinite` of each element.
pub fn isfinite(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_isfinite(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `signbit` of each element.
pub fn signbit(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_signbit(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `logical_not` of each element.
pub fn logical_not(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_logical_not(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `bitwise_invert` of each element.
pub fn bitwise_invert(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_bitwise_invert(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `exp` of each element. Integers are computed as float32.
pub fn exp(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_exp(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `expm1` of each element. Integers are computed as float32.
pub fn expm1(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_expm1(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `log` of each element. Integers are computed as float32.
pub fn log(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_log(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `log1p` of each element. Integers are computed as float32.
pub fn log1p(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_log1p(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `log2` of each element. Integers are computed as float32.
pub fn log2(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_log2(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `log10` of each element. Integers are computed as float32.
pub fn log10(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_log10(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `sqrt` of each element. Integers are computed as float32.
pub fn sqrt(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_sqrt(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `sin` of each element. Integers are computed as float32.
pub fn sin(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_sin(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `cos` of each element. Integers are computed as float32.
pub fn cos(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cos(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `tan` of each element. Integers are computed as float32.
pub fn tan(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_tan(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `asin` of each element. Integers are computed as float32.
pub fn asin(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_asin(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `acos` of each element. Integers are computed as float32.
pub fn acos(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_acos(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `atan` of each element. Integers are computed as float32.
pub fn atan(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_atan(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `sinh` of each element. Integers are computed as float32.
pub fn sinh(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_sinh(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `cosh` of each element. Integers are computed as float32.
pub fn cosh(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cosh(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `tanh` of each element. Integers are computed as float32.
pub fn tanh(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_tanh(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `asinh` of each element. Integers are computed as float32.
pub fn asinh(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_asinh(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `acosh` of each element. Integers are computed as float32.
pub fn acosh(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_acosh(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `atanh` of each element. Integers are computed as float32.
pub fn atanh(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_atanh(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `erf` of each element. Integers are computed as float32.
pub fn erf(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_erf(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `erfc` of each element. Integers are computed as float32.
pub fn erfc(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_erfc(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `erfinv` of each element. Integers are computed as float32.
pub fn erfinv(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_erfinv(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `i0` of each element. Integers are computed as float32.
pub fn i0(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_i0(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `lgamma` of each element. Integers are computed as float32.
pub fn lgamma(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_lgamma(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The function `digamma` of each element. Integers are computed as float32.
pub fn digamma(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_digamma(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The sum of each pair of elements.
pub fn add(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_add(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The difference of each pair of elements.
pub fn subtract(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_subtract(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The product of each pair of elements.
pub fn multiply(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_multiply(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// True division: integers give float32.
pub fn divide(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_divide(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `floor_divide` of each pair of elements.
pub fn floor_divide(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_floor_divide(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `remainder` of each pair of elements.
pub fn remainder(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_remainder(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `fmod` of each pair of elements.
pub fn fmod(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_fmod(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `pow` of each pair of elements.
pub fn pow(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_pow(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `maximum` of each pair of elements.
pub fn maximum(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_maximum(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `minimum` of each pair of elements.
pub fn minimum(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_minimum(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `atan2` of each pair of elements.
pub fn atan2(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_atan2(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `hypot` of each pair of elements.
pub fn hypot(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_hypot(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `logaddexp` of each pair of elements.
pub fn logaddexp(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_logaddexp(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `copysign` of each pair of elements.
pub fn copysign(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_copysign(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `nextafter` of each pair of elements.
pub fn nextafter(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_nextafter(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `bitwise_and` of each pair of elements.
pub fn bitwise_and(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_bitwise_and(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `bitwise_or` of each pair of elements.
pub fn bitwise_or(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_bitwise_or(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `bitwise_xor` of each pair of elements.
pub fn bitwise_xor(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_bitwise_xor(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `bitwise_left_shift` of each pair of elements.
pub fn bitwise_left_shift(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_bitwise_left_shift(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `bitwise_right_shift` of each pair of elements.
pub fn bitwise_right_shift(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_bitwise_right_shift(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `logical_and` of each pair of elements.
pub fn logical_and(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_logical_and(a.raw(), b.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `logical_or` of each pair of elements.
pub fn logical_or(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_logical_or(a.raw(), b.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Limits each element to a range.
pub fn clip(x: &Tensor, lowest: impl Operand, highest: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_clip(
            x.raw(),
            lowest.raw_operand(),
            highest.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Whether `a` equals `b`, for each pair of elements.
pub fn equal(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_equal(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Whether `a` differs from `b`, for each pair of elements.
pub fn not_equal(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_not_equal(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Whether `a` is below `b`, for each pair of elements.
pub fn less(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_less(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Whether `a` is at most `b`, for each pair of elements.
pub fn less_equal(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_less_equal(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Whether `a` is above `b`, for each pair of elements.
pub fn greater(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_greater(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Whether `a` is at least `b`, for each pair of elements.
pub fn greater_equal(a: impl Operand, b: impl Operand) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_greater_equal(
            a.raw_operand(),
            b.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The value of `x`, with no gradient flowing back to it.
pub fn stop_gradient(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_stop_gradient(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Exactly `x` times 2 to the power of the integers `exponent`.
pub fn ldexp(x: &Tensor, exponent: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_ldexp(x.raw(), exponent.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The little-endian bytes of `x`, read as `dtype`.
pub fn bitcast(x: &Tensor, dtype: DType) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_bitcast(x.raw(), dtype as i32, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Chooses each element by `condition`.
pub fn r#where(
    condition: &Tensor,
    if_true: impl Operand,
    if_false: impl Operand,
) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_where(
            condition.raw(),
            if_true.raw_operand(),
            if_false.raw_operand(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The derivative of `digamma` of order `n`.
pub fn polygamma(n: i64, x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_polygamma(n, x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

impl Tensor {
    /// Converts the elements. A float becomes an integer by truncation.
    pub fn astype(&self, dtype: DType) -> Result<Tensor> {
        astype(self, dtype)
    }

    /// The negative of each element.
    pub fn negative(&self) -> Result<Tensor> {
        negative(self)
    }

    /// NumPy's `abs` of each element.
    pub fn abs(&self) -> Result<Tensor> {
        abs(self)
    }

    /// NumPy's `sign` of each element.
    pub fn sign(&self) -> Result<Tensor> {
        sign(self)
    }

    /// NumPy's `square` of each element.
    pub fn square(&self) -> Result<Tensor> {
        square(self)
    }

    /// NumPy's `floor` of each element.
    pub fn floor(&self) -> Result<Tensor> {
        floor(self)
    }

    /// NumPy's `ceil` of each element.
    pub fn ceil(&self) -> Result<Tensor> {
        ceil(self)
    }

    /// NumPy's `round` of each element.
    pub fn round(&self) -> Result<Tensor> {
        round(self)
    }

    /// NumPy's `trunc` of each element.
    pub fn trunc(&self) -> Result<Tensor> {
        trunc(self)
    }

    /// NumPy's `reciprocal` of each element.
    pub fn reciprocal(&self) -> Result<Tensor> {
        reciprocal(self)
    }

    /// NumPy's `isnan` of each element.
    pub fn isnan(&self) -> Result<Tensor> {
        isnan(self)
    }

    /// NumPy's `isinf` of each element.
    pub fn isinf(&self) -> Result<Tensor> {
        isinf(self)
    }

    /// NumPy's `isfinite` of each element.
    pub fn isfinite(&self) -> Result<Tensor> {
        isfinite(self)
    }

    /// NumPy's `signbit` of each element.
    pub fn signbit(&self) -> Result<Tensor> {
        signbit(self)
    }

    /// NumPy's `logical_not` of each element.
    pub fn logical_not(&self) -> Result<Tensor> {
        logical_not(self)
    }

    /// NumPy's `bitwise_invert` of each element.
    pub fn bitwise_invert(&self) -> Result<Tensor> {
        bitwise_invert(self)
    }

    /// The function `exp` of each element. Integers are computed as float32.
    pub fn exp(&self) -> Result<Tensor> {
        exp(self)
    }

    /// The function `expm1` of each element. Integers are computed as float32.
    pub fn expm1(&self) -> Result<Tensor> {
        expm1(self)
    }

    /// The function `log` of each element. Integers are computed as float32.
    pub fn log(&self) -> Result<Tensor> {
        log(self)
    }

    /// The function `log1p` of each element. Integers are computed as float32.
    pub fn log1p(&self) -> Result<Tensor> {
        log1p(self)
    }

    /// The function `log2` of each element. Integers are computed as float32.
    pub fn log2(&self) -> Result<Tensor> {
        log2(self)
    }

    /// The function `log10` of each element. Integers are computed as float32.
    pub fn log10(&self) -> Result<Tensor> {
        log10(self)
    }

    /// The function `sqrt` of each element. Integers are computed as float32.
    pub fn sqrt(&self) -> Result<Tensor> {
        sqrt(self)
    }

    /// The function `sin` of each element. Integers are computed as float32.
    pub fn sin(&self) -> Result<Tensor> {
        sin(self)
    }

    /// The function `cos` of each element. Integers are computed as float32.
    pub fn cos(&self) -> Result<Tensor> {
        cos(self)
    }

    /// The function `tan` of each element. Integers are computed as float32.
    pub fn tan(&self) -> Result<Tensor> {
        tan(self)
    }

    /// The function `asin` of each element. Integers are computed as float32.
    pub fn asin(&self) -> Result<Tensor> {
        asin(self)
    }

    /// The function `acos` of each element. Integers are computed as float32.
    pub fn acos(&self) -> Result<Tensor> {
        acos(self)
    }

    /// The function `atan` of each element. Integers are computed as float32.
    pub fn atan(&self) -> Result<Tensor> {
        atan(self)
    }

    /// The function `sinh` of each element. Integers are computed as float32.
    pub fn sinh(&self) -> Result<Tensor> {
        sinh(self)
    }

    /// The function `cosh` of each element. Integers are computed as float32.
    pub fn cosh(&self) -> Result<Tensor> {
        cosh(self)
    }

    /// The function `tanh` of each element. Integers are computed as float32.
    pub fn tanh(&self) -> Result<Tensor> {
        tanh(self)
    }

    /// The function `asinh` of each element. Integers are computed as float32.
    pub fn asinh(&self) -> Result<Tensor> {
        asinh(self)
    }

    /// The function `acosh` of each element. Integers are computed as float32.
    pub fn acosh(&self) -> Result<Tensor> {
        acosh(self)
    }

    /// The function `atanh` of each element. Integers are computed as float32.
    pub fn atanh(&self) -> Result<Tensor> {
        atanh(self)
    }

    /// The function `erf` of each element. Integers are computed as float32.
    pub fn erf(&self) -> Result<Tensor> {
        erf(self)
    }

    /// The function `erfc` of each element. Integers are computed as float32.
    pub fn erfc(&self) -> Result<Tensor> {
        erfc(self)
    }

    /// The function `erfinv` of each element. Integers are computed as float32.
    pub fn erfinv(&self) -> Result<Tensor> {
        erfinv(self)
    }

    /// The function `i0` of each element. Integers are computed as float32.
    pub fn i0(&self) -> Result<Tensor> {
        i0(self)
    }

    /// The function `lgamma` of each element. Integers are computed as float32.
    pub fn lgamma(&self) -> Result<Tensor> {
        lgamma(self)
    }

    /// The function `digamma` of each element. Integers are computed as float32.
    pub fn digamma(&self) -> Result<Tensor> {
        digamma(self)
    }

    /// The sum of each pair of elements.
    pub fn add(&self, b: impl Operand) -> Result<Tensor> {
        add(self, b)
    }

    /// The difference of each pair of elements.
    pub fn subtract(&self, b: impl Operand) -> Result<Tensor> {
        subtract(self, b)
    }

    /// The product of each pair of elements.
    pub fn multiply(&self, b: impl Operand) -> Result<Tensor> {
        multiply(self, b)
    }

    /// True division: integers give float32.
    pub fn divide(&self, b: impl Operand) -> Result<Tensor> {
        divide(self, b)
    }

    /// NumPy's `floor_divide` of each pair of elements.
    pub fn floor_divide(&self, b: impl Operand) -> Result<Tensor> {
        floor_divide(self, b)
    }

    /// NumPy's `remainder` of each pair of elements.
    pub fn remainder(&self, b: impl Operand) -> Result<Tensor> {
        remainder(self, b)
    }

    /// NumPy's `fmod` of each pair of elements.
    pub fn fmod(&self, b: impl Operand) -> Result<Tensor> {
        fmod(self, b)
    }

    /// NumPy's `pow` of each pair of elements.
    pub fn pow(&self, b: impl Operand) -> Result<Tensor> {
        pow(self, b)
    }

    /// NumPy's `maximum` of each pair of elements.
    pub fn maximum(&self, b: impl Operand) -> Result<Tensor> {
        maximum(self, b)
    }

    /// NumPy's `minimum` of each pair of elements.
    pub fn minimum(&self, b: impl Operand) -> Result<Tensor> {
        minimum(self, b)
    }

    /// NumPy's `atan2` of each pair of elements.
    pub fn atan2(&self, b: impl Operand) -> Result<Tensor> {
        atan2(self, b)
    }

    /// NumPy's `hypot` of each pair of elements.
    pub fn hypot(&self, b: impl Operand) -> Result<Tensor> {
        hypot(self, b)
    }

    /// NumPy's `logaddexp` of each pair of elements.
    pub fn logaddexp(&self, b: impl Operand) -> Result<Tensor> {
        logaddexp(self, b)
    }

    /// NumPy's `copysign` of each pair of elements.
    pub fn copysign(&self, b: impl Operand) -> Result<Tensor> {
        copysign(self, b)
    }

    /// NumPy's `nextafter` of each pair of elements.
    pub fn nextafter(&self, b: impl Operand) -> Result<Tensor> {
        nextafter(self, b)
    }

    /// NumPy's `bitwise_and` of each pair of elements.
    pub fn bitwise_and(&self, b: impl Operand) -> Result<Tensor> {
        bitwise_and(self, b)
    }

    /// NumPy's `bitwise_or` of each pair of elements.
    pub fn bitwise_or(&self, b: impl Operand) -> Result<Tensor> {
        bitwise_or(self, b)
    }

    /// NumPy's `bitwise_xor` of each pair of elements.
    pub fn bitwise_xor(&self, b: impl Operand) -> Result<Tensor> {
        bitwise_xor(self, b)
    }

    /// NumPy's `bitwise_left_shift` of each pair of elements.
    pub fn bitwise_left_shift(&self, b: impl Operand) -> Result<Tensor> {
        bitwise_left_shift(self, b)
    }

    /// NumPy's `bitwise_right_shift` of each pair of elements.
    pub fn bitwise_right_shift(&self, b: impl Operand) -> Result<Tensor> {
        bitwise_right_shift(self, b)
    }

    /// NumPy's `logical_and` of each pair of elements.
    pub fn logical_and(&self, b: &Tensor) -> Result<Tensor> {
        logical_and(self, b)
    }

    /// NumPy's `logical_or` of each pair of elements.
    pub fn logical_or(&self, b: &Tensor) -> Result<Tensor> {
        logical_or(self, b)
    }

    /// Limits each element to a range.
    pub fn clip(&self, lowest: impl Operand, highest: impl Operand) -> Result<Tensor> {
        clip(self, lowest, highest)
    }

    /// Whether `a` equals `b`, for each pair of elements.
    pub fn equal(&self, b: impl Operand) -> Result<Tensor> {
        equal(self, b)
    }

    /// Whether `a` differs from `b`, for each pair of elements.
    pub fn not_equal(&self, b: impl Operand) -> Result<Tensor> {
        not_equal(self, b)
    }

    /// Whether `a` is below `b`, for each pair of elements.
    pub fn less(&self, b: impl Operand) -> Result<Tensor> {
        less(self, b)
    }

    /// Whether `a` is at most `b`, for each pair of elements.
    pub fn less_equal(&self, b: impl Operand) -> Result<Tensor> {
        less_equal(self, b)
    }

    /// Whether `a` is above `b`, for each pair of elements.
    pub fn greater(&self, b: impl Operand) -> Result<Tensor> {
        greater(self, b)
    }

    /// Whether `a` is at least `b`, for each pair of elements.
    pub fn greater_equal(&self, b: impl Operand) -> Result<Tensor> {
        greater_equal(self, b)
    }

    /// The value of `x`, with no gradient flowing back to it.
    pub fn stop_gradient(&self) -> Result<Tensor> {
        stop_gradient(self)
    }

    /// Exactly `x` times 2 to the power of the integers `exponent`.
    pub fn ldexp(&self, exponent: &Tensor) -> Result<Tensor> {
        ldexp(self, exponent)
    }

    /// The little-endian bytes of `x`, read as `dtype`.
    pub fn bitcast(&self, dtype: DType) -> Result<Tensor> {
        bitcast(self, dtype)
    }
}
