//! Statuses as errors, and errors as statuses.

use std::ffi::CString;
use std::fmt;

use winesap_sys as sys;

use crate::callback::resume_panic;
use crate::marshal::read_text;

/// The result of whatever can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A mistake of the caller that has no kind of its own.
    Usage,
    /// Shapes or axes that do not fit an op.
    Shape,
    /// A dtype that an op or a device does not take.
    Type,
    /// An index or a label out of range. Each read of what came from it reports it.
    Index,
    /// A file that is missing, cut off or not in the expected format.
    Data,
    /// A device or its driver failed.
    Device,
    /// There is too little memory for a request.
    Memory,
    /// A closure failed for a reason of its own.
    Callback,
    /// A fault in Winesap itself.
    Internal,
}

const STATUSES: [(ErrorKind, sys::winesap_status); 8] = [
    (ErrorKind::Usage, sys::WINESAP_USAGE_ERROR),
    (ErrorKind::Shape, sys::WINESAP_SHAPE_ERROR),
    (ErrorKind::Type, sys::WINESAP_TYPE_ERROR),
    (ErrorKind::Index, sys::WINESAP_INDEX_ERROR),
    (ErrorKind::Data, sys::WINESAP_DATA_ERROR),
    (ErrorKind::Device, sys::WINESAP_DEVICE_ERROR),
    (ErrorKind::Memory, sys::WINESAP_MEMORY_ERROR),
    (ErrorKind::Callback, sys::WINESAP_CALLBACK_ERROR),
];

/// A failure, with a message that names the cause and the fix.
///
/// ```
/// use winesap::{ErrorKind, ones};
///
/// let error = ones(&[2, 3])?.matmul(&ones(&[4, 5])?).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Shape);
/// # Ok::<(), winesap::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error of your own, such as for a closure to give.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Makes this the library's last failure, and gives the status for a callback to return.
    pub(crate) fn record(&self) -> sys::winesap_status {
        let known = STATUSES.iter().find(|(kind, _)| *kind == self.kind);
        let status = known.map_or(sys::WINESAP_INTERNAL_ERROR, |(_, status)| *status);
        let message = CString::new(self.message.replace('\0', " ")).unwrap_or_default();
        unsafe { sys::winesap_fail(status, message.as_ptr()) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub(crate) fn check(status: sys::winesap_status) -> Result<()> {
    if status == sys::WINESAP_OK {
        return Ok(());
    }
    resume_panic();
    let known = STATUSES.iter().find(|(_, known)| *known == status);
    let kind = known.map_or(ErrorKind::Internal, |(kind, _)| *kind);
    Err(Error::new(kind, unsafe {
        read_text(sys::winesap_last_error())
    }))
}
