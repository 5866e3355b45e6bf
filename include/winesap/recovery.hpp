/// Going on after the system has killed a GPU's work, or the GPU was lost.
#pragma once

namespace winesap {

/// Opens anew each GPU whose work has failed, with shorter submissions, and says whether there was
/// one. Devices and compiled functions stay valid. The tensors that were on it are lost, and throw
/// DeviceError when used: make the data again, seed the generator, and load a checkpoint.
bool reopen_failed_devices();

}  // namespace winesap
