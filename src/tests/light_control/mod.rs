//! What a lighter and a compositor decide of light: its groups, its links, and the shadows that catchers take.

mod catchers;
mod groups;
mod links;
