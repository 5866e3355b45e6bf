// Written by scripts/write_bindings.py from bindings/api. Do not edit.

use std::ffi::{c_char, c_void};

pub const WINESAP_ABI_VERSION: i32 = 2;

pub type winesap_status = i32;
pub const WINESAP_OK: winesap_status = 0;
pub const WINESAP_USAGE_ERROR: winesap_status = 1;
pub const WINESAP_SHAPE_ERROR: winesap_status = 2;
pub const WINESAP_TYPE_ERROR: winesap_status = 3;
pub const WINESAP_INDEX_ERROR: winesap_status = 4;
pub const WINESAP_DATA_ERROR: winesap_status = 5;
pub const WINESAP_DEVICE_ERROR: winesap_status = 6;
pub const WINESAP_MEMORY_ERROR: winesap_status = 7;
pub const WINESAP_CALLBACK_ERROR: winesap_status = 8;
pub const WINESAP_INTERNAL_ERROR: winesap_status = 9;

pub type winesap_dtype = i32;
pub const WINESAP_DTYPE_BOOL: winesap_dtype = 0;
pub const WINESAP_DTYPE_INT8: winesap_dtype = 1;
pub const WINESAP_DTYPE_INT16: winesap_dtype = 2;
pub const WINESAP_DTYPE_INT32: winesap_dtype = 3;
pub const WINESAP_DTYPE_INT64: winesap_dtype = 4;
pub const WINESAP_DTYPE_UINT8: winesap_dtype = 5;
pub const WINESAP_DTYPE_UINT16: winesap_dtype = 6;
pub const WINESAP_DTYPE_UINT32: winesap_dtype = 7;
pub const WINESAP_DTYPE_UINT64: winesap_dtype = 8;
pub const WINESAP_DTYPE_FLOAT16: winesap_dtype = 9;
pub const WINESAP_DTYPE_BFLOAT16: winesap_dtype = 10;
pub const WINESAP_DTYPE_FLOAT32: winesap_dtype = 11;
pub const WINESAP_DTYPE_FLOAT64: winesap_dtype = 12;

pub type winesap_device_kind = i32;
pub const WINESAP_DEVICE_KIND_CPU: winesap_device_kind = 0;
pub const WINESAP_DEVICE_KIND_INTEGRATED: winesap_device_kind = 1;
pub const WINESAP_DEVICE_KIND_DISCRETE: winesap_device_kind = 2;
pub const WINESAP_DEVICE_KIND_SOFTWARE: winesap_device_kind = 3;

pub type winesap_reduction = i32;
pub const WINESAP_REDUCTION_NONE: winesap_reduction = 0;
pub const WINESAP_REDUCTION_MEAN: winesap_reduction = 1;
pub const WINESAP_REDUCTION_SUM: winesap_reduction = 2;

pub type winesap_gelu_approximation = i32;
pub const WINESAP_GELU_APPROXIMATION_NONE: winesap_gelu_approximation = 0;
pub const WINESAP_GELU_APPROXIMATION_TANH: winesap_gelu_approximation = 1;

pub type winesap_interpolation = i32;
pub const WINESAP_INTERPOLATION_NEAREST: winesap_interpolation = 0;
pub const WINESAP_INTERPOLATION_NEAREST_EXACT: winesap_interpolation = 1;
pub const WINESAP_INTERPOLATION_LINEAR: winesap_interpolation = 2;
pub const WINESAP_INTERPOLATION_CUBIC: winesap_interpolation = 3;

pub type winesap_border = i32;
pub const WINESAP_BORDER_REFLECT: winesap_border = 0;
pub const WINESAP_BORDER_REPLICATE: winesap_border = 1;
pub const WINESAP_BORDER_CIRCULAR: winesap_border = 2;

pub type winesap_rnn_mode = i32;
pub const WINESAP_RNN_MODE_TANH: winesap_rnn_mode = 0;
pub const WINESAP_RNN_MODE_RELU: winesap_rnn_mode = 1;
pub const WINESAP_RNN_MODE_LSTM: winesap_rnn_mode = 2;
pub const WINESAP_RNN_MODE_GRU: winesap_rnn_mode = 3;

pub type winesap_fan = i32;
pub const WINESAP_FAN_IN: winesap_fan = 0;
pub const WINESAP_FAN_OUT: winesap_fan = 1;

pub type winesap_anneal_strategy = i32;
pub const WINESAP_ANNEAL_STRATEGY_COS: winesap_anneal_strategy = 0;
pub const WINESAP_ANNEAL_STRATEGY_LINEAR: winesap_anneal_strategy = 1;

pub type winesap_resize_filter = i32;
pub const WINESAP_RESIZE_FILTER_TRIANGLE: winesap_resize_filter = 0;
pub const WINESAP_RESIZE_FILTER_CATMULL_ROM: winesap_resize_filter = 1;
pub const WINESAP_RESIZE_FILTER_LANCZOS3: winesap_resize_filter = 2;
pub const WINESAP_RESIZE_FILTER_LANCZOS5: winesap_resize_filter = 3;

pub type winesap_grid_padding = i32;
pub const WINESAP_GRID_PADDING_ZEROS: winesap_grid_padding = 0;
pub const WINESAP_GRID_PADDING_BORDER: winesap_grid_padding = 1;
pub const WINESAP_GRID_PADDING_REFLECTION: winesap_grid_padding = 2;

#[repr(C)]
pub struct winesap_device {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_tensor {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_variable {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_generator {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_function {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_compiled {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_module {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_optimizer {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_scheduler {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_plateau {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_dataset {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct winesap_loader {
    _opaque: [u8; 0],
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct winesap_tensors {
    pub items: *mut *mut winesap_tensor,
    pub count: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct winesap_variables {
    pub items: *mut *mut winesap_variable,
    pub count: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct winesap_texts {
    pub items: *mut *const c_char,
    pub count: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct winesap_scalar {
    pub dtype: winesap_dtype,
    pub integer: i64,
    pub real: f64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct winesap_operand {
    pub tensor: *mut winesap_tensor,
    pub number: winesap_scalar,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct winesap_size2d {
    pub height: i64,
    pub width: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct winesap_device_info {
    pub id: *const c_char,
    pub name: *const c_char,
    pub driver: *const c_char,
    pub memory_bytes: u64,
    pub kind: winesap_device_kind,
}

pub type winesap_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        inputs: *const *mut winesap_tensor,
        inputs_count: usize,
        results: *mut winesap_tensors,
    ) -> winesap_status,
>;

pub type winesap_release = Option<unsafe extern "C" fn(context: *mut c_void)>;

unsafe extern "C" {
    pub fn winesap_tensor_free(this: *mut winesap_tensor);
    pub fn winesap_variable_free(this: *mut winesap_variable);
    pub fn winesap_generator_free(this: *mut winesap_generator);
    pub fn winesap_function_free(this: *mut winesap_function);
    pub fn winesap_compiled_free(this: *mut winesap_compiled);
    pub fn winesap_module_free(this: *mut winesap_module);
    pub fn winesap_optimizer_free(this: *mut winesap_optimizer);
    pub fn winesap_scheduler_free(this: *mut winesap_scheduler);
    pub fn winesap_plateau_free(this: *mut winesap_plateau);
    pub fn winesap_dataset_free(this: *mut winesap_dataset);
    pub fn winesap_loader_free(this: *mut winesap_loader);
    pub fn winesap_version() -> *const c_char;
    pub fn winesap_abi_version() -> i32;
    pub fn winesap_last_error() -> *const c_char;
    pub fn winesap_fail(status: winesap_status, message: *const c_char) -> winesap_status;
    pub fn winesap_function_new(
        callback: winesap_callback,
        context: *mut c_void,
        release: winesap_release,
        result: *mut *mut winesap_function,
    ) -> winesap_status;
    pub fn winesap_tensors_append(
        list: *mut winesap_tensors,
        tensor: *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_tensors_free(list: *mut winesap_tensors);
    pub fn winesap_variables_free(list: *mut winesap_variables);
    pub fn winesap_texts_free(list: *mut winesap_texts);
    pub fn winesap_text_free(text: *const c_char);
    pub fn winesap_device_count(result: *mut usize) -> winesap_status;
    pub fn winesap_device_info_at(
        position: usize,
        result: *mut winesap_device_info,
    ) -> winesap_status;
    pub fn winesap_device_info_of(
        device: *mut winesap_device,
        result: *mut winesap_device_info,
    ) -> winesap_status;
    pub fn winesap_tensor_new(
        elements: *const c_void,
        size_bytes: usize,
        shape: *const i64,
        shape_count: usize,
        dtype: winesap_dtype,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_tensor_shape(
        this: *mut winesap_tensor,
        shape: *mut *const i64,
        shape_count: *mut usize,
    ) -> winesap_status;
    pub fn winesap_tensor_read(
        this: *mut winesap_tensor,
        dtype: winesap_dtype,
        destination: *mut c_void,
        size_bytes: usize,
    ) -> winesap_status;
    pub fn winesap_relu(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_relu6(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_sigmoid(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_silu(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_selu(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_mish(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_logsigmoid(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_softsign(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_hardsigmoid(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_hardswish(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_tanhshrink(
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_leaky_relu(
        input: *mut winesap_tensor,
        negative_slope: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_elu(
        input: *mut winesap_tensor,
        alpha: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_celu(
        input: *mut winesap_tensor,
        alpha: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_gelu(
        input: *mut winesap_tensor,
        approximate: winesap_gelu_approximation,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_softplus(
        input: *mut winesap_tensor,
        beta: f64,
        threshold: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_hardtanh(
        input: *mut winesap_tensor,
        min_val: f64,
        max_val: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_hardshrink(
        input: *mut winesap_tensor,
        lambd: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_softshrink(
        input: *mut winesap_tensor,
        lambd: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_threshold(
        input: *mut winesap_tensor,
        limit: f64,
        value: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_prelu(
        input: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_glu(
        input: *mut winesap_tensor,
        dim: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_data_dataset(
        inputs: *mut winesap_tensor,
        targets: *mut winesap_tensor,
        result: *mut *mut winesap_dataset,
    ) -> winesap_status;
    pub fn winesap_data_stream(
        inputs_path: *const c_char,
        targets_path: *const c_char,
        result: *mut *mut winesap_dataset,
    ) -> winesap_status;
    pub fn winesap_data_load_images(
        name_or_path: *const c_char,
        side: i64,
        seed: u64,
        train: *mut *mut winesap_dataset,
        test: *mut *mut winesap_dataset,
        classes: *mut winesap_texts,
    ) -> winesap_status;
    pub fn winesap_data_loader(
        dataset: *mut winesap_dataset,
        batch_size: i64,
        shuffle: bool,
        drop_last: bool,
        augment: bool,
        seed: u64,
        result: *mut *mut winesap_loader,
    ) -> winesap_status;
    pub fn winesap_data_random_crop(
        images: *mut winesap_tensor,
        size: winesap_size2d,
        padding: winesap_size2d,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_data_random_horizontal_flip(
        images: *mut winesap_tensor,
        p: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_dataset_size(this: *mut winesap_dataset, result: *mut i64) -> winesap_status;
    pub fn winesap_dataset_batch(
        this: *mut winesap_dataset,
        indices: *mut winesap_tensor,
        augmented: bool,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_dataset_map(
        this: *mut winesap_dataset,
        transform: *mut winesap_function,
        result: *mut *mut winesap_dataset,
    ) -> winesap_status;
    pub fn winesap_dataset_augment(
        this: *mut winesap_dataset,
        transform: *mut winesap_function,
        result: *mut *mut winesap_dataset,
    ) -> winesap_status;
    pub fn winesap_dataset_map_batch(
        this: *mut winesap_dataset,
        transform: *mut winesap_function,
        result: *mut *mut winesap_dataset,
    ) -> winesap_status;
    pub fn winesap_dataset_augment_batch(
        this: *mut winesap_dataset,
        transform: *mut winesap_function,
        result: *mut *mut winesap_dataset,
    ) -> winesap_status;
    pub fn winesap_loader_size(this: *mut winesap_loader, result: *mut i64) -> winesap_status;
    pub fn winesap_loader_next_batch(
        this: *mut winesap_loader,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_loader_restart(this: *mut winesap_loader) -> winesap_status;
    pub fn winesap_open_device(
        name: *const c_char,
        result: *mut *mut winesap_device,
    ) -> winesap_status;
    pub fn winesap_default_device(result: *mut *mut winesap_device) -> winesap_status;
    pub fn winesap_set_default_device(device: *mut winesap_device) -> winesap_status;
    pub fn winesap_synchronize(device: *mut winesap_device) -> winesap_status;
    pub fn winesap_memory_stats(
        device: *mut winesap_device,
        current_bytes: *mut u64,
        peak_bytes: *mut u64,
    ) -> winesap_status;
    pub fn winesap_reset_peak_memory(device: *mut winesap_device) -> winesap_status;
    pub fn winesap_memory_budget(device: *mut winesap_device, result: *mut u64) -> winesap_status;
    pub fn winesap_set_memory_limit(limit_bytes: *const u64) -> winesap_status;
    pub fn winesap_set_gentle(gentle: bool) -> winesap_status;
    pub fn winesap_reopen_failed_devices(result: *mut bool) -> winesap_status;
    pub fn winesap_push_device(device: *mut winesap_device) -> winesap_status;
    pub fn winesap_pop_device() -> winesap_status;
    pub fn winesap_push_autocast(dtype: winesap_dtype) -> winesap_status;
    pub fn winesap_pop_autocast() -> winesap_status;
    pub fn winesap_normalize(
        input: *mut winesap_tensor,
        p: f64,
        dim: i64,
        eps: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_cosine_similarity(
        x1: *mut winesap_tensor,
        x2: *mut winesap_tensor,
        dim: i64,
        eps: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_pairwise_distance(
        x1: *mut winesap_tensor,
        x2: *mut winesap_tensor,
        p: f64,
        eps: f64,
        keepdim: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_margin_ranking_loss(
        input1: *mut winesap_tensor,
        input2: *mut winesap_tensor,
        target: *mut winesap_tensor,
        margin: f64,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_cosine_embedding_loss(
        input1: *mut winesap_tensor,
        input2: *mut winesap_tensor,
        target: *mut winesap_tensor,
        margin: f64,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_hinge_embedding_loss(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        margin: f64,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_triplet_margin_loss(
        anchor: *mut winesap_tensor,
        positive: *mut winesap_tensor,
        negative: *mut winesap_tensor,
        margin: f64,
        p: f64,
        eps: f64,
        swap: bool,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_astype(
        x: *mut winesap_tensor,
        dtype: winesap_dtype,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_negative(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_abs(x: *mut winesap_tensor, result: *mut *mut winesap_tensor) -> winesap_status;
    pub fn winesap_sign(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_square(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_floor(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_ceil(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_round(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_trunc(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_reciprocal(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_isnan(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_isinf(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_isfinite(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_signbit(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_logical_not(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_bitwise_invert(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_exp(x: *mut winesap_tensor, result: *mut *mut winesap_tensor) -> winesap_status;
    pub fn winesap_expm1(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_log(x: *mut winesap_tensor, result: *mut *mut winesap_tensor) -> winesap_status;
    pub fn winesap_log1p(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_log2(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_log10(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_sqrt(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_sin(x: *mut winesap_tensor, result: *mut *mut winesap_tensor) -> winesap_status;
    pub fn winesap_cos(x: *mut winesap_tensor, result: *mut *mut winesap_tensor) -> winesap_status;
    pub fn winesap_tan(x: *mut winesap_tensor, result: *mut *mut winesap_tensor) -> winesap_status;
    pub fn winesap_asin(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_acos(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_atan(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_sinh(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_cosh(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_tanh(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_asinh(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_acosh(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_atanh(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_erf(x: *mut winesap_tensor, result: *mut *mut winesap_tensor) -> winesap_status;
    pub fn winesap_erfc(x: *mut winesap_tensor, result: *mut *mut winesap_tensor)
    -> winesap_status;
    pub fn winesap_erfinv(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_i0(x: *mut winesap_tensor, result: *mut *mut winesap_tensor) -> winesap_status;
    pub fn winesap_lgamma(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_digamma(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_add(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_subtract(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_multiply(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_divide(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_floor_divide(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_remainder(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_fmod(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_pow(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_maximum(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_minimum(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_atan2(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_hypot(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_logaddexp(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_copysign(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_nextafter(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_bitwise_and(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_bitwise_or(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_bitwise_xor(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_bitwise_left_shift(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_bitwise_right_shift(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_logical_and(
        a: *mut winesap_tensor,
        b: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_logical_or(
        a: *mut winesap_tensor,
        b: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_clip(
        x: *mut winesap_tensor,
        lowest: winesap_operand,
        highest: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_equal(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_not_equal(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_less(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_less_equal(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_greater(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_greater_equal(
        a: winesap_operand,
        b: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_stop_gradient(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_ldexp(
        x: *mut winesap_tensor,
        exponent: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_bitcast(
        x: *mut winesap_tensor,
        dtype: winesap_dtype,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_where(
        condition: *mut winesap_tensor,
        if_true: winesap_operand,
        if_false: winesap_operand,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_polygamma(
        n: i64,
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_linear(
        input: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        bias: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_dropout(
        input: *mut winesap_tensor,
        p: f64,
        training: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_channel_dropout(
        input: *mut winesap_tensor,
        p: f64,
        training: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_embedding(
        input: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        padding_idx: *const i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_batch_norm(
        input: *mut winesap_tensor,
        running_mean: *mut winesap_variable,
        running_var: *mut winesap_variable,
        weight: *mut winesap_tensor,
        bias: *mut winesap_tensor,
        training: bool,
        momentum: f64,
        eps: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_layer_norm(
        input: *mut winesap_tensor,
        normalized_shape: *const i64,
        normalized_shape_count: usize,
        weight: *mut winesap_tensor,
        bias: *mut winesap_tensor,
        eps: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_rms_norm(
        input: *mut winesap_tensor,
        normalized_shape: *const i64,
        normalized_shape_count: usize,
        weight: *mut winesap_tensor,
        eps: *const f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_group_norm(
        input: *mut winesap_tensor,
        num_groups: i64,
        weight: *mut winesap_tensor,
        bias: *mut winesap_tensor,
        eps: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_max_pool_indices(
        input: *mut winesap_tensor,
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        ceil_mode: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_max_unpool(
        input: *mut winesap_tensor,
        indices: *mut winesap_tensor,
        size: *const i64,
        size_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_lp_pool(
        input: *mut winesap_tensor,
        norm_type: f64,
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        ceil_mode: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_pixel_shuffle(
        input: *mut winesap_tensor,
        factor: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_pixel_unshuffle(
        input: *mut winesap_tensor,
        factor: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_init_calculate_gain(
        nonlinearity: *const c_char,
        param: *const f64,
        result: *mut f64,
    ) -> winesap_status;
    pub fn winesap_init_constant(variable: *mut winesap_variable, value: f64) -> winesap_status;
    pub fn winesap_init_uniform(variable: *mut winesap_variable, a: f64, b: f64) -> winesap_status;
    pub fn winesap_init_normal(
        variable: *mut winesap_variable,
        mean: f64,
        deviation: f64,
    ) -> winesap_status;
    pub fn winesap_init_trunc_normal(
        variable: *mut winesap_variable,
        mean: f64,
        deviation: f64,
        a: f64,
        b: f64,
    ) -> winesap_status;
    pub fn winesap_init_eye(variable: *mut winesap_variable) -> winesap_status;
    pub fn winesap_init_xavier_uniform(
        variable: *mut winesap_variable,
        gain: f64,
    ) -> winesap_status;
    pub fn winesap_init_xavier_normal(variable: *mut winesap_variable, gain: f64)
    -> winesap_status;
    pub fn winesap_init_orthogonal(variable: *mut winesap_variable, gain: f64) -> winesap_status;
    pub fn winesap_init_kaiming_uniform(
        variable: *mut winesap_variable,
        a: f64,
        mode: winesap_fan,
        nonlinearity: *const c_char,
    ) -> winesap_status;
    pub fn winesap_init_kaiming_normal(
        variable: *mut winesap_variable,
        a: f64,
        mode: winesap_fan,
        nonlinearity: *const c_char,
    ) -> winesap_status;
    pub fn winesap_nn_linear(
        in_features: i64,
        out_features: i64,
        bias: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_lora_linear(
        base_layer: *mut winesap_module,
        r: i64,
        lora_alpha: f64,
        lora_dropout: f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_embedding(
        num_embeddings: i64,
        embedding_dim: i64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_flatten(
        start_dim: i64,
        end_dim: i64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_dropout(p: f64, result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_identity(result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_relu(result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_sigmoid(result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_silu(result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_tanh(result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_leaky_relu(
        negative_slope: f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_elu(alpha: f64, result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_gelu(
        approximate: winesap_gelu_approximation,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_prelu(
        num_parameters: i64,
        init: f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_softplus(
        beta: f64,
        threshold: f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_softmax(dim: i64, result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_log_softmax(dim: i64, result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_batch_norm1d(
        num_features: i64,
        eps: f64,
        momentum: f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_batch_norm2d(
        num_features: i64,
        eps: f64,
        momentum: f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_batch_norm3d(
        num_features: i64,
        eps: f64,
        momentum: f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_layer_norm(
        normalized_shape: *const i64,
        normalized_shape_count: usize,
        eps: f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_rms_norm(
        normalized_shape: *const i64,
        normalized_shape_count: usize,
        eps: *const f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_group_norm(
        num_groups: i64,
        num_channels: i64,
        eps: f64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_matmul(
        a: *mut winesap_tensor,
        b: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_lu_factor(
        a: *mut winesap_tensor,
        factors: *mut *mut winesap_tensor,
        pivots: *mut *mut winesap_tensor,
        order: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_cholesky(
        a: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_solve(
        a: *mut winesap_tensor,
        b: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_solve_triangular(
        a: *mut winesap_tensor,
        b: *mut winesap_tensor,
        lower: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_det(a: *mut winesap_tensor, result: *mut *mut winesap_tensor) -> winesap_status;
    pub fn winesap_slogdet(
        a: *mut winesap_tensor,
        sign: *mut *mut winesap_tensor,
        logarithm: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_einsum(
        equation: *const c_char,
        operands: *const *mut winesap_tensor,
        operands_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_fft(
        real: *mut winesap_tensor,
        imag: *mut winesap_tensor,
        real_part: *mut *mut winesap_tensor,
        imag_part: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_ifft(
        real: *mut winesap_tensor,
        imag: *mut winesap_tensor,
        real_part: *mut *mut winesap_tensor,
        imag_part: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_cross_entropy(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        ignore_index: *const i64,
        reduction: winesap_reduction,
        label_smoothing: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_nll_loss(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        ignore_index: *const i64,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_mse_loss(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_l1_loss(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_soft_margin_loss(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_huber_loss(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        reduction: winesap_reduction,
        delta: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_smooth_l1_loss(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        reduction: winesap_reduction,
        beta: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_binary_cross_entropy_with_logits(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        reduction: winesap_reduction,
        pos_weight: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_binary_cross_entropy(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_kl_div(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        reduction: winesap_reduction,
        log_target: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_poisson_nll_loss(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        log_input: bool,
        full: bool,
        eps: f64,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_gaussian_nll_loss(
        input: *mut winesap_tensor,
        target: *mut winesap_tensor,
        variance: *mut winesap_tensor,
        full: bool,
        eps: f64,
        reduction: winesap_reduction,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_ctc_loss(
        log_probs: *mut winesap_tensor,
        targets: *mut winesap_tensor,
        input_lengths: *mut winesap_tensor,
        target_lengths: *mut winesap_tensor,
        blank: i64,
        reduction: winesap_reduction,
        zero_infinity: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_nn_module(result: *mut *mut winesap_module) -> winesap_status;
    pub fn winesap_nn_custom_layer(
        parts: *mut winesap_module,
        forward: *mut winesap_function,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_sequential(
        layers: *const *mut winesap_module,
        layers_count: usize,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_module_parameters(
        this: *mut winesap_module,
        result: *mut winesap_variables,
    ) -> winesap_status;
    pub fn winesap_module_named_parameters(
        this: *mut winesap_module,
        result_names: *mut winesap_texts,
        result: *mut winesap_variables,
    ) -> winesap_status;
    pub fn winesap_module_set_requires_grad(
        this: *mut winesap_module,
        value: bool,
    ) -> winesap_status;
    pub fn winesap_module_state_dict(
        this: *mut winesap_module,
        result_names: *mut winesap_texts,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_module_load_state_dict(
        this: *mut winesap_module,
        state_names: *const *const c_char,
        state: *const *mut winesap_tensor,
        state_count: usize,
    ) -> winesap_status;
    pub fn winesap_module_save(this: *mut winesap_module, path: *const c_char) -> winesap_status;
    pub fn winesap_module_load(this: *mut winesap_module, path: *const c_char) -> winesap_status;
    pub fn winesap_module_train(this: *mut winesap_module, mode: bool) -> winesap_status;
    pub fn winesap_module_eval(this: *mut winesap_module) -> winesap_status;
    pub fn winesap_module_training(this: *mut winesap_module, result: *mut bool) -> winesap_status;
    pub fn winesap_module_register_parameter(
        this: *mut winesap_module,
        name: *const c_char,
        parameter: *mut winesap_variable,
    ) -> winesap_status;
    pub fn winesap_module_register_buffer(
        this: *mut winesap_module,
        name: *const c_char,
        buffer: *mut winesap_variable,
    ) -> winesap_status;
    pub fn winesap_module_register_module(
        this: *mut winesap_module,
        name: *const c_char,
        child: *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_layer_forward(
        this: *mut winesap_module,
        input: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_recurrent_forward(
        this: *mut winesap_module,
        input: *mut winesap_tensor,
        state: *const *mut winesap_tensor,
        state_count: usize,
        lengths: *mut winesap_tensor,
        output: *mut *mut winesap_tensor,
        last_state: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_attention_forward(
        this: *mut winesap_module,
        query: *mut winesap_tensor,
        key: *mut winesap_tensor,
        value: *mut winesap_tensor,
        attn_mask: *mut winesap_tensor,
        key_padding_mask: *mut winesap_tensor,
        is_causal: bool,
        output: *mut *mut winesap_tensor,
        weights: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_encoder_forward(
        this: *mut winesap_module,
        input: *mut winesap_tensor,
        attn_mask: *mut winesap_tensor,
        key_padding_mask: *mut winesap_tensor,
        is_causal: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_decoder_forward(
        this: *mut winesap_module,
        target: *mut winesap_tensor,
        memory: *mut winesap_tensor,
        target_mask: *mut winesap_tensor,
        target_key_padding_mask: *mut winesap_tensor,
        target_is_causal: bool,
        memory_mask: *mut winesap_tensor,
        memory_key_padding_mask: *mut winesap_tensor,
        memory_is_causal: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_npy_save(path: *const c_char, tensor: *mut winesap_tensor) -> winesap_status;
    pub fn winesap_npy_load(
        path: *const c_char,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_npy_save_archive(
        path: *const c_char,
        tensors_names: *const *const c_char,
        tensors: *const *mut winesap_tensor,
        tensors_count: usize,
        compressed: bool,
    ) -> winesap_status;
    pub fn winesap_npy_load_archive(
        path: *const c_char,
        result_names: *mut winesap_texts,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_optim_sgd(
        parameters: *const *mut winesap_variable,
        parameters_count: usize,
        lr: f64,
        momentum: f64,
        dampening: f64,
        weight_decay: f64,
        nesterov: bool,
        result: *mut *mut winesap_optimizer,
    ) -> winesap_status;
    pub fn winesap_optim_adam(
        parameters: *const *mut winesap_variable,
        parameters_count: usize,
        lr: f64,
        beta1: f64,
        beta2: f64,
        eps: f64,
        weight_decay: f64,
        amsgrad: bool,
        result: *mut *mut winesap_optimizer,
    ) -> winesap_status;
    pub fn winesap_optim_adamw(
        parameters: *const *mut winesap_variable,
        parameters_count: usize,
        lr: f64,
        beta1: f64,
        beta2: f64,
        eps: f64,
        weight_decay: f64,
        amsgrad: bool,
        result: *mut *mut winesap_optimizer,
    ) -> winesap_status;
    pub fn winesap_optim_rmsprop(
        parameters: *const *mut winesap_variable,
        parameters_count: usize,
        lr: f64,
        alpha: f64,
        eps: f64,
        weight_decay: f64,
        momentum: f64,
        centered: bool,
        result: *mut *mut winesap_optimizer,
    ) -> winesap_status;
    pub fn winesap_optim_adagrad(
        parameters: *const *mut winesap_variable,
        parameters_count: usize,
        lr: f64,
        lr_decay: f64,
        weight_decay: f64,
        initial_accumulator_value: f64,
        eps: f64,
        result: *mut *mut winesap_optimizer,
    ) -> winesap_status;
    pub fn winesap_optim_lion(
        parameters: *const *mut winesap_variable,
        parameters_count: usize,
        lr: f64,
        beta1: f64,
        beta2: f64,
        weight_decay: f64,
        result: *mut *mut winesap_optimizer,
    ) -> winesap_status;
    pub fn winesap_optim_get_total_norm(
        gradients: *const *mut winesap_tensor,
        gradients_count: usize,
        norm_type: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_optim_clip_grad_norm(
        gradients: *const *mut winesap_tensor,
        gradients_count: usize,
        max_norm: f64,
        norm_type: f64,
        clipped: *mut winesap_tensors,
        total_norm: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_optim_clip_grad_value(
        gradients: *const *mut winesap_tensor,
        gradients_count: usize,
        clip_value: f64,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_optimizer_step(
        this: *mut winesap_optimizer,
        loss: *mut winesap_function,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_optimizer_apply_gradients(
        this: *mut winesap_optimizer,
        gradients: *const *mut winesap_tensor,
        gradients_count: usize,
    ) -> winesap_status;
    pub fn winesap_optimizer_parameters(
        this: *mut winesap_optimizer,
        result: *mut winesap_variables,
    ) -> winesap_status;
    pub fn winesap_optimizer_lr(
        this: *mut winesap_optimizer,
        result: *mut *mut winesap_variable,
    ) -> winesap_status;
    pub fn winesap_optimizer_set_lr(this: *mut winesap_optimizer, lr: f64) -> winesap_status;
    pub fn winesap_optimizer_option(
        this: *mut winesap_optimizer,
        name: *const c_char,
        result: *mut f64,
    ) -> winesap_status;
    pub fn winesap_optimizer_set_option(
        this: *mut winesap_optimizer,
        name: *const c_char,
        value: f64,
    ) -> winesap_status;
    pub fn winesap_optimizer_state_dict(
        this: *mut winesap_optimizer,
        result_names: *mut winesap_texts,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_optimizer_load_state_dict(
        this: *mut winesap_optimizer,
        state_names: *const *const c_char,
        state: *const *mut winesap_tensor,
        state_count: usize,
    ) -> winesap_status;
    pub fn winesap_random_generator(
        seed: u64,
        result: *mut *mut winesap_generator,
    ) -> winesap_status;
    pub fn winesap_random_keyed_generator(
        key: *mut winesap_tensor,
        result: *mut *mut winesap_generator,
    ) -> winesap_status;
    pub fn winesap_random_default_generator(result: *mut *mut winesap_generator) -> winesap_status;
    pub fn winesap_random_manual_seed(seed: u64) -> winesap_status;
    pub fn winesap_random_uniform(
        shape: *const i64,
        shape_count: usize,
        low: f64,
        high: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_normal(
        shape: *const i64,
        shape_count: usize,
        mean: f64,
        deviation: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_bernoulli(
        shape: *const i64,
        shape_count: usize,
        probability: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_randint(
        shape: *const i64,
        shape_count: usize,
        low: i64,
        high: i64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_truncated_normal(
        shape: *const i64,
        shape_count: usize,
        mean: f64,
        deviation: f64,
        low: f64,
        high: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_exponential(
        shape: *const i64,
        shape_count: usize,
        rate: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_gumbel(
        shape: *const i64,
        shape_count: usize,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_laplace(
        shape: *const i64,
        shape_count: usize,
        location: f64,
        scale: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_gamma(
        shape: *const i64,
        shape_count: usize,
        alpha: f64,
        scale: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_beta(
        shape: *const i64,
        shape_count: usize,
        a: f64,
        b: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_log_gamma_variates(
        alphas: *mut winesap_tensor,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_poisson(
        shape: *const i64,
        shape_count: usize,
        rate: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_binomial(
        shape: *const i64,
        shape_count: usize,
        trials: i64,
        probability: f64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_categorical(
        logits: *mut winesap_tensor,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_multinomial(
        weights: *mut winesap_tensor,
        samples: i64,
        replacement: bool,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_random_permutation(
        count: i64,
        generator: *mut winesap_generator,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_generator_manual_seed(this: *mut winesap_generator, seed: u64)
    -> winesap_status;
    pub fn winesap_generator_bits(
        this: *mut winesap_generator,
        shape: *const i64,
        shape_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_generator_state(
        this: *mut winesap_generator,
        result: *mut winesap_variables,
    ) -> winesap_status;
    pub fn winesap_sum(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_prod(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_max(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_min(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_mean(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_any(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_all(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_sum_all(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_prod_all(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_max_all(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_min_all(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_mean_all(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_any_true(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_all_true(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_var(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        keepdims: bool,
        correction: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_logsumexp(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_argmax(
        x: *mut winesap_tensor,
        axis: i64,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_argmin(
        x: *mut winesap_tensor,
        axis: i64,
        keepdims: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_softmax(
        x: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_log_softmax(
        x: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_cumulative_sum(
        x: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_cumulative_prod(
        x: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_cumulative_max(
        x: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_cumulative_min(
        x: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_cumulative_logsumexp(
        x: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_sort(
        x: *mut winesap_tensor,
        axis: i64,
        descending: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_argsort(
        x: *mut winesap_tensor,
        axis: i64,
        descending: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_topk(
        x: *mut winesap_tensor,
        k: i64,
        axis: i64,
        largest: bool,
        values: *mut *mut winesap_tensor,
        indices: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_searchsorted(
        sorted: *mut winesap_tensor,
        values: *mut winesap_tensor,
        right: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_flatnonzero(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_safetensors_save(
        path: *const c_char,
        tensors_names: *const *const c_char,
        tensors: *const *mut winesap_tensor,
        tensors_count: usize,
    ) -> winesap_status;
    pub fn winesap_safetensors_load(
        path: *const c_char,
        result_names: *mut winesap_texts,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_schedule_lambda_lr(
        optimizer: *mut winesap_optimizer,
        lr_lambda: *mut winesap_function,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_step_lr(
        optimizer: *mut winesap_optimizer,
        step_size: i64,
        gamma: f64,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_multi_step_lr(
        optimizer: *mut winesap_optimizer,
        milestones: *const i64,
        milestones_count: usize,
        gamma: f64,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_exponential_lr(
        optimizer: *mut winesap_optimizer,
        gamma: f64,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_constant_lr(
        optimizer: *mut winesap_optimizer,
        factor: f64,
        total_iters: i64,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_linear_lr(
        optimizer: *mut winesap_optimizer,
        start_factor: f64,
        end_factor: f64,
        total_iters: i64,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_polynomial_lr(
        optimizer: *mut winesap_optimizer,
        total_iters: i64,
        power: f64,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_cosine_annealing_lr(
        optimizer: *mut winesap_optimizer,
        t_max: i64,
        eta_min: f64,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_cosine_annealing_warm_restarts(
        optimizer: *mut winesap_optimizer,
        t_0: i64,
        t_mult: i64,
        eta_min: f64,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_one_cycle_lr(
        optimizer: *mut winesap_optimizer,
        max_lr: f64,
        total_steps: i64,
        pct_start: f64,
        anneal_strategy: winesap_anneal_strategy,
        div_factor: f64,
        final_div_factor: f64,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_sequential_lr(
        optimizer: *mut winesap_optimizer,
        schedulers: *const *mut winesap_scheduler,
        schedulers_count: usize,
        milestones: *const i64,
        milestones_count: usize,
        result: *mut *mut winesap_scheduler,
    ) -> winesap_status;
    pub fn winesap_schedule_reduce_lr_on_plateau(
        optimizer: *mut winesap_optimizer,
        maximize: bool,
        factor: f64,
        patience: i64,
        threshold: f64,
        relative_threshold: bool,
        cooldown: i64,
        min_lr: f64,
        result: *mut *mut winesap_plateau,
    ) -> winesap_status;
    pub fn winesap_scheduler_step(this: *mut winesap_scheduler) -> winesap_status;
    pub fn winesap_scheduler_named_state(
        this: *mut winesap_scheduler,
        result_names: *mut winesap_texts,
        result: *mut winesap_variables,
    ) -> winesap_status;
    pub fn winesap_plateau_step(
        this: *mut winesap_plateau,
        metric: *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_plateau_named_state(
        this: *mut winesap_plateau,
        result_names: *mut winesap_texts,
        result: *mut winesap_variables,
    ) -> winesap_status;
    pub fn winesap_nn_rnn(
        input_size: i64,
        hidden_size: i64,
        num_layers: i64,
        bias: bool,
        batch_first: bool,
        dropout: f64,
        bidirectional: bool,
        mode: winesap_rnn_mode,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_gru(
        input_size: i64,
        hidden_size: i64,
        num_layers: i64,
        bias: bool,
        batch_first: bool,
        dropout: f64,
        bidirectional: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_lstm(
        input_size: i64,
        hidden_size: i64,
        num_layers: i64,
        bias: bool,
        batch_first: bool,
        dropout: f64,
        bidirectional: bool,
        proj_size: i64,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_multihead_attention(
        embed_dim: i64,
        num_heads: i64,
        dropout: f64,
        bias: bool,
        kdim: *const i64,
        vdim: *const i64,
        batch_first: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_transformer_encoder_layer(
        d_model: i64,
        nhead: i64,
        dim_feedforward: i64,
        dropout: f64,
        activation: *const c_char,
        layer_norm_eps: f64,
        batch_first: bool,
        norm_first: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_transformer_decoder_layer(
        d_model: i64,
        nhead: i64,
        dim_feedforward: i64,
        dropout: f64,
        activation: *const c_char,
        layer_norm_eps: f64,
        batch_first: bool,
        norm_first: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_scaled_dot_product_attention(
        query: *mut winesap_tensor,
        key: *mut winesap_tensor,
        value: *mut winesap_tensor,
        attn_mask: *mut winesap_tensor,
        dropout_p: f64,
        is_causal: bool,
        scale: *const f64,
        enable_gqa: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_multi_head_attention(
        query: *mut winesap_tensor,
        key: *mut winesap_tensor,
        value: *mut winesap_tensor,
        num_heads: i64,
        in_proj_weight: *const *mut winesap_tensor,
        in_proj_weight_count: usize,
        out_proj_weight: *mut winesap_tensor,
        in_proj_bias: *mut winesap_tensor,
        out_proj_bias: *mut winesap_tensor,
        attn_mask: *mut winesap_tensor,
        key_padding_mask: *mut winesap_tensor,
        is_causal: bool,
        dropout_p: f64,
        batch_first: bool,
        output: *mut *mut winesap_tensor,
        weights: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_rotary_embedding(
        input: *mut winesap_tensor,
        base: f64,
        interleaved: bool,
        dims: *const i64,
        positions: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_rnn_cell(
        mode: winesap_rnn_mode,
        input: *mut winesap_tensor,
        state: *const *mut winesap_tensor,
        state_count: usize,
        weight_ih: *mut winesap_tensor,
        weight_hh: *mut winesap_tensor,
        bias_ih: *mut winesap_tensor,
        bias_hh: *mut winesap_tensor,
        weight_hr: *mut winesap_tensor,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_rnn(
        mode: winesap_rnn_mode,
        input: *mut winesap_tensor,
        state: *const *mut winesap_tensor,
        state_count: usize,
        weights: *const *mut winesap_tensor,
        weights_count: usize,
        num_layers: i64,
        bias: bool,
        batch_first: bool,
        dropout: f64,
        bidirectional: bool,
        proj_size: i64,
        training: bool,
        lengths: *mut winesap_tensor,
        output: *mut *mut winesap_tensor,
        last_state: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_conv2d(
        input: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        bias: *mut winesap_tensor,
        stride: winesap_size2d,
        padding: winesap_size2d,
        dilation: winesap_size2d,
        groups: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_max_pool2d(
        input: *mut winesap_tensor,
        kernel_size: winesap_size2d,
        stride: *const winesap_size2d,
        padding: winesap_size2d,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_avg_pool2d(
        input: *mut winesap_tensor,
        kernel_size: winesap_size2d,
        stride: *const winesap_size2d,
        padding: winesap_size2d,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_conv(
        input: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        bias: *mut winesap_tensor,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        groups: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_conv_transpose(
        input: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        bias: *mut winesap_tensor,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        groups: i64,
        output_padding: *const i64,
        output_padding_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_max_pool(
        input: *mut winesap_tensor,
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        ceil_mode: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_avg_pool(
        input: *mut winesap_tensor,
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        ceil_mode: bool,
        count_include_pad: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_adaptive_max_pool(
        input: *mut winesap_tensor,
        size: *const i64,
        size_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_adaptive_avg_pool(
        input: *mut winesap_tensor,
        size: *const i64,
        size_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_interpolate(
        input: *mut winesap_tensor,
        size: *const i64,
        size_count: usize,
        mode: winesap_interpolation,
        align_corners: bool,
        scales: *const f64,
        scales_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_nn_conv2d(
        in_channels: i64,
        out_channels: i64,
        kernel_size: winesap_size2d,
        stride: winesap_size2d,
        padding: winesap_size2d,
        dilation: winesap_size2d,
        groups: i64,
        bias: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_conv1d(
        in_channels: i64,
        out_channels: i64,
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        groups: i64,
        bias: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_conv3d(
        in_channels: i64,
        out_channels: i64,
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        groups: i64,
        bias: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_conv_transpose1d(
        in_channels: i64,
        out_channels: i64,
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        output_padding: *const i64,
        output_padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        groups: i64,
        bias: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_conv_transpose2d(
        in_channels: i64,
        out_channels: i64,
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        output_padding: *const i64,
        output_padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        groups: i64,
        bias: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_conv_transpose3d(
        in_channels: i64,
        out_channels: i64,
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        output_padding: *const i64,
        output_padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        groups: i64,
        bias: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_max_pool2d(
        kernel_size: winesap_size2d,
        stride: *const winesap_size2d,
        padding: winesap_size2d,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_avg_pool2d(
        kernel_size: winesap_size2d,
        stride: *const winesap_size2d,
        padding: winesap_size2d,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_max_pool(
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        ceil_mode: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_avg_pool(
        kernel_size: *const i64,
        kernel_size_count: usize,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        ceil_mode: bool,
        count_include_pad: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_adaptive_max_pool(
        output_size: *const i64,
        output_size_count: usize,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_adaptive_avg_pool(
        output_size: *const i64,
        output_size_count: usize,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_nn_upsample(
        scale_factor: f64,
        mode: winesap_interpolation,
        align_corners: bool,
        result: *mut *mut winesap_module,
    ) -> winesap_status;
    pub fn winesap_full(
        shape: *const i64,
        shape_count: usize,
        value: winesap_scalar,
        dtype: winesap_dtype,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_zeros(
        shape: *const i64,
        shape_count: usize,
        dtype: winesap_dtype,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_ones(
        shape: *const i64,
        shape_count: usize,
        dtype: winesap_dtype,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_full_like(
        x: *mut winesap_tensor,
        value: winesap_scalar,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_zeros_like(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_ones_like(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_arange(
        count: i64,
        dtype: winesap_dtype,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_evaluate(
        tensors: *const *mut winesap_tensor,
        tensors_count: usize,
    ) -> winesap_status;
    pub fn winesap_describe_graph(
        tensors: *const *mut winesap_tensor,
        tensors_count: usize,
        result: *mut *const c_char,
    ) -> winesap_status;
    pub fn winesap_variable_new(
        initial: *mut winesap_tensor,
        result: *mut *mut winesap_variable,
    ) -> winesap_status;
    pub fn winesap_tensor_clone(
        this: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_tensor_item(this: *mut winesap_tensor, result: *mut f64) -> winesap_status;
    pub fn winesap_tensor_dtype(
        this: *mut winesap_tensor,
        result: *mut winesap_dtype,
    ) -> winesap_status;
    pub fn winesap_tensor_device(
        this: *mut winesap_tensor,
        result: *mut *mut winesap_device,
    ) -> winesap_status;
    pub fn winesap_tensor_to(
        this: *mut winesap_tensor,
        device: *mut winesap_device,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_variable_clone(
        this: *mut winesap_variable,
        result: *mut *mut winesap_variable,
    ) -> winesap_status;
    pub fn winesap_variable_value(
        this: *mut winesap_variable,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_variable_assign(
        this: *mut winesap_variable,
        value: *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_variable_requires_grad(
        this: *mut winesap_variable,
        result: *mut bool,
    ) -> winesap_status;
    pub fn winesap_variable_set_requires_grad(
        this: *mut winesap_variable,
        value: bool,
    ) -> winesap_status;
    pub fn winesap_train_compile_step(
        optimizer: *mut winesap_optimizer,
        loss: *mut winesap_function,
        precision: winesap_dtype,
        max_grad_norm: *const f64,
        accumulation_steps: i64,
        scheduler: *mut winesap_scheduler,
        result: *mut *mut winesap_compiled,
    ) -> winesap_status;
    pub fn winesap_train_evaluate(
        model: *mut winesap_module,
        loss: *mut winesap_function,
        dataset: *mut winesap_dataset,
        batch_size: i64,
        mean_loss: *mut f64,
        accuracy: *mut f64,
    ) -> winesap_status;
    pub fn winesap_train_predict(
        model: *mut winesap_module,
        dataset: *mut winesap_dataset,
        batch_size: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_grad(
        function: *mut winesap_function,
        inputs: *const *mut winesap_tensor,
        inputs_count: usize,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_value_and_grad(
        function: *mut winesap_function,
        inputs: *const *mut winesap_tensor,
        inputs_count: usize,
        value: *mut *mut winesap_tensor,
        gradients: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_value_and_grad_of_variables(
        function: *mut winesap_function,
        variables: *const *mut winesap_variable,
        variables_count: usize,
        value: *mut *mut winesap_tensor,
        gradients: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_vjp(
        function: *mut winesap_function,
        inputs: *const *mut winesap_tensor,
        inputs_count: usize,
        cotangents: *const *mut winesap_tensor,
        cotangents_count: usize,
        values: *mut winesap_tensors,
        gradients: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_custom_vjp(
        inputs: *const *mut winesap_tensor,
        inputs_count: usize,
        outputs: *const *mut winesap_tensor,
        outputs_count: usize,
        pull_back: *mut winesap_function,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_checkpoint(
        function: *mut winesap_function,
        inputs: *const *mut winesap_tensor,
        inputs_count: usize,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_compile(
        function: *mut winesap_function,
        fuse: bool,
        result: *mut *mut winesap_compiled,
    ) -> winesap_status;
    pub fn winesap_cond(
        predicate: *mut winesap_tensor,
        if_true: *mut winesap_function,
        if_false: *mut winesap_function,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_scan(
        body: *mut winesap_function,
        initial: *const *mut winesap_tensor,
        initial_count: usize,
        sequences: *const *mut winesap_tensor,
        sequences_count: usize,
        length: *const i64,
        reverse: bool,
        carry: *mut winesap_tensors,
        outputs: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_while_loop(
        condition: *mut winesap_function,
        body: *mut winesap_function,
        initial: *const *mut winesap_tensor,
        initial_count: usize,
        maximum_iterations: *const i64,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_compiled_call(
        this: *mut winesap_compiled,
        arguments: *const *mut winesap_tensor,
        arguments_count: usize,
        result: *mut winesap_tensors,
    ) -> winesap_status;
    pub fn winesap_compiled_stats(
        this: *mut winesap_compiled,
        arguments: *const *mut winesap_tensor,
        arguments_count: usize,
        launches: *mut i64,
        peak_bytes: *mut u64,
    ) -> winesap_status;
    pub fn winesap_compiled_describe_program(
        this: *mut winesap_compiled,
        arguments: *const *mut winesap_tensor,
        arguments_count: usize,
        result: *mut *const c_char,
    ) -> winesap_status;
    pub fn winesap_compiled_size_history(
        this: *mut winesap_compiled,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_compiled_load_size_history(
        this: *mut winesap_compiled,
        history: *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_reshape(
        x: *mut winesap_tensor,
        shape: *const i64,
        shape_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_flatten(
        x: *mut winesap_tensor,
        first_axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_expand_dims(
        x: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_squeeze(
        x: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_permute_dims(
        x: *mut winesap_tensor,
        order: *const i64,
        order_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_moveaxis(
        x: *mut winesap_tensor,
        source: i64,
        destination: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_matrix_transpose(
        x: *mut winesap_tensor,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_broadcast_to(
        x: *mut winesap_tensor,
        shape: *const i64,
        shape_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_slice(
        x: *mut winesap_tensor,
        axis: i64,
        start: i64,
        stop: i64,
        step: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_flip(
        x: *mut winesap_tensor,
        axes: *const i64,
        axes_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_pad(
        x: *mut winesap_tensor,
        widths: *const i64,
        widths_count: usize,
        value: winesap_scalar,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_pad_border(
        x: *mut winesap_tensor,
        widths: *const i64,
        widths_count: usize,
        border: winesap_border,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_take(
        x: *mut winesap_tensor,
        indices: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_take_along_axis(
        x: *mut winesap_tensor,
        indices: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_scatter(
        x: *mut winesap_tensor,
        indices: *mut winesap_tensor,
        updates: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_scatter_add(
        x: *mut winesap_tensor,
        indices: *mut winesap_tensor,
        updates: *mut winesap_tensor,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_one_hot(
        labels: *mut winesap_tensor,
        classes: i64,
        dtype: winesap_dtype,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_sliding_windows(
        x: *mut winesap_tensor,
        axis: i64,
        size: i64,
        stride: i64,
        dilation: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_overlap_add(
        x: *mut winesap_tensor,
        axis: i64,
        length: i64,
        stride: i64,
        dilation: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_concat(
        parts: *const *mut winesap_tensor,
        parts_count: usize,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_stack(
        parts: *const *mut winesap_tensor,
        parts_count: usize,
        axis: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_resize_antialiased(
        input: *mut winesap_tensor,
        size: *const i64,
        size_count: usize,
        filter: winesap_resize_filter,
        align_corners: bool,
        scales: *const f64,
        scales_count: usize,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_grid_sample(
        input: *mut winesap_tensor,
        grid: *mut winesap_tensor,
        mode: winesap_interpolation,
        padding_mode: winesap_grid_padding,
        align_corners: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_affine_grid(
        theta: *mut winesap_tensor,
        size: *const i64,
        size_count: usize,
        align_corners: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_deform_conv2d(
        input: *mut winesap_tensor,
        offset: *mut winesap_tensor,
        weight: *mut winesap_tensor,
        bias: *mut winesap_tensor,
        mask: *mut winesap_tensor,
        stride: *const i64,
        stride_count: usize,
        padding: *const i64,
        padding_count: usize,
        dilation: *const i64,
        dilation_count: usize,
        groups: i64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_nms(
        boxes: *mut winesap_tensor,
        scores: *mut winesap_tensor,
        iou_threshold: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_roi_align(
        input: *mut winesap_tensor,
        rois: *mut winesap_tensor,
        size: *const i64,
        size_count: usize,
        spatial_scale: f64,
        sampling_ratio: i64,
        aligned: bool,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
    pub fn winesap_roi_pool(
        input: *mut winesap_tensor,
        rois: *mut winesap_tensor,
        size: *const i64,
        size_count: usize,
        spatial_scale: f64,
        result: *mut *mut winesap_tensor,
    ) -> winesap_status;
}
