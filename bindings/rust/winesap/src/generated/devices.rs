// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use crate::glue::*;

/// Opens "auto", "gpu", "cpu", "metal", "vulkan", or a numbered one such as "vulkan:1".
pub fn open_device(name: &str) -> Result<Device> {
    let name = c_text(name.as_bytes())?;
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_open_device(name.as_ptr(), &mut result_0))?;
        Ok(Device::from_raw(result_0))
    }
}

/// Where new tensors go: the device of this thread's innermost scope, else the one given to
/// `set_default_device`, else the one that `WINESAP_DEVICE` names, else "auto".
pub fn default_device() -> Result<Device> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_default_device(&mut result_0))?;
        Ok(Device::from_raw(result_0))
    }
}

/// Sets the default device of every thread.
pub fn set_default_device(device: Device) -> Result<()> {
    unsafe { check(sys::winesap_set_default_device(device.raw())) }
}

/// Waits for all the work that has been started on a device, and reports its errors.
/// `synchronize_with` also takes `device`.
pub fn synchronize() -> Result<()> {
    synchronize_with(None)
}

/// Waits for all the work that has been started on a device, and reports its errors.
pub fn synchronize_with(device: Option<Device>) -> Result<()> {
    unsafe {
        check(sys::winesap_synchronize(
            device.map_or(null_mut(), Device::raw),
        ))
    }
}

/// The bytes that tensors and running programs hold on a device: now, and at their most.
/// `memory_stats_with` also takes `device`.
pub fn memory_stats() -> Result<(u64, u64)> {
    memory_stats_with(None)
}

/// The bytes that tensors and running programs hold on a device: now, and at their most.
pub fn memory_stats_with(device: Option<Device>) -> Result<(u64, u64)> {
    unsafe {
        let mut current_bytes_0 = zeroed();
        let mut peak_bytes_0 = zeroed();
        check(sys::winesap_memory_stats(
            device.map_or(null_mut(), Device::raw),
            &mut current_bytes_0,
            &mut peak_bytes_0,
        ))?;
        Ok((current_bytes_0, peak_bytes_0))
    }
}

/// Starts the peak of `memory_stats` anew. `reset_peak_memory_with` also takes `device`.
pub fn reset_peak_memory() -> Result<()> {
    reset_peak_memory_with(None)
}

/// Starts the peak of `memory_stats` anew.
pub fn reset_peak_memory_with(device: Option<Device>) -> Result<()> {
    unsafe {
        check(sys::winesap_reset_peak_memory(
            device.map_or(null_mut(), Device::raw),
        ))
    }
}

/// The most bytes that tensors and running programs may hold on a device.
/// `memory_budget_with` also takes `device`.
pub fn memory_budget() -> Result<u64> {
    memory_budget_with(None)
}

/// The most bytes that tensors and running programs may hold on a device.
pub fn memory_budget_with(device: Option<Device>) -> Result<u64> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_memory_budget(
            device.map_or(null_mut(), Device::raw),
            &mut result_0,
        ))?;
        Ok(result_0)
    }
}

/// Sets the budget of each device, in place of `WINESAP_MEMORY_LIMIT`. Nothing means no
/// limit.
pub fn set_memory_limit(limit_bytes: Option<u64>) -> Result<()> {
    unsafe { check(sys::winesap_set_memory_limit(pointer_to(&limit_bytes))) }
}

/// On, devices rest for as long as they have worked, so that the machine stays cool.
pub fn set_gentle(gentle: bool) -> Result<()> {
    unsafe { check(sys::winesap_set_gentle(gentle)) }
}

/// Opens anew each GPU whose work has failed, and says whether there was one. Its tensors are
/// lost.
pub fn reopen_failed_devices() -> Result<bool> {
    unsafe {
        let mut result_0 = zeroed();
        check(sys::winesap_reopen_failed_devices(&mut result_0))?;
        Ok(result_0)
    }
}
