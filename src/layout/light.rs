// Analytic lights, emissive meshes, the environment, and the trees that choose among lights.
kernel_layout! {
    /// The kinds of `Light`. A spot is a point with a cone.
    const LIGHT_SUN: u32 = 0;
    const LIGHT_POINT: u32 = 1;
    const LIGHT_SPHERE: u32 = 2;
    const LIGHT_RECTANGLE: u32 = 3;
    const LIGHT_DISC: u32 = 4;
    const LIGHT_CYLINDER: u32 = 5;
    const LIGHT_ELLIPSOID: u32 = 6;
    /// The flags of `LightControls`: which of them change anything.
    const CONTROL_MULTIPLIERS: u32 = 1;
    const CONTROL_SHADOWS: u32 = 2;
    const CONTROL_LINKS: u32 = 4;
    /// Links are numbered from one, and this stands for the set of everything.
    const NO_LINK: u32 = 0;
    /// The words in which a class has a bit for each link.
    const LINK_WORDS: u32 = 8;
    /// The class of whatever no link names, such as the atmosphere.
    const UNNAMED_CLASS: u32 = 0;
    /// The groups that every scene has: of the lights that name none, of the sky, and of what surfaces and volumes give off.
    const GROUP_OTHER: u32 = 0;
    const GROUP_SKY: u32 = 1;
    const GROUP_EMISSION: u32 = 2;
    ---
    /// A texture or an IES profile in `KernelScene::light_tables`. With no columns, it is neither.
    ///
    /// A texture is its RGB texels. A profile is each column's vertical angle, each row's horizontal angle, and
    /// then its rows, of which there are at least two of at least two values.
    struct LightGrid {
        start: u32,
        columns: u32,
        rows: u32,
    }

    /// How a light varies with direction. Angles are in radians.
    struct LightShaping {
        /// The light's unit axes in the world.
        axes: [Vec3; 3],
        /// The angles from its -Z at which the cone starts to fade, and at which it is dark.
        cone_start: f32,
        cone_end: f32,
        /// The power of the cosine that blends from `focus_tint` to white.
        focus: f32,
        focus_tint: Vec3,
        profile: LightGrid,
        /// The map from an angle off the axis to the profile's vertical angle.
        angle_scale: f32,
        angle_offset: f32,
    }

    /// A light's non-physical controls. They hold their neutral values where their `CONTROL_` flag is clear.
    struct LightControls {
        flags: u32,
        /// What multiplies the light's diffuse scattering, and all its other scattering.
        diffuse: f32,
        specular: f32,
        /// The share of the light that passes an occluder.
        shadow_color: Vec3,
        /// How far from a surface an occluder casts a shadow, and over how much of that the shadow fades.
        shadow_distance: f32,
        shadow_falloff: f32,
        shadow_gamma: f32,
        /// The links of what it shines on, and of what casts its shadows.
        light_link: u32,
        shadow_link: u32,
        /// Its group, which counts whatever the flags.
        group: u32,
        unused: u32,
    }

    /// The links that some copies and volumes are in.
    struct LinkClass {
        words: [u32; LINK_WORDS as usize],
    }

    /// An analytic light, of a `LIGHT_` kind.
    struct Light {
        kind: u32,
        position: Vec3,
        /// The way that the light travels. For a flat light this is its normal.
        direction: Vec3,
        /// A sun's irradiance, or any other's greatest intensity.
        power: Vec3,
        /// The vectors from the centre to the sides: two of a flat light, and three of a cylinder or an ellipsoid.
        axes: [Vec3; 3],
        /// The greatest projected area, by which the power exceeds the radiance.
        area: f32,
        /// One minus the cosine of a sun's angular radius.
        spread: f32,
        radius: f32,
        /// The cone passes saturate(cosine * cone_scale + cone_offset), squared.
        cone_scale: f32,
        cone_offset: f32,
        /// The distance at which it fades to nothing, or zero for no limit.
        range: f32,
        /// Whether the camera sees it.
        visible: u32,
        /// Whether `shaping` changes anything.
        is_shaped: u32,
        texture: LightGrid,
        controls: LightControls,
        shaping: LightShaping,
    }

    /// A cluster of lights in a light tree. Its first child follows it, and its second follows all below the first.
    struct LightNode {
        centre: Vec3,
        /// The sum of the lights' greatest intensities.
        power: f32,
        /// Half of the box's size.
        half: Vec3,
        leaves: u32,
        /// No light leaves farther from this axis than the angle whose cosine is `spread`.
        axis: Vec3,
        spread: f32,
        /// For a leaf: the light, the copy or the triangle that it stands for.
        item: u32,
        /// Whether it holds an analytic light that a ray can cross.
        has_area: u32,
        /// If all its lights are flat: the sine of the widest angle between the axis's line and a normal. Otherwise one.
        tilt: f32,
        unused: u32,
    }

    /// A fragment of an emissive triangle, in its tet's own space.
    struct EmissiveFragment {
        corners: [Vec3; 3],
        tet: u32,
        /// The share of the triangle that this fragment and those before it cover.
        covered: f32,
    }

    /// A mesh's emissive triangles, as a light. Its addresses are null if it has none.
    struct MeshLight {
        /// A light tree over the source triangles, at rest.
        nodes: Ptr<LightNode>,
        /// Each source triangle's node, or `NONE`.
        leaves: Ptr<u32>,
        /// In a cage: where each source triangle's fragments start.
        starts: Ptr<u32>,
        fragments: Ptr<EmissiveFragment>,
        /// How far clips may take a triangle from its rest.
        slack: f32,
        unused: u32,
    }

    /// The light from infinitely far away: a colour, times a latitude-longitude map unless `texels` is null.
    struct Environment {
        texels: Ptr<Vec3>,
        /// Cumulative probabilities: `height + 1` for the rows, and `width + 1` within each row.
        row_cdf: Ptr<f32>,
        column_cdf: Ptr<f32>,
        width: u32,
        height: u32,
        color: Vec3,
        /// The map's rotation about +Y, in whole turns.
        rotation: f32,
    }

    /// One of the domes that take the environment's place.
    struct Dome {
        environment: Environment,
        /// The unit axes of that environment in the world.
        axes: [Vec3; 3],
        /// The probability that a sample of the domes goes to this one.
        probability: f32,
        /// Whether the camera sees it.
        visible: u32,
        controls: LightControls,
    }
}
