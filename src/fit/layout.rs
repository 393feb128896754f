// What the kernels that fit splats see. It is expanded as `src/layout.rs` is.
kernel_layout! {
    const TILE_SIDE: u32 = 32;
    /// A ray's hits beyond this many are blended, but get no gradient from it.
    const LISTED_HITS: u32 = 96;
    /// The stages of a step, in order. A thread serves a node of one level.
    const FIT_REFIT: u32 = 0;
    /// A ray.
    const FIT_FORWARD: u32 = 1;
    const FIT_GUIDE: u32 = 2;
    const FIT_WINDOWS: u32 = 3;
    const FIT_BACKWARD: u32 = 4;
    /// A splat.
    const FIT_PENALISE: u32 = 5;
    /// One number of a splat.
    const FIT_DESCEND: u32 = 6;
    const FIT_STAGES: u32 = 7;
    ---
    /// As Triangle Splatting stores it: the opacity's logit, and the logarithm of σ less 0.01.
    struct FitSplat {
        corners: [Vec3; 3],
        opacity: f32,
        sigma: f32,
        harmonics: [Vec3; 16],
        unused: f32,
    }

    /// What rays have made of a splat since it was loaded.
    struct Usage {
        /// The bits of its greatest share of a ray, and of the most pixels from its centre to a corner.
        weight: u32,
        pixels: u32,
        /// The greatest number of a view that met it, and the complement of the least.
        last_view: u32,
        not_first_view: u32,
        /// The sum of its shares of the errors.
        error: f32,
        /// In this step: its own loss, and its mean side.
        penalty: f32,
        side: f32,
    }

    /// A posed picture, with OpenCV's lens. Its centre and its focal length are in pixels.
    struct FitView {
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

    struct Tile {
        view: u32,
        left: u32,
        top: u32,
        /// What shows through both the picture and the splats.
        background: Vec3,
    }

    /// Tile after tile, each from its top row down.
    struct FitPixel {
        shown: Vec3,
        wanted: Vec3,
        slopes: [Vec3; 3],
        alpha: f32,
        /// The weighted sum of the splats' normals.
        normal: Vec3,
        /// From the camera, at their mean depth.
        point: Vec3,
        guide: Vec3,
        loss: f32,
        /// Of its hits in `met`.
        count: u32,
    }

    /// The loss is the sum over a step's pixels and over the splats.
    struct FitJob {
        /// In the order of the tree's items.
        splats: Ptr<FitSplat>,
        gradients: Ptr<FitSplat>,
        /// Adam's moments.
        means: Ptr<FitSplat>,
        squares: Ptr<FitSplat>,
        usages: Ptr<Usage>,
        nodes: Ptr<BvhNode>,
        views: Ptr<FitView>,
        tiles: Ptr<Tile>,
        pixels: Ptr<FitPixel>,
        /// Every ray's first hit, then every ray's second, and so on.
        met: Ptr<u32>,
        stage: u32,
        first_node: u32,
        rays: u32,
        /// Of the harmonics, so far.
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
        /// For the bias of Adam's two moments.
        corrections: Vec2,
    }
}
