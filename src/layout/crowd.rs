// Agents: copies that follow tracks, blend clips and plant their feet.
kernel_layout! {
    /// The most legs that are planted.
    const MAX_LEGS: u32 = 8;
    /// The joints that planting a leg turns: its hip, its knee and its ankle.
    const LEG_JOINTS: u32 = 3;
    /// The points that show how a leg is posed: its hip, its knee, its tip, one in front of its knee, its heel and its toe.
    const LEG_POINTS: u32 = 6;
    /// The equal parts of a clip that have a `FootSample` each.
    const FOOT_SAMPLES: u32 = 128;
    ---
    /// An agent at one time. Its path and its cycles are cubic Hermite splines through these.
    struct TrackKey {
        time: f64,
        /// From the agent's origin. On a ground, Y is the height above that.
        position: Vec3,
        velocity: Vec3,
        rotation: Float4,
        /// The step cycles that it has walked, and how many it walks in a second.
        cycles: f32,
        cycle_rate: f32,
    }

    /// The start of a crossfade to another gait. An agent's first has only the gait.
    struct GaitChange {
        time: f64,
        /// In seconds. It ends before the next change.
        fade: f32,
        gait: u32,
    }

    /// A clip, as agents play it. Lengths are in the model's space.
    struct Gait {
        duration: f64,
        /// The ground that one step cycle covers. If it is zero the gait *stands*, and plays by the clock.
        stride: Vec3,
        /// How far the clip itself moves the model in one loop.
        root_motion: Vec3,
        /// The step cycles in one loop, and the share of the loop at which its steps match the crowd's other gaits.
        cycles: f32,
        first_phase: f32,
        /// Its place among the rig's clips, or `NONE`.
        clip: u32,
        is_seamless: u32,
    }

    /// One foot at one time in a gait.
    struct FootSample {
        /// The end of its leg, less the root motion.
        tip: Vec3,
        /// How firmly it is planted, from 0 in the middle of a swing to 1 on the ground.
        hold: f32,
        /// The shift in X and Z that undoes the clip's own sliding in the nearest stance.
        slip: Vec2,
        /// The rise that puts it on the floor in a stance, and clear of that in a swing.
        lift: f32,
        /// The step cycles since the middle of that stance.
        since_stance: f32,
        /// How far the lower of its heel and its toe is below the tip.
        depth: f32,
    }

    /// Two bones, from a hip over a knee to a tip.
    struct Leg {
        length: f32,
        /// Whether a foot turns about its tip. If not, the tip is the sole.
        has_ankle: u32,
        /// Whether it steps after the others when the agent starts or stops.
        steps_last: u32,
    }

    /// One agent of a crowd.
    struct Agent {
        origin: [f64; 3],
        /// The time on its track is the shot's times `rate`, plus `shift`.
        rate: f64,
        shift: f64,
        /// If this is not zero, the agent goes round its track for ever, from time zero to this.
        lap_time: f64,
        /// Its step cycles are its track's times `cycle_scale`, plus these.
        first_cycles: f64,
        /// How it plays gaits that stand. The offset is for its first.
        speed: f64,
        time_offset: f64,
        /// The ground's height, for where the ground does not reach.
        start_height: f64,
        /// A rotation of its model, before that of its track.
        turn: Float4,
        scale: Vec3,
        cycle_scale: f32,
        /// The track's cycles in a lap.
        lap_cycles: f32,
        /// Its runs of `Crowd::keys` and of `Crowd::changes`. Neither is empty.
        first_key: u32,
        key_count: u32,
        first_change: u32,
        change_count: u32,
        unused: u32,
    }

    /// An agent in one pose.
    struct AgentPose {
        /// From its model to the world.
        transform: PreciseAffine,
        /// The clips that it fades from and to, the time in each, and the second one's weight.
        times: [f64; 2],
        clips: [u32; 2],
        weight: f32,
        is_shown: u32,
        /// What lowers its body until its feet reach the ground, in the model's space.
        crouch: Vec3,
        unused: u32,
    }

    /// The agents of one entry that have one model.
    struct Crowd {
        agents: Ptr<Agent>,
        keys: Ptr<TrackKey>,
        changes: Ptr<GaitChange>,
        gaits: Ptr<Gait>,
        legs: Ptr<Leg>,
        /// For each gait and then each leg, `FOOT_SAMPLES` of them.
        foot_samples: Ptr<FootSample>,
        /// For each of the model's nodes, its place among the legs' joints, or `NONE`. It is null if there are no legs.
        leg_joint_of_node: Ptr<u32>,
        /// A rig whose joints are each leg's `LEG_POINTS`. It needs no more than `USUAL_RIG_SLOTS`.
        leg_rig: Rig,
        /// It has no triangles if the agents stand on none.
        ground: Ground,
        /// Poses write these: one for each agent, and a turn in the model's space for each of its legs' joints.
        poses: Ptr<AgentPose>,
        leg_turns: Ptr<Float4>,
        /// The distance to either side over which a body's slope is measured.
        half_size: f32,
        /// How far agents lean with the ground.
        align: f32,
        leg_count: u32,
        unused: u32,
    }

    /// What an agent moves: one deforming copy, or the rigid instances of one copy.
    struct AgentCopy {
        agent: u32,
        /// These three are as in `Traveller`.
        copy: u32,
        rig: u32,
        wind: u32,
    }
}
