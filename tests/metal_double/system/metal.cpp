/// Stands in for Metal.framework.
#include "metal_double/system/exports.hpp"

DOUBLE_EXPORT void* MTLCreateSystemDefaultDevice() { return metal_double_default_device(); }
DOUBLE_EXPORT void* MTLCopyAllDevices() { return metal_double_all_devices(); }
