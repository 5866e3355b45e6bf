// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_open_device(const char* name, winesap_device** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, Device(to_text(name, "name")));
  });
}

winesap_status winesap_default_device(winesap_device** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::default_device());
  });
}

winesap_status winesap_set_default_device(winesap_device* device) {
  return guard(__func__, [&] { winesap::set_default_device(required(device, "device")); });
}

winesap_status winesap_synchronize(winesap_device* device) {
  return guard(__func__, [&] { winesap::synchronize(device_or_default(device)); });
}

winesap_status winesap_memory_stats(winesap_device* device, uint64_t* current_bytes,
                                    uint64_t* peak_bytes) {
  return guard(__func__, [&] {
    clear_result(current_bytes, "current_bytes");
    clear_result(peak_bytes, "peak_bytes");
    const auto [the_current_bytes, the_peak_bytes] =
        winesap::memory_stats(device_or_default(device));
    give(current_bytes, the_current_bytes);
    give(peak_bytes, the_peak_bytes);
  });
}

winesap_status winesap_reset_peak_memory(winesap_device* device) {
  return guard(__func__, [&] { winesap::reset_peak_memory(device_or_default(device)); });
}

winesap_status winesap_memory_budget(winesap_device* device, uint64_t* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::memory_budget(device_or_default(device)));
  });
}

winesap_status winesap_set_memory_limit(const uint64_t* limit_bytes) {
  return guard(__func__, [&] { winesap::set_memory_limit(if_given(limit_bytes)); });
}

winesap_status winesap_set_gentle(bool gentle) {
  return guard(__func__, [&] { winesap::set_gentle(gentle); });
}

winesap_status winesap_reopen_failed_devices(bool* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::reopen_failed_devices());
  });
}

winesap_status winesap_push_device(winesap_device* device) {
  return guard(__func__, [&] { ScopeStack<DeviceScope>::push(required(device, "device")); });
}

winesap_status winesap_pop_device(void) {
  return guard(__func__, [&] { ScopeStack<DeviceScope>::pop(); });
}

winesap_status winesap_push_autocast(winesap_dtype dtype) {
  return guard(__func__, [&] { ScopeStack<AutocastScope>::push(to_dtype(dtype, "dtype")); });
}

winesap_status winesap_pop_autocast(void) {
  return guard(__func__, [&] { ScopeStack<AutocastScope>::pop(); });
}
