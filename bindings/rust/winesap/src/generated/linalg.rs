// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// NumPy's matmul: vectors are allowed, and leading axes broadcast.
pub fn matmul(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_matmul(a.raw(), b.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Gaussian elimination with partial pivoting: L and U in one matrix, the row that each step
/// swapped in, and the resulting order of the rows.
pub fn lu_factor(a: &Tensor) -> Result<(Tensor, Tensor, Tensor)> {
    unsafe {
        let mut factors_0 = zeroed();
        let mut pivots_0 = zeroed();
        let mut order_0 = zeroed();
        check(sys::winesap_lu_factor(
            a.raw(),
            &mut factors_0,
            &mut pivots_0,
            &mut order_0,
        ))?;
        Ok((
            Tensor::from_raw(factors_0),
            Tensor::from_raw(pivots_0),
            Tensor::from_raw(order_0),
        ))
    }
}

/// The lower triangular factor of a positive definite matrix.
pub fn cholesky(a: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_cholesky(a.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The matrix x with `a @ x = b`.
pub fn solve(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_solve(a.raw(), b.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// As `solve`, but reads only one triangle of `a`.
pub fn solve_triangular(a: &Tensor, b: &Tensor, lower: bool) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_solve_triangular(
            a.raw(),
            b.raw(),
            lower,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The determinant.
pub fn det(a: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_det(a.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The sign of the determinant, and the logarithm of its magnitude.
pub fn slogdet(a: &Tensor) -> Result<(Tensor, Tensor)> {
    unsafe {
        let mut sign_0 = zeroed();
        let mut logarithm_0 = zeroed();
        check(sys::winesap_slogdet(a.raw(), &mut sign_0, &mut logarithm_0))?;
        Ok((Tensor::from_raw(sign_0), Tensor::from_raw(logarithm_0)))
    }
}

/// NumPy's einsum, with ellipses and implicit outputs.
pub fn einsum<'a>(
    equation: &str,
    operands: impl IntoIterator<Item = &'a Tensor>,
) -> Result<Tensor> {
    let equation = c_text(equation.as_bytes())?;
    let operands: Vec<_> = operands.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_einsum(
            equation.as_ptr(),
            operands.as_ptr(),
            operands.len(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// NumPy's `fft` along the last axis. Complex numbers are a real and an imaginary tensor.
pub fn fft(real: &Tensor, imag: &Tensor) -> Result<(Tensor, Tensor)> {
    unsafe {
        let mut real_part_0 = zeroed();
        let mut imag_part_0 = zeroed();
        check(sys::winesap_fft(
            real.raw(),
            imag.raw(),
            &mut real_part_0,
            &mut imag_part_0,
        ))?;
        Ok((Tensor::from_raw(real_part_0), Tensor::from_raw(imag_part_0)))
    }
}

/// NumPy's `ifft` along the last axis. Complex numbers are a real and an imaginary tensor.
pub fn ifft(real: &Tensor, imag: &Tensor) -> Result<(Tensor, Tensor)> {
    unsafe {
        let mut real_part_0 = zeroed();
        let mut imag_part_0 = zeroed();
        check(sys::winesap_ifft(
            real.raw(),
            imag.raw(),
            &mut real_part_0,
            &mut imag_part_0,
        ))?;
        Ok((Tensor::from_raw(real_part_0), Tensor::from_raw(imag_part_0)))
    }
}

impl Tensor {
    /// NumPy's matmul: vectors are allowed, and leading axes broadcast.
    pub fn matmul(&self, b: &Tensor) -> Result<Tensor> {
        matmul(self, b)
    }

    /// Gaussian elimination with partial pivoting: L and U in one matrix, the row that each step
    /// swapped in, and the resulting order of the rows.
    pub fn lu_factor(&self) -> Result<(Tensor, Tensor, Tensor)> {
        lu_factor(self)
    }

    /// The lower triangular factor of a positive definite matrix.
    pub fn cholesky(&self) -> Result<Tensor> {
        cholesky(self)
    }

    /// The matrix x with `a @ x = b`.
    pub fn solve(&self, b: &Tensor) -> Result<Tensor> {
        solve(self, b)
    }

    /// As `solve`, but reads only one triangle of `a`.
    pub fn solve_triangular(&self, b: &Tensor, lower: bool) -> Result<Tensor> {
        solve_triangular(self, b, lower)
    }

    /// The determinant.
    pub fn det(&self) -> Result<Tensor> {
        det(self)
    }

    /// The sign of the determinant, and the logarithm of its magnitude.
    pub fn slogdet(&self) -> Result<(Tensor, Tensor)> {
        slogdet(self)
    }
}
