//! One small program for each feature of the runtime.
