//! `tetrace._tetrace`, the native half of the Python package. It is private: `package/tetrace` is what users see.
//!
//! That half gives arguments their types and shapes. This half copies them, and hands them to the library on a thread
//! of its own. Nothing here relies on those checks to be safe.

#![forbid(unsafe_code)]

mod arrays;
mod failure;
mod frame;
mod job;
mod keys;
mod renderer;
mod session;

mod worker;

#[pyo3::pymodule]
mod _tetrace {
    #[pymodule_export]
    use super::{frame::Frame, job::Job, keys::from_toml, keys::to_toml, renderer::Renderer};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
