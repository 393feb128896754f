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
    /// The inputs from here on are those of OpenPBR that glTF lacks. They need `FEATURE_OPEN_PBR`.
    const INPUT_DIFFUSE_ROUGHNESS: u32 = 21;
    const INPUT_ANISOTROPY: u32 = 22;
    const INPUT_TANGENT: u32 = 23;
    const INPUT_TRANSMISSION_COLOR: u32 = 24;
    const INPUT_SCATTERING: u32 = 25;
    const INPUT_SCATTERING_ANISOTROPY: u32 = 26;
    const INPUT_DISPERSION: u32 = 27;
    const INPUT_SUBSURFACE: u32 = 28;
    const INPUT_SUBSURFACE_COLOR: u32 = 29;
    const INPUT_SUBSURFACE_RADIUS: u32 = 30;
    const INPUT_SUBSURFACE_ANISOTROPY: u32 = 31;
    const INPUT_COAT_COLOR: u32 = 32;
    const INPUT_COAT_DARKENING: u32 = 33;
    const INPUT_COAT_ANISOTROPY: u32 = 34;
    const INPUT_COAT_TANGENT: u32 = 35;
    const INPUT_FUZZ: u32 = 36;
    const INPUT_FUZZ_COLOR: u32 = 37;
    const INPUT_FUZZ_ROUGHNESS: u32 = 38;
    const INPUT_THIN_FILM: u32 = 39;
    const INPUT_THIN_FILM_THICKNESS: u32 = 40;
    const INPUT_THIN_FILM_IOR: u32 = 41;
    const INPUT_COUNT: u32 = 42;
    const FIRST_OPEN_PBR_INPUT: u32 = 21;
    const OPEN_PBR_INPUTS: u32 = 21;
    /// The operations of a pattern's nodes, which are those of `asset::Operation`. The first gives the result.
    const NODE_END: u32 = 0;
    const NODE_KEYS: u32 = 1;
    const NODE_COPY_PRIMVAR: u32 = 2;
    const NODE_TEXTURE: u32 = 3;
    const NODE_TEXTURE_SEQUENCE: u32 = 4;
    const NODE_CHANNEL: u32 = 5;
    const NODE_MATH: u32 = 6;
    /// These read an attribute of the mesh. Their first operand is one of the `DERIVE_` constants.
    const NODE_UVS: u32 = 7;
    const NODE_VERTEX_PRIMVAR: u32 = 8;
    const NODE_REST_POSITION: u32 = 9;
    const NODE_WORLD_POSITION: u32 = 10;
    /// What is taken of an attribute, in the order of `asset::Derivation`, and then its own value.
    const DERIVE_STEP_ACROSS: u32 = 0;
    const DERIVE_STEP_ALONG: u32 = 1;
    const DERIVE_NORMAL: u32 = 2;
    const DERIVE_TANGENT: u32 = 3;
    const DERIVE_BITANGENT: u32 = 4;
    const DERIVE_NOTHING: u32 = 5;
    /// The functions of `NODE_MATH`, in the order of `asset::Math`. These work on each component alone:
    const MATH_ADD: u32 = 0;
    const MATH_SUBTRACT: u32 = 1;
    const MATH_MULTIPLY: u32 = 2;
    const MATH_DIVIDE: u32 = 3;
    const MATH_MODULO: u32 = 4;
    const MATH_POWER: u32 = 5;
    const MATH_MIN: u32 = 6;
    const MATH_MAX: u32 = 7;
    const MATH_ATAN2: u32 = 8;
    const MATH_ABS: u32 = 9;
    const MATH_FLOOR: u32 = 10;
    const MATH_SIGN: u32 = 11;
    const MATH_SQRT: u32 = 12;
    const MATH_LN: u32 = 13;
    const MATH_EXP: u32 = 14;
    const MATH_SIN: u32 = 15;
    const MATH_COS: u32 = 16;
    const MATH_MIX: u32 = 17;
    const MATH_IF_GREATER: u32 = 18;
    const MATH_IF_EQUAL: u32 = 19;
    /// And these on whole vectors:
    const MATH_DOT: u32 = 20;
    const MATH_CROSS: u32 = 21;
    const MATH_COMBINE: u32 = 22;
    const MATH_RGB_TO_HSV: u32 = 23;
    const MATH_HSV_TO_RGB: u32 = 24;
    const MATH_PERLIN_2D: u32 = 25;
    const MATH_PERLIN_3D: u32 = 26;
    const MATH_CELL_2D: u32 = 27;
    const MATH_CELL_3D: u32 = 28;
    const MATH_WORLEY_2D: u32 = 29;
    const MATH_WORLEY_3D: u32 = 30;
    /// These two are operations of their own in `asset::Operation`.
    const MATH_MULTIPLY_ADD: u32 = 31;
    const MATH_TRANSFORM_2D: u32 = 32;
    /// The most octaves of a noise.
    const MAX_OCTAVES: u32 = 16;
    /// The most values that a pattern holds at once.
    const PATTERN_REGISTERS: u32 = 32;
    ---
    /// A value of a pattern or of a primvar.
    struct Float4 {
        xyz: Vec3,
        w: f32,
    }

    /// One step of a pattern.
    struct PatternNode {
        operation: u32,
        /// The value, the primvar, the texture, the channel or the function that it reads.
        index: u32,
        /// The register that its result goes to.
        target: u32,
        operand_count: u32,
        /// Registers or, counting on from those, `Patterns::values`.
        operands: [u32; 4],
    }

    /// The patterns of one material.
    struct PatternSet {
        /// For each input, where its pattern starts in `Patterns::nodes`, or `NONE`.
        first_nodes: [u32; INPUT_COUNT as usize],
        /// The primvar that the tangents of its normals follow, or `NONE` for the first texture coordinates.
        tangent_primvar: u32,
        /// For `ALPHA_TRANSPARENT`: about what the clear surface reflects at normal incidence.
        sheet_reflectance: f32,
        /// A bit for each of OpenPBR's own inputs that it has. With any, all its layers are as OpenPBR describes them.
        open_pbr_inputs: u32,
        /// The values of those inputs where no pattern feeds them. `INPUT_SCATTERING` is in the film's colour space.
        open_pbr_values: [Vec3; OPEN_PBR_INPUTS as usize],
        /// Whether the surface is a sheet, with nothing inside.
        is_thin_walled: u32,
    }

    /// The patterns of all materials.
    struct Patterns {
        sets: Ptr<PatternSet>,
        nodes: Ptr<PatternNode>,
        /// Where each copy's primvars start in `values`. It is null if no pattern reads any.
        rows: Ptr<u32>,
        /// The constants and the animated values of this pose, and the copies' primvars. A primvar that a copy lacks has
        /// `FAR` for its W.
        values: Ptr<Float4>,
    }
}
