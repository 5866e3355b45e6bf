#include "winesap.h"

const char* winesap_version() { return WINESAP_VERSION; }
int32_t winesap_abi_version() { return WINESAP_ABI_VERSION; }
