//! A stage's cameras, and its render settings.
