// Written by scripts/write_bindings.py from bindings/api. Do not edit.

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// Bool.
    Bool = 0,
    /// Int8.
    Int8 = 1,
    /// Int16.
    Int16 = 2,
    /// Int32.
    Int32 = 3,
    /// Int64.
    Int64 = 4,
    /// UInt8.
    UInt8 = 5,
    /// UInt16.
    UInt16 = 6,
    /// UInt32.
    UInt32 = 7,
    /// UInt64.
    UInt64 = 8,
    /// Float16.
    Float16 = 9,
    /// BFloat16.
    BFloat16 = 10,
    /// Float32.
    Float32 = 11,
    /// Float64.
    Float64 = 12,
}

impl DType {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::Bool,
            1 => Self::Int8,
            2 => Self::Int16,
            3 => Self::Int32,
            4 => Self::Int64,
            5 => Self::UInt8,
            6 => Self::UInt16,
            7 => Self::UInt32,
            8 => Self::UInt64,
            9 => Self::Float16,
            10 => Self::BFloat16,
            11 => Self::Float32,
            12 => Self::Float64,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// What sort of hardware a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// Cpu.
    Cpu = 0,
    /// Integrated.
    Integrated = 1,
    /// Discrete.
    Discrete = 2,
    /// Software.
    Software = 3,
}

impl DeviceKind {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::Cpu,
            1 => Self::Integrated,
            2 => Self::Discrete,
            3 => Self::Software,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// How the losses of single elements become the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// None.
    None = 0,
    /// Mean.
    Mean = 1,
    /// Sum.
    Sum = 2,
}

impl Reduction {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::None,
            1 => Self::Mean,
            2 => Self::Sum,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// Whether GELU is exact, or approximated with tanh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GeluApproximation {
    /// None.
    None = 0,
    /// Tanh.
    Tanh = 1,
}

impl GeluApproximation {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::None,
            1 => Self::Tanh,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// How values between samples are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// Nearest.
    Nearest = 0,
    /// NearestExact.
    NearestExact = 1,
    /// Linear.
    Linear = 2,
    /// Cubic.
    Cubic = 3,
}

impl Interpolation {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::Nearest,
            1 => Self::NearestExact,
            2 => Self::Linear,
            3 => Self::Cubic,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// Which of a tensor's own elements fill its padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Border {
    /// Reflect.
    Reflect = 0,
    /// Replicate.
    Replicate = 1,
    /// Circular.
    Circular = 2,
}

impl Border {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::Reflect,
            1 => Self::Replicate,
            2 => Self::Circular,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// The cell of a recurrent network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RnnMode {
    /// Tanh.
    Tanh = 0,
    /// ReLU.
    ReLU = 1,
    /// LSTM.
    LSTM = 2,
    /// GRU.
    GRU = 3,
}

impl RnnMode {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::Tanh,
            1 => Self::ReLU,
            2 => Self::LSTM,
            3 => Self::GRU,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// Which side of a weight an initializer keeps the variance of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fan {
    /// In.
    In = 0,
    /// Out.
    Out = 1,
}

impl Fan {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::In,
            1 => Self::Out,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// The curve between two learning rates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AnnealStrategy {
    /// Cos.
    Cos = 0,
    /// Linear.
    Linear = 1,
}

impl AnnealStrategy {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::Cos,
            1 => Self::Linear,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// The filter of an antialiased resizing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResizeFilter {
    /// Triangle.
    Triangle = 0,
    /// CatmullRom.
    CatmullRom = 1,
    /// Lanczos3.
    Lanczos3 = 2,
    /// Lanczos5.
    Lanczos5 = 3,
}

impl ResizeFilter {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::Triangle,
            1 => Self::CatmullRom,
            2 => Self::Lanczos3,
            3 => Self::Lanczos5,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}

/// What a grid reads beyond its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GridPadding {
    /// Zeros.
    Zeros = 0,
    /// Border.
    Border = 1,
    /// Reflection.
    Reflection = 2,
}

impl GridPadding {
    #[allow(dead_code, reason = "only some enums are results")]
    pub(crate) fn from_raw(raw: i32) -> Self {
        match raw {
            0 => Self::Zeros,
            1 => Self::Border,
            2 => Self::Reflection,
            _ => unreachable!("the library is newer than this crate"),
        }
    }
}
