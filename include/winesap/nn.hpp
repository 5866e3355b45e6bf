/// The parts of neural networks, with PyTorch's names, arguments and weight layouts.
#pragma once

#include "winesap/nn/activations.hpp"
#include "winesap/nn/attention.hpp"
#include "winesap/nn/distances.hpp"
#include "winesap/nn/functional.hpp"
#include "winesap/nn/init.hpp"
#include "winesap/nn/layers.hpp"
#include "winesap/nn/likelihoods.hpp"
#include "winesap/nn/lora.hpp"
#include "winesap/nn/losses.hpp"
#include "winesap/nn/module.hpp"
#include "winesap/nn/normalization.hpp"
#include "winesap/nn/recurrent.hpp"
#include "winesap/nn/spatial.hpp"
#include "winesap/nn/transformer.hpp"
