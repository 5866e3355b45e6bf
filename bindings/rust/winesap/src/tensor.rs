//! Making tensors and variables, and reading them.

use std::collections::BTreeMap;
use std::fmt;
use std::ptr::{null, null_mut};

use winesap_sys as sys;

use crate::DType;
use crate::error::{Error, ErrorKind, Result, check};
use crate::handles::{Tensor, Variable};
use crate::marshal::view;

/// Tensors under PyTorch's dotted names, such as "0.weight".
pub type StateDict = BTreeMap<String, Tensor>;

mod sealed {
    pub trait Element {}
}

/// A type that tensors are made from and read as.
pub trait Element: sealed::Element + Copy + Default {
    /// The dtype that holds it.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($element:ty: $dtype:ident),+) => {$(
        impl sealed::Element for $element {}
        impl Element for $element {
            const DTYPE: DType = DType::$dtype;
        }
    )+};
}

elements!(bool: Bool, f32: Float32, f64: Float64);
elements!(i8: Int8, i16: Int16, i32: Int32, i64: Int64);
elements!(u8: UInt8, u16: UInt16, u32: UInt32, u64: UInt64);

impl Tensor {
    /// Copies row-major elements to the default device.
    pub fn from_slice<T: Element>(elements: &[T], shape: &[i64]) -> Result<Self> {
        let mut made = null_mut();
        unsafe {
            check(sys::winesap_tensor_new(
                elements.as_ptr().cast(),
                size_of_val(elements),
                shape.as_ptr(),
                shape.len(),
                T::DTYPE as i32,
                &mut made,
            ))?;
            Ok(Self::from_raw(made))
        }
    }

    /// A tensor with no axes, on the default device.
    pub fn scalar<T: Element>(value: T) -> Result<Self> {
        Self::from_slice(&[value], &[])
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[i64] {
        let (mut lengths, mut count) = (null(), 0);
        unsafe {
            check(sys::winesap_tensor_shape(
                self.raw(),
                &mut lengths,
                &mut count,
            ))
            .expect("the handle is valid");
            view(lengths, count)
        }
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.shape().iter().map(|length| *length as usize).product()
    }

    /// Runs the pending work, waits, and copies all the row-major elements, converted to `T`.
    pub fn copy_to<T: Element>(&self, destination: &mut [T]) -> Result<()> {
        let size_bytes = size_of_val(destination);
        let start = destination.as_mut_ptr().cast();
        check(unsafe { sys::winesap_tensor_read(self.raw(), T::DTYPE as i32, start, size_bytes) })
    }

    /// Runs the pending work, waits, and reads the row-major elements, converted to `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        // A lazy tensor can be far larger than memory, and that must not abort the process.
        elements.try_reserve_exact(self.size()).map_err(|_| {
            Error::new(
                ErrorKind::Memory,
                format!("to_vec: {self:?} does not fit in memory"),
            )
        })?;
        elements.resize(self.size(), T::default());
        self.copy_to(&mut elements)?;
        Ok(elements)
    }

    /// Runs the pending work, waits, and reads the only element, converted to `T`.
    pub fn item<T: Element>(&self) -> Result<T> {
        if self.size() != 1 {
            let message = format!("item: {self:?} does not have one element; use to_vec");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        Ok(self.to_vec()?[0])
    }

    /// Another handle to a tensor that stays somebody else's.
    pub(crate) unsafe fn share(borrowed: *mut sys::winesap_tensor) -> Self {
        let mut copy = null_mut();
        unsafe {
            check(sys::winesap_tensor_clone(borrowed, &mut copy)).expect("the handle is valid");
            Self::from_raw(copy)
        }
    }
}

impl Clone for Tensor {
    fn clone(&self) -> Self {
        unsafe { Self::share(self.raw()) }
    }
}

/// Shows the dtype, the shape and the device, and reads nothing.
impl fmt::Debug for Tensor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{:?}{:?} on {}",
            self.dtype(),
            self.shape(),
            self.device()
        )
    }
}

impl Variable {
    /// A variable with the shape, the dtype and the device of its first value.
    pub fn new(initial: &Tensor) -> Result<Self> {
        let mut made = null_mut();
        unsafe {
            check(sys::winesap_variable_new(initial.raw(), &mut made))?;
            Ok(Self::from_raw(made))
        }
    }
}

impl Clone for Variable {
    fn clone(&self) -> Self {
        let mut copy = null_mut();
        unsafe {
            check(sys::winesap_variable_clone(self.raw(), &mut copy)).expect("the handle is valid");
            Self::from_raw(copy)
        }
    }
}
