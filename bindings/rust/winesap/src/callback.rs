//! Closures as functions of the C ABI. No panic unwinds through native code.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;

use winesap_sys as sys;

use crate::error::{Error, ErrorKind, Result, check};
use crate::handles::Tensor;
use crate::marshal::view;

type Closure<'a> = Box<dyn Fn(&[Tensor]) -> Result<Vec<Tensor>> + 'a>;

thread_local! {
    /// A closure's panic, which waits here while the library returns.
    static PANIC: Cell<Option<Box<dyn Any + Send>>> = const { Cell::new(None) };
}

/// Goes on with the panic that made the last call fail, if one did.
pub(crate) fn resume_panic() {
    if let Ok(Some(payload)) = PANIC.try_with(Cell::take) {
        resume_unwind(payload);
    }
}

/// The library may keep the closure beyond this handle. Whoever passes it to a function that does
/// must ask for `Send`, `Sync`, and a lifetime that covers what keeps it.
pub(crate) struct Callback<'a>(*mut sys::winesap_function, PhantomData<Closure<'a>>);

impl<'a> Callback<'a> {
    pub(crate) fn new(closure: impl Fn(&[Tensor]) -> Result<Vec<Tensor>> + 'a) -> Result<Self> {
        let context = Box::into_raw(Box::<Closure<'a>>::new(Box::new(closure)));
        let mut raw = null_mut();
        check(unsafe {
            sys::winesap_function_new(Some(invoke), context.cast(), Some(release), &mut raw)
        })?;
        Ok(Self(raw, PhantomData))
    }

    pub(crate) fn raw(&self) -> *mut sys::winesap_function {
        self.0
    }
}

impl Drop for Callback<'_> {
    fn drop(&mut self) {
        unsafe { sys::winesap_function_free(self.0) }
    }
}

unsafe extern "C" fn invoke(
    context: *mut c_void,
    inputs: *const *mut sys::winesap_tensor,
    count: usize,
    results: *mut sys::winesap_tensors,
) -> sys::winesap_status {
    let call = || unsafe {
        let closure = &*context.cast::<Closure<'_>>();
        let inputs: Vec<_> = view(inputs, count)
            .iter()
            .map(|raw| Tensor::share(*raw))
            .collect();
        closure(&inputs)?
            .iter()
            .try_for_each(|result| check(sys::winesap_tensors_append(results, result.raw())))
    };
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => sys::WINESAP_OK,
        Ok(Err(error)) => error.record(),
        Err(payload) => {
            // If the thread is ending, the caller gets the error alone.
            let _ = PANIC.try_with(|waiting| waiting.set(Some(payload)));
            Error::new(ErrorKind::Callback, "a closure panicked").record()
        }
    }
}

unsafe extern "C" fn release(context: *mut c_void) {
    let closure = unsafe { Box::from_raw(context.cast::<Closure<'_>>()) };
    // The panic hook has reported it, and the native destructor that called this cannot fail.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(closure)));
}
