// The film, and the samples that are added to it.
kernel_layout! {
    /// What a film can sum beside the beauty, in planes of four numbers a pixel. Passes are made from these.
    /// The squares of RGB, and the count of samples:
    const SUM_MOMENTS: u32 = 0;
    const SUM_ALBEDO: u32 = 1;
    const SUM_NORMAL: u32 = 2;
    /// A shadow catcher's planes, which the `CATCHER_` constants number:
    const SUM_CATCHER: u32 = 3;
    /// The light by how it was scattered, in planes that the `SPLIT_` constants number:
    const SUM_SPLITS: u32 = 4;
    /// For each `MATTE_` kind in turn, `MATTE_SLOTS` ids with their counts of samples, two to a plane:
    const SUM_MATTES: u32 = 5;
    /// The light of each group:
    const SUM_GROUPS: u32 = 6;
    /// The splits of the light that media have scattered first, or give off, in planes that the `VOLUME_` constants number:
    const SUM_VOLUME_SPLITS: u32 = 7;
    /// A catcher's light in colour, in planes that the `SHADOW_` constants number:
    const SUM_SHADOW: u32 = 8;
    /// The sum of each of `SampleJob::deep_bins`, and then their fronts and backs, two bins to a plane:
    const SUM_DEEP: u32 = 9;
    /// The light that aerial perspective adds to the camera's rays:
    const SUM_AERIAL: u32 = 10;
    const SUM_COUNT: u32 = 11;
    /// The light that could reach a catcher, the light that does, the catcher's coverage and, in a deep film, that times its depth.
    const CATCHER_LIGHT: u32 = 0;
    /// The environment behind the catcher.
    const CATCHER_BACKGROUND: u32 = 1;
    const CATCHER_PLANES: u32 = 2;
    /// Each of these three is direct light, and the next plane has its indirect light.
    const SPLIT_DIFFUSE: u32 = 0;
    const SPLIT_SPECULAR: u32 = 2;
    const SPLIT_TRANSMISSION: u32 = 4;
    const SPLIT_EMISSION: u32 = 6;
    const SPLIT_BACKGROUND: u32 = 7;
    const SPLIT_PLANES: u32 = 8;
    /// Direct light, which indirect light follows as it does above, and emission.
    const VOLUME_DIRECT: u32 = 0;
    const VOLUME_EMISSION: u32 = 2;
    const VOLUME_PLANES: u32 = 3;
    /// The light that would reach a catcher in its plate, and the light that does, with all that copies bounce to it.
    const SHADOW_POSSIBLE: u32 = 0;
    const SHADOW_ARRIVED: u32 = 1;
    const SHADOW_PLANES: u32 = 2;
    /// Cryptomatte's layers.
    const MATTE_COPY: u32 = 0;
    const MATTE_ASSET: u32 = 1;
    const MATTE_MATERIAL: u32 = 2;
    const MATTE_KINDS: u32 = 3;
    const MATTE_SLOTS: u32 = 12;
    /// How direct light is found. Tests hold the other two against the first.
    const STRATEGY_MIS: u32 = 0;
    const STRATEGY_LIGHTS: u32 = 1;
    const STRATEGY_BSDF: u32 = 2;
    /// The intervals in `KernelScene::filter`.
    const FILTER_STEPS: u32 = 256;
    ---
    /// Samples to add to the film's running sums.
    struct SampleJob {
        film: Ptr<f32>,
        /// The film's size, and its corner in the picture, as two's complement.
        width: u32,
        height: u32,
        left: u32,
        top: u32,
        /// Which of the rows below that corner the film has, where several devices share them.
        first_row: u32,
        row_step: u32,
        /// The whole picture's size.
        picture: Vec2,
        first_sample: u32,
        sample_count: u32,
        seed: u32,
        /// The same for every frame of a shot.
        steady_seed: u32,
        bounces: u32,
        /// The most diffuse, specular and transmitted bounces.
        bounce_limits: [u32; 3],
        /// The greatest direct and indirect light that a sample may add.
        clamps: [f32; 2],
        /// A pixel stops once its noise is below this, if it has `least_samples`.
        noise: f32,
        least_samples: u32,
        transparent: u32,
        strategy: u32,
        /// The first plane of each `SUM_`, or zero if the film lacks it. Plane zero is the beauty.
        first_planes: [u32; SUM_COUNT as usize],
        planes: u32,
        /// The bins in each pixel of a deep film, and by what share one's back may lie beyond its front while there is room.
        deep_bins: u32,
        deep_tolerance: f32,
    }
}
