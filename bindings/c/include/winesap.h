// Written by scripts/write_bindings.py from bindings/api. Do not edit.

/// Winesap's C interface. It needs C99. A function that has been released never changes or goes.
///
/// Errors. A function that can fail returns a status, and `winesap_last_error` has the message. No
/// exception leaves the library. Work is lazy, so a bad index or a device's fault is reported by
/// a later read. Results come last, through pointers, and a failure leaves them NULL or zero.
///
/// Ownership. Arguments are borrowed for the call, and may be freed straight after it, whatever was
/// made from them. The caller owns each result, and gives it to the `_free` function of its type,
/// which also takes NULL. A device is never freed. No pointer may be NULL unless its comment says
/// so, or it points to a list with a count of 0. Text is UTF-8.
///
/// Threads. Any handle may be used by several threads at once, and freed by any thread once no call
/// uses it. A callback runs on the thread that made the call. Other threads' calls may wait for it
/// meanwhile, so it must not wait for them.
#ifndef WINESAP_H
#define WINESAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WINESAP_API __attribute__((visibility("default")))

/// What `winesap_abi_version` gives in the library that this header came with.
#define WINESAP_ABI_VERSION 2

/// The outcome of a call. A later version may add kinds of failure.
typedef int32_t winesap_status;
enum {
  WINESAP_OK = 0,
  /// A mistake of the caller that has no kind of its own.
  WINESAP_USAGE_ERROR = 1,
  /// Shapes or axes that do not fit an op.
  WINESAP_SHAPE_ERROR = 2,
  /// A dtype that an op or a device does not take.
  WINESAP_TYPE_ERROR = 3,
  /// An index or a label out of range.
  WINESAP_INDEX_ERROR = 4,
  /// A file that is missing, cut off or not in the expected format.
  WINESAP_DATA_ERROR = 5,
  /// A device or its driver failed.
  WINESAP_DEVICE_ERROR = 6,
  /// There is too little memory for a request.
  WINESAP_MEMORY_ERROR = 7,
  /// A callback failed for a reason of its own.
  WINESAP_CALLBACK_ERROR = 8,
  /// A fault in Winesap itself.
  WINESAP_INTERNAL_ERROR = 9,
};

/// The type of a tensor's elements.
typedef int32_t winesap_dtype;
enum {
  WINESAP_DTYPE_BOOL = 0,
  WINESAP_DTYPE_INT8 = 1,
  WINESAP_DTYPE_INT16 = 2,
  WINESAP_DTYPE_INT32 = 3,
  WINESAP_DTYPE_INT64 = 4,
  WINESAP_DTYPE_UINT8 = 5,
  WINESAP_DTYPE_UINT16 = 6,
  WINESAP_DTYPE_UINT32 = 7,
  WINESAP_DTYPE_UINT64 = 8,
  WINESAP_DTYPE_FLOAT16 = 9,
  WINESAP_DTYPE_BFLOAT16 = 10,
  WINESAP_DTYPE_FLOAT32 = 11,
  WINESAP_DTYPE_FLOAT64 = 12,
};

/// What sort of hardware a device is.
typedef int32_t winesap_device_kind;
enum {
  WINESAP_DEVICE_KIND_CPU = 0,
  WINESAP_DEVICE_KIND_INTEGRATED = 1,
  WINESAP_DEVICE_KIND_DISCRETE = 2,
  WINESAP_DEVICE_KIND_SOFTWARE = 3,
};

/// How the losses of single elements become the result.
typedef int32_t winesap_reduction;
enum {
  WINESAP_REDUCTION_NONE = 0,
  WINESAP_REDUCTION_MEAN = 1,
  WINESAP_REDUCTION_SUM = 2,
};

/// Whether GELU is exact, or approximated with tanh.
typedef int32_t winesap_gelu_approximation;
enum {
  WINESAP_GELU_APPROXIMATION_NONE = 0,
  WINESAP_GELU_APPROXIMATION_TANH = 1,
};

/// How values between samples are found.
typedef int32_t winesap_interpolation;
enum {
  WINESAP_INTERPOLATION_NEAREST = 0,
  WINESAP_INTERPOLATION_NEAREST_EXACT = 1,
  WINESAP_INTERPOLATION_LINEAR = 2,
  WINESAP_INTERPOLATION_CUBIC = 3,
};

/// Which of a tensor's own elements fill its padding.
typedef int32_t winesap_border;
enum {
  WINESAP_BORDER_REFLECT = 0,
  WINESAP_BORDER_REPLICATE = 1,
  WINESAP_BORDER_CIRCULAR = 2,
};

/// The cell of a recurrent network.
typedef int32_t winesap_rnn_mode;
enum {
  WINESAP_RNN_MODE_TANH = 0,
  WINESAP_RNN_MODE_RELU = 1,
  WINESAP_RNN_MODE_LSTM = 2,
  WINESAP_RNN_MODE_GRU = 3,
};

/// Which side of a weight an initializer keeps the variance of.
typedef int32_t winesap_fan;
enum {
  WINESAP_FAN_IN = 0,
  WINESAP_FAN_OUT = 1,
};

/// The curve between two learning rates.
typedef int32_t winesap_anneal_strategy;
enum {
  WINESAP_ANNEAL_STRATEGY_COS = 0,
  WINESAP_ANNEAL_STRATEGY_LINEAR = 1,
};

/// The filter of an antialiased resizing.
typedef int32_t winesap_resize_filter;
enum {
  WINESAP_RESIZE_FILTER_TRIANGLE = 0,
  WINESAP_RESIZE_FILTER_CATMULL_ROM = 1,
  WINESAP_RESIZE_FILTER_LANCZOS3 = 2,
  WINESAP_RESIZE_FILTER_LANCZOS5 = 3,
};

/// What a grid reads beyond its input.
typedef int32_t winesap_grid_padding;
enum {
  WINESAP_GRID_PADDING_ZEROS = 0,
  WINESAP_GRID_PADDING_BORDER = 1,
  WINESAP_GRID_PADDING_REFLECTION = 2,
};

/// An open device. It lasts as long as the process, and has only one handle.
typedef struct winesap_device winesap_device;

/// An immutable array on a device. The work behind it runs when it is read.
typedef struct winesap_tensor winesap_tensor;
WINESAP_API void winesap_tensor_free(winesap_tensor* self);

/// A tensor that can be replaced: a parameter, a running mean or a counter.
typedef struct winesap_variable winesap_variable;
WINESAP_API void winesap_variable_free(winesap_variable* self);

/// A seed and a count of draws.
typedef struct winesap_generator winesap_generator;
WINESAP_API void winesap_generator_free(winesap_generator* self);

/// A callback with its context.
typedef struct winesap_function winesap_function;
WINESAP_API void winesap_function_free(winesap_function* self);

/// A function that is traced once and replayed.
typedef struct winesap_compiled winesap_compiled;
WINESAP_API void winesap_compiled_free(winesap_compiled* self);

/// A tree of named variables, and most often a layer that computes with them.
typedef struct winesap_module winesap_module;
WINESAP_API void winesap_module_free(winesap_module* self);

/// The rule and the state that update parameters from their gradients.
typedef struct winesap_optimizer winesap_optimizer;
WINESAP_API void winesap_optimizer_free(winesap_optimizer* self);

/// Sets an optimizer's learning rate from a count of steps.
typedef struct winesap_scheduler winesap_scheduler;
WINESAP_API void winesap_scheduler_free(winesap_scheduler* self);

/// Lowers an optimizer's learning rate when a metric stalls.
typedef struct winesap_plateau winesap_plateau;
WINESAP_API void winesap_plateau_free(winesap_plateau* self);

/// Samples, and the transforms that a batch of them goes through.
typedef struct winesap_dataset winesap_dataset;
WINESAP_API void winesap_dataset_free(winesap_dataset* self);

/// A place in the batches of a data set.
typedef struct winesap_loader winesap_loader;
WINESAP_API void winesap_loader_free(winesap_loader* self);

/// A list of tensors. To keep an item beyond the list, put NULL in its place.
typedef struct winesap_tensors {
  winesap_tensor** items;
  size_t count;
} winesap_tensors;

/// A list of variables. To keep an item beyond the list, put NULL in its place.
typedef struct winesap_variables {
  winesap_variable** items;
  size_t count;
} winesap_variables;

/// A list of names.
typedef struct winesap_texts {
  const char** items;
  size_t count;
} winesap_texts;

/// One number. A `dtype` of float64 means `real`. Bool, int64 and uint64 mean `integer`.
typedef struct winesap_scalar {
  winesap_dtype dtype;
  int64_t integer;
  double real;
} winesap_scalar;

/// A tensor or, if that is NULL, a number. A number takes the dtype of the tensor beside it, except
/// that a real number makes an integer tensor float32.
typedef struct winesap_operand {
  winesap_tensor* tensor;
  winesap_scalar number;
} winesap_operand;

/// A height and a width.
typedef struct winesap_size2d {
  int64_t height;
  int64_t width;
} winesap_size2d;

/// What is known of a device. Its text lasts as long as the process.
typedef struct winesap_device_info {
  /// What `winesap_open_device` takes, such as "vulkan:0".
  const char* id;
  /// The maker's name for the chip.
  const char* name;
  /// The driver and its version, or the CPU's instruction set and threads.
  const char* driver;
  uint64_t memory_bytes;
  winesap_device_kind kind;
} winesap_device_info;

static inline winesap_scalar winesap_real(double value) {
  const winesap_scalar scalar = {WINESAP_DTYPE_FLOAT64, 0, value};
  return scalar;
}

static inline winesap_scalar winesap_integer(int64_t value) {
  const winesap_scalar scalar = {WINESAP_DTYPE_INT64, value, 0};
  return scalar;
}

static inline winesap_operand winesap_number_operand(winesap_scalar number) {
  const winesap_operand operand = {NULL, number};
  return operand;
}

static inline winesap_operand winesap_tensor_operand(winesap_tensor* tensor) {
  // With no such dtype, a tensor that is NULL cannot pass for a number.
  const winesap_operand operand = {tensor, {-1, 0, 0}};
  return operand;
}

/// Computes tensors from the borrowed `inputs`, and adds each to `results` by
/// `winesap_tensors_append`. To fail, it returns the status of a call that failed, or that of
/// `winesap_fail`. It must not throw or jump out.
typedef winesap_status (*winesap_callback)(void* context, winesap_tensor* const* inputs,
                                           size_t inputs_count, winesap_tensors* results);
/// Frees the context of a callback.
typedef void (*winesap_release)(void* context);

/// The release, such as "0.1.0".
WINESAP_API const char* winesap_version(void);

/// A number that grows when a release adds functions. The library has all that this header declares
/// if it is at least WINESAP_ABI_VERSION.
WINESAP_API int32_t winesap_abi_version(void);

/// The message of this thread's last failure. It is valid until the thread's next call.
WINESAP_API const char* winesap_last_error(void);

/// Records `message` as this thread's last failure, and returns `status`. It is for callbacks.
WINESAP_API winesap_status winesap_fail(winesap_status status, const char* message);

/// Wraps a callback. Whatever is made from the function keeps it alive. `release` may be NULL.
/// Otherwise it is called once, on any thread, when the last user is gone or when this call fails.
WINESAP_API winesap_status winesap_function_new(winesap_callback callback, void* context,
                                                winesap_release release, winesap_function** result);

/// Adds another handle to `tensor` to a list that is zeroed or that the library made.
WINESAP_API winesap_status winesap_tensors_append(winesap_tensors* list, winesap_tensor* tensor);

/// Frees a list's items, and leaves it empty.
WINESAP_API void winesap_tensors_free(winesap_tensors* list);
/// Frees a list's items, and leaves it empty.
WINESAP_API void winesap_variables_free(winesap_variables* list);
/// Frees a list's items, and leaves it empty.
WINESAP_API void winesap_texts_free(winesap_texts* list);
/// Frees text that was a result.
WINESAP_API void winesap_text_free(const char* text);

/// How many devices can run work here. The CPU is always among them.
WINESAP_API winesap_status winesap_device_count(size_t* result);

/// Describes one of those devices, and does not open it.
WINESAP_API winesap_status winesap_device_info_at(size_t position, winesap_device_info* result);

/// Describes an open device.
WINESAP_API winesap_status winesap_device_info_of(winesap_device* device,
                                                  winesap_device_info* result);

/// Copies row-major elements to the default device.
WINESAP_API winesap_status winesap_tensor_new(const void* elements, size_t size_bytes,
                                              const int64_t* shape, size_t shape_count,
                                              winesap_dtype dtype, winesap_tensor** result);

/// The length of each axis. The array belongs to the handle.
WINESAP_API winesap_status winesap_tensor_shape(winesap_tensor* self, const int64_t** shape,
                                                size_t* shape_count);

/// Runs the pending work, waits, and copies the row-major elements out, converted to `dtype`.
/// `size_bytes` must be exactly their size.
WINESAP_API winesap_status winesap_tensor_read(winesap_tensor* self, winesap_dtype dtype,
                                               void* destination, size_t size_bytes);

// ---- Activations ----

/// PyTorch's activation `relu`.
WINESAP_API winesap_status winesap_relu(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `relu6`.
WINESAP_API winesap_status winesap_relu6(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `sigmoid`.
WINESAP_API winesap_status winesap_sigmoid(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `silu`.
WINESAP_API winesap_status winesap_silu(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `selu`.
WINESAP_API winesap_status winesap_selu(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `mish`.
WINESAP_API winesap_status winesap_mish(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `logsigmoid`.
WINESAP_API winesap_status winesap_logsigmoid(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `softsign`.
WINESAP_API winesap_status winesap_softsign(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `hardsigmoid`.
WINESAP_API winesap_status winesap_hardsigmoid(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `hardswish`.
WINESAP_API winesap_status winesap_hardswish(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `tanhshrink`.
WINESAP_API winesap_status winesap_tanhshrink(winesap_tensor* input, winesap_tensor** result);

/// PyTorch's activation `leaky_relu`. Usual values: negative_slope 0.01.
WINESAP_API winesap_status winesap_leaky_relu(winesap_tensor* input, double negative_slope,
                                              winesap_tensor** result);

/// PyTorch's activation `elu`. Usual values: alpha 1.
WINESAP_API winesap_status winesap_elu(winesap_tensor* input, double alpha,
                                       winesap_tensor** result);

/// PyTorch's activation `celu`. Usual values: alpha 1.
WINESAP_API winesap_status winesap_celu(winesap_tensor* input, double alpha,
                                        winesap_tensor** result);

/// PyTorch's activation `gelu`. Usual values: approximate None.
WINESAP_API winesap_status winesap_gelu(winesap_tensor* input,
                                        winesap_gelu_approximation approximate,
                                        winesap_tensor** result);

/// PyTorch's activation `softplus`. Usual values: beta 1, threshold 20.
WINESAP_API winesap_status winesap_softplus(winesap_tensor* input, double beta, double threshold,
                                            winesap_tensor** result);

/// PyTorch's activation `hardtanh`. Usual values: min_val -1, max_val 1.
WINESAP_API winesap_status winesap_hardtanh(winesap_tensor* input, double min_val, double max_val,
                                            winesap_tensor** result);

/// PyTorch's activation `hardshrink`. Usual values: lambd 0.5.
WINESAP_API winesap_status winesap_hardshrink(winesap_tensor* input, double lambd,
                                              winesap_tensor** result);

/// PyTorch's activation `softshrink`. Usual values: lambd 0.5.
WINESAP_API winesap_status winesap_softshrink(winesap_tensor* input, double lambd,
                                              winesap_tensor** result);

/// `value` wherever the input is at most `limit`.
WINESAP_API winesap_status winesap_threshold(winesap_tensor* input, double limit, double value,
                                             winesap_tensor** result);

/// A leaky ReLU whose `weight` holds one slope, or one for each channel along the second axis.
WINESAP_API winesap_status winesap_prelu(winesap_tensor* input, winesap_tensor* weight,
                                         winesap_tensor** result);

/// The first half along `dim`, times the sigmoid of the second. Usual values: dim -1.
WINESAP_API winesap_status winesap_glu(winesap_tensor* input, int64_t dim, winesap_tensor** result);

// ---- Data ----

/// Samples along the first axis of each tensor. Data to predict on needs no targets. May be NULL:
/// targets.
WINESAP_API winesap_status winesap_data_dataset(winesap_tensor* inputs, winesap_tensor* targets,
                                                winesap_dataset** result);

/// Maps .npy files, which may be larger than memory. An empty `targets_path` means no targets.
WINESAP_API winesap_status winesap_data_stream(const char* inputs_path, const char* targets_path,
                                               winesap_dataset** result);

/// The training set, the test set and the names of the classes of "fashion-mnist", of a folder with
/// a folder of photos for each class, or of IDX, CIFAR-10 or NumPy files. Batches hold float32
/// images `[batch, channels, height, width]` from 0 to 1, and int32 labels. Photos are scaled to
/// `side`, and `seed` decides which of them are held out. Usual values: side 64, seed 0.
WINESAP_API winesap_status winesap_data_load_images(const char* name_or_path, int64_t side,
                                                    uint64_t seed, winesap_dataset** train,
                                                    winesap_dataset** test, winesap_texts* classes);

/// The batches of a data set. `seed` decides the order of each pass, on every device alike. Usual
/// values: shuffle true, drop_last false, augment true, seed 0.
WINESAP_API winesap_status winesap_data_loader(winesap_dataset* dataset, int64_t batch_size,
                                               bool shuffle, bool drop_last, bool augment,
                                               uint64_t seed, winesap_loader** result);

/// Pads each image with zeros, and cuts a window from a place that is drawn for that image. May be
/// NULL: generator. Usual values: padding 0.
WINESAP_API winesap_status winesap_data_random_crop(winesap_tensor* images, winesap_size2d size,
                                                    winesap_size2d padding,
                                                    winesap_generator* generator,
                                                    winesap_tensor** result);

/// Mirrors each image with probability `p`. May be NULL: generator. Usual values: p 0.5.
WINESAP_API winesap_status winesap_data_random_horizontal_flip(winesap_tensor* images, double p,
                                                               winesap_generator* generator,
                                                               winesap_tensor** result);

/// The number of samples.
WINESAP_API winesap_status winesap_dataset_size(winesap_dataset* self, int64_t* result);

/// The samples at `indices`: the inputs, and then the targets if there are any. Usual values:
/// augmented false.
WINESAP_API winesap_status winesap_dataset_batch(winesap_dataset* self, winesap_tensor* indices,
                                                 bool augmented, winesap_tensors* result);

/// A data set whose inputs go through `transform`, which is traced and runs on the device.
/// `transform` gets one tensor and gives one.
WINESAP_API winesap_status winesap_dataset_map(winesap_dataset* self, winesap_function* transform,
                                               winesap_dataset** result);

/// As `map`, but evaluation and prediction pass over it. `transform` gets one tensor and gives one.
WINESAP_API winesap_status winesap_dataset_augment(winesap_dataset* self,
                                                   winesap_function* transform,
                                                   winesap_dataset** result);

/// As `map`, for a function of the inputs and the targets, which gives both. `transform` maps
/// tensors to tensors.
WINESAP_API winesap_status winesap_dataset_map_batch(winesap_dataset* self,
                                                     winesap_function* transform,
                                                     winesap_dataset** result);

/// As `augment`, for a function of the inputs and the targets, which gives both. `transform` maps
/// tensors to tensors.
WINESAP_API winesap_status winesap_dataset_augment_batch(winesap_dataset* self,
                                                         winesap_function* transform,
                                                         winesap_dataset** result);

/// The number of batches in a pass.
WINESAP_API winesap_status winesap_loader_size(winesap_loader* self, int64_t* result);

/// The inputs of the next batch, and then its targets if there are any. The list is empty at the
/// end of a pass, and the call after that begins the next one.
WINESAP_API winesap_status winesap_loader_next_batch(winesap_loader* self, winesap_tensors* result);

/// Gives up the present pass, if one has begun.
WINESAP_API winesap_status winesap_loader_restart(winesap_loader* self);

// ---- Devices ----

/// Opens "auto", "gpu", "cpu", "metal", "vulkan", or a numbered one such as "vulkan:1".
WINESAP_API winesap_status winesap_open_device(const char* name, winesap_device** result);

/// Where new tensors go: the device of this thread's innermost scope, else the one given to
/// `set_default_device`, else the one that `WINESAP_DEVICE` names, else "auto".
WINESAP_API winesap_status winesap_default_device(winesap_device** result);

/// Sets the default device of every thread.
WINESAP_API winesap_status winesap_set_default_device(winesap_device* device);

/// Waits for all the work that has been started on a device, and reports its errors. May be NULL:
/// device.
WINESAP_API winesap_status winesap_synchronize(winesap_device* device);

/// The bytes that tensors and running programs hold on a device: now, and at their most. May be
/// NULL: device.
WINESAP_API winesap_status winesap_memory_stats(winesap_device* device, uint64_t* current_bytes,
                                                uint64_t* peak_bytes);

/// Starts the peak of `memory_stats` anew. May be NULL: device.
WINESAP_API winesap_status winesap_reset_peak_memory(winesap_device* device);

/// The most bytes that tensors and running programs may hold on a device. May be NULL: device.
WINESAP_API winesap_status winesap_memory_budget(winesap_device* device, uint64_t* result);

/// Sets the budget of each device, in place of `WINESAP_MEMORY_LIMIT`. Nothing means no limit. May
/// be NULL: limit_bytes.
WINESAP_API winesap_status winesap_set_memory_limit(const uint64_t* limit_bytes);

/// On, devices rest for as long as they have worked, so that the machine stays cool.
WINESAP_API winesap_status winesap_set_gentle(bool gentle);

/// Opens anew each GPU whose work has failed, and says whether there was one. Its tensors are lost.
WINESAP_API winesap_status winesap_reopen_failed_devices(bool* result);

/// Makes a device the default of this thread, until the matching `winesap_pop_device`.
WINESAP_API winesap_status winesap_push_device(winesap_device* device);

/// Undoes this thread's last `winesap_push_device`.
WINESAP_API winesap_status winesap_pop_device(void);

/// Makes this thread's matmuls and convolutions compute in bfloat16, float16 or float32, until the
/// matching `winesap_pop_autocast`.
WINESAP_API winesap_status winesap_push_autocast(winesap_dtype dtype);

/// Undoes this thread's last `winesap_push_autocast`.
WINESAP_API winesap_status winesap_pop_autocast(void);

// ---- Distances ----

/// Divides by the `p`-norm along `dim`, or by `eps` if that is larger. Usual values: p 2, dim 1,
/// eps 1e-12.
WINESAP_API winesap_status winesap_normalize(winesap_tensor* input, double p, int64_t dim,
                                             double eps, winesap_tensor** result);

/// The cosine of the angle between vectors along `dim`. Usual values: dim 1, eps 1e-8.
WINESAP_API winesap_status winesap_cosine_similarity(winesap_tensor* x1, winesap_tensor* x2,
                                                     int64_t dim, double eps,
                                                     winesap_tensor** result);

/// The `p`-norm of `x1 - x2 + eps` along the last axis. Usual values: p 2, eps 1e-6, keepdim false.
WINESAP_API winesap_status winesap_pairwise_distance(winesap_tensor* x1, winesap_tensor* x2,
                                                     double p, double eps, bool keepdim,
                                                     winesap_tensor** result);

/// PyTorch's `margin_ranking_loss`, for targets of 1 and -1. Usual values: margin 0, reduction
/// Mean.
WINESAP_API winesap_status winesap_margin_ranking_loss(winesap_tensor* input1,
                                                       winesap_tensor* input2,
                                                       winesap_tensor* target, double margin,
                                                       winesap_reduction reduction,
                                                       winesap_tensor** result);

/// PyTorch's `cosine_embedding_loss`, for targets of 1 and -1. Usual values: margin 0, reduction
/// Mean.
WINESAP_API winesap_status winesap_cosine_embedding_loss(winesap_tensor* input1,
                                                         winesap_tensor* input2,
                                                         winesap_tensor* target, double margin,
                                                         winesap_reduction reduction,
                                                         winesap_tensor** result);

/// PyTorch's `hinge_embedding_loss`, for distances and targets of 1 and -1. Usual values: margin 1,
/// reduction Mean.
WINESAP_API winesap_status winesap_hinge_embedding_loss(winesap_tensor* input,
                                                        winesap_tensor* target, double margin,
                                                        winesap_reduction reduction,
                                                        winesap_tensor** result);

/// Asks that each anchor be nearer to its positive than to its negative, by `margin`. Usual values:
/// margin 1, p 2, eps 1e-6, swap false, reduction Mean.
WINESAP_API winesap_status winesap_triplet_margin_loss(
    winesap_tensor* anchor, winesap_tensor* positive, winesap_tensor* negative, double margin,
    double p, double eps, bool swap, winesap_reduction reduction, winesap_tensor** result);

// ---- Elementwise ----

/// Converts the elements. A float becomes an integer by truncation.
WINESAP_API winesap_status winesap_astype(winesap_tensor* x, winesap_dtype dtype,
                                          winesap_tensor** result);

/// The negative of each element.
WINESAP_API winesap_status winesap_negative(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `abs` of each element.
WINESAP_API winesap_status winesap_abs(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `sign` of each element.
WINESAP_API winesap_status winesap_sign(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `square` of each element.
WINESAP_API winesap_status winesap_square(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `floor` of each element.
WINESAP_API winesap_status winesap_floor(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `ceil` of each element.
WINESAP_API winesap_status winesap_ceil(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `round` of each element.
WINESAP_API winesap_status winesap_round(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `trunc` of each element.
WINESAP_API winesap_status winesap_trunc(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `reciprocal` of each element.
WINESAP_API winesap_status winesap_reciprocal(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `isnan` of each element.
WINESAP_API winesap_status winesap_isnan(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `isinf` of each element.
WINESAP_API winesap_status winesap_isinf(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `isfinite` of each element.
WINESAP_API winesap_status winesap_isfinite(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `signbit` of each element.
WINESAP_API winesap_status winesap_signbit(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `logical_not` of each element.
WINESAP_API winesap_status winesap_logical_not(winesap_tensor* x, winesap_tensor** result);

/// NumPy's `bitwise_invert` of each element.
WINESAP_API winesap_status winesap_bitwise_invert(winesap_tensor* x, winesap_tensor** result);

/// The function `exp` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_exp(winesap_tensor* x, winesap_tensor** result);

/// The function `expm1` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_expm1(winesap_tensor* x, winesap_tensor** result);

/// The function `log` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_log(winesap_tensor* x, winesap_tensor** result);

/// The function `log1p` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_log1p(winesap_tensor* x, winesap_tensor** result);

/// The function `log2` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_log2(winesap_tensor* x, winesap_tensor** result);

/// The function `log10` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_log10(winesap_tensor* x, winesap_tensor** result);

/// The function `sqrt` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_sqrt(winesap_tensor* x, winesap_tensor** result);

/// The function `sin` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_sin(winesap_tensor* x, winesap_tensor** result);

/// The function `cos` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_cos(winesap_tensor* x, winesap_tensor** result);

/// The function `tan` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_tan(winesap_tensor* x, winesap_tensor** result);

/// The function `asin` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_asin(winesap_tensor* x, winesap_tensor** result);

/// The function `acos` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_acos(winesap_tensor* x, winesap_tensor** result);

/// The function `atan` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_atan(winesap_tensor* x, winesap_tensor** result);

/// The function `sinh` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_sinh(winesap_tensor* x, winesap_tensor** result);

/// The function `cosh` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_cosh(winesap_tensor* x, winesap_tensor** result);

/// The function `tanh` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_tanh(winesap_tensor* x, winesap_tensor** result);

/// The function `asinh` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_asinh(winesap_tensor* x, winesap_tensor** result);

/// The function `acosh` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_acosh(winesap_tensor* x, winesap_tensor** result);

/// The function `atanh` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_atanh(winesap_tensor* x, winesap_tensor** result);

/// The function `erf` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_erf(winesap_tensor* x, winesap_tensor** result);

/// The function `erfc` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_erfc(winesap_tensor* x, winesap_tensor** result);

/// The function `erfinv` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_erfinv(winesap_tensor* x, winesap_tensor** result);

/// The function `i0` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_i0(winesap_tensor* x, winesap_tensor** result);

/// The function `lgamma` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_lgamma(winesap_tensor* x, winesap_tensor** result);

/// The function `digamma` of each element. Integers are computed as float32.
WINESAP_API winesap_status winesap_digamma(winesap_tensor* x, winesap_tensor** result);

/// The sum of each pair of elements.
WINESAP_API winesap_status winesap_add(winesap_operand a, winesap_operand b,
                                       winesap_tensor** result);

/// The difference of each pair of elements.
WINESAP_API winesap_status winesap_subtract(winesap_operand a, winesap_operand b,
                                            winesap_tensor** result);

/// The product of each pair of elements.
WINESAP_API winesap_status winesap_multiply(winesap_operand a, winesap_operand b,
                                            winesap_tensor** result);

/// True division: integers give float32.
WINESAP_API winesap_status winesap_divide(winesap_operand a, winesap_operand b,
                                          winesap_tensor** result);

/// NumPy's `floor_divide` of each pair of elements.
WINESAP_API winesap_status winesap_floor_divide(winesap_operand a, winesap_operand b,
                                                winesap_tensor** result);

/// NumPy's `remainder` of each pair of elements.
WINESAP_API winesap_status winesap_remainder(winesap_operand a, winesap_operand b,
                                             winesap_tensor** result);

/// NumPy's `fmod` of each pair of elements.
WINESAP_API winesap_status winesap_fmod(winesap_operand a, winesap_operand b,
                                        winesap_tensor** result);

/// NumPy's `pow` of each pair of elements.
WINESAP_API winesap_status winesap_pow(winesap_operand a, winesap_operand b,
                                       winesap_tensor** result);

/// NumPy's `maximum` of each pair of elements.
WINESAP_API winesap_status winesap_maximum(winesap_operand a, winesap_operand b,
                                           winesap_tensor** result);

/// NumPy's `minimum` of each pair of elements.
WINESAP_API winesap_status winesap_minimum(winesap_operand a, winesap_operand b,
                                           winesap_tensor** result);

/// NumPy's `atan2` of each pair of elements.
WINESAP_API winesap_status winesap_atan2(winesap_operand a, winesap_operand b,
                                         winesap_tensor** result);

/// NumPy's `hypot` of each pair of elements.
WINESAP_API winesap_status winesap_hypot(winesap_operand a, winesap_operand b,
                                         winesap_tensor** result);

/// NumPy's `logaddexp` of each pair of elements.
WINESAP_API winesap_status winesap_logaddexp(winesap_operand a, winesap_operand b,
                                             winesap_tensor** result);

/// NumPy's `copysign` of each pair of elements.
WINESAP_API winesap_status winesap_copysign(winesap_operand a, winesap_operand b,
                                            winesap_tensor** result);

/// NumPy's `nextafter` of each pair of elements.
WINESAP_API winesap_status winesap_nextafter(winesap_operand a, winesap_operand b,
                                             winesap_tensor** result);

/// NumPy's `bitwise_and` of each pair of elements.
WINESAP_API winesap_status winesap_bitwise_and(winesap_operand a, winesap_operand b,
                                               winesap_tensor** result);

/// NumPy's `bitwise_or` of each pair of elements.
WINESAP_API winesap_status winesap_bitwise_or(winesap_operand a, winesap_operand b,
                                              winesap_tensor** result);

/// NumPy's `bitwise_xor` of each pair of elements.
WINESAP_API winesap_status winesap_bitwise_xor(winesap_operand a, winesap_operand b,
                                               winesap_tensor** result);

/// NumPy's `bitwise_left_shift` of each pair of elements.
WINESAP_API winesap_status winesap_bitwise_left_shift(winesap_operand a, winesap_operand b,
                                                      winesap_tensor** result);

/// NumPy's `bitwise_right_shift` of each pair of elements.
WINESAP_API winesap_status winesap_bitwise_right_shift(winesap_operand a, winesap_operand b,
                                                       winesap_tensor** result);

/// NumPy's `logical_and` of each pair of elements.
WINESAP_API winesap_status winesap_logical_and(winesap_tensor* a, winesap_tensor* b,
                                               winesap_tensor** result);

/// NumPy's `logical_or` of each pair of elements.
WINESAP_API winesap_status winesap_logical_or(winesap_tensor* a, winesap_tensor* b,
                                              winesap_tensor** result);

/// Limits each element to a range.
WINESAP_API winesap_status winesap_clip(winesap_tensor* x, winesap_operand lowest,
                                        winesap_operand highest, winesap_tensor** result);

/// Whether `a` equals `b`, for each pair of elements.
WINESAP_API winesap_status winesap_equal(winesap_operand a, winesap_operand b,
                                         winesap_tensor** result);

/// Whether `a` differs from `b`, for each pair of elements.
WINESAP_API winesap_status winesap_not_equal(winesap_operand a, winesap_operand b,
                                             winesap_tensor** result);

/// Whether `a` is below `b`, for each pair of elements.
WINESAP_API winesap_status winesap_less(winesap_operand a, winesap_operand b,
                                        winesap_tensor** result);

/// Whether `a` is at most `b`, for each pair of elements.
WINESAP_API winesap_status winesap_less_equal(winesap_operand a, winesap_operand b,
                                              winesap_tensor** result);

/// Whether `a` is above `b`, for each pair of elements.
WINESAP_API winesap_status winesap_greater(winesap_operand a, winesap_operand b,
                                           winesap_tensor** result);

/// Whether `a` is at least `b`, for each pair of elements.
WINESAP_API winesap_status winesap_greater_equal(winesap_operand a, winesap_operand b,
                                                 winesap_tensor** result);

/// The value of `x`, with no gradient flowing back to it.
WINESAP_API winesap_status winesap_stop_gradient(winesap_tensor* x, winesap_tensor** result);

/// Exactly `x` times 2 to the power of the integers `exponent`.
WINESAP_API winesap_status winesap_ldexp(winesap_tensor* x, winesap_tensor* exponent,
                                         winesap_tensor** result);

/// The little-endian bytes of `x`, read as `dtype`.
WINESAP_API winesap_status winesap_bitcast(winesap_tensor* x, winesap_dtype dtype,
                                           winesap_tensor** result);

/// Chooses each element by `condition`.
WINESAP_API winesap_status winesap_where(winesap_tensor* condition, winesap_operand if_true,
                                         winesap_operand if_false, winesap_tensor** result);

/// The derivative of `digamma` of order `n`.
WINESAP_API winesap_status winesap_polygamma(int64_t n, winesap_tensor* x, winesap_tensor** result);

// ---- Functional ----

/// `input` times the transpose of `weight`, which is `[out, in]`, plus `bias`. May be NULL: bias.
WINESAP_API winesap_status winesap_linear(winesap_tensor* input, winesap_tensor* weight,
                                          winesap_tensor* bias, winesap_tensor** result);

/// Zeroes each element with probability `p`, and scales up the rest. Usual values: p 0.5, training
/// true.
WINESAP_API winesap_status winesap_dropout(winesap_tensor* input, double p, bool training,
                                           winesap_tensor** result);

/// Zeroes whole channels of `[batch, channels, ...]` with probability `p`. Usual values: p 0.5,
/// training true.
WINESAP_API winesap_status winesap_channel_dropout(winesap_tensor* input, double p, bool training,
                                                   winesap_tensor** result);

/// The rows of `weight` at `input`. The row `padding_idx` gets no gradient. May be NULL:
/// padding_idx.
WINESAP_API winesap_status winesap_embedding(winesap_tensor* input, winesap_tensor* weight,
                                             const int64_t* padding_idx, winesap_tensor** result);

/// Normalizes each channel of `[batch, channels, ...]`. In training it uses the batch's statistics,
/// and updates the running ones if they are given. Otherwise it uses those. May be NULL:
/// running_mean, running_var, weight, bias. Usual values: training false, momentum 0.1, eps 1e-5.
WINESAP_API winesap_status winesap_batch_norm(winesap_tensor* input, winesap_variable* running_mean,
                                              winesap_variable* running_var, winesap_tensor* weight,
                                              winesap_tensor* bias, bool training, double momentum,
                                              double eps, winesap_tensor** result);

/// Normalizes over the last axes, which must have the lengths `normalized_shape`. May be NULL:
/// weight, bias. Usual values: eps 1e-5.
WINESAP_API winesap_status winesap_layer_norm(winesap_tensor* input,
                                              const int64_t* normalized_shape,
                                              size_t normalized_shape_count, winesap_tensor* weight,
                                              winesap_tensor* bias, double eps,
                                              winesap_tensor** result);

/// Divides by the root mean square over the last axes. With no `eps`, it takes the machine epsilon.
/// May be NULL: weight, eps.
WINESAP_API winesap_status winesap_rms_norm(winesap_tensor* input, const int64_t* normalized_shape,
                                            size_t normalized_shape_count, winesap_tensor* weight,
                                            const double* eps, winesap_tensor** result);

/// Normalizes each sample of `[batch, channels, ...]` over each group of channels. May be NULL:
/// weight, bias. Usual values: eps 1e-5.
WINESAP_API winesap_status winesap_group_norm(winesap_tensor* input, int64_t num_groups,
                                              winesap_tensor* weight, winesap_tensor* bias,
                                              double eps, winesap_tensor** result);

/// Where `max_pool` finds each of its results: int64 row-major positions within a channel. Usual
/// values: stride [], padding [0], dilation [1], ceil_mode false.
WINESAP_API winesap_status winesap_max_pool_indices(
    winesap_tensor* input, const int64_t* kernel_size, size_t kernel_size_count,
    const int64_t* stride, size_t stride_count, const int64_t* padding, size_t padding_count,
    const int64_t* dilation, size_t dilation_count, bool ceil_mode, winesap_tensor** result);

/// Zeros whose spatial axes have the lengths `size`, with `input` written at `indices`.
WINESAP_API winesap_status winesap_max_unpool(winesap_tensor* input, winesap_tensor* indices,
                                              const int64_t* size, size_t size_count,
                                              winesap_tensor** result);

/// The root of the sum of the powers in each window. Usual values: stride [], padding [0], dilation
/// [1], ceil_mode false.
WINESAP_API winesap_status winesap_lp_pool(winesap_tensor* input, double norm_type,
                                           const int64_t* kernel_size, size_t kernel_size_count,
                                           const int64_t* stride, size_t stride_count,
                                           const int64_t* padding, size_t padding_count,
                                           const int64_t* dilation, size_t dilation_count,
                                           bool ceil_mode, winesap_tensor** result);

/// PyTorch's `pixel_shuffle`, which moves elements between the channels and the two spatial axes.
WINESAP_API winesap_status winesap_pixel_shuffle(winesap_tensor* input, int64_t factor,
                                                 winesap_tensor** result);

/// PyTorch's `pixel_unshuffle`, which moves elements between the channels and the two spatial axes.
WINESAP_API winesap_status winesap_pixel_unshuffle(winesap_tensor* input, int64_t factor,
                                                   winesap_tensor** result);

// ---- Init ----

/// The factor on a weight's deviation that suits an activation, such as "relu" or "tanh". May be
/// NULL: param.
WINESAP_API winesap_status winesap_init_calculate_gain(const char* nonlinearity,
                                                       const double* param, double* result);

/// Fills a variable with one value.
WINESAP_API winesap_status winesap_init_constant(winesap_variable* variable, double value);

/// Fills a variable with values from `a` up to `b`. Usual values: a 0, b 1.
WINESAP_API winesap_status winesap_init_uniform(winesap_variable* variable, double a, double b);

/// Fills a variable with normal values. Usual values: mean 0, deviation 1.
WINESAP_API winesap_status winesap_init_normal(winesap_variable* variable, double mean,
                                               double deviation);

/// Fills a variable with normal values from `a` to `b`. Usual values: mean 0, deviation 1, a -2, b
/// 2.
WINESAP_API winesap_status winesap_init_trunc_normal(winesap_variable* variable, double mean,
                                                     double deviation, double a, double b);

/// Makes a variable the identity matrix.
WINESAP_API winesap_status winesap_init_eye(winesap_variable* variable);

/// PyTorch's initializer `xavier_uniform_`. Usual values: gain 1.
WINESAP_API winesap_status winesap_init_xavier_uniform(winesap_variable* variable, double gain);

/// PyTorch's initializer `xavier_normal_`. Usual values: gain 1.
WINESAP_API winesap_status winesap_init_xavier_normal(winesap_variable* variable, double gain);

/// PyTorch's initializer `orthogonal_`. Usual values: gain 1.
WINESAP_API winesap_status winesap_init_orthogonal(winesap_variable* variable, double gain);

/// PyTorch's initializer `kaiming_uniform_`. Usual values: a 0, mode In, nonlinearity "leaky_relu".
WINESAP_API winesap_status winesap_init_kaiming_uniform(winesap_variable* variable, double a,
                                                        winesap_fan mode, const char* nonlinearity);

/// PyTorch's initializer `kaiming_normal_`. Usual values: a 0, mode In, nonlinearity "leaky_relu".
WINESAP_API winesap_status winesap_init_kaiming_normal(winesap_variable* variable, double a,
                                                       winesap_fan mode, const char* nonlinearity);

// ---- Layers ----

/// A dense layer, with a weight `[out features, in features]`. Usual values: bias true.
WINESAP_API winesap_status winesap_nn_linear(int64_t in_features, int64_t out_features, bool bias,
                                             winesap_module** result);

/// Freezes the dense layer `base_layer`, and trains a product of rank `r` beside it. Usual values:
/// r 8, lora_alpha 8, lora_dropout 0.
WINESAP_API winesap_status winesap_nn_lora_linear(winesap_module* base_layer, int64_t r,
                                                  double lora_alpha, double lora_dropout,
                                                  winesap_module** result);

/// A table with a vector for each symbol.
WINESAP_API winesap_status winesap_nn_embedding(int64_t num_embeddings, int64_t embedding_dim,
                                                winesap_module** result);

/// Merges the axes from `start_dim` to `end_dim`, both included. Usual values: start_dim 1, end_dim
/// -1.
WINESAP_API winesap_status winesap_nn_flatten(int64_t start_dim, int64_t end_dim,
                                              winesap_module** result);

/// Zeroes each element with probability `p` in training mode. Usual values: p 0.5.
WINESAP_API winesap_status winesap_nn_dropout(double p, winesap_module** result);

/// PyTorch's layer `Identity`.
WINESAP_API winesap_status winesap_nn_identity(winesap_module** result);

/// PyTorch's layer `ReLU`.
WINESAP_API winesap_status winesap_nn_relu(winesap_module** result);

/// PyTorch's layer `Sigmoid`.
WINESAP_API winesap_status winesap_nn_sigmoid(winesap_module** result);

/// PyTorch's layer `SiLU`.
WINESAP_API winesap_status winesap_nn_silu(winesap_module** result);

/// PyTorch's layer `Tanh`.
WINESAP_API winesap_status winesap_nn_tanh(winesap_module** result);

/// PyTorch's layer `LeakyReLU`. Usual values: negative_slope 0.01.
WINESAP_API winesap_status winesap_nn_leaky_relu(double negative_slope, winesap_module** result);

/// PyTorch's layer `ELU`. Usual values: alpha 1.
WINESAP_API winesap_status winesap_nn_elu(double alpha, winesap_module** result);

/// PyTorch's layer `GELU`. Usual values: approximate None.
WINESAP_API winesap_status winesap_nn_gelu(winesap_gelu_approximation approximate,
                                           winesap_module** result);

/// PyTorch's layer `PReLU`. Usual values: num_parameters 1, init 0.25.
WINESAP_API winesap_status winesap_nn_prelu(int64_t num_parameters, double init,
                                            winesap_module** result);

/// PyTorch's layer `Softplus`. Usual values: beta 1, threshold 20.
WINESAP_API winesap_status winesap_nn_softplus(double beta, double threshold,
                                               winesap_module** result);

/// PyTorch's layer `Softmax`. Usual values: dim -1.
WINESAP_API winesap_status winesap_nn_softmax(int64_t dim, winesap_module** result);

/// PyTorch's layer `LogSoftmax`. Usual values: dim -1.
WINESAP_API winesap_status winesap_nn_log_softmax(int64_t dim, winesap_module** result);

/// PyTorch's layer `BatchNorm1d`. Usual values: eps 1e-5, momentum 0.1.
WINESAP_API winesap_status winesap_nn_batch_norm1d(int64_t num_features, double eps,
                                                   double momentum, winesap_module** result);

/// PyTorch's layer `BatchNorm2d`. Usual values: eps 1e-5, momentum 0.1.
WINESAP_API winesap_status winesap_nn_batch_norm2d(int64_t num_features, double eps,
                                                   double momentum, winesap_module** result);

/// PyTorch's layer `BatchNorm3d`. Usual values: eps 1e-5, momentum 0.1.
WINESAP_API winesap_status winesap_nn_batch_norm3d(int64_t num_features, double eps,
                                                   double momentum, winesap_module** result);

/// Normalizes over the last axes, which must have the lengths `normalized_shape`. Usual values: eps
/// 1e-5.
WINESAP_API winesap_status winesap_nn_layer_norm(const int64_t* normalized_shape,
                                                 size_t normalized_shape_count, double eps,
                                                 winesap_module** result);

/// Divides by the root mean square over the last axes. With no `eps`, it takes the machine epsilon.
/// May be NULL: eps.
WINESAP_API winesap_status winesap_nn_rms_norm(const int64_t* normalized_shape,
                                               size_t normalized_shape_count, const double* eps,
                                               winesap_module** result);

/// Normalizes each sample over each group of channels. Usual values: eps 1e-5.
WINESAP_API winesap_status winesap_nn_group_norm(int64_t num_groups, int64_t num_channels,
                                                 double eps, winesap_module** result);

// ---- Linalg ----

/// NumPy's matmul: vectors are allowed, and leading axes broadcast.
WINESAP_API winesap_status winesap_matmul(winesap_tensor* a, winesap_tensor* b,
                                          winesap_tensor** result);

/// Gaussian elimination with partial pivoting: L and U in one matrix, the row that each step
/// swapped in, and the resulting order of the rows.
WINESAP_API winesap_status winesap_lu_factor(winesap_tensor* a, winesap_tensor** factors,
                                             winesap_tensor** pivots, winesap_tensor** order);

/// The lower triangular factor of a positive definite matrix.
WINESAP_API winesap_status winesap_cholesky(winesap_tensor* a, winesap_tensor** result);

/// The matrix x with `a @ x = b`.
WINESAP_API winesap_status winesap_solve(winesap_tensor* a, winesap_tensor* b,
                                         winesap_tensor** result);

/// As `solve`, but reads only one triangle of `a`.
WINESAP_API winesap_status winesap_solve_triangular(winesap_tensor* a, winesap_tensor* b,
                                                    bool lower, winesap_tensor** result);

/// The determinant.
WINESAP_API winesap_status winesap_det(winesap_tensor* a, winesap_tensor** result);

/// The sign of the determinant, and the logarithm of its magnitude.
WINESAP_API winesap_status winesap_slogdet(winesap_tensor* a, winesap_tensor** sign,
                                           winesap_tensor** logarithm);

/// NumPy's einsum, with ellipses and implicit outputs.
WINESAP_API winesap_status winesap_einsum(const char* equation, winesap_tensor* const* operands,
                                          size_t operands_count, winesap_tensor** result);

/// NumPy's `fft` along the last axis. Complex numbers are a real and an imaginary tensor.
WINESAP_API winesap_status winesap_fft(winesap_tensor* real, winesap_tensor* imag,
                                       winesap_tensor** real_part, winesap_tensor** imag_part);

/// NumPy's `ifft` along the last axis. Complex numbers are a real and an imaginary tensor.
WINESAP_API winesap_status winesap_ifft(winesap_tensor* real, winesap_tensor* imag,
                                        winesap_tensor** real_part, winesap_tensor** imag_part);

// ---- Losses ----

/// The loss of logits against integer labels, or against probabilities of the same shape. May be
/// NULL: weight, ignore_index. Usual values: reduction Mean, label_smoothing 0.
WINESAP_API winesap_status winesap_cross_entropy(winesap_tensor* input, winesap_tensor* target,
                                                 winesap_tensor* weight,
                                                 const int64_t* ignore_index,
                                                 winesap_reduction reduction,
                                                 double label_smoothing, winesap_tensor** result);

/// The loss of log-probabilities against integer labels. May be NULL: weight, ignore_index. Usual
/// values: reduction Mean.
WINESAP_API winesap_status winesap_nll_loss(winesap_tensor* input, winesap_tensor* target,
                                            winesap_tensor* weight, const int64_t* ignore_index,
                                            winesap_reduction reduction, winesap_tensor** result);

/// PyTorch's `mse_loss`. The two shapes must be equal. Usual values: reduction Mean.
WINESAP_API winesap_status winesap_mse_loss(winesap_tensor* input, winesap_tensor* target,
                                            winesap_reduction reduction, winesap_tensor** result);

/// PyTorch's `l1_loss`. The two shapes must be equal. Usual values: reduction Mean.
WINESAP_API winesap_status winesap_l1_loss(winesap_tensor* input, winesap_tensor* target,
                                           winesap_reduction reduction, winesap_tensor** result);

/// PyTorch's `soft_margin_loss`. The two shapes must be equal. Usual values: reduction Mean.
WINESAP_API winesap_status winesap_soft_margin_loss(winesap_tensor* input, winesap_tensor* target,
                                                    winesap_reduction reduction,
                                                    winesap_tensor** result);

/// PyTorch's `huber_loss`. The two shapes must be equal. Usual values: reduction Mean, delta 1.
WINESAP_API winesap_status winesap_huber_loss(winesap_tensor* input, winesap_tensor* target,
                                              winesap_reduction reduction, double delta,
                                              winesap_tensor** result);

/// PyTorch's `smooth_l1_loss`. The two shapes must be equal. Usual values: reduction Mean, beta 1.
WINESAP_API winesap_status winesap_smooth_l1_loss(winesap_tensor* input, winesap_tensor* target,
                                                  winesap_reduction reduction, double beta,
                                                  winesap_tensor** result);

/// The binary cross-entropy of logits. May be NULL: weight, pos_weight. Usual values: reduction
/// Mean.
WINESAP_API winesap_status winesap_binary_cross_entropy_with_logits(
    winesap_tensor* input, winesap_tensor* target, winesap_tensor* weight,
    winesap_reduction reduction, winesap_tensor* pos_weight, winesap_tensor** result);

/// The binary cross-entropy of probabilities. May be NULL: weight. Usual values: reduction Mean.
WINESAP_API winesap_status winesap_binary_cross_entropy(winesap_tensor* input,
                                                        winesap_tensor* target,
                                                        winesap_tensor* weight,
                                                        winesap_reduction reduction,
                                                        winesap_tensor** result);

/// The Kullback-Leibler divergence. `input` holds log-probabilities. Usual values: reduction Mean,
/// log_target false.
WINESAP_API winesap_status winesap_kl_div(winesap_tensor* input, winesap_tensor* target,
                                          winesap_reduction reduction, bool log_target,
                                          winesap_tensor** result);

/// The negative log-likelihood of a Poisson distribution. Usual values: log_input true, full false,
/// eps 1e-8, reduction Mean.
WINESAP_API winesap_status winesap_poisson_nll_loss(winesap_tensor* input, winesap_tensor* target,
                                                    bool log_input, bool full, double eps,
                                                    winesap_reduction reduction,
                                                    winesap_tensor** result);

/// The negative log-likelihood of a normal distribution. Usual values: full false, eps 1e-6,
/// reduction Mean.
WINESAP_API winesap_status winesap_gaussian_nll_loss(winesap_tensor* input, winesap_tensor* target,
                                                     winesap_tensor* variance, bool full,
                                                     double eps, winesap_reduction reduction,
                                                     winesap_tensor** result);

/// Connectionist temporal classification, for `[time, batch, classes]` and padded targets. Usual
/// values: blank 0, reduction Mean, zero_infinity false.
WINESAP_API winesap_status winesap_ctc_loss(winesap_tensor* log_probs, winesap_tensor* targets,
                                            winesap_tensor* input_lengths,
                                            winesap_tensor* target_lengths, int64_t blank,
                                            winesap_reduction reduction, bool zero_infinity,
                                            winesap_tensor** result);

// ---- Modules ----

/// An empty module, on which to register the parts of a model of your own.
WINESAP_API winesap_status winesap_nn_module(winesap_module** result);

/// A layer that shares the state of `parts`, and computes with `forward`. `forward` gets one tensor
/// and gives one.
WINESAP_API winesap_status winesap_nn_custom_layer(winesap_module* parts, winesap_function* forward,
                                                   winesap_module** result);

/// A layer that applies `layers` in order. They are named "0", "1" and so on.
WINESAP_API winesap_status winesap_nn_sequential(winesap_module* const* layers, size_t layers_count,
                                                 winesap_module** result);

/// What an optimizer trains, in the order of registration. A shared parameter is listed once.
WINESAP_API winesap_status winesap_module_parameters(winesap_module* self,
                                                     winesap_variables* result);

/// The parameters, under PyTorch's dotted names.
WINESAP_API winesap_status winesap_module_named_parameters(winesap_module* self,
                                                           winesap_texts* result_names,
                                                           winesap_variables* result);

/// Freezes or thaws every parameter.
WINESAP_API winesap_status winesap_module_set_requires_grad(winesap_module* self, bool value);

/// The present values of the parameters and the buffers, under PyTorch's dotted names.
WINESAP_API winesap_status winesap_module_state_dict(winesap_module* self,
                                                     winesap_texts* result_names,
                                                     winesap_tensors* result);

/// Copies values in. It fails, and changes nothing, unless the names and the shapes all match.
WINESAP_API winesap_status winesap_module_load_state_dict(winesap_module* self,
                                                          const char* const* state_names,
                                                          winesap_tensor* const* state,
                                                          size_t state_count);

/// Writes the parameters and the buffers as a safetensors file.
WINESAP_API winesap_status winesap_module_save(winesap_module* self, const char* path);

/// Reads the parameters and the buffers from a safetensors file.
WINESAP_API winesap_status winesap_module_load(winesap_module* self, const char* path);

/// Sets the mode of this module and of all below it. Usual values: mode true.
WINESAP_API winesap_status winesap_module_train(winesap_module* self, bool mode);

/// Leaves training mode, as for prediction.
WINESAP_API winesap_status winesap_module_eval(winesap_module* self);

/// Whether the module is in training mode, as a new one is.
WINESAP_API winesap_status winesap_module_training(winesap_module* self, bool* result);

/// Adds a parameter. A name must be new to the module, not empty, and free of dots.
WINESAP_API winesap_status winesap_module_register_parameter(winesap_module* self, const char* name,
                                                             winesap_variable* parameter);

/// Adds state that is saved and not trained, such as a running mean.
WINESAP_API winesap_status winesap_module_register_buffer(winesap_module* self, const char* name,
                                                          winesap_variable* buffer);

/// Adds a module, whose parameters and buffers then count as this one's.
WINESAP_API winesap_status winesap_module_register_module(winesap_module* self, const char* name,
                                                          winesap_module* child);

/// Applies a layer that maps one tensor to another.
WINESAP_API winesap_status winesap_layer_forward(winesap_module* self, winesap_tensor* input,
                                                 winesap_tensor** result);

/// The last layer's hidden state at each time, and the last state. `state` holds the hidden state
/// and, for an LSTM, the cell state. Left empty, it is zeros. May be NULL: lengths.
WINESAP_API winesap_status winesap_recurrent_forward(winesap_module* self, winesap_tensor* input,
                                                     winesap_tensor* const* state,
                                                     size_t state_count, winesap_tensor* lengths,
                                                     winesap_tensor** output,
                                                     winesap_tensors* last_state);

/// The output and the attention weights. A bool mask is true where attention is forbidden. May be
/// NULL: attn_mask, key_padding_mask. Usual values: is_causal false.
WINESAP_API winesap_status winesap_attention_forward(winesap_module* self, winesap_tensor* query,
                                                     winesap_tensor* key, winesap_tensor* value,
                                                     winesap_tensor* attn_mask,
                                                     winesap_tensor* key_padding_mask,
                                                     bool is_causal, winesap_tensor** output,
                                                     winesap_tensor** weights);

/// Applies the block. A bool mask is true where attention is forbidden. May be NULL: attn_mask,
/// key_padding_mask. Usual values: is_causal false.
WINESAP_API winesap_status winesap_encoder_forward(winesap_module* self, winesap_tensor* input,
                                                   winesap_tensor* attn_mask,
                                                   winesap_tensor* key_padding_mask, bool is_causal,
                                                   winesap_tensor** result);

/// Applies the block. A bool mask is true where attention is forbidden. May be NULL: target_mask,
/// target_key_padding_mask, memory_mask, memory_key_padding_mask. Usual values: target_is_causal
/// false, memory_is_causal false.
WINESAP_API winesap_status winesap_decoder_forward(
    winesap_module* self, winesap_tensor* target, winesap_tensor* memory,
    winesap_tensor* target_mask, winesap_tensor* target_key_padding_mask, bool target_is_causal,
    winesap_tensor* memory_mask, winesap_tensor* memory_key_padding_mask, bool memory_is_causal,
    winesap_tensor** result);

// ---- Npy ----

/// Writes one tensor as NumPy's .npy.
WINESAP_API winesap_status winesap_npy_save(const char* path, winesap_tensor* tensor);

/// Reads an .npy file onto the default device.
WINESAP_API winesap_status winesap_npy_load(const char* path, winesap_tensor** result);

/// Writes named tensors as NumPy's .npz. Usual values: compressed false.
WINESAP_API winesap_status winesap_npy_save_archive(const char* path,
                                                    const char* const* tensors_names,
                                                    winesap_tensor* const* tensors,
                                                    size_t tensors_count, bool compressed);

/// Reads an .npz file onto the default device.
WINESAP_API winesap_status winesap_npy_load_archive(const char* path, winesap_texts* result_names,
                                                    winesap_tensors* result);

// ---- Optimizers ----

/// PyTorch's optimizer `SGD`. Usual values: lr 1e-3, momentum 0, dampening 0, weight_decay 0,
/// nesterov false.
WINESAP_API winesap_status winesap_optim_sgd(winesap_variable* const* parameters,
                                             size_t parameters_count, double lr, double momentum,
                                             double dampening, double weight_decay, bool nesterov,
                                             winesap_optimizer** result);

/// PyTorch's optimizer `Adam`. Usual values: lr 1e-3, beta1 0.9, beta2 0.999, eps 1e-8,
/// weight_decay 0, amsgrad false.
WINESAP_API winesap_status winesap_optim_adam(winesap_variable* const* parameters,
                                              size_t parameters_count, double lr, double beta1,
                                              double beta2, double eps, double weight_decay,
                                              bool amsgrad, winesap_optimizer** result);

/// PyTorch's optimizer `AdamW`. Usual values: lr 1e-3, beta1 0.9, beta2 0.999, eps 1e-8,
/// weight_decay 1e-2, amsgrad false.
WINESAP_API winesap_status winesap_optim_adamw(winesap_variable* const* parameters,
                                               size_t parameters_count, double lr, double beta1,
                                               double beta2, double eps, double weight_decay,
                                               bool amsgrad, winesap_optimizer** result);

/// PyTorch's optimizer `RMSprop`. Usual values: lr 1e-2, alpha 0.99, eps 1e-8, weight_decay 0,
/// momentum 0, centered false.
WINESAP_API winesap_status winesap_optim_rmsprop(winesap_variable* const* parameters,
                                                 size_t parameters_count, double lr, double alpha,
                                                 double eps, double weight_decay, double momentum,
                                                 bool centered, winesap_optimizer** result);

/// PyTorch's optimizer `Adagrad`. Usual values: lr 1e-2, lr_decay 0, weight_decay 0,
/// initial_accumulator_value 0, eps 1e-10.
WINESAP_API winesap_status winesap_optim_adagrad(winesap_variable* const* parameters,
                                                 size_t parameters_count, double lr,
                                                 double lr_decay, double weight_decay,
                                                 double initial_accumulator_value, double eps,
                                                 winesap_optimizer** result);

/// Moves each weight by the learning rate, against the sign of a mix of its gradient and momentum.
/// Usual values: lr 1e-4, beta1 0.9, beta2 0.99, weight_decay 0.
WINESAP_API winesap_status winesap_optim_lion(winesap_variable* const* parameters,
                                              size_t parameters_count, double lr, double beta1,
                                              double beta2, double weight_decay,
                                              winesap_optimizer** result);

/// The norm of all the elements together. Usual values: norm_type 2.
WINESAP_API winesap_status winesap_optim_get_total_norm(winesap_tensor* const* gradients,
                                                        size_t gradients_count, double norm_type,
                                                        winesap_tensor** result);

/// The gradients, scaled alike so that their total norm is at most `max_norm`, and that norm from
/// before. Usual values: norm_type 2.
WINESAP_API winesap_status winesap_optim_clip_grad_norm(winesap_tensor* const* gradients,
                                                        size_t gradients_count, double max_norm,
                                                        double norm_type, winesap_tensors* clipped,
                                                        winesap_tensor** total_norm);

/// Limits each element to the range from `-clip_value` to `clip_value`.
WINESAP_API winesap_status winesap_optim_clip_grad_value(winesap_tensor* const* gradients,
                                                         size_t gradients_count, double clip_value,
                                                         winesap_tensors* result);

/// Differentiates `loss`, updates the parameters, and gives the loss from before the update. `loss`
/// gets no tensor and gives one.
WINESAP_API winesap_status winesap_optimizer_step(winesap_optimizer* self, winesap_function* loss,
                                                  winesap_tensor** result);

/// Applies one gradient for each of the parameters, in their order. One whose gradient is the zeros
/// that stand for no use by the loss is left alone.
WINESAP_API winesap_status winesap_optimizer_apply_gradients(winesap_optimizer* self,
                                                             winesap_tensor* const* gradients,
                                                             size_t gradients_count);

/// The variables that the optimizer trains.
WINESAP_API winesap_status winesap_optimizer_parameters(winesap_optimizer* self,
                                                        winesap_variables* result);

/// The learning rate, a scalar.
WINESAP_API winesap_status winesap_optimizer_lr(winesap_optimizer* self, winesap_variable** result);

/// Sets the learning rate. Compiled steps follow, with no new compile.
WINESAP_API winesap_status winesap_optimizer_set_lr(winesap_optimizer* self, double lr);

/// An option by the name of the constructor's argument, or "maximize". A flag is 0 or 1.
WINESAP_API winesap_status winesap_optimizer_option(winesap_optimizer* self, const char* name,
                                                    double* result);

/// Sets an option. Compiled steps follow.
WINESAP_API winesap_status winesap_optimizer_set_option(winesap_optimizer* self, const char* name,
                                                        double value);

/// The options, the counts of steps and each parameter's state, by name.
WINESAP_API winesap_status winesap_optimizer_state_dict(winesap_optimizer* self,
                                                        winesap_texts* result_names,
                                                        winesap_tensors* result);

/// Copies state in. It fails, and changes nothing, unless the names and the shapes all match.
WINESAP_API winesap_status winesap_optimizer_load_state_dict(winesap_optimizer* self,
                                                             const char* const* state_names,
                                                             winesap_tensor* const* state,
                                                             size_t state_count);

// ---- Random ----

/// A generator of its own on the default device. One seed gives the same bits on every device.
WINESAP_API winesap_status winesap_random_generator(uint64_t seed, winesap_generator** result);

/// A generator whose draws are a pure function of `key`, one uint64.
WINESAP_API winesap_status winesap_random_keyed_generator(winesap_tensor* key,
                                                          winesap_generator** result);

/// The default device's own generator, which a function draws from if it is given none.
WINESAP_API winesap_status winesap_random_default_generator(winesap_generator** result);

/// Restarts the default generators of all devices.
WINESAP_API winesap_status winesap_random_manual_seed(uint64_t seed);

/// float32 values from `low` up to `high`. May be NULL: generator. Usual values: low 0, high 1.
WINESAP_API winesap_status winesap_random_uniform(const int64_t* shape, size_t shape_count,
                                                  double low, double high,
                                                  winesap_generator* generator,
                                                  winesap_tensor** result);

/// Normal float32 values. May be NULL: generator. Usual values: mean 0, deviation 1.
WINESAP_API winesap_status winesap_random_normal(const int64_t* shape, size_t shape_count,
                                                 double mean, double deviation,
                                                 winesap_generator* generator,
                                                 winesap_tensor** result);

/// Bools that are true with the given probability. May be NULL: generator.
WINESAP_API winesap_status winesap_random_bernoulli(const int64_t* shape, size_t shape_count,
                                                    double probability,
                                                    winesap_generator* generator,
                                                    winesap_tensor** result);

/// int32 values from `low` up to, and not including, `high`. May be NULL: generator.
WINESAP_API winesap_status winesap_random_randint(const int64_t* shape, size_t shape_count,
                                                  int64_t low, int64_t high,
                                                  winesap_generator* generator,
                                                  winesap_tensor** result);

/// Normal float32 values that keep between `low` and `high`. May be NULL: generator. Usual values:
/// mean 0, deviation 1, low -2, high 2.
WINESAP_API winesap_status winesap_random_truncated_normal(const int64_t* shape, size_t shape_count,
                                                           double mean, double deviation,
                                                           double low, double high,
                                                           winesap_generator* generator,
                                                           winesap_tensor** result);

/// float32 values of the exponential distribution. May be NULL: generator. Usual values: rate 1.
WINESAP_API winesap_status winesap_random_exponential(const int64_t* shape, size_t shape_count,
                                                      double rate, winesap_generator* generator,
                                                      winesap_tensor** result);

/// float32 values of the standard Gumbel distribution. May be NULL: generator.
WINESAP_API winesap_status winesap_random_gumbel(const int64_t* shape, size_t shape_count,
                                                 winesap_generator* generator,
                                                 winesap_tensor** result);

/// float32 values of the Laplace distribution. May be NULL: generator. Usual values: location 0,
/// scale 1.
WINESAP_API winesap_status winesap_random_laplace(const int64_t* shape, size_t shape_count,
                                                  double location, double scale,
                                                  winesap_generator* generator,
                                                  winesap_tensor** result);

/// float32 values of the gamma distribution. May be NULL: generator. Usual values: scale 1.
WINESAP_API winesap_status winesap_random_gamma(const int64_t* shape, size_t shape_count,
                                                double alpha, double scale,
                                                winesap_generator* generator,
                                                winesap_tensor** result);

/// float32 values of the beta distribution. May be NULL: generator.
WINESAP_API winesap_status winesap_random_beta(const int64_t* shape, size_t shape_count, double a,
                                               double b, winesap_generator* generator,
                                               winesap_tensor** result);

/// The logarithm of a gamma value for each of `alphas`, which must be positive. May be NULL:
/// generator.
WINESAP_API winesap_status winesap_random_log_gamma_variates(winesap_tensor* alphas,
                                                             winesap_generator* generator,
                                                             winesap_tensor** result);

/// int32 counts of the Poisson distribution. May be NULL: generator.
WINESAP_API winesap_status winesap_random_poisson(const int64_t* shape, size_t shape_count,
                                                  double rate, winesap_generator* generator,
                                                  winesap_tensor** result);

/// int32 counts of the binomial distribution. May be NULL: generator.
WINESAP_API winesap_status winesap_random_binomial(const int64_t* shape, size_t shape_count,
                                                   int64_t trials, double probability,
                                                   winesap_generator* generator,
                                                   winesap_tensor** result);

/// An int64 class for each row of `logits`, with the chances of their softmax. May be NULL:
/// generator.
WINESAP_API winesap_status winesap_random_categorical(winesap_tensor* logits,
                                                      winesap_generator* generator,
                                                      winesap_tensor** result);

/// int64 classes `[..., samples]`, with chances in proportion to `weights`. May be NULL: generator.
/// Usual values: replacement false.
WINESAP_API winesap_status winesap_random_multinomial(winesap_tensor* weights, int64_t samples,
                                                      bool replacement,
                                                      winesap_generator* generator,
                                                      winesap_tensor** result);

/// The int64 numbers below `count`, in a random order. May be NULL: generator.
WINESAP_API winesap_status winesap_random_permutation(int64_t count, winesap_generator* generator,
                                                      winesap_tensor** result);

/// Starts again from `seed`. Functions that were compiled with this generator follow.
WINESAP_API winesap_status winesap_generator_manual_seed(winesap_generator* self, uint64_t seed);

/// Uniform uint32 values.
WINESAP_API winesap_status winesap_generator_bits(winesap_generator* self, const int64_t* shape,
                                                  size_t shape_count, winesap_tensor** result);

/// The seed and the count of draws, for a checkpoint.
WINESAP_API winesap_status winesap_generator_state(winesap_generator* self,
                                                   winesap_variables* result);

// ---- Reductions ----

/// NumPy's `sum` over some axes. Usual values: keepdims false.
WINESAP_API winesap_status winesap_sum(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                       bool keepdims, winesap_tensor** result);

/// NumPy's `prod` over some axes. Usual values: keepdims false.
WINESAP_API winesap_status winesap_prod(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                        bool keepdims, winesap_tensor** result);

/// NumPy's `max` over some axes. Usual values: keepdims false.
WINESAP_API winesap_status winesap_max(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                       bool keepdims, winesap_tensor** result);

/// NumPy's `min` over some axes. Usual values: keepdims false.
WINESAP_API winesap_status winesap_min(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                       bool keepdims, winesap_tensor** result);

/// NumPy's `mean` over some axes. Usual values: keepdims false.
WINESAP_API winesap_status winesap_mean(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                        bool keepdims, winesap_tensor** result);

/// NumPy's `any` over some axes. Usual values: keepdims false.
WINESAP_API winesap_status winesap_any(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                       bool keepdims, winesap_tensor** result);

/// NumPy's `all` over some axes. Usual values: keepdims false.
WINESAP_API winesap_status winesap_all(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                       bool keepdims, winesap_tensor** result);

/// The sum of all the elements.
WINESAP_API winesap_status winesap_sum_all(winesap_tensor* x, winesap_tensor** result);

/// The product of all the elements.
WINESAP_API winesap_status winesap_prod_all(winesap_tensor* x, winesap_tensor** result);

/// The largest of all the elements.
WINESAP_API winesap_status winesap_max_all(winesap_tensor* x, winesap_tensor** result);

/// The smallest of all the elements.
WINESAP_API winesap_status winesap_min_all(winesap_tensor* x, winesap_tensor** result);

/// The mean of all the elements.
WINESAP_API winesap_status winesap_mean_all(winesap_tensor* x, winesap_tensor** result);

/// Whether any element at all is true.
WINESAP_API winesap_status winesap_any_true(winesap_tensor* x, winesap_tensor** result);

/// Whether every element is true.
WINESAP_API winesap_status winesap_all_true(winesap_tensor* x, winesap_tensor** result);

/// The variance, which divides by the count less `correction`. Usual values: keepdims false,
/// correction 0.
WINESAP_API winesap_status winesap_var(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                       bool keepdims, double correction, winesap_tensor** result);

/// The logarithm of the sum of the exponentials, without overflow. Usual values: keepdims false.
WINESAP_API winesap_status winesap_logsumexp(winesap_tensor* x, const int64_t* axes,
                                             size_t axes_count, bool keepdims,
                                             winesap_tensor** result);

/// The first position of the extreme value, or of a NaN, as int64. Usual values: keepdims false.
WINESAP_API winesap_status winesap_argmax(winesap_tensor* x, int64_t axis, bool keepdims,
                                          winesap_tensor** result);

/// The first position of the extreme value, or of a NaN, as int64. Usual values: keepdims false.
WINESAP_API winesap_status winesap_argmin(winesap_tensor* x, int64_t axis, bool keepdims,
                                          winesap_tensor** result);

/// PyTorch's `softmax` along one axis. Usual values: axis -1.
WINESAP_API winesap_status winesap_softmax(winesap_tensor* x, int64_t axis,
                                           winesap_tensor** result);

/// PyTorch's `log_softmax` along one axis. Usual values: axis -1.
WINESAP_API winesap_status winesap_log_softmax(winesap_tensor* x, int64_t axis,
                                               winesap_tensor** result);

/// The running sums along one axis.
WINESAP_API winesap_status winesap_cumulative_sum(winesap_tensor* x, int64_t axis,
                                                  winesap_tensor** result);

/// The running products along one axis.
WINESAP_API winesap_status winesap_cumulative_prod(winesap_tensor* x, int64_t axis,
                                                   winesap_tensor** result);

/// The running maxima along one axis. From a NaN on, all is NaN.
WINESAP_API winesap_status winesap_cumulative_max(winesap_tensor* x, int64_t axis,
                                                  winesap_tensor** result);

/// The running minima along one axis. From a NaN on, all is NaN.
WINESAP_API winesap_status winesap_cumulative_min(winesap_tensor* x, int64_t axis,
                                                  winesap_tensor** result);

/// The logarithms of the running sums of `exp(x)` along one axis, with no overflow.
WINESAP_API winesap_status winesap_cumulative_logsumexp(winesap_tensor* x, int64_t axis,
                                                        winesap_tensor** result);

/// The elements in order along one axis. NaN is the largest. Usual values: axis -1, descending
/// false.
WINESAP_API winesap_status winesap_sort(winesap_tensor* x, int64_t axis, bool descending,
                                        winesap_tensor** result);

/// The int64 positions that sort `x`. Equal elements keep their order. Usual values: axis -1,
/// descending false.
WINESAP_API winesap_status winesap_argsort(winesap_tensor* x, int64_t axis, bool descending,
                                           winesap_tensor** result);

/// The `k` largest elements, or the smallest, in order, and their positions. Usual values: axis -1,
/// largest true.
WINESAP_API winesap_status winesap_topk(winesap_tensor* x, int64_t k, int64_t axis, bool largest,
                                        winesap_tensor** values, winesap_tensor** indices);

/// For each of `values`, the int64 position in the ascending vector `sorted` where it would go.
/// Usual values: right false.
WINESAP_API winesap_status winesap_searchsorted(winesap_tensor* sorted, winesap_tensor* values,
                                                bool right, winesap_tensor** result);

/// The int64 row-major positions of the elements that are not zero. It cannot be compiled.
WINESAP_API winesap_status winesap_flatnonzero(winesap_tensor* x, winesap_tensor** result);

// ---- Safetensors ----

/// Writes named tensors, which PyTorch, JAX and MLX also read. The file is replaced in one step.
WINESAP_API winesap_status winesap_safetensors_save(const char* path,
                                                    const char* const* tensors_names,
                                                    winesap_tensor* const* tensors,
                                                    size_t tensors_count);

/// Reads named tensors onto the default device.
WINESAP_API winesap_status winesap_safetensors_load(const char* path, winesap_texts* result_names,
                                                    winesap_tensors* result);

// ---- Schedules ----

/// Multiplies the initial rate by a function of the epoch, which is a floating scalar. `lr_lambda`
/// gets one tensor and gives one.
WINESAP_API winesap_status winesap_schedule_lambda_lr(winesap_optimizer* optimizer,
                                                      winesap_function* lr_lambda,
                                                      winesap_scheduler** result);

/// Multiplies the rate by `gamma` every `step_size` epochs. Usual values: gamma 0.1.
WINESAP_API winesap_status winesap_schedule_step_lr(winesap_optimizer* optimizer, int64_t step_size,
                                                    double gamma, winesap_scheduler** result);

/// Multiplies the rate by `gamma` at each milestone. Usual values: gamma 0.1.
WINESAP_API winesap_status winesap_schedule_multi_step_lr(winesap_optimizer* optimizer,
                                                          const int64_t* milestones,
                                                          size_t milestones_count, double gamma,
                                                          winesap_scheduler** result);

/// Multiplies the rate by `gamma` every epoch.
WINESAP_API winesap_status winesap_schedule_exponential_lr(winesap_optimizer* optimizer,
                                                           double gamma,
                                                           winesap_scheduler** result);

/// Multiplies the rate by `factor` for the first `total_iters` epochs. Usual values: factor
/// 0.3333333333333333, total_iters 5.
WINESAP_API winesap_status winesap_schedule_constant_lr(winesap_optimizer* optimizer, double factor,
                                                        int64_t total_iters,
                                                        winesap_scheduler** result);

/// Moves the factor on the rate in a straight line: a warm-up, or a linear decay. Usual values:
/// start_factor 0.3333333333333333, end_factor 1, total_iters 5.
WINESAP_API winesap_status winesap_schedule_linear_lr(winesap_optimizer* optimizer,
                                                      double start_factor, double end_factor,
                                                      int64_t total_iters,
                                                      winesap_scheduler** result);

/// Decays to 0 at `total_iters`. Usual values: total_iters 5, power 1.
WINESAP_API winesap_status winesap_schedule_polynomial_lr(winesap_optimizer* optimizer,
                                                          int64_t total_iters, double power,
                                                          winesap_scheduler** result);

/// Half a cosine wave down to `eta_min` at `t_max`, after which it rises again. Usual values:
/// eta_min 0.
WINESAP_API winesap_status winesap_schedule_cosine_annealing_lr(winesap_optimizer* optimizer,
                                                                int64_t t_max, double eta_min,
                                                                winesap_scheduler** result);

/// Cosine decays of `t_0` epochs, `t_0 * t_mult` epochs, and so on. Usual values: t_mult 1, eta_min
/// 0.
WINESAP_API winesap_status winesap_schedule_cosine_annealing_warm_restarts(
    winesap_optimizer* optimizer, int64_t t_0, int64_t t_mult, double eta_min,
    winesap_scheduler** result);

/// Rises to `max_lr`, falls, and stays at its last value. The momentum, or beta1, goes the other
/// way between 0.95 and 0.85, until the optimizer's option "cycle_momentum" is set to 0. Usual
/// values: pct_start 0.3, anneal_strategy Cos, div_factor 25, final_div_factor 1e4.
WINESAP_API winesap_status winesap_schedule_one_cycle_lr(winesap_optimizer* optimizer,
                                                         double max_lr, int64_t total_steps,
                                                         double pct_start,
                                                         winesap_anneal_strategy anneal_strategy,
                                                         double div_factor, double final_div_factor,
                                                         winesap_scheduler** result);

/// Changes to the next scheduler at each milestone.
WINESAP_API winesap_status winesap_schedule_sequential_lr(
    winesap_optimizer* optimizer, winesap_scheduler* const* schedulers, size_t schedulers_count,
    const int64_t* milestones, size_t milestones_count, winesap_scheduler** result);

/// Lowers the rate once a metric has not improved for more than `patience` calls. Usual values:
/// maximize false, factor 0.1, patience 10, threshold 1e-4, relative_threshold true, cooldown 0,
/// min_lr 0.
WINESAP_API winesap_status winesap_schedule_reduce_lr_on_plateau(
    winesap_optimizer* optimizer, bool maximize, double factor, int64_t patience, double threshold,
    bool relative_threshold, int64_t cooldown, double min_lr, winesap_plateau** result);

/// Moves on to the next epoch.
WINESAP_API winesap_status winesap_scheduler_step(winesap_scheduler* self);

/// The variables that a checkpoint needs, by name.
WINESAP_API winesap_status winesap_scheduler_named_state(winesap_scheduler* self,
                                                         winesap_texts* result_names,
                                                         winesap_variables* result);

/// Takes the next value of the metric, which has one element.
WINESAP_API winesap_status winesap_plateau_step(winesap_plateau* self, winesap_tensor* metric);

/// The variables that a checkpoint needs, by name.
WINESAP_API winesap_status winesap_plateau_named_state(winesap_plateau* self,
                                                       winesap_texts* result_names,
                                                       winesap_variables* result);

// ---- Sequence layers ----

/// PyTorch's `RNN`, whose `mode` chooses the cell. Usual values: num_layers 1, bias true,
/// batch_first false, dropout 0, bidirectional false, mode Tanh.
WINESAP_API winesap_status winesap_nn_rnn(int64_t input_size, int64_t hidden_size,
                                          int64_t num_layers, bool bias, bool batch_first,
                                          double dropout, bool bidirectional, winesap_rnn_mode mode,
                                          winesap_module** result);

/// PyTorch's `GRU`. Usual values: num_layers 1, bias true, batch_first false, dropout 0,
/// bidirectional false.
WINESAP_API winesap_status winesap_nn_gru(int64_t input_size, int64_t hidden_size,
                                          int64_t num_layers, bool bias, bool batch_first,
                                          double dropout, bool bidirectional,
                                          winesap_module** result);

/// PyTorch's `LSTM`. If `proj_size` is not 0, the hidden state is projected down to it. Usual
/// values: num_layers 1, bias true, batch_first false, dropout 0, bidirectional false, proj_size 0.
WINESAP_API winesap_status winesap_nn_lstm(int64_t input_size, int64_t hidden_size,
                                           int64_t num_layers, bool bias, bool batch_first,
                                           double dropout, bool bidirectional, int64_t proj_size,
                                           winesap_module** result);

/// PyTorch's `MultiheadAttention`. `kdim` and `vdim` are the features of the keys and of the
/// values. May be NULL: kdim, vdim. Usual values: dropout 0, bias true, batch_first false.
WINESAP_API winesap_status winesap_nn_multihead_attention(int64_t embed_dim, int64_t num_heads,
                                                          double dropout, bool bias,
                                                          const int64_t* kdim, const int64_t* vdim,
                                                          bool batch_first,
                                                          winesap_module** result);

/// PyTorch's `TransformerEncoderLayer`. The activation is "relu" or "gelu". Usual values:
/// dim_feedforward 2048, dropout 0.1, activation "relu", layer_norm_eps 1e-5, batch_first false,
/// norm_first false.
WINESAP_API winesap_status winesap_nn_transformer_encoder_layer(
    int64_t d_model, int64_t nhead, int64_t dim_feedforward, double dropout, const char* activation,
    double layer_norm_eps, bool batch_first, bool norm_first, winesap_module** result);

/// PyTorch's `TransformerDecoderLayer`. The activation is "relu" or "gelu". Usual values:
/// dim_feedforward 2048, dropout 0.1, activation "relu", layer_norm_eps 1e-5, batch_first false,
/// norm_first false.
WINESAP_API winesap_status winesap_nn_transformer_decoder_layer(
    int64_t d_model, int64_t nhead, int64_t dim_feedforward, double dropout, const char* activation,
    double layer_norm_eps, bool batch_first, bool norm_first, winesap_module** result);

// ---- Sequences ----

/// Attention on `[..., heads, length, features]`. A bool mask says where a query may look, and a
/// floating one is added to the scores. May be NULL: attn_mask, scale. Usual values: dropout_p 0,
/// is_causal false, enable_gqa false.
WINESAP_API winesap_status winesap_scaled_dot_product_attention(
    winesap_tensor* query, winesap_tensor* key, winesap_tensor* value, winesap_tensor* attn_mask,
    double dropout_p, bool is_causal, const double* scale, bool enable_gqa,
    winesap_tensor** result);

/// Attention with its projections. `in_proj_weight` holds one weight, or one each for the query,
/// the key and the value. A bool mask is true where attention is forbidden. May be NULL:
/// in_proj_bias, out_proj_bias, attn_mask, key_padding_mask. Usual values: is_causal false,
/// dropout_p 0, batch_first false.
WINESAP_API winesap_status winesap_multi_head_attention(
    winesap_tensor* query, winesap_tensor* key, winesap_tensor* value, int64_t num_heads,
    winesap_tensor* const* in_proj_weight, size_t in_proj_weight_count,
    winesap_tensor* out_proj_weight, winesap_tensor* in_proj_bias, winesap_tensor* out_proj_bias,
    winesap_tensor* attn_mask, winesap_tensor* key_padding_mask, bool is_causal, double dropout_p,
    bool batch_first, winesap_tensor** output, winesap_tensor** weights);

/// Turns pairs of features of `[..., length, features]` by angles that grow with the position. May
/// be NULL: dims, positions. Usual values: base 10000, interleaved false.
WINESAP_API winesap_status winesap_rotary_embedding(winesap_tensor* input, double base,
                                                    bool interleaved, const int64_t* dims,
                                                    winesap_tensor* positions,
                                                    winesap_tensor** result);

/// One step of a recurrent cell. `state` holds the hidden state and, for an LSTM, the cell state.
/// Left empty, it is zeros. May be NULL: bias_ih, bias_hh, weight_hr.
WINESAP_API winesap_status winesap_rnn_cell(winesap_rnn_mode mode, winesap_tensor* input,
                                            winesap_tensor* const* state, size_t state_count,
                                            winesap_tensor* weight_ih, winesap_tensor* weight_hh,
                                            winesap_tensor* bias_ih, winesap_tensor* bias_hh,
                                            winesap_tensor* weight_hr, winesap_tensors* result);

/// A whole recurrent network. `weights` are in the order of a recurrent layer's parameters. With
/// `lengths`, each sequence ends at its own length. May be NULL: lengths. Usual values: num_layers
/// 1, bias true, batch_first false, dropout 0, bidirectional false, proj_size 0, training false.
WINESAP_API winesap_status winesap_rnn(winesap_rnn_mode mode, winesap_tensor* input,
                                       winesap_tensor* const* state, size_t state_count,
                                       winesap_tensor* const* weights, size_t weights_count,
                                       int64_t num_layers, bool bias, bool batch_first,
                                       double dropout, bool bidirectional, int64_t proj_size,
                                       bool training, winesap_tensor* lengths,
                                       winesap_tensor** output, winesap_tensors* last_state);

// ---- Spatial ----

/// Cross-correlates `[batch, channels, height, width]` with a weight `[out channels, channels /
/// groups, height, width]`. May be NULL: bias. Usual values: stride 1, padding 0, dilation 1,
/// groups 1.
WINESAP_API winesap_status winesap_conv2d(winesap_tensor* input, winesap_tensor* weight,
                                          winesap_tensor* bias, winesap_size2d stride,
                                          winesap_size2d padding, winesap_size2d dilation,
                                          int64_t groups, winesap_tensor** result);

/// PyTorch's `max_pool2d`. With no stride, the windows lie side by side. May be NULL: stride. Usual
/// values: padding 0.
WINESAP_API winesap_status winesap_max_pool2d(winesap_tensor* input, winesap_size2d kernel_size,
                                              const winesap_size2d* stride, winesap_size2d padding,
                                              winesap_tensor** result);

/// PyTorch's `avg_pool2d`. With no stride, the windows lie side by side. May be NULL: stride. Usual
/// values: padding 0.
WINESAP_API winesap_status winesap_avg_pool2d(winesap_tensor* input, winesap_size2d kernel_size,
                                              const winesap_size2d* stride, winesap_size2d padding,
                                              winesap_tensor** result);

/// Convolution over any number of axes. An option with one entry holds for every axis. May be NULL:
/// bias. Usual values: stride [1], padding [0], dilation [1], groups 1.
WINESAP_API winesap_status winesap_conv(winesap_tensor* input, winesap_tensor* weight,
                                        winesap_tensor* bias, const int64_t* stride,
                                        size_t stride_count, const int64_t* padding,
                                        size_t padding_count, const int64_t* dilation,
                                        size_t dilation_count, int64_t groups,
                                        winesap_tensor** result);

/// The transpose of `conv`, with a weight `[channels, out channels / groups, space...]`. May be
/// NULL: bias. Usual values: stride [1], padding [0], dilation [1], groups 1, output_padding [0].
WINESAP_API winesap_status winesap_conv_transpose(
    winesap_tensor* input, winesap_tensor* weight, winesap_tensor* bias, const int64_t* stride,
    size_t stride_count, const int64_t* padding, size_t padding_count, const int64_t* dilation,
    size_t dilation_count, int64_t groups, const int64_t* output_padding,
    size_t output_padding_count, winesap_tensor** result);

/// The largest element of each window, over any number of axes. An empty stride is the kernel size.
/// Usual values: stride [], padding [0], dilation [1], ceil_mode false.
WINESAP_API winesap_status winesap_max_pool(winesap_tensor* input, const int64_t* kernel_size,
                                            size_t kernel_size_count, const int64_t* stride,
                                            size_t stride_count, const int64_t* padding,
                                            size_t padding_count, const int64_t* dilation,
                                            size_t dilation_count, bool ceil_mode,
                                            winesap_tensor** result);

/// The mean of each window, over any number of axes. An empty stride is the kernel size. Usual
/// values: stride [], padding [0], dilation [1], ceil_mode false, count_include_pad true.
WINESAP_API winesap_status winesap_avg_pool(winesap_tensor* input, const int64_t* kernel_size,
                                            size_t kernel_size_count, const int64_t* stride,
                                            size_t stride_count, const int64_t* padding,
                                            size_t padding_count, const int64_t* dilation,
                                            size_t dilation_count, bool ceil_mode,
                                            bool count_include_pad, winesap_tensor** result);

/// Pools with windows that give the spatial axes the lengths `size`.
WINESAP_API winesap_status winesap_adaptive_max_pool(winesap_tensor* input, const int64_t* size,
                                                     size_t size_count, winesap_tensor** result);

/// Pools with windows that give the spatial axes the lengths `size`.
WINESAP_API winesap_status winesap_adaptive_avg_pool(winesap_tensor* input, const int64_t* size,
                                                     size_t size_count, winesap_tensor** result);

/// Resizes the spatial axes. Samples lie `input length / size` apart, or `1 / scales` if given.
/// Usual values: align_corners false, scales [].
WINESAP_API winesap_status winesap_interpolate(winesap_tensor* input, const int64_t* size,
                                               size_t size_count, winesap_interpolation mode,
                                               bool align_corners, const double* scales,
                                               size_t scales_count, winesap_tensor** result);

// ---- Spatial layers ----

/// A convolution of `[batch, channels, height, width]`. Usual values: stride 1, padding 0, dilation
/// 1, groups 1, bias true.
WINESAP_API winesap_status winesap_nn_conv2d(int64_t in_channels, int64_t out_channels,
                                             winesap_size2d kernel_size, winesap_size2d stride,
                                             winesap_size2d padding, winesap_size2d dilation,
                                             int64_t groups, bool bias, winesap_module** result);

/// PyTorch's layer `Conv1d`. An option with one entry holds for every axis. Usual values: stride
/// [1], padding [0], dilation [1], groups 1, bias true.
WINESAP_API winesap_status winesap_nn_conv1d(int64_t in_channels, int64_t out_channels,
                                             const int64_t* kernel_size, size_t kernel_size_count,
                                             const int64_t* stride, size_t stride_count,
                                             const int64_t* padding, size_t padding_count,
                                             const int64_t* dilation, size_t dilation_count,
                                             int64_t groups, bool bias, winesap_module** result);

/// PyTorch's layer `Conv3d`. An option with one entry holds for every axis. Usual values: stride
/// [1], padding [0], dilation [1], groups 1, bias true.
WINESAP_API winesap_status winesap_nn_conv3d(int64_t in_channels, int64_t out_channels,
                                             const int64_t* kernel_size, size_t kernel_size_count,
                                             const int64_t* stride, size_t stride_count,
                                             const int64_t* padding, size_t padding_count,
                                             const int64_t* dilation, size_t dilation_count,
                                             int64_t groups, bool bias, winesap_module** result);

/// PyTorch's layer `ConvTranspose1d`. An option with one entry holds for every axis. Usual values:
/// stride [1], padding [0], output_padding [0], dilation [1], groups 1, bias true.
WINESAP_API winesap_status winesap_nn_conv_transpose1d(
    int64_t in_channels, int64_t out_channels, const int64_t* kernel_size, size_t kernel_size_count,
    const int64_t* stride, size_t stride_count, const int64_t* padding, size_t padding_count,
    const int64_t* output_padding, size_t output_padding_count, const int64_t* dilation,
    size_t dilation_count, int64_t groups, bool bias, winesap_module** result);

/// PyTorch's layer `ConvTranspose2d`. An option with one entry holds for every axis. Usual values:
/// stride [1], padding [0], output_padding [0], dilation [1], groups 1, bias true.
WINESAP_API winesap_status winesap_nn_conv_transpose2d(
    int64_t in_channels, int64_t out_channels, const int64_t* kernel_size, size_t kernel_size_count,
    const int64_t* stride, size_t stride_count, const int64_t* padding, size_t padding_count,
    const int64_t* output_padding, size_t output_padding_count, const int64_t* dilation,
    size_t dilation_count, int64_t groups, bool bias, winesap_module** result);

/// PyTorch's layer `ConvTranspose3d`. An option with one entry holds for every axis. Usual values:
/// stride [1], padding [0], output_padding [0], dilation [1], groups 1, bias true.
WINESAP_API winesap_status winesap_nn_conv_transpose3d(
    int64_t in_channels, int64_t out_channels, const int64_t* kernel_size, size_t kernel_size_count,
    const int64_t* stride, size_t stride_count, const int64_t* padding, size_t padding_count,
    const int64_t* output_padding, size_t output_padding_count, const int64_t* dilation,
    size_t dilation_count, int64_t groups, bool bias, winesap_module** result);

/// PyTorch's layer `MaxPool2d`. With no stride, the windows lie side by side. May be NULL: stride.
/// Usual values: padding 0.
WINESAP_API winesap_status winesap_nn_max_pool2d(winesap_size2d kernel_size,
                                                 const winesap_size2d* stride,
                                                 winesap_size2d padding, winesap_module** result);

/// PyTorch's layer `AvgPool2d`. With no stride, the windows lie side by side. May be NULL: stride.
/// Usual values: padding 0.
WINESAP_API winesap_status winesap_nn_avg_pool2d(winesap_size2d kernel_size,
                                                 const winesap_size2d* stride,
                                                 winesap_size2d padding, winesap_module** result);

/// The largest element of each window, over any number of axes. An empty stride is the kernel size.
/// Usual values: stride [], padding [0], dilation [1], ceil_mode false.
WINESAP_API winesap_status winesap_nn_max_pool(const int64_t* kernel_size, size_t kernel_size_count,
                                               const int64_t* stride, size_t stride_count,
                                               const int64_t* padding, size_t padding_count,
                                               const int64_t* dilation, size_t dilation_count,
                                               bool ceil_mode, winesap_module** result);

/// The mean of each window, over any number of axes. An empty stride is the kernel size. Usual
/// values: stride [], padding [0], dilation [1], ceil_mode false, count_include_pad true.
WINESAP_API winesap_status winesap_nn_avg_pool(const int64_t* kernel_size, size_t kernel_size_count,
                                               const int64_t* stride, size_t stride_count,
                                               const int64_t* padding, size_t padding_count,
                                               const int64_t* dilation, size_t dilation_count,
                                               bool ceil_mode, bool count_include_pad,
                                               winesap_module** result);

/// Pools with windows that give the spatial axes the lengths `output_size`.
WINESAP_API winesap_status winesap_nn_adaptive_max_pool(const int64_t* output_size,
                                                        size_t output_size_count,
                                                        winesap_module** result);

/// Pools with windows that give the spatial axes the lengths `output_size`.
WINESAP_API winesap_status winesap_nn_adaptive_avg_pool(const int64_t* output_size,
                                                        size_t output_size_count,
                                                        winesap_module** result);

/// Scales the spatial axes. Usual values: mode Nearest, align_corners false.
WINESAP_API winesap_status winesap_nn_upsample(double scale_factor, winesap_interpolation mode,
                                               bool align_corners, winesap_module** result);

// ---- Tensors ----

/// A tensor on the default device with `value` in every element. Usual values: dtype Float32.
WINESAP_API winesap_status winesap_full(const int64_t* shape, size_t shape_count,
                                        winesap_scalar value, winesap_dtype dtype,
                                        winesap_tensor** result);

/// A tensor of zeros on the default device. Usual values: dtype Float32.
WINESAP_API winesap_status winesap_zeros(const int64_t* shape, size_t shape_count,
                                         winesap_dtype dtype, winesap_tensor** result);

/// A tensor of ones on the default device. Usual values: dtype Float32.
WINESAP_API winesap_status winesap_ones(const int64_t* shape, size_t shape_count,
                                        winesap_dtype dtype, winesap_tensor** result);

/// A tensor with the shape, the dtype and the device of `x`, and `value` in every element.
WINESAP_API winesap_status winesap_full_like(winesap_tensor* x, winesap_scalar value,
                                             winesap_tensor** result);

/// A constant tensor with the shape, the dtype and the device of `x`.
WINESAP_API winesap_status winesap_zeros_like(winesap_tensor* x, winesap_tensor** result);

/// A constant tensor with the shape, the dtype and the device of `x`.
WINESAP_API winesap_status winesap_ones_like(winesap_tensor* x, winesap_tensor** result);

/// 0, 1, and so on, below `count`. Usual values: dtype Int32.
WINESAP_API winesap_status winesap_arange(int64_t count, winesap_dtype dtype,
                                          winesap_tensor** result);

/// Starts the pending work of `tensors`, and does not wait. Results never depend on it.
WINESAP_API winesap_status winesap_evaluate(winesap_tensor* const* tensors, size_t tensors_count);

/// The pending graph behind `tensors`, a line for each node.
WINESAP_API winesap_status winesap_describe_graph(winesap_tensor* const* tensors,
                                                  size_t tensors_count, const char** result);

/// A new variable: a parameter, a running mean or a counter.
WINESAP_API winesap_status winesap_variable_new(winesap_tensor* initial, winesap_variable** result);

/// Another handle to the same tensor.
WINESAP_API winesap_status winesap_tensor_clone(winesap_tensor* self, winesap_tensor** result);

/// Runs the pending work, waits, and reads the only element.
WINESAP_API winesap_status winesap_tensor_item(winesap_tensor* self, double* result);

/// The type of the elements.
WINESAP_API winesap_status winesap_tensor_dtype(winesap_tensor* self, winesap_dtype* result);

/// The device that holds the tensor.
WINESAP_API winesap_status winesap_tensor_device(winesap_tensor* self, winesap_device** result);

/// This tensor, or a copy of it, on `device`.
WINESAP_API winesap_status winesap_tensor_to(winesap_tensor* self, winesap_device* device,
                                             winesap_tensor** result);

/// Another handle to the same variable.
WINESAP_API winesap_status winesap_variable_clone(winesap_variable* self,
                                                  winesap_variable** result);

/// The present value, which later assignments leave as it is.
WINESAP_API winesap_status winesap_variable_value(winesap_variable* self, winesap_tensor** result);

/// Replaces the value by one of the same shape, dtype and device.
WINESAP_API winesap_status winesap_variable_assign(winesap_variable* self, winesap_tensor* value);

/// Whether optimizers train the variable.
WINESAP_API winesap_status winesap_variable_requires_grad(winesap_variable* self, bool* result);

/// Freezes or thaws the variable.
WINESAP_API winesap_status winesap_variable_set_requires_grad(winesap_variable* self, bool value);

// ---- Training ----

/// A whole training step as a compiled function. It passes its arguments to `loss`, updates the
/// parameters, and gives the loss as its only result. Products are computed in `precision`, each
/// update applies the mean gradient of `accumulation_steps` calls, and `scheduler` steps after it.
/// `loss` gives one tensor. May be NULL: max_grad_norm, scheduler. Usual values: precision Float32,
/// accumulation_steps 1.
WINESAP_API winesap_status winesap_train_compile_step(
    winesap_optimizer* optimizer, winesap_function* loss, winesap_dtype precision,
    const double* max_grad_norm, int64_t accumulation_steps, winesap_scheduler* scheduler,
    winesap_compiled** result);

/// The mean loss and the accuracy over all samples, in evaluation mode. `loss` gets the model's
/// output and the targets. The accuracy is NaN unless the targets are integer labels. `loss` gets
/// two tensors and gives one. Usual values: batch_size 256.
WINESAP_API winesap_status winesap_train_evaluate(winesap_module* model, winesap_function* loss,
                                                  winesap_dataset* dataset, int64_t batch_size,
                                                  double* mean_loss, double* accuracy);

/// The model's outputs for all samples, in their order, in evaluation mode. Usual values:
/// batch_size 256.
WINESAP_API winesap_status winesap_train_predict(winesap_module* model, winesap_dataset* dataset,
                                                 int64_t batch_size, winesap_tensor** result);

// ---- Transforms ----

/// The gradient of `function`, which gives one element, for each of `inputs`. `function` gives one
/// tensor.
WINESAP_API winesap_status winesap_grad(winesap_function* function, winesap_tensor* const* inputs,
                                        size_t inputs_count, winesap_tensors* result);

/// The value of `function`, which gives one element, and its gradient for each of `inputs`.
/// `function` gives one tensor.
WINESAP_API winesap_status winesap_value_and_grad(winesap_function* function,
                                                  winesap_tensor* const* inputs,
                                                  size_t inputs_count, winesap_tensor** value,
                                                  winesap_tensors* gradients);

/// The value of `function`, and its gradient for variables that it reads, such as parameters.
/// `function` gets no tensor and gives one.
WINESAP_API winesap_status winesap_value_and_grad_of_variables(winesap_function* function,
                                                               winesap_variable* const* variables,
                                                               size_t variables_count,
                                                               winesap_tensor** value,
                                                               winesap_tensors* gradients);

/// Calls `function`, and pulls `cotangents`, one for each of its results, back to each input.
/// `function` maps tensors to tensors.
WINESAP_API winesap_status winesap_vjp(winesap_function* function, winesap_tensor* const* inputs,
                                       size_t inputs_count, winesap_tensor* const* cotangents,
                                       size_t cotangents_count, winesap_tensors* values,
                                       winesap_tensors* gradients);

/// The values of `outputs`, with a derivative of your own. `pull_back` gets a gradient for each
/// output, and gives one for each of `inputs`. A captured weight gets its usual gradient.
/// `pull_back` maps tensors to tensors.
WINESAP_API winesap_status winesap_custom_vjp(winesap_tensor* const* inputs, size_t inputs_count,
                                              winesap_tensor* const* outputs, size_t outputs_count,
                                              winesap_function* pull_back, winesap_tensors* result);

/// Calls `function` once. The backward pass computes its temporaries again, to save their memory.
/// `function` maps tensors to tensors.
WINESAP_API winesap_status winesap_checkpoint(winesap_function* function,
                                              winesap_tensor* const* inputs, size_t inputs_count,
                                              winesap_tensors* result);

/// A function that is traced once for each set of argument shapes, and replayed from then on.
/// Variables are read and written on every call, and a change to a module traces again. All else is
/// fixed by the trace. `function` maps tensors to tensors. Usual values: fuse true.
WINESAP_API winesap_status winesap_compile(winesap_function* function, bool fuse,
                                           winesap_compiled** result);

/// The results of the branch that `predicate`, a single bool, chooses on the device. `if_true` gets
/// no tensor. `if_false` gets no tensor.
WINESAP_API winesap_status winesap_cond(winesap_tensor* predicate, winesap_function* if_true,
                                        winesap_function* if_false, winesap_tensors* result);

/// Runs `body` along the first axis of `sequences`, and gives the last carry and the stacked
/// outputs. `body` gets the carry and then a row of each sequence. It gives the next carry and then
/// a row of each output. `length` is needed only if there are no sequences. `body` maps tensors to
/// tensors. May be NULL: length. Usual values: reverse false.
WINESAP_API winesap_status winesap_scan(winesap_function* body, winesap_tensor* const* initial,
                                        size_t initial_count, winesap_tensor* const* sequences,
                                        size_t sequences_count, const int64_t* length, bool reverse,
                                        winesap_tensors* carry, winesap_tensors* outputs);

/// Replaces the state by the results of `body` while `condition`, a single bool, holds. The loop
/// has a derivative only with `maximum_iterations`. `condition` gives one tensor. `body` maps
/// tensors to tensors. May be NULL: maximum_iterations.
WINESAP_API winesap_status winesap_while_loop(winesap_function* condition, winesap_function* body,
                                              winesap_tensor* const* initial, size_t initial_count,
                                              const int64_t* maximum_iterations,
                                              winesap_tensors* result);

/// Starts the work, and gives the results without waiting for them.
WINESAP_API winesap_status winesap_compiled_call(winesap_compiled* self,
                                                 winesap_tensor* const* arguments,
                                                 size_t arguments_count, winesap_tensors* result);

/// The launches of one call, and the bytes that it holds at most. It runs nothing.
WINESAP_API winesap_status winesap_compiled_stats(winesap_compiled* self,
                                                  winesap_tensor* const* arguments,
                                                  size_t arguments_count, int64_t* launches,
                                                  uint64_t* peak_bytes);

/// The launches and the buffers of one call, as text. It runs nothing.
WINESAP_API winesap_status winesap_compiled_describe_program(winesap_compiled* self,
                                                             winesap_tensor* const* arguments,
                                                             size_t arguments_count,
                                                             const char** result);

/// Which sizes have varied, as bytes. A run whose sizes vary resumes bit for bit if it saves and
/// loads this with its other state.
WINESAP_API winesap_status winesap_compiled_size_history(winesap_compiled* self,
                                                         winesap_tensor** result);

/// Takes what `size_history` gave.
WINESAP_API winesap_status winesap_compiled_load_size_history(winesap_compiled* self,
                                                              winesap_tensor* history);

// ---- Views ----

/// The same elements in another shape. One length may be -1, and is then worked out.
WINESAP_API winesap_status winesap_reshape(winesap_tensor* x, const int64_t* shape,
                                           size_t shape_count, winesap_tensor** result);

/// Merges the axes from `first_axis` on into one. Usual values: first_axis 0.
WINESAP_API winesap_status winesap_flatten(winesap_tensor* x, int64_t first_axis,
                                           winesap_tensor** result);

/// Adds an axis of length 1.
WINESAP_API winesap_status winesap_expand_dims(winesap_tensor* x, int64_t axis,
                                               winesap_tensor** result);

/// Removes an axis of length 1.
WINESAP_API winesap_status winesap_squeeze(winesap_tensor* x, int64_t axis,
                                           winesap_tensor** result);

/// Axis `i` of the result is axis `order[i]` of `x`.
WINESAP_API winesap_status winesap_permute_dims(winesap_tensor* x, const int64_t* order,
                                                size_t order_count, winesap_tensor** result);

/// Moves one axis, and keeps the order of the others.
WINESAP_API winesap_status winesap_moveaxis(winesap_tensor* x, int64_t source, int64_t destination,
                                            winesap_tensor** result);

/// Swaps the last two axes.
WINESAP_API winesap_status winesap_matrix_transpose(winesap_tensor* x, winesap_tensor** result);

/// Repeats `x` along new axes and axes of length 1.
WINESAP_API winesap_status winesap_broadcast_to(winesap_tensor* x, const int64_t* shape,
                                                size_t shape_count, winesap_tensor** result);

/// Python's `x[start:stop:step]` along one axis, for a positive step. Usual values: step 1.
WINESAP_API winesap_status winesap_slice(winesap_tensor* x, int64_t axis, int64_t start,
                                         int64_t stop, int64_t step, winesap_tensor** result);

/// Reverses some axes.
WINESAP_API winesap_status winesap_flip(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                        winesap_tensor** result);

/// Surrounds `x` with a value. `widths` holds two counts for each axis, from the first on: the
/// elements to add before it, and after it. Usual values: value 0.
WINESAP_API winesap_status winesap_pad(winesap_tensor* x, const int64_t* widths,
                                       size_t widths_count, winesap_scalar value,
                                       winesap_tensor** result);

/// As `pad`, but fills with the tensor's own elements.
WINESAP_API winesap_status winesap_pad_border(winesap_tensor* x, const int64_t* widths,
                                              size_t widths_count, winesap_border border,
                                              winesap_tensor** result);

/// Replaces one axis of `x` by the axes of `indices`. A bad index fails each read of the result.
/// Usual values: axis 0.
WINESAP_API winesap_status winesap_take(winesap_tensor* x, winesap_tensor* indices, int64_t axis,
                                        winesap_tensor** result);

/// Picks elements along one axis. `indices` has the rank of `x`, and their other axes broadcast.
/// Usual values: axis -1.
WINESAP_API winesap_status winesap_take_along_axis(winesap_tensor* x, winesap_tensor* indices,
                                                   int64_t axis, winesap_tensor** result);

/// `x`, with `updates` written at `indices` along one axis. Of repeated indices the last one wins.
/// Usual values: axis 0.
WINESAP_API winesap_status winesap_scatter(winesap_tensor* x, winesap_tensor* indices,
                                           winesap_tensor* updates, int64_t axis,
                                           winesap_tensor** result);

/// `x`, with `updates` added at `indices` along one axis. Usual values: axis 0.
WINESAP_API winesap_status winesap_scatter_add(winesap_tensor* x, winesap_tensor* indices,
                                               winesap_tensor* updates, int64_t axis,
                                               winesap_tensor** result);

/// Adds a last axis of `classes` elements, with a one at each label. Usual values: dtype Float32.
WINESAP_API winesap_status winesap_one_hot(winesap_tensor* labels, int64_t classes,
                                           winesap_dtype dtype, winesap_tensor** result);

/// A view in which one axis becomes two: the windows, and the elements of each. Usual values:
/// stride 1, dilation 1.
WINESAP_API winesap_status winesap_sliding_windows(winesap_tensor* x, int64_t axis, int64_t size,
                                                   int64_t stride, int64_t dilation,
                                                   winesap_tensor** result);

/// The transpose of `sliding_windows`: two axes become one, with sums where the windows overlap.
/// Usual values: stride 1, dilation 1.
WINESAP_API winesap_status winesap_overlap_add(winesap_tensor* x, int64_t axis, int64_t length,
                                               int64_t stride, int64_t dilation,
                                               winesap_tensor** result);

/// Joins tensors along an axis that they have. Usual values: axis 0.
WINESAP_API winesap_status winesap_concat(winesap_tensor* const* parts, size_t parts_count,
                                          int64_t axis, winesap_tensor** result);

/// Joins tensors along a new axis. Usual values: axis 0.
WINESAP_API winesap_status winesap_stack(winesap_tensor* const* parts, size_t parts_count,
                                         int64_t axis, winesap_tensor** result);

// ---- Vision ----

/// As `interpolate`, but the filter widens along an axis that shrinks, as in Pillow. Usual values:
/// align_corners false, scales [].
WINESAP_API winesap_status winesap_resize_antialiased(winesap_tensor* input, const int64_t* size,
                                                      size_t size_count,
                                                      winesap_resize_filter filter,
                                                      bool align_corners, const double* scales,
                                                      size_t scales_count, winesap_tensor** result);

/// Reads `input` at each point of `grid`, whose coordinates run from -1 to 1, the last axis first.
/// Usual values: mode Linear, padding_mode Zeros, align_corners false.
WINESAP_API winesap_status winesap_grid_sample(winesap_tensor* input, winesap_tensor* grid,
                                               winesap_interpolation mode,
                                               winesap_grid_padding padding_mode,
                                               bool align_corners, winesap_tensor** result);

/// The grid with which `grid_sample` applies the matrices `theta`, for a result of `size`. Usual
/// values: align_corners false.
WINESAP_API winesap_status winesap_affine_grid(winesap_tensor* theta, const int64_t* size,
                                               size_t size_count, bool align_corners,
                                               winesap_tensor** result);

/// A 2-D convolution whose taps are moved by `offset` and scaled by `mask`, as in torchvision. May
/// be NULL: bias, mask. Usual values: stride [1], padding [0], dilation [1], groups 1.
WINESAP_API winesap_status winesap_deform_conv2d(winesap_tensor* input, winesap_tensor* offset,
                                                 winesap_tensor* weight, winesap_tensor* bias,
                                                 winesap_tensor* mask, const int64_t* stride,
                                                 size_t stride_count, const int64_t* padding,
                                                 size_t padding_count, const int64_t* dilation,
                                                 size_t dilation_count, int64_t groups,
                                                 winesap_tensor** result);

/// Non-maximum suppression: the int64 positions of the boxes that are kept, best first. It waits.
WINESAP_API winesap_status winesap_nms(winesap_tensor* boxes, winesap_tensor* scores,
                                       double iou_threshold, winesap_tensor** result);

/// The mean of bilinear samples in each bin of each region `(image, x1, y1, x2, y2)`. Usual values:
/// spatial_scale 1, sampling_ratio -1, aligned false.
WINESAP_API winesap_status winesap_roi_align(winesap_tensor* input, winesap_tensor* rois,
                                             const int64_t* size, size_t size_count,
                                             double spatial_scale, int64_t sampling_ratio,
                                             bool aligned, winesap_tensor** result);

/// The largest number in each bin of each region `(image, x1, y1, x2, y2)`. Usual values:
/// spatial_scale 1.
WINESAP_API winesap_status winesap_roi_pool(winesap_tensor* input, winesap_tensor* rois,
                                            const int64_t* size, size_t size_count,
                                            double spatial_scale, winesap_tensor** result);

#ifdef __cplusplus
}
#endif

#endif  // WINESAP_H
