//! Subdivision surfaces, and the geometry of displacement.
