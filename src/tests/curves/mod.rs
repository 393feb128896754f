//! Curves and points, as rays and cages meet them.
