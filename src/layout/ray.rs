// Rays, what may be asked of them, and what they hit.
kernel_layout! {
    /// The kinds of ray, which a copy's flags may hide it from. They are OptiX's visibility masks too.
    const RAY_CAMERA: u32 = 4;
    const RAY_SHADOW: u32 = 8;
    const RAY_DIFFUSE: u32 = 16;
    const RAY_SPECULAR: u32 = 32;
    const RAY_TRANSMISSION: u32 = 64;
    /// A shadow ray from a shadow catcher.
    const RAY_CATCHER: u32 = 128;
    /// The bits of all those kinds.
    const RAY_KINDS: u32 = 252;
    /// A query's options. Any hit will do, and only its `copy` tells anything: whether there is one.
    const TRACE_ANY: u32 = 1;
    /// Every surface is opaque.
    const TRACE_SOLID: u32 = 2;
    /// Trace the tets as strict mode does, whatever the mode. The scene must be compiled for this.
    const TRACE_REFERENCE: u32 = 4;
    /// Count signed crossings, and hit nothing.
    const TRACE_WINDING: u32 = 8;
    /// For a list of rays: a hit names its source triangle, and the weights within that.
    const TRACE_SOURCE: u32 = 16;
    /// With `TRACE_ANY`: the hit, whichever it is, tells all that the nearest would.
    const TRACE_NAMED: u32 = 32;
    /// It passes through a curve, and must not meet that again nearby.
    const TRACE_FROM_CURVE: u32 = 64;
    /// The ray's kind, if it has one, lies this many bits up in its options.
    const TRACE_KIND_SHIFT: u32 = 8;
    /// With `TRACE_FROM_CURVE`, the lowest bits of that curve's segment lie this many up.
    const TRACE_SEGMENT_SHIFT: u32 = 16;
    /// With this seed, a blended surface stops the ray if it is at least half opaque.
    const SEED_BY_HALF: u32 = u32::MAX;
    /// In `Hit::fragment`: the fragment belongs to `Shape::world`, not `Shape::instanced`.
    const FRAGMENT_WORLD: u32 = 1 << 31;
    ---
    /// The part of a line between two distances from its origin.
    struct Ray {
        origin: Vec3,
        t_min: f32,
        direction: Vec3,
        t_max: f32,
    }

    /// A ray, with how it is to be traced.
    struct RayQuery {
        ray: Ray,
        /// `TRACE_` flags, and the ray's kind.
        options: u32,
        /// The random number that decides which blended surfaces stop the ray.
        seed: u32,
    }

    /// Where a ray met a fragment.
    struct Hit {
        t: f32,
        /// The weights of the fragment's second and third corners. On a curve they are its parameter, and either the
        /// place across a ribbon or a packed normal.
        u: f32,
        v: f32,
        /// A deforming copy or, counting on from those, a rigid one. `NONE` for a miss.
        copy: u32,
        /// `NONE` if the copy has no tets.
        tet: u32,
        fragment: u32,
    }

    /// A list of rays to trace, and room for their hits.
    struct RayJob {
        queries: Ptr<RayQuery>,
        hits: Ptr<Hit>,
        count: u64,
    }
}
