//! The BSDF of hair, and the materials that have it.

mod bsdf;
mod pictures;
mod sources;
