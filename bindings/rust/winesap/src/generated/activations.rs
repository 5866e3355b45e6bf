// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// PyTorch's activation `relu`.
pub fn relu(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_relu(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `relu6`.
pub fn relu6(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_relu6(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `sigmoid`.
pub fn sigmoid(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_sigmoid(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `silu`.
pub fn silu(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_silu(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `selu`.
pub fn selu(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_selu(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `mish`.
pub fn mish(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_mish(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `logsigmoid`.
pub fn logsigmoid(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_logsigmoid(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `softsign`.
pub fn softsign(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_softsign(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `hardsigmoid`.
pub fn hardsigmoid(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_hardsigmoid(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `hardswish`.
pub fn hardswish(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_hardswish(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `tanhshrink`.
pub fn tanhshrink(input: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_tanhshrink(input.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `leaky_relu`. `leaky_relu_with` also takes `negative_slope`.
pub fn leaky_relu(input: &Tensor) -> Result<Tensor> {
    leaky_relu_with(input, 0.01)
}

/// PyTorch's activation `leaky_relu`.
pub fn leaky_relu_with(input: &Tensor, negative_slope: f64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_leaky_relu(
            input.raw(),
            negative_slope,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `elu`. `elu_with` also takes `alpha`.
pub fn elu(input: &Tensor) -> Result<Tensor> {
    elu_with(input, 1.0)
}

/// PyTorch's activation `elu`.
pub fn elu_with(input: &Tensor, alpha: f64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_elu(input.raw(), alpha, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `celu`. `celu_with` also takes `alpha`.
pub fn celu(input: &Tensor) -> Result<Tensor> {
    celu_with(input, 1.0)
}

/// PyTorch's activation `celu`.
pub fn celu_with(input: &Tensor, alpha: f64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_celu(input.raw(), alpha, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `gelu`. `gelu_with` also takes `approximate`.
pub fn gelu(input: &Tensor) -> Result<Tensor> {
    gelu_with(input, GeluApproximation::None)
}

/// PyTorch's activation `gelu`.
pub fn gelu_with(input: &Tensor, approximate: GeluApproximation) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_gelu(
            input.raw(),
            approximate as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `softplus`. `softplus_with` also takes `beta`, `threshold`.
pub fn softplus(input: &Tensor) -> Result<Tensor> {
    softplus_with(input, SoftplusOptions::default())
}

/// PyTorch's activation `softplus`.
pub fn softplus_with(input: &Tensor, options: SoftplusOptions) -> Result<Tensor> {
    let SoftplusOptions { beta, threshold } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_softplus(
            input.raw(),
            beta,
            threshold,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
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

/// PyTorch's activation `hardtanh`. `hardtanh_with` also takes `min_val`, `max_val`.
pub fn hardtanh(input: &Tensor) -> Result<Tensor> {
    hardtanh_with(input, HardtanhOptions::default())
}

/// PyTorch's activation `hardtanh`.
pub fn hardtanh_with(input: &Tensor, options: HardtanhOptions) -> Result<Tensor> {
    let HardtanhOptions { min_val, max_val } = options;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_hardtanh(
            input.raw(),
            min_val,
            max_val,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The options of `hardtanh_with`.
#[derive(Clone, Copy, Debug)]
pub struct HardtanhOptions {
    /// By default `-1.0`.
    pub min_val: f64,
    /// By default `1.0`.
    pub max_val: f64,
}

impl Default for HardtanhOptions {
    fn default() -> Self {
        Self {
            min_val: -1.0,
            max_val: 1.0,
        }
    }
}

/// PyTorch's activation `hardshrink`. `hardshrink_with` also takes `lambd`.
pub fn hardshrink(input: &Tensor) -> Result<Tensor> {
    hardshrink_with(input, 0.5)
}

/// PyTorch's activation `hardshrink`.
pub fn hardshrink_with(input: &Tensor, lambd: f64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_hardshrink(input.raw(), lambd, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// PyTorch's activation `softshrink`. `softshrink_with` also takes `lambd`.
pub fn softshrink(input: &Tensor) -> Result<Tensor> {
    softshrink_with(input, 0.5)
}

/// PyTorch's activation `softshrink`.
pub fn softshrink_with(input: &Tensor, lambd: f64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_softshrink(input.raw(), lambd, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// `value` wherever the input is at most `limit`.
pub fn threshold(input: &Tensor, limit: f64, value: f64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_threshold(
            input.raw(),
            limit,
            value,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// A leaky ReLU whose `weight` holds one slope, or one for each channel along the second
/// axis.
pub fn prelu(input: &Tensor, weight: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_prelu(input.raw(), weight.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// The first half along `dim`, times the sigmoid of the second.
pub fn glu(input: &Tensor, dim: i64) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_glu(input.raw(), dim, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

impl Tensor {
    /// PyTorch's activation `relu`.
    pub fn relu(&self) -> Result<Tensor> {
        relu(self)
    }

    /// PyTorch's activation `relu6`.
    pub fn relu6(&self) -> Result<Tensor> {
        relu6(self)
    }

    /// PyTorch's activation `sigmoid`.
    pub fn sigmoid(&self) -> Result<Tensor> {
        sigmoid(self)
    }

    /// PyTorch's activation `silu`.
    pub fn silu(&self) -> Result<Tensor> {
        silu(self)
    }

    /// PyTorch's activation `selu`.
    pub fn selu(&self) -> Result<Tensor> {
        selu(self)
    }

    /// PyTorch's activation `mish`.
    pub fn mish(&self) -> Result<Tensor> {
        mish(self)
    }

    /// PyTorch's activation `logsigmoid`.
    pub fn logsigmoid(&self) -> Result<Tensor> {
        logsigmoid(self)
    }

    /// PyTorch's activation `softsign`.
    pub fn softsign(&self) -> Result<Tensor> {
        softsign(self)
    }

    /// PyTorch's activation `hardsigmoid`.
    pub fn hardsigmoid(&self) -> Result<Tensor> {
        hardsigmoid(self)
    }

    /// PyTorch's activation `hardswish`.
    pub fn hardswish(&self) -> Result<Tensor> {
        hardswish(self)
    }

    /// PyTorch's activation `tanhshrink`.
    pub fn tanhshrink(&self) -> Result<Tensor> {
        tanhshrink(self)
    }

    /// PyTorch's activation `leaky_relu`. `leaky_relu_with` also takes `negative_slope`.
    pub fn leaky_relu(&self) -> Result<Tensor> {
        leaky_relu(self)
    }

    /// PyTorch's activation `leaky_relu`.
    pub fn leaky_relu_with(&self, negative_slope: f64) -> Result<Tensor> {
        leaky_relu_with(self, negative_slope)
    }

    /// PyTorch's activation `elu`. `elu_with` also takes `alpha`.
    pub fn elu(&self) -> Result<Tensor> {
        elu(self)
    }

    /// PyTorch's activation `elu`.
    pub fn elu_with(&self, alpha: f64) -> Result<Tensor> {
        elu_with(self, alpha)
    }

    /// PyTorch's activation `celu`. `celu_with` also takes `alpha`.
    pub fn celu(&self) -> Result<Tensor> {
        celu(self)
    }

    /// PyTorch's activation `celu`.
    pub fn celu_with(&self, alpha: f64) -> Result<Tensor> {
        celu_with(self, alpha)
    }

    /// PyTorch's activation `gelu`. `gelu_with` also takes `approximate`.
    pub fn gelu(&self) -> Result<Tensor> {
        gelu(self)
    }

    /// PyTorch's activation `gelu`.
    pub fn gelu_with(&self, approximate: GeluApproximation) -> Result<Tensor> {
        gelu_with(self, approximate)
    }

    /// PyTorch's activation `softplus`. `softplus_with` also takes `beta`, `threshold`.
    pub fn softplus(&self) -> Result<Tensor> {
        softplus(self)
    }

    /// PyTorch's activation `softplus`.
    pub fn softplus_with(&self, options: SoftplusOptions) -> Result<Tensor> {
        softplus_with(self, options)
    }
}
