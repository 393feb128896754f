// The rays that test a cage's seams, and what they find.
kernel_layout! {
    /// The rays in a bundle, which one thread traces.
    const BUNDLE_RAYS: u32 = 64;
    /// The kinds of `RayFault`.
    const FAULT_LEAK: u32 = 0;
    const FAULT_DOUBLE_HIT: u32 = 1;
    /// Why a ray that the reference surface stops may get through fast mode: it crosses at so small an angle
    /// that it is still within rounding of the surface where the overlap ends; it only touches an outline; or it
    /// passes within rounding of the source's open border.
    const EXCUSE_GRAZING: u32 = 0;
    const EXCUSE_OUTLINE: u32 = 1;
    const EXCUSE_BORDER: u32 = 2;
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
        /// The fragment's third corner.
        apex: Vec3,
        /// The tet of the one fragment that shares the edge, or `NONE`; and that fragment's third corner there.
        partner_tet: u32,
        partner_apex: Vec3,
        unused: u32,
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
        /// The rays that were excused, by `EXCUSE_`; and those of them that started inside.
        excused: [u64; 3],
        grazing_escapes: u64,
        /// Rays through seams that pass the reference surface by, too.
        passed_by: u64,
        /// Rays that were aimed at a tet which relies on its overlap.
        at_overlap: u64,
        /// A sample of the rays through seams, and those of them whose miss would have been a leak.
        sampled: u64,
        decisive: u64,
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
