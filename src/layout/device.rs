// What the host must know of the GPU kernels: their variants, their launches, and OptiX's instances.
kernel_layout! {
    /// What a kernel is compiled for. A GPU is given only what its scene needs, which saves registers.
    /// Tets that are traced in world space:
    const FEATURE_WORLD_TETS: u32 = 1;
    /// Anything beyond opaque metals and plastics under suns and a sky, seen through a pinhole:
    const FEATURE_RICH: u32 = 2;
    /// More planes of film than the beauty:
    const FEATURE_PASSES: u32 = 4;
    /// Surfaces that are partly clear:
    const FEATURE_ALPHA: u32 = 8;
    /// All four of those.
    const FEATURE_ALL_SURFACES: u32 = 15;
    /// Splats, which come only with all the others:
    const FEATURE_SPLATS: u32 = 16;
    /// Materials with patterns, which also come only with the first four:
    const FEATURE_PATTERNS: u32 = 32;
    /// Lights with UsdLux's shapes, shaping, textures, controls or links, and domes beside the environment. It comes only
    /// with `FEATURE_RICH`:
    const FEATURE_LUX: u32 = 64;
    /// Normals of skins with dual quaternions. It comes only with `FEATURE_RICH`:
    const FEATURE_DUAL_QUATERNIONS: u32 = 128;
    /// The layers of OpenPBR that glTF lacks, and light that scatters within solids. It comes only with
    /// `FEATURE_PATTERNS`:
    const FEATURE_OPEN_PBR: u32 = 256;
    /// Paged images. It comes only with `FEATURE_PATTERNS`:
    const FEATURE_PAGING: u32 = 512;
    /// Curves and points, and the BSDF of hair. It comes only with `FEATURE_RICH`:
    const FEATURE_CURVES: u32 = 1024;
    /// An atmosphere, aerial perspective or volumes. It comes only with `FEATURE_RICH`:
    const FEATURE_VOLUMES: u32 = 2048;
    /// A deep film. It comes only with `FEATURE_RICH` and `FEATURE_PASSES`:
    const FEATURE_DEEP: u32 = 4096;
    const FEATURE_ALL: u32 = 8191;
    /// The threads in a block of any CUDA kernel.
    const BLOCK_THREADS: u32 = 128;
    /// The pixels that the threads of a warp take together.
    const WARP_TILE_WIDTH: u32 = 8;
    const WARP_TILE_HEIGHT: u32 = 4;
    /// The words in an OptiX ray's payload, and those with `FEATURE_SPLATS`.
    const PAYLOAD_WORDS: u32 = 2;
    const SPLAT_PAYLOAD_WORDS: u32 = 4;
    /// OptiX's hit groups.
    const HIT_GROUP_TRIANGLES: u32 = 0;
    const HIT_GROUP_TETS: u32 = 1;
    /// This one is for a mesh with curves and no cage, each of whose triangles and pieces is a custom primitive.
    const HIT_GROUP_CURVES: u32 = 2;
    /// OptiX's visibility masks, beside the `RAY_` kinds: what is rendered, and what validation compares it with.
    const MASK_RENDERED: u32 = 1;
    const MASK_REFERENCE: u32 = 2;
    ---
    /// An instance as OptiX reads it from memory.
    struct GpuInstance {
        rows: [f32; 12],
        id: u32,
        hit_group: u32,
        mask: u32,
        flags: u32,
        handle: u64,
        unused: u64,
    }

    /// Where a pose's update writes what OptiX builds from. Either list of tets may be null.
    struct InstanceJob {
        tet_instances: Ptr<GpuInstance>,
        tet_boxes: Ptr<Bounds>,
        /// The instances of the exact copies, then those of the rigid ones.
        whole_instances: Ptr<GpuInstance>,
        exact_copies: Ptr<u32>,
        exact_handles: Ptr<u64>,
        /// A flag that is set if an instance's handle changes, which rules out a refit.
        changed: Ptr<u32>,
        /// The handle of one custom primitive that fills the unit cube.
        unit_box: u64,
        exact_count: u32,
        rigid_count: u32,
    }

    /// The boxes of the items of one mesh with curves and no cage, which OptiX builds from.
    struct ItemBoxJob {
        items: Ptr<Fragment>,
        vertices: Ptr<Vec3>,
        boxes: Ptr<Bounds>,
        count: u32,
        /// The deforming copy whose vertices those are, or `NONE`.
        copy: u32,
    }
}
