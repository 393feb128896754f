//! Curves and points as files hold them, and grooms on skins.
