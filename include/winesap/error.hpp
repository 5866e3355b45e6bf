/// The exceptions that Winesap throws. The library never aborts its host process.
#pragma once

#include <stdexcept>

namespace winesap {

/// The base of everything that Winesap throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A mistake of the caller. The message names the cause and the fix.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Shapes or axes that do not fit an op.
class ShapeError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// A dtype that an op or a device does not take.
class TypeError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// An index or a label out of range. Work is lazy, so reading a value that came from it throws.
class IndexError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// A file that is missing, cut off or not in the expected format.
class DataError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// A device or its driver failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A device has too little memory for a request.
class MemoryError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// Another process of the job has ended, is out of step, or cannot be reached.
class RankError : public Error {
 public:
  using Error::Error;
};

/// A fault in Winesap itself.
class InternalError : public Error {
 public:
  using Error::Error;
};

}  // namespace winesap
