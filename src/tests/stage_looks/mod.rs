//! A stage's primvars, shaders and bindings.
