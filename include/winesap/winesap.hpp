/// All of Winesap's C++ interface.
#pragma once

#include "winesap/autodiff.hpp"
#include "winesap/compile.hpp"
#include "winesap/data.hpp"
#include "winesap/device.hpp"
#include "winesap/dtype.hpp"
#include "winesap/error.hpp"
#include "winesap/nn.hpp"
#include "winesap/npy.hpp"
#include "winesap/ops.hpp"
#include "winesap/optim.hpp"
#include "winesap/profile.hpp"
#include "winesap/random.hpp"
#include "winesap/safetensors.hpp"
#include "winesap/tensor.hpp"
#include "winesap/train.hpp"
#include "winesap/variable.hpp"
