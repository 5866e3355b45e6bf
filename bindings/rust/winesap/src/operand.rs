//! What ops take beside tensors.

use std::ptr::null_mut;

use winesap_sys as sys;

use crate::handles::Tensor;

mod sealed {
    pub trait Scalar {
        fn raw_scalar(&self) -> winesap_sys::winesap_scalar;
    }

    pub trait Operand {
        fn raw_operand(&self) -> winesap_sys::winesap_operand;
    }
}

/// A bool, an integer or a float.
pub trait Scalar: sealed::Scalar {}

/// A tensor or a number. A number takes the dtype of the tensor beside it, except that a float makes
/// an integer tensor float32.
pub trait Operand: sealed::Operand {}

macro_rules! numbers {
    ($dtype:ident, $field:ident as $stored:ty: $($number:ty),+) => {$(
        impl Scalar for $number {}
        impl Operand for $number {}

        impl sealed::Scalar for $number {
            fn raw_scalar(&self) -> sys::winesap_scalar {
                sys::winesap_scalar { dtype: sys::$dtype, $field: *self as $stored, ..ZERO }
            }
        }

        impl sealed::Operand for $number {
            fn raw_operand(&self) -> sys::winesap_operand {
                let number = sealed::Scalar::raw_scalar(self);
                sys::winesap_operand { tensor: null_mut(), number }
            }
        }
    )+};
}

const ZERO: sys::winesap_scalar = sys::winesap_scalar {
    dtype: sys::WINESAP_DTYPE_INT64,
    integer: 0,
    real: 0.0,
};

numbers!(WINESAP_DTYPE_BOOL, integer as i64: bool);
numbers!(WINESAP_DTYPE_INT64, integer as i64: i8, i16, i32, i64, isize);
numbers!(WINESAP_DTYPE_UINT64, integer as i64: u8, u16, u32, u64, usize);
numbers!(WINESAP_DTYPE_FLOAT64, real as f64: f32, f64);

impl Operand for Tensor {}
impl Operand for &Tensor {}

impl sealed::Operand for Tensor {
    fn raw_operand(&self) -> sys::winesap_operand {
        sys::winesap_operand {
            tensor: self.raw(),
            number: ZERO,
        }
    }
}

impl sealed::Operand for &Tensor {
    fn raw_operand(&self) -> sys::winesap_operand {
        Tensor::raw_operand(self)
    }
}

/// A height and a width. One number stands for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Size2d {
    /// Along the last axis but one.
    pub height: i64,
    /// Along the last axis.
    pub width: i64,
}

impl From<i64> for Size2d {
    fn from(both: i64) -> Self {
        Self {
            height: both,
            width: both,
        }
    }
}

impl From<(i64, i64)> for Size2d {
    fn from((height, width): (i64, i64)) -> Self {
        Self { height, width }
    }
}
