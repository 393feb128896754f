// What scatters light between surfaces: the atmosphere, aerial perspective, and grids of voxels.
kernel_layout! {
    /// The voxels along each side of a grid's cell.
    const CELL_VOXELS: u32 = 8;
    /// The values along each side of a brick. It also holds the first voxels of the next cells, for interpolation.
    const BRICK_SIDE: u32 = 9;
    const BRICK_VALUES: u32 = 729;
    /// The colours of a black body that a volume holds: their count, the first one's kelvins, and the step to the next.
    const BLACKBODY_COLORS: u32 = 16;
    const BLACKBODY_FIRST_KELVINS: u32 = 1000;
    const BLACKBODY_STEP_KELVINS: u32 = 500;
    /// The atmosphere's patches repeat after this many, so that their offset stays precise anywhere in the world.
    const PATCH_PERIOD: u32 = 1024;
    ---
    /// A cube of voxels in a grid.
    struct GridCell {
        /// The index of its brick, or `NONE` if it has one value throughout.
        brick: u32,
        /// Its greatest value. A brick holds each value as a share of this, with 65,535 for one.
        greatest: f32,
    }

    /// A box of cells, with X running fastest. If it has none, its addresses are null.
    struct Grid {
        cells: Ptr<GridCell>,
        bricks: Ptr<u16>,
        /// The cells along each side.
        size: [u32; 3],
        /// What multiplies its values.
        scale: f32,
        /// The map from the world to voxels, which count from the first cell's first.
        to_voxels: Affine,
    }

    /// A cloud, smoke or fire.
    struct Volume {
        /// The extinction for each unit of length.
        density: Grid,
        /// What multiplies `emission_color` or, for a black body, the kelvins.
        emission: Grid,
        albedo: Vec3,
        /// The mean cosine of its scattering.
        anisotropy: f32,
        /// The radiance that each unit of length adds.
        emission_color: Vec3,
        is_blackbody: u32,
        blackbody_colors: [Vec3; BLACKBODY_COLORS as usize],
        link_class: u32,
        unused: u32,
    }

    /// How the share of a density varies with Y. It is whole up to `base`, falls exponentially above that, and is zero
    /// beyond `bottom` and `top`.
    struct HeightProfile {
        bottom: f32,
        base: f32,
        top: f32,
        /// The reciprocal of the height over which it falls by a factor of e.
        decay: f32,
    }

    /// Haze or fog. There is none if its density is zero.
    struct Atmosphere {
        profile: HeightProfile,
        /// The mean extinction for each unit of length, where the profile is whole.
        density: f32,
        albedo: Vec3,
        anisotropy: f32,
        /// The greatest share by which patches raise or lower the density.
        patchiness: f32,
        /// The map from the world to the patches' noise: a scale, and then an offset.
        patch_frequency: f32,
        patch_offset: Vec3,
    }

    /// One of the two constituents of the air that veil distant things: molecules, or aerosols.
    struct AerialLayer {
        profile: HeightProfile,
        extinction: Vec3,
    }

    /// All that lies between a scene's surfaces.
    struct Media {
        volumes: Ptr<Volume>,
        volume_count: u32,
        /// Whether the scene has any volume, an atmosphere or aerial perspective.
        has_any: u32,
        atmosphere: Atmosphere,
        aerial_layers: [AerialLayer; 2],
        has_aerial: u32,
        unused: u32,
    }
}
