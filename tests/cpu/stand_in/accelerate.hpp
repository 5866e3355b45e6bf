/// How a test steers and watches the stand-in for Accelerate.
#pragma once

struct AccelerateStandIn {
  bool is_wrong = false;
  bool is_slow = false;
  int calls = 0;
  /// The calls that a real CBLAS would have refused.
  int bad_calls = 0;
};

extern "C" AccelerateStandIn* accelerate_stand_in();
