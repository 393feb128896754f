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
    ---
    /// One polynomial stretch of a strand, or one point. It mirrors `asset::CurveSegment`.
    struct CurveSegment {
        radii: [f32; 4],
        first_vertex: u32,
        kind: u32,
        material: u32,
        strand: u32,
    }
}
