/// Every op on tensors.
#pragma once

#include "winesap/ops/autocast.hpp"
#include "winesap/ops/creation.hpp"
#include "winesap/ops/einsum.hpp"
#include "winesap/ops/elementwise.hpp"
#include "winesap/ops/indexing.hpp"
#include "winesap/ops/math.hpp"
#include "winesap/ops/ordering.hpp"
#include "winesap/ops/products.hpp"
#include "winesap/ops/reductions.hpp"
#include "winesap/ops/spatial.hpp"
#include "winesap/ops/views.hpp"
