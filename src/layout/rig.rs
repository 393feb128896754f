// A rig and its clips, from which a device poses each copy's joints. It mirrors `asset::Rig`.
kernel_layout! {
    /// How many nodes' transforms a walk of a rig keeps at once: for nearly every rig, and at most. Each one more
    /// serves twice as many nodes, and costs a large GPU 26 MB.
    const USUAL_RIG_SLOTS: u32 = 8;
    const RIG_SLOTS: u32 = 24;
    /// What a channel of a node animates.
    const PROPERTY_TRANSLATION: u32 = 0;
    const PROPERTY_ROTATION: u32 = 1;
    const PROPERTY_SCALE: u32 = 2;
    /// How a channel's value changes between two keys.
    const INTERPOLATION_STEP: u32 = 0;
    const INTERPOLATION_LINEAR: u32 = 1;
    const INTERPOLATION_CUBIC: u32 = 2;
    ---
    /// An affine map in f64: its three columns, and then its origin.
    struct PreciseAffine {
        values: [f64; 12],
    }

    /// A node of the transform tree, as it rests. A parent comes before its children.
    struct RigNode {
        translation: [f64; 3],
        rotation: [f64; 4],
        scale: [f64; 3],
        /// If it `has_matrix`, this applies before the three above.
        matrix: PreciseAffine,
        has_matrix: u32,
        /// Where the walk has its parent's transform, or `NONE`; and where it keeps this one's.
        parent_slot: u32,
        slot: u32,
        /// How many of the next `Rig::joints` are on it.
        joint_count: u32,
        /// Its place among the asset's nodes.
        source: u32,
        unused: u32,
    }

    /// A joint, in the order of the nodes.
    struct RigJoint {
        inverse_bind: PreciseAffine,
        /// Its place among a copy's joints.
        index: u32,
        /// The morph target whose offsets it carries, or `NONE`.
        morph: u32,
        /// The place in a copy's row of `Variety::values` of what it adds to that target's weight, or `NONE`.
        body_morph: u32,
        unused: u32,
    }

    /// The keys of one property of a node, or of a morph target's weight. Channels that have the same times share them.
    struct RigChannel {
        /// The node's place in `Rig::nodes`, or the morph target.
        target: u32,
        property: u32,
        interpolation: u32,
        key_count: u32,
        first_time: u64,
        first_value: u64,
    }

    /// A clip's channels: those of nodes, and then those of morph targets, each by rising target.
    struct RigClip {
        duration: f64,
        first_channel: u32,
        first_morph_channel: u32,
        end_channel: u32,
        unused: u32,
    }

    /// The part of a rig that moves joints. Its addresses are null for a mesh that has none.
    struct Rig {
        nodes: Ptr<RigNode>,
        joints: Ptr<RigJoint>,
        clips: Ptr<RigClip>,
        channels: Ptr<RigChannel>,
        times: Ptr<f32>,
        values: Ptr<Float4>,
        /// The weight at which each morph target rests.
        morphs: Ptr<f32>,
        node_count: u32,
        clip_count: u32,
    }
}
