// Patterns, which vary a material's inputs.
kernel_layout! {
    /// What patterns feed, in the order of `asset::Input`.
    const INPUT_BASE_COLOR: u32 = 0;
    const INPUT_ALPHA: u32 = 1;
    const INPUT_METALLIC: u32 = 2;
    const INPUT_ROUGHNESS: u32 = 3;
    const INPUT_EMISSION: u32 = 4;
    const INPUT_NORMAL: u32 = 5;
    const INPUT_SPECULAR: u32 = 6;
    const INPUT_SPECULAR_COLOR: u32 = 7;
    const INPUT_TRANSMISSION: u32 = 8;
    const INPUT_TRANSLUCENCY: u32 = 9;
    const INPUT_TRANSLUCENCY_COLOR: u32 = 10;
    const INPUT_SHEEN_COLOR: u32 = 11;
    const INPUT_SHEEN_ROUGHNESS: u32 = 12;
    const INPUT_COAT: u32 = 13;
    const INPUT_COAT_ROUGHNESS: u32 = 14;
    const INPUT_COAT_NORMAL: u32 = 15;
    const INPUT_IOR: u32 = 16;
    const INPUT_COAT_IOR: u32 = 17;
    const INPUT_ALPHA_CUTOFF: u32 = 18;
    const INPUT_LIGHT: u32 = 19;
    const INPUT_SEEN_LIGHT: u32 = 20;
    const INPUT_COUNT: u32 = 21;
    /// The operations of a pattern's nodes, which are those of `asset::Operation`.
    const NODE_END: u32 = 0;
    const NODE_CONSTANT: u32 = 1;
    const NODE_KEYS: u32 = 2;
    const NODE_UVS: u32 = 3;
    const NODE_VERTEX_PRIMVAR: u32 = 4;
    const NODE_COPY_PRIMVAR: u32 = 5;
    const NODE_TRANSFORM_2D: u32 = 6;
    const NODE_TEXTURE: u32 = 7;
    const NODE_TEXTURE_SEQUENCE: u32 = 8;
    const NODE_MULTIPLY_ADD: u32 = 9;
    const NODE_CHANNEL: u32 = 10;
    /// The most values that a pattern holds at once.
    const PATTERN_STACK: u32 = 8;
    ---
    /// A value of a pattern or of a primvar.
    struct Float4 {
        xyz: Vec3,
        w: f32,
    }

    /// One step of a pattern.
    struct PatternNode {
        operation: u32,
        /// The value, the primvar, the texture or the channel that it reads.
        index: u32,
        /// Where on the stack its operands start, and its result goes.
        place: u32,
        constant: Float4,
    }

    /// The patterns of one material.
    struct PatternSet {
        /// For each input, where its pattern starts in `Patterns::nodes`, or `NONE`.
        first_nodes: [u32; INPUT_COUNT as usize],
        /// The primvar that the tangents of its normals follow, or `NONE` for the first texture coordinates.
        tangent_primvar: u32,
        /// For `ALPHA_TRANSPARENT`: about what the clear surface reflects at normal incidence.
        sheet_reflectance: f32,
    }

    /// The patterns of all materials.
    struct Patterns {
        sets: Ptr<PatternSet>,
        nodes: Ptr<PatternNode>,
        /// Where each copy's primvars start in `values`. It is null if no pattern reads any.
        rows: Ptr<u32>,
        /// The animated values of this pose, and the copies' primvars. One that a copy lacks has `FAR` for its W.
        values: Ptr<Float4>,
    }
}
