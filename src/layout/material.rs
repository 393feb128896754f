// Materials, their cutouts, and how they vary from copy to copy.
kernel_layout! {
    /// How a material's alpha is used, as in glTF.
    const ALPHA_OPAQUE: u32 = 0;
    const ALPHA_MASK: u32 = 1;
    const ALPHA_BLEND: u32 = 2;
    /// Blended, with reflections and emission at their full strength. It needs `FEATURE_PATTERNS`.
    const ALPHA_TRANSPARENT: u32 = 3;
    /// The places of a material's textures in `Material::maps`, in the order of `asset::Map`.
    const MAP_BASE_COLOR: u32 = 0;
    const MAP_METALLIC_ROUGHNESS: u32 = 1;
    const MAP_EMISSION: u32 = 2;
    const MAP_NORMAL: u32 = 3;
    const MAP_SPECULAR: u32 = 4;
    const MAP_SPECULAR_COLOR: u32 = 5;
    const MAP_TRANSMISSION: u32 = 6;
    const MAP_TRANSLUCENCY: u32 = 7;
    const MAP_TRANSLUCENCY_COLOR: u32 = 8;
    const MAP_SHEEN_COLOR: u32 = 9;
    const MAP_SHEEN_ROUGHNESS: u32 = 10;
    const MAP_COAT: u32 = 11;
    const MAP_COAT_ROUGHNESS: u32 = 12;
    const MAP_COAT_NORMAL: u32 = 13;
    const MAP_COUNT: u32 = 14;
    /// The kinds of cell in a `Cutout`. In a mixed one, a hit needs the whole alpha test.
    const CELL_CLEAR: u32 = 0;
    const CELL_OPAQUE: u32 = 1;
    const CELL_MIXED: u32 = 2;
    const CELL_BITS: u32 = 2;
    const CELLS_PER_WORD: u32 = 16;
    /// The rows, and the columns, of each table in `KernelScene::albedos`.
    const ALBEDO_SIZE: u32 = 32;
    /// Those tables in order: GGX's, sheen's, glass's by rising index of refraction, and likewise those of a
    /// dielectric's reflection alone.
    const TABLE_GGX: u32 = 0;
    const TABLE_SHEEN: u32 = 1;
    const TABLE_GLASS: u32 = 2;
    const GLASS_TABLES: u32 = 12;
    const TABLE_GLOSS: u32 = 14;
    /// Hair's lobes: R, TT, TRT, and one for all the rest.
    const HAIR_LOBES: u32 = 4;
    ---
    /// A material's alpha map, sorted into cells. Its address is null if no one map decides the alpha.
    struct Cutout {
        cells: Ptr<u32>,
        columns: u32,
        rows: u32,
    }

    /// Where a fragment lies in its material's `Cutout`.
    struct FragmentCutout {
        /// Its first corner, and its edges from there, in cells.
        corner: Vec2,
        edges: [Vec2; 2],
        /// If this is `NONE`, all of the fragment is of one kind of `cell`.
        material: u32,
        cell: u32,
    }

    /// The numbers that a BSDF is made from. docs/materials.md gives their meanings.
    struct BsdfParameters {
        base_color: Vec3,
        metallic: f32,
        roughness: f32,
        specular: f32,
        /// What a dielectric reflects at normal incidence.
        reflectance: Vec3,
        /// The index of refraction beyond the surface, over that on the viewer's side.
        eta: f32,
        transmission: f32,
        /// Whether the surface bounds a solid, and so refracts.
        solid: u32,
        translucency: f32,
        translucency_color: Vec3,
        sheen_color: Vec3,
        sheen_roughness: f32,
        coat: f32,
        coat_roughness: f32,
        /// What the coat reflects at normal incidence. It needs `FEATURE_PATTERNS`.
        coat_reflectance: f32,
    }

    /// The constants of one lobe of hair.
    struct HairLobe {
        /// In the film's colour space.
        tint: Vec3,
        /// The cosine and the sine of the angle that the cuticle adds to the viewer's inclination.
        tilt: Vec2,
        /// One over its variance along the fibre, and the factor that makes that distribution's integral one.
        concentration: f32,
        longitudinal_norm: f32,
        /// One over the scale of its logistic distribution around the fibre, and the share of that within one turn.
        inverse_scale: f32,
        within_turn: f32,
    }

    /// What makes a material's curves hair. It needs `FEATURE_CURVES`.
    struct Hair {
        lobes: [HairLobe; HAIR_LOBES as usize],
        /// What a fibre absorbs across its radius, over the square of the logarithm of its colour.
        absorption_scale: f32,
        is_used: u32,
    }

    /// A surface's look: constants, and the textures that multiply them.
    struct Material {
        parameters: BsdfParameters,
        alpha: f32,
        emission: Vec3,
        /// What a solid absorbs and scatters out of a ray for each unit of length, in the film's colour space.
        absorption: Vec3,
        /// Whether the base colour multiplies the translucency's.
        tints_translucency: u32,
        alpha_mode: u32,
        alpha_cutoff: f32,
        /// Indices into `KernelScene::textures`, or `NONE`.
        maps: [u32; MAP_COUNT as usize],
        /// An index into `Patterns::sets`, or `NONE`.
        patterns: u32,
        hair: Hair,
    }

    /// How a material differs from copy to copy. Each column is a place in a copy's row, or `NONE`.
    struct MaterialVariety {
        /// Where a colour starts that multiplies the base colour.
        color_column: u32,
        /// The number of the look that replaces it, where zero is itself, and the material that is the first look.
        look_column: u32,
        first_look: u32,
        /// A copy that has any number here but `part` lacks its triangles, which then have the `clear` material.
        part_column: u32,
        part: u32,
        clear: u32,
    }

    /// What sets copies of one model apart. Its addresses are null if nothing does. It needs `FEATURE_RICH`.
    struct Variety {
        /// One for each material.
        materials: Ptr<MaterialVariety>,
        /// Where each copy's row starts in `values`, as far as the last copy that has one.
        rows: Ptr<u32>,
        /// A row has the weight that its body adds to each of its morph targets, and then its columns.
        values: Ptr<f32>,
    }
}
