// What moves copies through the world, from which a device works out their records for each pose.
kernel_layout! {
    /// The kinds of factor in a traveller's transform, each with its table. One of `Travel::matrices`:
    const FACTOR_FIXED: u32 = 0;
    /// One of `Travel::walkers`:
    const FACTOR_WALKER: u32 = 1;
    /// One of `Travel::instances`:
    const FACTOR_INSTANCE: u32 = 2;
    /// The rest are among `Travel::ops`. A sample of these two is a vector:
    const FACTOR_TRANSLATE: u32 = 3;
    const FACTOR_SCALE: u32 = 4;
    /// An axis, and then the radians about it:
    const FACTOR_ROTATE: u32 = 5;
    /// A unit quaternion, with W last:
    const FACTOR_ORIENT: u32 = 6;
    /// A `PreciseAffine`:
    const FACTOR_MATRIX: u32 = 7;
    /// The identity, which is hidden and shown in turn at its times. It has no numbers.
    const FACTOR_VISIBILITY: u32 = 8;
    /// A leaf of a ground's BVH has at most this many triangles.
    const GROUND_LEAF_TRIANGLES: u32 = 4;
    ---
    /// A run of a table's elements.
    struct Slice {
        first: u64,
        count: u64,
    }

    /// A copy that the device places: one deforming copy, or the rigid instances of one copy.
    struct Traveller {
        /// Its transform is the product of these `Travel::factors`.
        factors: Slice,
        /// Where it shrinks to while any of those is hidden.
        hidden_at: [f64; 3],
        /// How it plays the clip that moves its parts. These four are as in `DeformingCopy`.
        time_offset: f64,
        speed: f64,
        clip: u32,
        flags: u32,
        /// Its number as hits have it, or that of its first instance.
        copy: u32,
        /// Its places in `Travel::rigs`, `Travel::winds` and `Travel::playbacks`, or `NONE`.
        rig: u32,
        wind: u32,
        playback: u32,
    }

    /// One of the transforms whose product places a traveller.
    struct Factor {
        kind: u16,
        is_inverted: u16,
        /// Its place in the table of its kind.
        index: u32,
    }

    /// The wind on a traveller, which grows with its height.
    struct TravellerWind {
        /// The wind on it if it were one unit high.
        unit: Wind,
        /// A gust's length, unless the copy is tall enough to need a longer one.
        gust_length: f64,
        /// The height of its mesh at rest.
        mesh_height: f64,
    }

    /// A copy that walks in a straight line. It mirrors `scene::Walk`.
    struct Walker {
        start: PreciseAffine,
        velocity: [f64; 3],
        /// The length of its clip if that has root motion, and otherwise zero.
        root_motion_cycle: f64,
        speed: f64,
        time_offset: f64,
        start_height: f64,
        align: f64,
        /// Its place in `Travel::grounds`, or `NONE`.
        ground: u32,
        unused: u32,
    }

    /// The three corners of a triangle in the world.
    struct GroundTriangle {
        corners: [f64; 9],
    }

    /// The least and the greatest X and Z under a node.
    struct GroundNode {
        low: [f64; 2],
        high: [f64; 2],
    }

    /// A ground's triangles and its implicit BVH, as `scene::Ground` has them.
    struct Ground {
        triangles: Ptr<GroundTriangle>,
        nodes: Ptr<GroundNode>,
        triangle_count: u64,
    }

    /// The samples of one operation of a stage's transform. A blocked sample's first number is a NaN.
    struct SampledOp {
        times: Slice,
        first_number: u64,
    }

    /// The times of a mesh's keys on its stage. It mirrors `asset::Playback`.
    struct Playback {
        groups: Slice,
        fps: f64,
        frames: f64,
        is_fleeting: u64,
    }

    /// The keys that a playback shows from one of its stage's frames on.
    struct KeyGroup {
        first_frame: f64,
        first_key: f64,
        times: Slice,
    }

    /// An instance of a PointInstancer.
    struct PointInstance {
        id: u64,
        prototype: u32,
        /// Its instancer's place in `Travel::instancers`.
        instancer: u32,
    }

    /// Where an id is in an instancer's arrays. A list of these rises by id, and an empty one makes each id its slot.
    struct InstanceSlot {
        id: u64,
        slot: u64,
    }

    /// The samples of one of an instancer's arrays that a pose mixes.
    struct InstanceArray {
        /// The frame's own sample, which an instance keeps unless it is in `lower`.
        held: Slice,
        /// The samples around the pose's time, each with its `Travel::slots`.
        lower: Slice,
        lower_slots: Slice,
        upper: Slice,
        upper_slots: Slice,
        weight: f64,
    }

    /// The arrays of a PointInstancer that bear on one pose. One that does not count is empty.
    struct InstancerPose {
        /// These two are of `Travel::slots`.
        slots: Slice,
        invisible: Slice,
        prototypes: Slice,
        positions: InstanceArray,
        orientations: InstanceArray,
        scales: InstanceArray,
        velocities: Slice,
        accelerations: Slice,
        /// These are in degrees a second.
        angular_velocities: Slice,
        /// The seconds since the samples that the two kinds of velocity carry on.
        seconds_moving: f64,
        seconds_turning: f64,
    }

    /// Every traveller, with all that moves it.
    struct Travel {
        travellers: Ptr<Traveller>,
        factors: Ptr<Factor>,
        matrices: Ptr<PreciseAffine>,
        /// Rigs whose joints are a model's parts. None needs more than `USUAL_RIG_SLOTS`.
        rigs: Ptr<Rig>,
        winds: Ptr<TravellerWind>,
        walkers: Ptr<Walker>,
        grounds: Ptr<Ground>,
        ops: Ptr<SampledOp>,
        playbacks: Ptr<Playback>,
        key_groups: Ptr<KeyGroup>,
        /// The times of operations and of key groups, and the operations' values.
        numbers: Ptr<f64>,
        instances: Ptr<PointInstance>,
        /// The host writes these for each pose.
        instancers: Ptr<InstancerPose>,
        /// Every sample of the instancers' arrays, by the type of its elements.
        slots: Ptr<InstanceSlot>,
        prototypes: Ptr<u32>,
        vectors: Ptr<Vec3>,
        quaternions: Ptr<Float4>,
    }
}
