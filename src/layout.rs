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
    /// In `Hit::fragment`: the fragment belongs to `Shape::world`, not `Shape::instanced`.
    const FRAGMENT_WORLD: u32 = 1 << 31;
    /// The overlap that closes a seam, in f32 steps (2^-24) of the distance from the camera.
    const SEAM_STEPS: u32 = 48;
    /// Rows and columns of `Scene::ggx_albedo`.
    const ALBEDO_SIZE: u32 = 32;
    /// No BVH is deeper than this, which bounds the traversal stacks.
    const BVH_DEPTH: u32 = 14;
    /// In `BvhNode::valid`: the bits of the children that are nodes.
    const NODE_BITS: u32 = 0x8888_8888;
    /// What a `Placed` copy's tree holds, with `PLACED_ALPHA` if a triangle there may be partly clear.
    const PLACED_TETS: u32 = 1;
    const PLACED_TRIANGLES: u32 = 2;
    const PLACED_ALPHA: u32 = 4;
    /// The stages of a frame's update, in order. A thread serves a caged copy.
    const STAGE_WIND: u32 = 0;
    /// A vertex of a copy in the batch.
    const STAGE_VERTICES: u32 = 1;
    /// A node in one level of the tree of a copy in the batch.
    const STAGE_COPY_NODES: u32 = 2;
    /// An item of the top level.
    const STAGE_PLACE: u32 = 3;
    /// A node in one level of the top tree.
    const STAGE_TOP_NODES: u32 = 4;
    /// A ray's options. Any hit will do, and only its `copy` tells anything: whether there is one.
    const TRACE_ANY: u32 = 1;
    /// Every surface is opaque.
    const TRACE_SOLID: u32 = 2;
    /// Trace the tets as strict mode does, whatever the mode. The shot must be packed for this.
    const TRACE_REFERENCE: u32 = 4;
    /// Count signed crossings, and hit nothing.
    const TRACE_WINDING: u32 = 8;
    /// For a list of rays: a hit names its source triangle, and the weights within that.
    const TRACE_SOURCE: u32 = 16;
    /// The paths that each thread of the `cuda` back end owns, and the size of one.
    const THREAD_PATHS: u32 = 2;
    const PATH_BYTES: u32 = 192;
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

    /// Eight children of a BVH, with boxes in steps of `scale` from `origin`. After Ylitie, Karras
    /// and Laine, "Efficient Incoherent Ray Traversal on GPUs Through Compressed Wide BVHs" (2017).
    struct BvhNode {
        origin: Vec3,
        /// Four bits a child: the top one for a node, or one of the others for each item.
        valid: u32,
        /// The children that are nodes lie in a row, as do all the items.
        first_child: u32,
        first_item: u32,
        /// The top halves of three f32.
        scale: [u16; 4],
        /// For each axis, eight low bytes and then eight high ones.
        planes: [u32; 12],
    }

    struct Fragment {
        corners: [u32; 3],
        /// The source triangle that this is a part of.
        source: u32,
    }

    /// One tet's fragments, or a whole rigid mesh. Indices within it count from its firsts.
    struct MicroMesh {
        first_vertex: u32,
        first_fragment: u32,
        first_node: u32,
        has_alpha: u32,
        bounds: Bounds,
        unused: u64,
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

    /// An item of a cage's tree.
    struct CageLeaf {
        corners: [u32; 4],
        tet: u32,
        unused: [u32; 3],
    }

    struct Influence {
        joint: u32,
        weight: f32,
    }

    /// The keys of one clip. They stand a `steps`th of the clip apart, and the last one holds.
    struct KeySpan {
        /// Loops a second.
        frequency: f64,
        first: u32,
        count: u32,
        steps: u32,
        unused: u32,
    }

    /// As `asset::Binding`, with null for what is empty.
    struct Binding {
        starts: Ptr<u32>,
        influences: Ptr<Influence>,
        leads: Ptr<Vec3>,
        normal_leads: Ptr<Vec3>,
        spans: Ptr<KeySpan>,
        keys: Ptr<Vec3>,
        key_normals: Ptr<Vec3>,
        vertex_count: u64,
    }

    struct Color16 {
        channels: [u16; 4],
    }

    /// What all copies of a mesh share. Absent attributes are null, as is the cage of a rigid mesh.
    /// In exact mode there are no tets, and the mesh's own vertices stand in for the cage's.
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
        /// What moves `cage_vertices`, and what truly moves the mesh.
        moving: Binding,
        truth: Binding,
        /// For a simulated cage, beside its keys: the mean map of the tets around each vertex.
        key_maps: Ptr<Affine>,
        /// How much of the wind's ripple the cage follows. A coarse one would only distort it.
        ripple: f32,
        cage_vertex_count: u32,
        tet_count: u32,
        /// The derived overlap. A tet that needs more is traced in world space.
        derived_epsilon: f32,
        /// The overlap that `instanced` was clipped with.
        epsilon: f32,
        base: f32,
        height: f32,
        /// Every tet is traced in world space.
        strict: u32,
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
        /// The rotation alone. It gives the copy's frame, in which its boxes stay tight.
        turn: Affine,
        tint: Vec3,
        shape: u32,
        first_vertex: u32,
        first_tet: u32,
        first_joint: u32,
        /// `NONE` unless the mesh or the cage has keys.
        clip: u32,
    }

    /// Where a copy is in its wind's cycles this frame, each in [0, 1).
    struct WindPhases {
        gust: [f32; 2],
        sway: [f32; 3],
    }

    struct RigidCopy {
        to_world: Affine,
        tint: Vec3,
        shape: u32,
        /// It has collapsed to a line or a point.
        hidden: u32,
    }

    /// An item of the top level: a copy, with all that a ray needs to enter it.
    struct Placed {
        /// Takes an offset from `origin` into the copy's frame.
        rows: [Vec3; 3],
        origin: Vec3,
        nodes: Ptr<BvhNode>,
        vertices: Ptr<Vec3>,
        /// The address of `CageLeaf`s or of `Fragment`s.
        items: u64,
        /// As in `Hit`.
        copy: u32,
        /// What it holds in the low byte, and its shape above that.
        contents: u32,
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
        /// A caged copy or, counting on from those, a rigid one. `NONE` for a miss.
        copy: u32,
        /// `NONE` if the copy has no tets.
        tet: u32,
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
        /// In the world or, in exact mode, in the copy's frame.
        posed_vertices: Ptr<Vec3>,
        /// For OptiX: each tet's copy.
        tet_owners: Ptr<u32>,
        /// Per shape: set if this pose traces any of its tets in world space.
        wants_world: Ptr<u32>,
        srgb_to_linear: Ptr<f32>,
        ggx_albedo: Ptr<Vec2>,
        /// The back end's top level: an OptiX handle, or the address of BVH nodes.
        top: u64,
        placed: Ptr<Placed>,
        environment: Environment,
        camera: Camera,
        lamp_count: u32,
        tet_count: u32,
        caged_count: u32,
    }

    /// One stage of a frame's update, for `width` threads on each of `count` copies.
    struct UpdateJob {
        /// The copies of one shape.
        batch: Ptr<u32>,
        /// Their trees in a row, or the top tree.
        nodes: Ptr<BvhNode>,
        leaves: Ptr<CageLeaf>,
        /// Beside `Scene::placed`.
        boxes: Ptr<Bounds>,
        stage: u32,
        count: u32,
        width: u32,
        /// Of the level, within a tree.
        first_node: u32,
        tree_size: u32,
        unused: u32,
    }

    /// Samples to add to the film's running sums.
    struct SampleJob {
        film: Ptr<f32>,
        /// For the `cuda` back end: counts the pixels that have been handed out.
        next_pixel: Ptr<u32>,
        /// And the address of room for every thread's paths.
        paths: u64,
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
        count: u64,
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
        bundles: u64,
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
        /// For the exact copies, then the rigid ones.
        whole_instances: Ptr<GpuInstance>,
        exact_copies: Ptr<u32>,
        exact_handles: Ptr<u64>,
        /// Set if an instance's handle changes, which rules out a refit.
        changed: Ptr<u32>,
        /// The handle of one custom primitive that fills the unit cube.
        unit_box: u64,
        exact_count: u32,
        rigid_count: u32,
    }
}
