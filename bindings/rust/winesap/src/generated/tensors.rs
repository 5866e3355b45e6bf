// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// A tensor on the default device with `value` in every element. `full_with` also takes
/// `dtype`.
pub fn full(shape: &[i64], value: impl Scalar) -> Result<Tensor> {
    full_with(shape, value, DType::Float32)
}

/// A tensor on the default device with `value` in every element.
pub fn full_with(shape: &[i64], value: impl Scalar, dtype: DType) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_full(
            shape.as_ptr(),
            shape.len(),
            value.raw_scalar(),
            dtype as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// A tensor of zeros on the default device. `zeros_with` also takes `dtype`.
pub fn zeros(shape: &[i64]) -> Result<Tensor> {
    zeros_with(shape, DType::Float32)
}

/// A tensor of zeros on the default device.
pub fn zeros_with(shape: &[i64], dtype: DType) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_zeros(
            shape.as_ptr(),
            shape.len(),
            dtype as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// A tensor of ones on the default device. `ones_with` also takes `dtype`.
pub fn ones(shape: &[i64]) -> Result<Tensor> {
    ones_with(shape, DType::Float32)
}

/// A tensor of ones on the default device.
pub fn ones_with(shape: &[i64], dtype: DType) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_ones(
            shape.as_ptr(),
            shape.len(),
            dtype as i32,
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// A tensor with the shape, the dtype and the device of `x`, and `value` in every element.
pub fn full_like(x: &Tensor, value: impl Scalar) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_full_like(
            x.raw(),
            value.raw_scalar(),
            &mut result_0,
        ))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// A constant tensor with the shape, the dtype and the device of `x`.
pub fn zeros_like(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_zeros_like(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// A constant tensor with the shape, the dtype and the device of `x`.
pub fn ones_like(x: &Tensor) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_ones_like(x.raw(), &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// 0, 1, and so on, below `count`. `arange_with` also takes `dtype`.
pub fn arange(count: i64) -> Result<Tensor> {
    arange_with(count, DType::Int32)
}

/// 0, 1, and so on, below `count`.
pub fn arange_with(count: i64, dtype: DType) -> Result<Tensor> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_arange(count, dtype as i32, &mut result_0))?;
        Ok(Tensor::from_raw(result_0))
    }
}

/// Starts the pending work of `tensors`, and does not wait. Results never depend on it.
pub fn evaluate<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<()> {
    let tensors: Vec<_> = tensors.into_iter().map(Tensor::raw).collect();
    unsafe { check(sys::winesap_evaluate(tensors.as_ptr(), tensors.len())) }
}

/// The pending graph behind `tensors`, a line for each node.
pub fn describe_graph<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> Result<String> {
    let tensors: Vec<_> = tensors.into_iter().map(Tensor::raw).collect();
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_describe_graph(
            tensors.as_ptr(),
            tensors.len(),
            &mut result_0,
        ))?;
        Ok(take_text(result_0))
    }
}

impl Tensor {
    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_tensor_dtype(self.raw(), &mut result_0))
                .expect("the handle is valid");
            DType::from_raw(result_0)
        }
    }

    /// The device that holds the tensor.
    pub fn device(&self) -> Device {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_tensor_device(self.raw(), &mut result_0))
                .expect("the handle is valid");
            Device::from_raw(result_0)
        }
    }

    /// This tensor, or a copy of it, on `device`.
    pub fn to(&self, device: Device) -> Result<Tensor> {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_tensor_to(
                self.raw(),
                device.raw(),
                &mut result_0,
            ))?;
            Ok(Tensor::from_raw(result_0))
        }
    }
}

impl Variable {
    /// The present value, which later assignments leave as it is.
    pub fn value(&self) -> Result<Tensor> {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_variable_value(self.raw(), &mut result_0))?;
            Ok(Tensor::from_raw(result_0))
        }
    }

    /// Replaces the value by one of the same shape, dtype and device.
    pub fn assign(&self, value: &Tensor) -> Result<()> {
        unsafe { check(sys::winesap_variable_assign(self.raw(), value.raw())) }
    }

    /// Whether optimizers train the variable.
    pub fn requires_grad(&self) -> bool {
        unsafe {
            let mut result_0 = zeroed();
            check(sys::winesap_variable_requires_grad(
                self.raw(),
                &mut result_0,
            ))
            .expect("the handle is valid");
            result_0
        }
    }

    /// Freezes or thaws the variable.
    pub fn set_requires_grad(&self, value: bool) -> Result<()> {
        unsafe { check(sys::winesap_variable_set_requires_grad(self.raw(), value)) }
    }
}
