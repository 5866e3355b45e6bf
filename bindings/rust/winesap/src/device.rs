//! Devices, and the settings that a thread holds for a while.

use std::fmt;
use std::mem::zeroed;

use winesap_sys as sys;

use crate::error::{Result, check};
use crate::marshal::read_text;
use crate::{DType, DeviceKind};

/// What is known of a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What [`open_device`](crate::open_device) takes, such as "vulkan:0".
    pub id: String,
    /// The maker's name for the chip.
    pub name: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// The driver and its version, or the CPU's instruction set and threads.
    pub driver: String,
}

fn describe(fill: impl Fn(&mut sys::winesap_device_info) -> i32) -> Result<DeviceInfo> {
    unsafe {
        let mut info = zeroed();
        check(fill(&mut info))?;
        Ok(DeviceInfo {
            id: read_text(info.id),
            name: read_text(info.name),
            kind: DeviceKind::from_raw(info.kind),
            memory_bytes: info.memory_bytes,
            driver: read_text(info.driver),
        })
    }
}

/// Every device that can run work here. The CPU is always among them.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    let mut count = 0;
    check(unsafe { sys::winesap_device_count(&mut count) })?;
    (0..count)
        .map(|at| describe(|info| unsafe { sys::winesap_device_info_at(at, info) }))
        .collect()
}

/// An open device, which lasts as long as the process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Device(*mut sys::winesap_device);

// SAFETY: a device is never freed, and winesap.h lets threads share it.
unsafe impl Send for Device {}
unsafe impl Sync for Device {}

impl Device {
    pub(crate) unsafe fn from_raw(raw: *mut sys::winesap_device) -> Self {
        Self(raw)
    }

    pub(crate) fn raw(self) -> *mut sys::winesap_device {
        self.0
    }

    /// Its name, kind and memory.
    pub fn info(self) -> DeviceInfo {
        describe(|info| unsafe { sys::winesap_device_info_of(self.0, info) })
            .expect("the handle is valid")
    }

    /// Calls `body` with this as the thread's default device, where new tensors and layers go.
    ///
    /// ```
    /// let cpu = winesap::open_device("cpu")?;
    /// assert_eq!(cpu.scope(|| winesap::zeros(&[2]))?.device(), cpu);
    /// # Ok::<(), winesap::Error>(())
    /// ```
    pub fn scope<T>(self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        check(unsafe { sys::winesap_push_device(self.0) })?;
        let _pushed = PopOnDrop(sys::winesap_pop_device);
        body()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.info().id)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Calls `body` with this thread's matmuls and convolutions computed in `dtype`.
pub fn autocast<T>(dtype: DType, body: impl FnOnce() -> Result<T>) -> Result<T> {
    check(unsafe { sys::winesap_push_autocast(dtype as i32) })?;
    let _pushed = PopOnDrop(sys::winesap_pop_autocast);
    body()
}

struct PopOnDrop(unsafe extern "C" fn() -> sys::winesap_status);

impl Drop for PopOnDrop {
    fn drop(&mut self) {
        // It cannot fail, as the push came first.
        unsafe { self.0() };
    }
}
