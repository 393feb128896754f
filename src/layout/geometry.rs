// Shapes, which hold what all copies of a mesh share, and the copies themselves.
kernel_layout! {
    /// The overlap that closes a seam, in f32 steps (2^-24) of the distance from the camera.
    const SEAM_STEPS: u32 = 48;
    /// A copy's flags, beside the `RAY_` kinds that it hides from. It cuts a hole in the picture:
    const COPY_HOLDOUT: u32 = 256;
    /// It shows only the shadows that fall on it:
    const COPY_CATCHER: u32 = 512;
    /// Its transform turns it inside out:
    const COPY_MIRRORED: u32 = 1024;
    /// Its clip ends as it starts, so a shutter may stay open across the loop:
    const COPY_SEAMLESS: u32 = 2048;
    /// It has collapsed in this pose: to a point or, if it is rigid, to a line:
    const COPY_COLLAPSED: u32 = 4096;
    /// It deforms, and an agent poses its joints:
    const COPY_AGENT: u32 = 8192;
    ---
    /// A triangle of a source mesh.
    struct Triangle {
        corners: [u32; 3],
        material: u32,
    }

    /// A triangle of a μMesh: all or a part of a source triangle. With `SOURCE_CURVE` it is a piece of a curve instead.
    struct Fragment {
        corners: [u32; 3],
        source: u32,
    }

    /// One tet's fragments, or a whole mesh that has no cage. Indices within it count from its firsts.
    struct MicroMesh {
        first_vertex: u32,
        first_fragment: u32,
        first_node: u32,
        has_alpha: u32,
        bounds: Bounds,
        first_cutout: u32,
        unused: u32,
    }

    /// All the μMeshes of a shape, end to end, each with its μBVH.
    struct MicroMeshSet {
        meshes: Ptr<MicroMesh>,
        vertices: Ptr<Vec3>,
        fragments: Ptr<Fragment>,
        nodes: Ptr<BvhNode>,
        /// One for each fragment of the μMeshes that have alpha, or null if no map decides any.
        cutouts: Ptr<FragmentCutout>,
    }

    /// A tetrahedron of a cage, by rising vertex number.
    struct Tet {
        corners: [u32; 4],
    }

    /// A vertex's linear RGBA, with 65,535 for one.
    struct Color16 {
        channels: [u16; 4],
    }

    /// A vertex's tangent, as glTF gives it.
    struct Tangent {
        direction: Vec3,
        /// The bitangent is the normal crossed with the direction, times this.
        sign: f32,
    }

    /// What makes a mesh's triangles splats. Its addresses are null for an ordinary mesh.
    struct SplatSet {
        /// Each splat's opacity and σ.
        windows: Ptr<Vec2>,
        harmonics: Ptr<Vec3>,
        /// The map from the mesh's space to the harmonics', by its columns.
        frame: [Vec3; 3],
        /// The harmonics that each splat has.
        terms: u32,
    }

    /// A shape's curves. Its addresses are null if it has none.
    struct CurveSet {
        segments: Ptr<CurveSegment>,
        /// For a cage: its tets from `first_tet` on, which carry curves and no triangles, and their μBVHs.
        tets: Ptr<CurveTet>,
        pieces: Ptr<Fragment>,
        nodes: Ptr<BvhNode>,
        /// One for each of `Shape::cage_vertices`, if a physical wind stirs them.
        flexes: Ptr<Flex>,
        first_tet: u32,
        /// Whether any of them may be partly clear.
        has_alpha: u32,
        /// How far a usual strand reaches from the roots, in the mesh's units.
        strand_length: f32,
        /// Whether each exact copy has posed normals for ribbons, after its posed vertices.
        poses_normals: u32,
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
        instanced: MicroMeshSet,
        /// Fragments that meet exactly, for rays that stay in world space.
        world: MicroMeshSet,
        /// OptiX's handle for each μMesh of `instanced`.
        handles: Ptr<u64>,
        cage_vertices: Ptr<Vec3>,
        tets: Ptr<Tet>,
        /// What moves `cage_vertices`.
        cage_binding: Binding,
        /// What truly moves the mesh, which shading normals follow.
        mesh_binding: Binding,
        /// For each vertex of each key of a simulated cage: the mean map of the tets around it.
        key_maps: Ptr<Affine>,
        mesh_light: MeshLight,
        /// How much of the wind's ripple the cage follows. A coarse one would only distort it.
        ripple: f32,
        cage_vertex_count: u32,
        tet_count: u32,
        /// The overlap that was derived from the shot. A tet that needs more is traced in world space.
        derived_epsilon: f32,
        /// The overlap that `instanced` was clipped with.
        epsilon: f32,
        /// The Y of the mesh's lowest point at rest, and its height from there.
        base: f32,
        height: f32,
        /// Whether every tet is traced in world space.
        strict: u32,
        splats: SplatSet,
        /// The primvars of each vertex in turn.
        primvars: Ptr<Float4>,
        primvar_count: u64,
        rig: Rig,
        plant: Plant,
        curves: CurveSet,
    }

    /// A copy whose vertices move: those of its cage or, in exact mode, those of its mesh.
    struct DeformingCopy {
        position: [f64; 3],
        time_offset: f64,
        speed: f64,
        wind: Wind,
        plant: PlantCopy,
        /// Its rotation and scale, with an origin of zero.
        linear: Affine,
        /// Its rotation alone. That gives the copy's frame, in which its boxes stay tight.
        rotation: Affine,
        tint: Vec3,
        shape: u32,
        first_vertex: u32,
        first_tet: u32,
        /// `NONE` unless the mesh has joints.
        first_joint: u32,
        /// `NONE` unless it plays a clip that moves its joints, or the mesh or the cage has keys.
        clip: u32,
        flags: u32,
        /// The list of `DEFORMER_` kinds that move the cage through `Shape::cage_binding`, in order.
        cage_deformers: u16,
        /// The list that the true mesh follows through `Shape::mesh_binding`. A simulated mesh has only wind here.
        mesh_deformers: u16,
    }

    /// A copy of a mesh that moves only as a whole.
    struct RigidCopy {
        position: [f64; 3],
        /// Its rotation and scale, by their columns.
        linear: [Vec3; 3],
        tint: Vec3,
        shape: u32,
        flags: u32,
    }
}
