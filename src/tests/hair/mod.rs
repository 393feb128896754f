//! The BSDF of hair.
