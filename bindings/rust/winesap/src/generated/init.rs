// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// The factor on a weight's deviation that suits an activation, such as "relu" or "tanh".
/// `calculate_gain_with` also takes `param`.
pub fn calculate_gain(nonlinearity: &str) -> Result<f64> {
    calculate_gain_with(nonlinearity, None)
}

/// The factor on a weight's deviation that suits an activation, such as "relu" or "tanh".
pub fn calculate_gain_with(nonlinearity: &str, param: Option<f64>) -> Result<f64> {
    let nonlinearity = c_text(nonlinearity.as_bytes())?;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_init_calculate_gain(
            nonlinearity.as_ptr(),
            pointer_to(&param),
            &mut result_0,
        ))?;
        Ok(result_0)
    }
}

/// Fills a variable with one value.
pub fn constant(variable: &Variable, value: f64) -> Result<()> {
    unsafe { check(sys::winesap_init_constant(variable.raw(), value)) }
}

/// Fills a variable with values from `a` up to `b`. `uniform_with` also takes `a`, `b`.
pub fn uniform(variable: &Variable) -> Result<()> {
    uniform_with(variable, UniformOptions::default())
}

/// Fills a variable with values from `a` up to `b`.
pub fn uniform_with(variable: &Variable, options: UniformOptions) -> Result<()> {
    let UniformOptions { a, b } = options;
    unsafe { check(sys::winesap_init_uniform(variable.raw(), a, b)) }
}

/// The options of `uniform_with`.
#[derive(Clone, Copy, Debug)]
pub struct UniformOptions {
    /// By default `0.0`.
    pub a: f64,
    /// By default `1.0`.
    pub b: f64,
}

impl Default for UniformOptions {
    fn default() -> Self {
        Self { a: 0.0, b: 1.0 }
    }
}

/// Fills a variable with normal values. `normal_with` also takes `mean`, `deviation`.
pub fn normal(variable: &Variable) -> Result<()> {
    normal_with(variable, NormalOptions::default())
}

/// Fills a variable with normal values.
pub fn normal_with(variable: &Variable, options: NormalOptions) -> Result<()> {
    let NormalOptions { mean, deviation } = options;
    unsafe { check(sys::winesap_init_normal(variable.raw(), mean, deviation)) }
}

/// The options of `normal_with`.
#[derive(Clone, Copy, Debug)]
pub struct NormalOptions {
    /// By default `0.0`.
    pub mean: f64,
    /// By default `1.0`.
    pub deviation: f64,
}

impl Default for NormalOptions {
    fn default() -> Self {
        Self {
            mean: 0.0,
            deviation: 1.0,
        }
    }
}

/// Fills a variable with normal values from `a` to `b`. `trunc_normal_with` also takes
/// `mean`, `deviation`, `a`, `b`.
pub fn trunc_normal(variable: &Variable) -> Result<()> {
    trunc_normal_with(variable, TruncNormalOptions::default())
}

/// Fills a variable with normal values from `a` to `b`.
pub fn trunc_normal_with(variable: &Variable, options: TruncNormalOptions) -> Result<()> {
    let TruncNormalOptions {
        mean,
        deviation,
        a,
        b,
    } = options;
    unsafe {
        check(sys::winesap_init_trunc_normal(
            variable.raw(),
            mean,
            deviation,
            a,
            b,
        ))
    }
}

/// The options of `trunc_normal_with`.
#[derive(Clone, Copy, Debug)]
pub struct TruncNormalOptions {
    /// By default `0.0`.
    pub mean: f64,
    /// By default `1.0`.
    pub deviation: f64,
    /// By default `-2.0`.
    pub a: f64,
    /// By default `2.0`.
    pub b: f64,
}

impl Default for TruncNormalOptions {
    fn default() -> Self {
        Self {
            mean: 0.0,
            deviation: 1.0,
            a: -2.0,
            b: 2.0,
        }
    }
}

/// Makes a variable the identity matrix.
pub fn eye(variable: &Variable) -> Result<()> {
    unsafe { check(sys::winesap_init_eye(variable.raw())) }
}

/// PyTorch's initializer `xavier_uniform_`. `xavier_uniform_with` also takes `gain`.
pub fn xavier_uniform(variable: &Variable) -> Result<()> {
    xavier_uniform_with(variable, 1.0)
}

/// PyTorch's initializer `xavier_uniform_`.
pub fn xavier_uniform_with(variable: &Variable, gain: f64) -> Result<()> {
    unsafe { check(sys::winesap_init_xavier_uniform(variable.raw(), gain)) }
}

/// PyTorch's initializer `xavier_normal_`. `xavier_normal_with` also takes `gain`.
pub fn xavier_normal(variable: &Variable) -> Result<()> {
    xavier_normal_with(variable, 1.0)
}

/// PyTorch's initializer `xavier_normal_`.
pub fn xavier_normal_with(variable: &Variable, gain: f64) -> Result<()> {
    unsafe { check(sys::winesap_init_xavier_normal(variable.raw(), gain)) }
}

/// PyTorch's initializer `orthogonal_`. `orthogonal_with` also takes `gain`.
pub fn orthogonal(variable: &Variable) -> Result<()> {
    orthogonal_with(variable, 1.0)
}

/// PyTorch's initializer `orthogonal_`.
pub fn orthogonal_with(variable: &Variable, gain: f64) -> Result<()> {
    unsafe { check(sys::winesap_init_orthogonal(variable.raw(), gain)) }
}

/// PyTorch's initializer `kaiming_uniform_`. `kaiming_uniform_with` also takes `a`, `mode`,
/// `nonlinearity`.
pub fn kaiming_uniform(variable: &Variable) -> Result<()> {
    kaiming_uniform_with(variable, KaimingUniformOptions::default())
}

/// PyTorch's initializer `kaiming_uniform_`.
pub fn kaiming_uniform_with(variable: &Variable, options: KaimingUniformOptions<'_>) -> Result<()> {
    let KaimingUniformOptions {
        a,
        mode,
        nonlinearity,
    } = options;
    let nonlinearity = c_text(nonlinearity.as_bytes())?;
    unsafe {
        check(sys::winesap_init_kaiming_uniform(
            variable.raw(),
            a,
            mode as i32,
            nonlinearity.as_ptr(),
        ))
    }
}

/// The options of `kaiming_uniform_with`.
#[derive(Clone, Copy, Debug)]
pub struct KaimingUniformOptions<'a> {
    /// By default `0.0`.
    pub a: f64,
    /// By default `Fan::In`.
    pub mode: Fan,
    /// By default `"leaky_relu"`.
    pub nonlinearity: &'a str,
}

impl Default for KaimingUniformOptions<'_> {
    fn default() -> Self {
        Self {
            a: 0.0,
            mode: Fan::In,
            nonlinearity: "leaky_relu",
        }
    }
}

/// PyTorch's initializer `kaiming_normal_`. `kaiming_normal_with` also takes `a`, `mode`,
/// `nonlinearity`.
pub fn kaiming_normal(variable: &Variable) -> Result<()> {
    kaiming_normal_with(variable, KaimingNormalOptions::default())
}

/// PyTorch's initializer `kaiming_normal_`.
pub fn kaiming_normal_with(variable: &Variable, options: KaimingNormalOptions<'_>) -> Result<()> {
    let KaimingNormalOptions {
        a,
        mode,
        nonlinearity,
    } = options;
    let nonlinearity = c_text(nonlinearity.as_bytes())?;
    unsafe {
        check(sys::winesap_init_kaiming_normal(
            variable.raw(),
            a,
            mode as i32,
            nonlinearity.as_ptr(),
        ))
    }
}

/// The options of `kaiming_normal_with`.
#[derive(Clone, Copy, Debug)]
pub struct KaimingNormalOptions<'a> {
    /// By default `0.0`.
    pub a: f64,
    /// By default `Fan::In`.
    pub mode: Fan,
    /// By default `"leaky_relu"`.
    pub nonlinearity: &'a str,
}

impl Default for KaimingNormalOptions<'_> {
    fn default() -> Self {
        Self {
            a: 0.0,
            mode: Fan::In,
            nonlinearity: "leaky_relu",
        }
    }
}
