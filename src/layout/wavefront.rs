// The paths that a GPU has under way, and the queues that join its kernels.
kernel_layout! {
    /// The queues, which hold the numbers of slots. The first three have the paths that are shaded next, and the
    /// second to the fifth have the rays that are traced next. Paths that wait only for shadow rays, or for a pixel:
    const QUEUE_WAITING: u32 = 0;
    /// Paths whose ray comes from the camera, and those whose ray has been scattered:
    const QUEUE_CAMERA: u32 = 1;
    const QUEUE_SCATTERED: u32 = 2;
    /// Shadow rays:
    const QUEUE_TO_ENVIRONMENT: u32 = 3;
    const QUEUE_TO_LIGHT: u32 = 4;
    /// Slots whose path has ended:
    const QUEUE_FREE: u32 = 5;
    const QUEUE_COUNT: u32 = 6;
    /// The rays that a slot has room for.
    const SLOT_RAYS: u32 = 3;
    /// The bytes of a slot, and what `FEATURE_RICH`, `FEATURE_PASSES` and `FEATURE_OPEN_PBR` each add to it.
    const SLOT_BYTES: u32 = 288;
    const RICH_SLOT_BYTES: u32 = 64;
    const PASSES_SLOT_BYTES: u32 = 48;
    const OPEN_PBR_SLOT_BYTES: u32 = 64;
    /// The bytes of slots and queues for each multiprocessor of a card. With fewer, more time goes to the few
    /// long rays that end each launch.
    const CUDA_WAVEFRONT_BYTES: u32 = 1792 << 10;
    const OPTIX_WAVEFRONT_BYTES: u32 = 1536 << 10;
    ---
    /// How far a wavefront has come. Each queue has two sides: kernels read one while they fill the other.
    struct WavefrontState {
        /// How many samples of single pixels have been handed out.
        claimed: u64,
        /// The lengths of the side that is being filled.
        filled: [u32; QUEUE_COUNT as usize],
        /// Where each queue of the side that is read would end, if they were laid end to end.
        ends: [u32; QUEUE_COUNT as usize],
        read_side: u32,
        /// How many of that side's rays have been handed out.
        taken_rays: u32,
        /// What its `Paging::request_count` points to.
        requested_pages: u32,
        unused: u32,
    }

    /// A `SampleJob`, with the memory that a wavefront does it in.
    struct WavefrontJob {
        samples: SampleJob,
        state: Ptr<WavefrontState>,
        /// The address of the slots, each of which holds a path and its rays.
        slots: u64,
        /// Both sides of every queue, each with room for all the slots.
        queues: Ptr<u32>,
        /// For each pixel, in the order of the warps' tiles: which of the job's samples a free slot may start.
        next_samples: Ptr<u32>,
        slot_count: u32,
        slot_bytes: u32,
        /// The pixels of its tiles, some of which lie beyond the film.
        tiled_pixels: u64,
        /// Which of the film's tiles it has, where several wavefronts share them.
        first_tile: u32,
        tile_step: u32,
    }
}
