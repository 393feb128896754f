// Analytic lights, emissive meshes, the environment, and the trees that choose among lights.
kernel_layout! {
    /// The kinds of `Light`. A spot is a point with a cone.
    const LIGHT_SUN: u32 = 0;
    const LIGHT_POINT: u32 = 1;
    const LIGHT_SPHERE: u32 = 2;
    const LIGHT_RECTANGLE: u32 = 3;
    ---
    /// A sun, a point with an optional cone, a sphere or a rectangle.
    struct Light {
        kind: u32,
        position: Vec3,
        /// The way that the light travels.
        direction: Vec3,
        /// A sun's irradiance, or any other's greatest intensity.
        power: Vec3,
        /// The vectors from a rectangle's centre to its sides.
        sides: [Vec3; 2],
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
}
