//! The types that own a handle of the C ABI.

use std::fmt;
use std::marker::PhantomData;

use winesap_sys as sys;

use crate::nn::Module;

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident $(<$life:lifetime>)?, $raw:ident, $free:ident) => {
        $(#[$doc])*
        pub struct $name$(<$life>)?(*mut sys::$raw, PhantomData<$(&$life)? ()>);

        // SAFETY: winesap.h lets threads share and free any handle, and each closure that the
        // library keeps is `Send` and `Sync`.
        unsafe impl$(<$life>)? Send for $name$(<$life>)? {}
        unsafe impl$(<$life>)? Sync for $name$(<$life>)? {}

        impl$(<$life>)? $name$(<$life>)? {
            /// `raw` must be a handle that nothing else will free.
            pub(crate) unsafe fn from_raw(raw: *mut sys::$raw) -> Self {
                Self(raw, PhantomData)
            }

            pub(crate) fn raw(&self) -> *mut sys::$raw {
                self.0
            }
        }

        impl$(<$life>)? Drop for $name$(<$life>)? {
            fn drop(&mut self) {
                unsafe { sys::$free(self.0) }
            }
        }
    };
}

macro_rules! opaque_handle {
    ($(#[$doc:meta])* $name:ident $(<$life:lifetime>)?, $raw:ident, $free:ident) => {
        handle!($(#[$doc])* $name$(<$life>)?, $raw, $free);

        impl$(<$life>)? fmt::Debug for $name$(<$life>)? {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

macro_rules! module_handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(Registry);

        impl $name {
            pub(crate) unsafe fn from_raw(raw: *mut sys::winesap_module) -> Self {
                Self(unsafe { Registry::from_raw(raw) })
            }

            pub(crate) fn raw(&self) -> *mut sys::winesap_module {
                self.0.raw()
            }
        }

        impl Module for $name {
            fn registry(&self) -> &Registry {
                &self.0
            }
        }
    };
}

handle! {
    /// An immutable array on a device. The work behind it runs when it is read. A clone is cheap.
    Tensor, winesap_tensor, winesap_tensor_free
}
opaque_handle! {
    /// A tensor that can be replaced: a weight, a running mean or a counter. Clones share it.
    Variable, winesap_variable, winesap_variable_free
}
opaque_handle! {
    /// A function that is traced once for each set of argument shapes, and replayed from then on.
    ///
    /// ```
    /// use winesap::{Tensor, Variable, compile};
    ///
    /// let total = Variable::new(&Tensor::scalar(0)?)?;
    /// let add = compile(|x| total.assign(&(total.value()? + &x[0])?).map(|()| vec![]))?;
    /// add.call([&Tensor::scalar(2)?])?;
    /// add.call([&Tensor::scalar(3)?])?;
    /// assert_eq!(total.value()?.item::<i32>()?, 5);
    /// # Ok::<(), winesap::Error>(())
    /// ```
    ///
    /// It cannot outlive what its closure borrows:
    ///
    /// ```compile_fail,E0505
    /// let constant = winesap::ones(&[1])?;
    /// let compiled = winesap::compile(|_| Ok(vec![constant.clone()]))?;
    /// drop(constant);
    /// compiled.call([])?;
    /// # Ok::<(), winesap::Error>(())
    /// ```
    Compiled<'f>, winesap_compiled, winesap_compiled_free
}
opaque_handle! {
    /// A seed and a count of draws.
    Generator, winesap_generator, winesap_generator_free
}
opaque_handle! {
    /// The named parameters, buffers and children of a [`Module`], and its mode.
    Registry, winesap_module, winesap_module_free
}
opaque_handle! {
    /// The rule and the state that update parameters from their gradients.
    Optimizer, winesap_optimizer, winesap_optimizer_free
}
opaque_handle! {
    /// Sets an optimizer's learning rate from a count of steps.
    Scheduler, winesap_scheduler, winesap_scheduler_free
}
opaque_handle! {
    /// Lowers an optimizer's learning rate when a metric stalls.
    PlateauScheduler, winesap_plateau, winesap_plateau_free
}
opaque_handle! {
    /// Samples, and the transforms that a batch of them goes through.
    Dataset, winesap_dataset, winesap_dataset_free
}
opaque_handle! {
    /// A place in the batches of a data set.
    Loader, winesap_loader, winesap_loader_free
}

module_handle! {
    /// One of the library's own layers, such as a dense layer or a convolution.
    Builtin
}
module_handle! {
    /// An RNN, an LSTM or a GRU.
    Recurrent
}
module_handle! {
    /// Attention with its projections.
    MultiheadAttention
}
module_handle! {
    /// Self-attention and a feed-forward network.
    TransformerEncoderLayer
}
module_handle! {
    /// Self-attention, attention to a memory, and a feed-forward network.
    TransformerDecoderLayer
}
