// Curves and points, which a mesh may have beside its triangles.
kernel_layout! {
    /// A segment's kind. Its lowest bits are its basis: a sphere around one vertex, a line between two, or a cubic.
    const SEGMENT_POINT: u32 = 0;
    const SEGMENT_LINEAR: u32 = 1;
    const SEGMENT_BEZIER: u32 = 2;
    const SEGMENT_BSPLINE: u32 = 3;
    const SEGMENT_CATMULL_ROM: u32 = 4;
    const SEGMENT_BASIS_BITS: u32 = 7;
    /// A cubic's first or last control point is no vertex, but its neighbour's neighbour mirrored in its neighbour.
    const SEGMENT_PINNED_START: u32 = 8;
    const SEGMENT_PINNED_END: u32 = 16;
    /// It is a flat strip that faces along its vertices' normals, and not a tube.
    const SEGMENT_RIBBON: u32 = 32;
    /// It starts at its strand's root, or ends at its tip. A strand that is a loop has neither.
    const SEGMENT_AT_ROOT: u32 = 64;
    const SEGMENT_AT_TIP: u32 = 128;
    const SEGMENT_KIND_BITS: u32 = 255;
    /// In `Fragment::source` and `Hit::fragment`: it names a segment of a curve, by its lowest bits.
    const SOURCE_CURVE: u32 = 1 << 30;
    const SOURCE_SEGMENT_BITS: u32 = (1 << 27) - 1;
    /// The bits above those say how often a level of detail has doubled the segment's width.
    const SOURCE_WIDENING_SHIFT: u32 = 27;
    const MOST_WIDENING: u32 = 7;
    /// The steps of a segment's parameter, at which it can be cut.
    const ARC_STEPS: u32 = 65535;
    /// The slope that the tips of strands tend to in a gale, in hundredths.
    const MOST_LEAN_PERCENT: u32 = 80;
    ---
    /// One polynomial stretch of a strand, or one point. It mirrors `asset::CurveSegment`.
    struct CurveSegment {
        radii: [f32; 4],
        first_vertex: u32,
        kind: u32,
        material: u32,
        strand: u32,
    }

    /// The curves in one tet. Their μBVH lies in a frame that is turned as they run, and centred on them.
    struct CurveTet {
        /// The maps to the tet's own space, from the mesh at rest and from the frame.
        to_tet: Affine,
        frame_to_tet: Affine,
        /// Half of the box around them, in the frame.
        half_size: Vec3,
        greatest_radius: f32,
        /// How far below zero a corner's weight goes on their centre lines, and the most that it changes in a unit.
        overhang: f32,
        steepness: f32,
        first_node: u32,
        first_piece: u32,
    }

    /// How a physical wind stirs one vertex.
    struct Flex {
        /// The way back to its roots. It is zero if the mesh has a motion of its own, which would turn that.
        from_root: Vec3,
        /// How far it moves for each unit of its strands' lean.
        length: f32,
    }
}
