// What moves vertices: joints, keys and wind.
kernel_layout! {
    /// The kinds of deformer. A list of them has the first in its lowest `DEFORMER_BITS` bits, and ends with a zero.
    /// Keys replace a vertex by a blend of two stored positions.
    const DEFORMER_KEYS: u32 = 1;
    /// Joints skin it. A morph target is a joint whose offsets are its shifts.
    const DEFORMER_JOINTS: u32 = 2;
    /// A simple wind bends the copy where it stands.
    const DEFORMER_WIND: u32 = 3;
    /// The branches of a plant in a physical wind carry it and, in exact mode, its leaves flutter.
    const DEFORMER_BRANCHES: u32 = 4;
    const DEFORMER_BITS: u32 = 4;
    ---
    /// One joint's weight in a vertex.
    struct Influence {
        joint: u32,
        weight: f32,
    }

    /// How one vertex is skinned by dual quaternions. It mirrors `asset::DualBlend`.
    struct DualBlend {
        pivot: Vec3,
        share: f32,
    }

    /// The keys of one clip. They stand a `steps`th of the clip apart, and the last one holds.
    struct KeySpan {
        /// The clip's loops in a second.
        frequency: f64,
        first: u32,
        count: u32,
        steps: u32,
        unused: u32,
    }

    /// What ties vertices to joints or to keys. It mirrors `asset::Binding`, with null for what is empty.
    struct Binding {
        starts: Ptr<u32>,
        influences: Ptr<Influence>,
        offsets: Ptr<Vec3>,
        normal_offsets: Ptr<Vec3>,
        dual_blends: Ptr<DualBlend>,
        spans: Ptr<KeySpan>,
        keys: Ptr<Vec3>,
        key_normals: Ptr<Vec3>,
        vertex_count: u64,
    }

    /// The simple wind on one copy.
    struct Wind {
        /// The seconds by which gusts reach this copy after the shot's first windy entry.
        gust_delay: f64,
        /// A level vector, as long as the top may sway.
        reach: Vec3,
        gust_frequency: f32,
        /// Gust cycles for each unit downwind, within this copy.
        gust_gradient: f32,
        frequency: f32,
        phase: f32,
        /// The copy's height in the world.
        height: f32,
    }

    /// Where a copy is in its wind's cycles in this pose, each in [0, 1).
    struct WindPhases {
        gust: [f32; 2],
        sway: [f32; 3],
    }
}
