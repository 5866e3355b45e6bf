// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "handles.hpp"

void winesap_tensor_free(winesap_tensor* self) { delete self; }
void winesap_variable_free(winesap_variable* self) { delete self; }
void winesap_generator_free(winesap_generator* self) { delete self; }
void winesap_function_free(winesap_function* self) { delete self; }
void winesap_compiled_free(winesap_compiled* self) { delete self; }
void winesap_module_free(winesap_module* self) { delete self; }
void winesap_optimizer_free(winesap_optimizer* self) { delete self; }
void winesap_scheduler_free(winesap_scheduler* self) { delete self; }
void winesap_plateau_free(winesap_plateau* self) { delete self; }
void winesap_dataset_free(winesap_dataset* self) { delete self; }
void winesap_loader_free(winesap_loader* self) { delete self; }
