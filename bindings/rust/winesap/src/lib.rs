//! Trains neural networks on Mac GPUs, Vulkan GPUs and CPUs.
//!
//! A [`Tensor`] is immutable and lazy: work runs when a result is read. Whatever can fail gives a
//! [`Result`], operators too.
//!
//! ```
//! use winesap::{Tensor, grad};
//!
//! let x = Tensor::from_slice(&[1.0f32, -2.0], &[2])?;
//! let gradients = grad(|x| (&x[0] * &x[0])?.sum_all(), [&x])?;
//! assert_eq!(gradients[0].to_vec::<f32>()?, [2.0, -4.0]);
//! # Ok::<(), winesap::Error>(())
//! ```
//!
//! A function `name` takes the required arguments. If there are optional ones, `name_with` also
//! takes the only one, or a struct of them.
//!
//! ```
//! use winesap::{Conv2dOptions, conv2d_with, ones};
//!
//! let options = Conv2dOptions { stride: 2.into(), ..Default::default() };
//! let output = conv2d_with(&ones(&[1, 3, 9, 9])?, &ones(&[8, 3, 3, 3])?, options)?;
//! assert_eq!(output.shape(), [1, 8, 4, 4]);
//! # Ok::<(), winesap::Error>(())
//! ```
//!
//! A panic in a closure does not unwind through the library. It is caught, the library returns,
//! and the panic goes on from the call that was given the closure.
#![warn(missing_docs)]

mod callback;
mod device;
mod error;
mod generated;
mod glue;
mod handles;
mod marshal;
mod operand;
mod operators;
mod tensor;

pub mod data;
pub mod nn;
pub mod train;

pub use device::{Device, DeviceInfo, autocast, devices};
pub use error::{Error, ErrorKind, Result};
pub use generated::enums::*;
pub use generated::in_ops::*;
pub use handles::{Compiled, Tensor, Variable};
pub use operand::{Operand, Scalar, Size2d};
pub use tensor::{Element, StateDict};

/// The release of the native library, such as "0.1.0".
pub fn version() -> String {
    unsafe { marshal::read_text(winesap_sys::winesap_version()) }
}

/// Optimizers, and the clipping of gradients.
///
/// ```
/// use winesap::{Tensor, Variable, optim};
///
/// let weight = Variable::new(&Tensor::scalar(3.0f32)?)?;
/// let options = optim::SgdOptions { lr: 0.25, ..Default::default() };
/// optim::sgd_with([&weight], options)?.step(|| weight.value()?.square())?;
/// assert_eq!(weight.value()?.item::<f32>()?, 1.5);
/// # Ok::<(), winesap::Error>(())
/// ```
pub mod optim {
    pub use crate::generated::in_optim::*;
    pub use crate::handles::Optimizer;

    /// Learning-rate schedules, with PyTorch's names and values.
    pub mod lr_scheduler {
        pub use crate::generated::in_lr_scheduler::*;
        pub use crate::handles::{PlateauScheduler, Scheduler};
    }
}

/// Random numbers. A compiled function draws fresh ones on each call.
pub mod random {
    pub use crate::generated::in_random::*;
    pub use crate::handles::Generator;
}

/// Files of named tensors.
pub mod safetensors {
    pub use crate::generated::in_safetensors::*;
}

/// NumPy's files.
pub mod npy {
    pub use crate::generated::in_npy::*;
}
