//! The displacement that materials describe.
