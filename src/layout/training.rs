// What the kernels that train splats see.
kernel_layout! {
    /// The pixels on a side of a `TrainingTile`.
    const TILE_SIDE: u32 = 32;
    /// A ray's hits beyond this many are blended, but get no gradient from it.
    const LISTED_HITS: u32 = 96;
    /// The spherical harmonics up to degree 3.
    const HARMONIC_TERMS: u32 = 16;
    /// The stages of a step, in order. One level of the BVH, with a thread to each node:
    const TRAIN_REFIT: u32 = 0;
    /// These four have a thread to each ray:
    const TRAIN_FORWARD: u32 = 1;
    const TRAIN_GUIDE: u32 = 2;
    const TRAIN_WINDOWS: u32 = 3;
    const TRAIN_BACKWARD: u32 = 4;
    /// The splats' own losses, with a thread to each splat:
    const TRAIN_PENALISE: u32 = 5;
    /// Adam, with a thread to each number of each splat:
    const TRAIN_DESCEND: u32 = 6;
    const TRAIN_STAGES: u32 = 7;
    ---
    /// A splat's parameters, as Triangle Splatting stores them.
    struct SplatParameters {
        corners: [Vec3; 3],
        /// The logit of its opacity.
        opacity: f32,
        /// The logarithm of its σ less 0.01.
        sigma: f32,
        /// One for each of the `HARMONIC_TERMS`.
        harmonics: [Vec3; 16],
        unused: f32,
    }

    /// What rays have made of a splat since it was loaded.
    struct SplatUsage {
        /// The bits of its greatest share of a ray.
        weight: u32,
        /// The bits of the most pixels from its centre to a corner.
        pixels: u32,
        /// The greatest number of a view that met it, and the complement of the least.
        last_view: u32,
        not_first_view: u32,
        /// The sum of its shares of the errors.
        error: f32,
        /// Its own loss in this step.
        penalty: f32,
        /// Its mean side in this step.
        side: f32,
    }

    /// A posed picture, with OpenCV's lens. Its centre and its focal length are in pixels.
    struct TrainingView {
        texels: Ptr<u32>,
        origin: Vec3,
        right: Vec3,
        down: Vec3,
        forward: Vec3,
        centre: Vec2,
        focal: Vec2,
        radial: [f32; 4],
        tangential: Vec2,
        is_fisheye: u32,
        width: u32,
    }

    /// A square of one view's pixels, which a step traces.
    struct TrainingTile {
        view: u32,
        left: u32,
        top: u32,
        /// What shows through both the picture and the splats.
        background: Vec3,
    }

    /// What a step finds for one pixel. They lie tile after tile, each from its top row down.
    struct TrainingPixel {
        shown: Vec3,
        wanted: Vec3,
        /// The slopes of its SSIM window's loss.
        slopes: [Vec3; 3],
        alpha: f32,
        /// The weighted sum of the splats' normals.
        normal: Vec3,
        /// The offset from the camera to the splats' mean depth.
        point: Vec3,
        /// The normal of the blended depths.
        guide: Vec3,
        loss: f32,
        /// The count of its hits in `TrainingJob::hit_splats`.
        count: u32,
    }

    /// One stage of a step. The loss is the sum over the step's pixels and over the splats.
    struct TrainingJob {
        /// The splats, in the order of the BVH's items.
        splats: Ptr<SplatParameters>,
        gradients: Ptr<SplatParameters>,
        /// Adam's two moments.
        means: Ptr<SplatParameters>,
        squares: Ptr<SplatParameters>,
        usages: Ptr<SplatUsage>,
        nodes: Ptr<BvhNode>,
        views: Ptr<TrainingView>,
        tiles: Ptr<TrainingTile>,
        pixels: Ptr<TrainingPixel>,
        /// The splat of every ray's first hit, then that of every ray's second, and so on.
        hit_splats: Ptr<u32>,
        stage: u32,
        first_node: u32,
        rays: u32,
        /// The harmonics that are being trained so far.
        terms: u32,
        ssim_share: f32,
        normal_weight: f32,
        opacity_weight: f32,
        size_weight: f32,
        corner_rate: f32,
        opacity_rate: f32,
        sigma_rate: f32,
        color_rate: f32,
        harmonic_rate: f32,
        unused: u32,
        /// The corrections for the bias of Adam's two moments.
        corrections: Vec2,
    }
}
