// The rays that test a cage's seams, and what they find.
kernel_layout! {
    /// The rays in a bundle, which one thread traces.
    const BUNDLE_RAYS: u32 = 64;
    /// The kinds of `RayFault`.
    const FAULT_LEAK: u32 = 0;
    const FAULT_DOUBLE_HIT: u32 = 1;
    /// How many of one job's faults are kept.
    const KEPT_FAULTS: u32 = 32;
    /// In `SeamJob::borders`, the bits for corners start here.
    const BORDER_CORNER_SHIFT: u32 = 3;
    ---
    /// An edge of a fragment that lies on its tet's boundary, in the tet's own space.
    struct Seam {
        from: Vec3,
        tet: u32,
        to: Vec3,
        source: u32,
    }

    /// A ray that leaked through a seam, or that met its surface twice.
    struct RayFault {
        query: RayQuery,
        kind: u32,
        tet: u32,
        /// The place, in the tet's own space.
        local: Vec3,
        unused: u32,
    }

    /// What the rays of one `SeamJob` found.
    struct SeamCounts {
        /// Rays that were aimed at a seam.
        aimed: u64,
        /// Rays that started inside a closed mesh.
        inside: u64,
        /// The faults of each kind.
        faults: [u64; 2],
        /// Escapes from inside that ran along the surface, within rounding of it.
        grazing_escapes: u64,
        /// The faults that asked to be kept, of which `kept` has the first.
        kept_count: u64,
        kept: [RayFault; KEPT_FAULTS as usize],
    }

    /// Bundles of rays to test the seams of a scene that holds one caged copy.
    struct SeamJob {
        seams: Ptr<Seam>,
        /// For each source triangle: bit k if the edge opposite corner k is open, and a bit for each corner on such an edge.
        borders: Ptr<u32>,
        counts: Ptr<SeamCounts>,
        seam_count: u32,
        /// Whether the mesh has an inside.
        closed: u32,
        seed: u32,
        /// The share of rays from inside that aim at seams. With none, all rays start inside.
        aimed: f32,
        bundles: u64,
    }
}
