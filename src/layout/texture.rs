// Textures.
kernel_layout! {
    /// What a texture does past its edges.
    const WRAP_REPEAT: u32 = 0;
    const WRAP_CLAMP: u32 = 1;
    const WRAP_MIRROR: u32 = 2;
    /// Transparent black, which only a pattern's textures have.
    const WRAP_BLACK: u32 = 3;
    /// The most levels of a MIP map.
    const MIP_LEVELS: u32 = 15;
    ---
    /// An 8-bit RGBA MIP map, and how one material reads it.
    struct Texture {
        /// Every level, each from its place in `starts`. Red is the low byte.
        texels: Ptr<u32>,
        /// The map from a mesh's coordinates to the texture's, by its columns.
        transform: [Vec2; 3],
        width: u32,
        height: u32,
        wrap: [u32; 2],
        nearest: u32,
        srgb: u32,
        /// Texels to a unit of the mesh's coordinates.
        density: f32,
        /// What a normal map's slopes are multiplied by.
        strength: f32,
        levels: u32,
        starts: [u32; MIP_LEVELS as usize],
    }
}
