// The only definition of each struct that kernels see. `lib.rs` expands it to `repr(C)` Rust, and
// `build.rs` to C++. The Rust side derives `Pod`, so a layout with hidden padding does not compile.
kernel_layout! {
    /// No texture, no joint, no hit or no child.
    const NONE: u32 = u32::MAX;
    const ALPHA_OPAQUE: u32 = 0;
    const ALPHA_MASK: u32 = 1;
    const ALPHA_BLEND: u32 = 2;
    const WRAP_REPEAT: u32 = 0;
    const WRAP_CLAMP: u32 = 1;
    const WRAP_MIRROR: u32 = 2;
    const LAMP_SUN: u32 = 0;
    const LAMP_POINT: u32 = 1;
    /// In `Scene::tet_owners`: the tet is traced in world space, not as an instance.
    const TET_WORLD: u32 = 1 << 31;
    /// In `Hit::fragment`: the fragment belongs to `Shape::world`, not `Shape::instanced`.
    const FRAGMENT_WORLD: u32 = 1 << 31;
    /// The overlap that closes a seam, in f32 steps (2^-24) of the distance from the camera.
    const SEAM_STEPS: u32 = 48;
    /// Rows and columns of `Scene::ggx_albedo`.
    const ALBEDO_SIZE: u32 = 32;
    /// No BVH is deeper than this, which bounds the traversal stacks.
    const BVH_DEPTH: u32 = 20;
    /// A ray's options. Any hit will do, and only its `piece` tells anything: whether there is one.
    const TRACE_ANY: u32 = 1;
    /// Every surface is opaque.
    const TRACE_SOLID: u32 = 2;
    /// Trace the tets as strict mode does, whatever the mode. The shot must be packed for this.
    const TRACE_REFERENCE: u32 = 4;
    /// Count signed crossings, and hit nothing.
    const TRACE_WINDING: u32 = 8;
    /// Validation's rays come in bundles, a thread to each.
    const BUNDLE_RAYS: u32 = 64;
    const FAULT_LEAK: u32 = 0;
    const FAULT_DOUBLE_HIT: u32 = 1;
    /// How many of one job's faults are kept.
    const KEPT_FAULTS: u32 = 32;
    /// OptiX's hit groups and visibility masks.
    const HIT_GROUP_TRIANGLES: u32 = 0;
    const HIT_GROUP_TETS: u32 = 1;
    const MASK_RENDERED: u32 = 1;
    const MASK_REFERENCE: u32 = 2;
    ---
    /// An affine map, by its columns.
    struct Affine {
        x: Vec3,
        y: Vec3,
        z: Vec3,
        origin: Vec3,
    }

    struct Bounds {
        low: Vec3,
        high: Vec3,
    }

    /// Four children of a BVH. A child with a count is a leaf of that many items, starting at
    /// `child`; one without is another node.
    struct BvhNode {
        /// The four low x, y and z, then the four high x, y and z.
        planes: [f32; 24],
        child: [u32; 4],
        count: [u32; 4],
    }

    struct Fragment {
        corners: [u32; 3],
        /// The source triangle that this is a part of.
        source: u32,
    }

    /// One tet's fragments, or a whole rigid mesh. Indices within it count from its firsts.
    struct MicroMesh {
        bounds: Bounds,
        first_vertex: u32,
        first_fragment: u32,
        first_node: u32,
        has_alpha: u32,
    }

    struct MicroSet {
        meshes: Ptr<MicroMesh>,
        vertices: Ptr<Vec3>,
        fragments: Ptr<Fragment>,
        nodes: Ptr<BvhNode>,
    }

    struct Triangle {
        corners: [u32; 3],
        material: u32,
    }

    struct Tet {
        corners: [u32; 4],
    }

    struct Influence {
        joint: u32,
        weight: f32,
    }

    struct Color16 {
        channels: [u16; 4],
    }

    /// What all copies of a mesh share. Absent attributes are null, as is the cage of a rigid mesh.
    struct Shape {
        positions: Ptr<Vec3>,
        normals: Ptr<Vec3>,
        uvs: Ptr<Vec2>,
        colors: Ptr<Color16>,
        triangles: Ptr<Triangle>,
        /// Fragments that overlap at seams, for rays taken into a tet's own space.
        instanced: MicroSet,
        /// Fragments that meet exactly, for rays that stay in world space.
        world: MicroSet,
        /// OptiX's handle for each μMesh of `instanced`.
        handles: Ptr<u64>,
        cage_vertices: Ptr<Vec3>,
        tets: Ptr<Tet>,
        influences: Ptr<Influence>,
        /// Null, or for each influence: what is added to the vertex before its joint moves it.
        leads: Ptr<Vec3>,
        influences_per_vertex: u32,
        cage_vertex_count: u32,
        tet_count: u32,
        /// The derived overlap. A tet that needs more is traced in world space.
        derived_epsilon: f32,
        /// The overlap that `instanced` was clipped with.
        epsilon: f32,
        base: f32,
        height: f32,
        unused: u32,
    }

    struct Wind {
        /// Seconds by which gusts reach this copy after the shot's first windy entry.
        gust_delay: f64,
        /// Level, with the length that the top may sway.
        reach: Vec3,
        gust_frequency: f32,
        /// Gust cycles per unit downwind, within this copy.
        gust_gradient: f32,
        frequency: f32,
        phase: f32,
        /// The copy's height in the world.
        height: f32,
    }

    struct CagedCopy {
        position: [f64; 3],
        time_offset: f64,
        speed: f64,
        wind: Wind,
        /// Rotation and scale; the origin is zero.
        linear: Affine,
        tint: Vec3,
        shape: u32,
        first_vertex: u32,
        first_tet: u32,
        first_joint: u32,
        unused: u32,
    }

    /// Where a copy is in its wind's cycles this frame, each in [0, 1).
    struct WindPhases {
        gust: [f32; 2],
        sway: [f32; 3],
    }

    struct RigidCopy {
        to_world: Affine,
        tint: Vec3,
        /// `NONE` while the copy is collapsed to a line or a point.
        shape: u32,
    }

    struct Texture {
        texels: Ptr<u32>,
        width: u32,
        height: u32,
        wrap: [u32; 2],
        nearest: u32,
        unused: u32,
    }

    struct Material {
        base_color: Vec3,
        alpha: f32,
        emission: Vec3,
        metallic: f32,
        roughness: f32,
        specular: f32,
        alpha_mode: u32,
        alpha_cutoff: f32,
        base_color_texture: u32,
        metallic_roughness_texture: u32,
        emission_texture: u32,
    }

    /// A sun, or a point light with an optional cone.
    struct Lamp {
        kind: u32,
        position: Vec3,
        /// The way that the light travels.
        direction: Vec3,
        /// A sun's irradiance, or a point's intensity.
        power: Vec3,
        /// One minus the cosine of a sun's angular radius.
        spread: f32,
        /// The cone passes saturate(cosine * cone_scale + cone_offset), squared.
        cone_scale: f32,
        cone_offset: f32,
        /// Zero for no limit.
        range: f32,
    }

    /// A constant sky if `texels` is null.
    struct Environment {
        texels: Ptr<Vec3>,
        /// Cumulative probabilities: `height + 1` for the rows, and `width + 1` within each row.
        row_cdf: Ptr<f32>,
        column_cdf: Ptr<f32>,
        width: u32,
        height: u32,
        color: Vec3,
        unused: u32,
    }

    /// A pinhole at the origin. `right` and `up` reach the picture's edges from `forward`.
    struct Camera {
        right: Vec3,
        up: Vec3,
        forward: Vec3,
    }

    struct Ray {
        origin: Vec3,
        t_min: f32,
        direction: Vec3,
        t_max: f32,
    }

    struct Hit {
        t: f32,
        /// The weights of the fragment's second and third corners.
        u: f32,
        v: f32,
        /// A tet of the whole shot or, counting on from the tets, a rigid copy. `NONE` for a miss.
        piece: u32,
        fragment: u32,
    }

    /// Everything that a kernel reads. World positions are relative to `origin`, the camera.
    struct Scene {
        origin: [f64; 3],
        time: f64,
        shapes: Ptr<Shape>,
        materials: Ptr<Material>,
        textures: Ptr<Texture>,
        lamps: Ptr<Lamp>,
        caged: Ptr<CagedCopy>,
        rigid: Ptr<RigidCopy>,
        joints: Ptr<Affine>,
        wind_phases: Ptr<WindPhases>,
        posed_vertices: Ptr<Vec3>,
        /// Each tet's copy, and `TET_WORLD`.
        tet_owners: Ptr<u32>,
        /// Per shape: set once any of its tets is traced in world space.
        wants_world: Ptr<u32>,
        srgb_to_linear: Ptr<f32>,
        ggx_albedo: Ptr<Vec2>,
        /// The back end's top level: an OptiX handle, or the address of BVH nodes.
        top: u64,
        environment: Environment,
        camera: Camera,
        lamp_count: u32,
        tet_count: u32,
        strict: u32,
    }

    /// Samples to add to the film's running sums.
    struct SampleJob {
        film: Ptr<f32>,
        width: u32,
        height: u32,
        first_sample: u32,
        sample_count: u32,
        seed: u32,
        bounces: u32,
        transparent: u32,
        unused: u32,
    }

    struct Probe {
        ray: Ray,
        options: u32,
        /// Decides which blended surfaces stop the ray.
        seed: u32,
    }

    struct RayJob {
        probes: Ptr<Probe>,
        hits: Ptr<Hit>,
    }

    /// An edge of a fragment that lies on its tet's boundary, in the tet's own space.
    struct Seam {
        from: Vec3,
        tet: u32,
        to: Vec3,
        source: u32,
    }

    struct RayFault {
        probe: Probe,
        kind: u32,
        tet: u32,
        /// In the tet's own space.
        local: Vec3,
        unused: u32,
    }

    struct Tally {
        /// Rays that were aimed at a seam, and rays that started inside a closed mesh.
        aimed: u64,
        inside: u64,
        /// By kind.
        faults: [u64; 2],
        /// Escapes from inside that ran along the surface, within rounding of it.
        grazing_escapes: u64,
        /// The first faults to be found.
        kept_count: u64,
        kept: [RayFault; KEPT_FAULTS as usize],
    }

    /// Bundles of rays to test the seams of a scene that holds one caged copy.
    struct SeamJob {
        seams: Ptr<Seam>,
        /// Per source triangle: bit k if the edge opposite corner k is open, and 3 + k if corner k is on one.
        borders: Ptr<u32>,
        tally: Ptr<Tally>,
        seam_count: u32,
        closed: u32,
        seed: u32,
        /// The share of rays from inside that aim at seams. With none, all rays start inside.
        aimed: f32,
    }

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

    /// Where a frame's update writes what OptiX builds from. Either tet list may be null.
    struct InstanceJob {
        tet_instances: Ptr<GpuInstance>,
        tet_boxes: Ptr<Bounds>,
        rigid_instances: Ptr<GpuInstance>,
        /// The handle of one custom primitive that fills the unit cube.
        unit_box: u64,
        rigid_count: u64,
    }
}
