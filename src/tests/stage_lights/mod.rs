//! A stage's lights and domes.
