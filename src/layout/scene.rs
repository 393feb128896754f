// The scene as kernels see it, and the update that brings it to a pose.
kernel_layout! {
    /// The kinds of camera, in the order of `scene::Lens`.
    const LENS_PERSPECTIVE: u32 = 0;
    const LENS_ORTHOGRAPHIC: u32 = 1;
    const LENS_FISHEYE: u32 = 2;
    const LENS_PANORAMA: u32 = 3;
    /// The most clipping planes that a camera may have beside its near and far ones.
    const MAX_CLIPPING_PLANES: u32 = 8;
    /// The stages of a pose's update, in order. The records of travellers, with a thread to each:
    const STAGE_TRAVEL: u32 = 0;
    /// Wind phases, with a thread to each deforming copy:
    const STAGE_WIND: u32 = 1;
    /// Joints, likewise:
    const STAGE_JOINTS: u32 = 2;
    /// Deformers, with a thread to each vertex of each copy in the batch:
    const STAGE_VERTICES: u32 = 3;
    /// One level of those copies' BVHs, with a thread to each node:
    const STAGE_COPY_NODES: u32 = 4;
    /// One level of the top BVH and the frames of the copies in it, with a thread to each node:
    const STAGE_TOP_NODES: u32 = 5;
    /// Apart from those: where points that were hit are in this pose, with a thread to each hit.
    const STAGE_LOCATE: u32 = 6;
    /// Before the vertices of a batch of plants: their branches, with a thread to each branch of each copy.
    const STAGE_BRANCHES: u32 = 7;
    /// And then their bones, likewise.
    const STAGE_BONES: u32 = 8;
    /// In place of `STAGE_VERTICES`, for a batch whose skin has dual quaternions.
    const STAGE_DUAL_VERTICES: u32 = 9;
    /// After the travellers, for each crowd: its agents' poses, with a thread to each.
    const STAGE_AGENTS: u32 = 10;
    /// And then the records and the joints of the copies that they move, likewise.
    const STAGE_AGENT_COPIES: u32 = 11;
    /// After a batch's vertices, with a thread to each again: the stirring of its curves by a physical wind.
    const STAGE_STIR: u32 = 12;
    /// And likewise the normals of its ribbons, in exact mode.
    const STAGE_RIBBONS: u32 = 13;
    ---
    /// A camera at the origin. `right` and `up` reach the picture's edges from `forward` or, for a wide lens, have
    /// the lengths of those angles.
    struct Camera {
        right: Vec3,
        up: Vec3,
        forward: Vec3,
        lens: u32,
        lens_radius: f32,
        focus: f32,
        /// A pixel's height one unit ahead or, if the camera is orthographic, anywhere.
        pixel_size: f32,
        /// The picture's centre, from the lens's axis, in units of `right` and `up`.
        shift: Vec2,
        /// Whether the camera's own rays are clipped. They then see only the depths from `near` to `far`.
        is_clipped: u32,
        near: f32,
        far: f32,
        /// Further clipping planes. Each cuts off the points p where dot(normal, p) + constant < 0.
        plane_count: u32,
        plane_normals: [Vec3; MAX_CLIPPING_PLANES as usize],
        plane_constants: [f32; MAX_CLIPPING_PLANES as usize],
    }

    /// Everything that a kernel reads. World positions are relative to `origin`, the camera.
    struct KernelScene {
        origin: [f64; 3],
        time: f64,
        /// The time at the middle of the shutter.
        frame_time: f64,
        /// How long the wind has blown for.
        wind_time: f64,
        shapes: Ptr<Shape>,
        materials: Ptr<Material>,
        textures: Ptr<Texture>,
        /// It is null if no texture is paged.
        paging: Ptr<Paging>,
        /// One for each material.
        cutouts: Ptr<Cutout>,
        patterns: Patterns,
        variety: Variety,
        /// The analytic lights, with the suns first.
        lights: Ptr<Light>,
        /// A light tree, or null. Its items are the other lights and, counting on from all lights, the emissive copies.
        light_nodes: Ptr<LightNode>,
        /// Each of those items' node, or `NONE`.
        light_leaves: Ptr<u32>,
        /// The lights' textures and IES profiles, end to end.
        light_tables: Ptr<f32>,
        /// If there are any, the environment is black.
        domes: Ptr<Dome>,
        /// If any light has links: the classes, and each copy's class.
        link_classes: Ptr<LinkClass>,
        copy_link_classes: Ptr<u16>,
        /// Cryptomatte's ids: each copy's own followed by its asset's, and each material's.
        copy_ids: Ptr<u32>,
        material_ids: Ptr<u32>,
        deforming: Ptr<DeformingCopy>,
        rigid: Ptr<RigidCopy>,
        joints: Ptr<Affine>,
        wind_phases: Ptr<WindPhases>,
        branch_poses: Ptr<BranchPose>,
        air: Air,
        /// Every deforming copy's vertices: in the world or, in exact mode, in the copy's frame.
        posed_vertices: Ptr<Vec3>,
        /// For OptiX: each tet's copy.
        tet_owners: Ptr<u32>,
        /// A flag for each shape, set if this pose traces any of its tets in world space.
        wants_world: Ptr<u32>,
        srgb_to_linear: Ptr<f32>,
        albedos: Ptr<Vec2>,
        /// The inverse of the pixel filter's cumulative weight.
        filter: Ptr<f32>,
        /// The top level: an OptiX handle, or the address of BVH nodes.
        top: u64,
        top_leaves: Ptr<TopLeaf>,
        /// One for each shape.
        shape_bvhs: Ptr<ShapeBvhs>,
        environment: Environment,
        media: Media,
        camera: Camera,
        /// The matrix from linear Rec.709 to the film's colour space, by its columns.
        to_film: [Vec3; 3],
        /// The sum of the suns' mean irradiances.
        sun_total: f32,
        sun_count: u32,
        light_count: u32,
        dome_count: u32,
        /// The `CONTROL_` flags that any light or dome has.
        light_controls: u32,
        tet_count: u32,
        deforming_count: u32,
        has_splats: u32,
        /// The group of the environment.
        sky_group: u32,
        unused: u32,
    }

    /// One stage of a pose's update, with `width` threads for each of `count` members.
    struct UpdateJob {
        /// The deforming copies of one shape.
        batch: Ptr<u32>,
        /// Their BVHs in a row, or the top BVH.
        nodes: Ptr<BvhNode>,
        leaves: Ptr<CageLeaf>,
        hits: Ptr<Hit>,
        points: Ptr<Vec3>,
        travel: Ptr<Travel>,
        crowd: Ptr<Crowd>,
        agent_copies: Ptr<AgentCopy>,
        /// Room for the bones of a batch of plants, which last only until its vertices are posed.
        bones: Ptr<Affine>,
        stage: u32,
        count: u32,
        width: u32,
        /// The level's first node, within a BVH.
        first_node: u32,
        /// The nodes in each copy's BVH.
        tree_size: u32,
        /// The most slots that any rig needs.
        rig_slots: u32,
        /// The bones of each plant in the batch.
        bone_count: u32,
        /// Whether the top nodes that have only rigid copies under them are already fitted to this pose.
        skips_rigid: u32,
    }
}
