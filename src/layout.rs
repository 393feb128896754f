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
    /// As `scene::Lens`.
    const LENS_ORTHOGRAPHIC: u32 = 1;
    const LENS_FISHEYE: u32 = 2;
    const LENS_PANORAMA: u32 = 3;
    const LAMP_SUN: u32 = 0;
    const LAMP_POINT: u32 = 1;
    const LAMP_SPHERE: u32 = 2;
    const LAMP_RECTANGLE: u32 = 3;
    /// What a GPU's rendering kernel is compiled for. World-space tets and alpha:
    const FEATURE_IRREGULAR: u32 = 1;
    /// Anything beyond opaque metals and plastics under suns and a sky, seen through a pinhole:
    const FEATURE_RICH: u32 = 2;
    /// More planes of film than the beauty:
    const FEATURE_PASSES: u32 = 4;
    const FEATURE_ALL: u32 = 7;
    /// The kinds of ray, which a copy's flags may hide it from. They are OptiX's visibility masks too.
    const RAY_CAMERA: u32 = 4;
    const RAY_SHADOW: u32 = 8;
    const RAY_DIFFUSE: u32 = 16;
    const RAY_SPECULAR: u32 = 32;
    const RAY_TRANSMISSION: u32 = 64;
    /// A shadow ray from a shadow catcher.
    const RAY_CATCHER: u32 = 128;
    const RAY_KINDS: u32 = 252;
    /// A copy's other flags.
    const COPY_HOLDOUT: u32 = 256;
    const COPY_CATCHER: u32 = 512;
    const COPY_MIRRORED: u32 = 1024;
    /// Its clip ends as it starts, so a shutter may stay open across the loop.
    const COPY_SEAMLESS: u32 = 2048;
    /// A material's textures, as `asset::Map`.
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
    /// What a film can sum, in planes of four numbers a pixel. The squares of RGB, and the samples:
    const PASS_MOMENTS: u32 = 0;
    const PASS_ALBEDO: u32 = 1;
    const PASS_NORMAL: u32 = 2;
    /// Two planes: the light that could reach a catcher, the light that does, and its coverage; then the sky behind it.
    const PASS_CATCHER: u32 = 3;
    /// Eight planes: diffuse, specular and transmitted light, each direct and then indirect; emission; the background.
    const PASS_SPLITS: u32 = 4;
    const SPLIT_EMISSION: u32 = 6;
    const SPLIT_BACKGROUND: u32 = 7;
    /// For copies, assets and materials in turn: `MATTE_SLOTS` ids, each with its count of samples.
    const PASS_MATTES: u32 = 5;
    const MATTE_SLOTS: u32 = 12;
    const PASS_COUNT: u32 = 6;
    /// How direct light is found. Tests hold the other two against the first.
    const STRATEGY_MIS: u32 = 0;
    const STRATEGY_LIGHTS: u32 = 1;
    const STRATEGY_BSDF: u32 = 2;
    /// Intervals in `Scene::filter`.
    const FILTER_STEPS: u32 = 256;
    /// In `Hit::fragment`: the fragment belongs to `Shape::world`, not `Shape::instanced`.
    const FRAGMENT_WORLD: u32 = 1 << 31;
    /// The overlap that closes a seam, in f32 steps (2^-24) of the distance from the camera.
    const SEAM_STEPS: u32 = 48;
    /// Rows and columns of each of `Scene::albedos`: GGX's, sheen's, then glass's by index of refraction.
    const ALBEDO_SIZE: u32 = 32;
    const GLASS_TABLES: u32 = 12;
    /// No BVH is deeper than this, which bounds the traversal stacks.
    const BVH_DEPTH: u32 = 14;
    /// In `BvhNode::valid`: the bits of the children that are nodes.
    const NODE_BITS: u32 = 0x8888_8888;
    /// What a `Placed` copy's tree holds, with `PLACED_ALPHA` if a triangle there may be partly clear.
    const PLACED_TETS: u32 = 1;
    const PLACED_TRIANGLES: u32 = 2;
    const PLACED_ALPHA: u32 = 256;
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
    /// Apart from those: a hit, whose point is found in this pose.
    const STAGE_LOCATE: u32 = 5;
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
    /// With this seed, a blended surface stops the ray if it is at least half opaque.
    const SEED_BY_HALF: u32 = u32::MAX;
    /// The ray's kind, if it has one, lies this many bits up.
    const TRACE_KIND_SHIFT: u32 = 8;
    /// The paths that each thread of the `cuda` back end owns, and the size of one: plain, or with any feature that adds to it.
    const THREAD_PATHS: u32 = 2;
    const PATH_BYTES: u32 = 192;
    const RICH_PATH_BYTES: u32 = 320;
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

    struct Tangent {
        direction: Vec3,
        /// The bitangent is the normal crossed with the direction, times this.
        sign: f32,
    }

    /// A cluster of lights. A node's first child follows it, and its second follows all below the first.
    struct LightNode {
        centre: Vec3,
        /// The sum of their greatest intensities.
        power: f32,
        /// Half of the box's size.
        half: Vec3,
        leaves: u32,
        /// No light leaves farther from the axis than the angle that has this cosine.
        axis: Vec3,
        spread: f32,
        item: u32,
        /// Whether it holds a lamp that a ray can cross.
        has_area: u32,
        /// If all are flat: the sine of the widest angle between the axis's line and a normal. Otherwise one.
        tilt: f32,
        unused: u32,
    }

    /// A fragment of an emissive triangle, in its tet's own space.
    struct GlowPiece {
        corners: [Vec3; 3],
        tet: u32,
        /// The share of the triangle that this piece and those before it cover.
        covered: f32,
    }

    /// A mesh's emissive triangles, or null.
    struct Glow {
        /// Over source triangles, at rest.
        nodes: Ptr<LightNode>,
        /// Per source triangle: its node or `NONE` and, in a cage, where its pieces start.
        leaves: Ptr<u32>,
        starts: Ptr<u32>,
        pieces: Ptr<GlowPiece>,
        /// How far clips may take a triangle from its rest.
        slack: f32,
        unused: u32,
    }

    /// Beside a mesh's triangles, or null.
    struct SplatSet {
        /// Each one's opacity and σ.
        windows: Ptr<Vec2>,
        harmonics: Ptr<Vec3>,
        /// From the mesh's space to the harmonics', by its columns.
        frame: [Vec3; 3],
        terms: u32,
    }

    /// What all copies of a mesh share. Absent attributes are null, as is the cage of a rigid mesh.
    /// In exact mode there are no tets, and the mesh's own vertices stand in for the cage's.
    struct Shape {
        positions: Ptr<Vec3>,
        normals: Ptr<Vec3>,
        tangents: Ptr<Tangent>,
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
        glow: Glow,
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
        splats: SplatSet,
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
        flags: u32,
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
        shape: u32,
        /// It has collapsed to a line or a point.
        hidden: u32,
        flags: u32,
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
        /// What it holds and the rays that it hides from in the low nine bits, and its shape above those.
        contents: u32,
    }

    struct Texture {
        /// Every level of its pyramid, each from its start.
        texels: Ptr<u32>,
        /// Takes a mesh's coordinates to the texture's, by its columns.
        transform: [Vec2; 3],
        width: u32,
        height: u32,
        wrap: [u32; 2],
        nearest: u32,
        srgb: u32,
        /// Texels to a unit of the mesh's coordinates.
        density: f32,
        /// Scales a normal map's slopes.
        strength: f32,
        levels: u32,
        starts: [u32; 15],
    }

    /// What the BSDF is made from. docs/look.md gives the meanings.
    struct Finish {
        base_color: Vec3,
        metallic: f32,
        roughness: f32,
        specular: f32,
        /// What a dielectric reflects head on.
        reflectance: Vec3,
        /// The index of refraction beyond the surface, over that on the viewer's side.
        eta: f32,
        transmission: f32,
        /// The surface bounds a solid, and so refracts.
        solid: u32,
        translucency: f32,
        translucency_color: Vec3,
        sheen_color: Vec3,
        sheen_roughness: f32,
        coat: f32,
        coat_roughness: f32,
    }

    struct Material {
        finish: Finish,
        alpha: f32,
        emission: Vec3,
        /// Per unit of length inside a solid, in the film's colour space.
        absorption: Vec3,
        /// The base colour multiplies the translucency's.
        tints_translucency: u32,
        alpha_mode: u32,
        alpha_cutoff: f32,
        maps: [u32; MAP_COUNT as usize],
    }

    /// A sun, a point with an optional cone, a sphere or a rectangle.
    struct Lamp {
        kind: u32,
        position: Vec3,
        /// The way that the light travels.
        direction: Vec3,
        /// A sun's irradiance, or any other's greatest intensity.
        power: Vec3,
        /// From a rectangle's centre to its sides.
        sides: [Vec3; 2],
        /// One minus the cosine of a sun's angular radius.
        spread: f32,
        radius: f32,
        /// The cone passes saturate(cosine * cone_scale + cone_offset), squared.
        cone_scale: f32,
        cone_offset: f32,
        /// Zero for no limit.
        range: f32,
        /// To the camera.
        visible: u32,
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
        /// About +Y, in whole turns.
        turn: f32,
    }

    /// At the origin. `right` and `up` reach the picture's edges from `forward` or, for a wide lens, have
    /// the lengths of those angles.
    struct Camera {
        right: Vec3,
        up: Vec3,
        forward: Vec3,
        lens: u32,
        lens_radius: f32,
        focus: f32,
        /// A pixel's height one unit ahead or, if it is orthographic, anywhere.
        pixel_size: f32,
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
        /// The middle of the shutter.
        frame_time: f64,
        shapes: Ptr<Shape>,
        materials: Ptr<Material>,
        textures: Ptr<Texture>,
        /// The suns come first.
        lamps: Ptr<Lamp>,
        /// Over the other lamps and, counting on from all lamps, the copies that glow. It may be null.
        light_nodes: Ptr<LightNode>,
        /// Each of those items' node, or `NONE`.
        light_leaves: Ptr<u32>,
        /// Cryptomatte's ids: each copy's own and its asset's, and each material's.
        copy_ids: Ptr<u32>,
        material_ids: Ptr<u32>,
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
        albedos: Ptr<Vec2>,
        /// The inverse of the pixel filter's cumulative weight.
        filter: Ptr<f32>,
        /// The back end's top level: an OptiX handle, or the address of BVH nodes.
        top: u64,
        placed: Ptr<Placed>,
        environment: Environment,
        camera: Camera,
        /// From linear Rec.709 to the film's colour space, by its columns.
        to_film: [Vec3; 3],
        /// The sum of the suns' mean irradiances.
        sun_total: f32,
        sun_count: u32,
        lamp_count: u32,
        tet_count: u32,
        caged_count: u32,
        has_splats: u32,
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
        hits: Ptr<Hit>,
        points: Ptr<Vec3>,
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
        /// The film's size, and its corner in the picture, as two's complement.
        width: u32,
        height: u32,
        left: u32,
        top: u32,
        /// The film has only these of the rows below that corner.
        first_row: u32,
        row_step: u32,
        picture: Vec2,
        first_sample: u32,
        sample_count: u32,
        seed: u32,
        bounces: u32,
        /// For diffuse, specular and transmitted bounces.
        bounce_limits: [u32; 3],
        /// For direct and indirect light.
        clamps: [f32; 2],
        /// A pixel stops once its noise is below this, if it has `least_samples`.
        noise: f32,
        least_samples: u32,
        transparent: u32,
        strategy: u32,
        /// Each pass's first plane, or zero, which is the beauty's.
        passes: [u32; PASS_COUNT as usize],
        planes: u32,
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
