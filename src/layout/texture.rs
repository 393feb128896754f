// Textures: plain ones, which stay on a device whole, and paged ones.
kernel_layout! {
    /// What a texture does past its edges.
    const WRAP_REPEAT: u32 = 0;
    const WRAP_CLAMP: u32 = 1;
    const WRAP_MIRROR: u32 = 2;
    /// Transparent black, which only a pattern's textures have.
    const WRAP_BLACK: u32 = 3;
    /// The most levels of a MIP map.
    const MIP_LEVELS: u32 = 15;
    /// The types of a paged image's samples, in the order of `texture::SampleType`.
    const SAMPLE_U8: u32 = 0;
    const SAMPLE_U16: u32 = 1;
    const SAMPLE_F16: u32 = 2;
    const SAMPLE_F32: u32 = 3;
    /// The transfer functions that kernels undo.
    const CURVE_LINEAR: u32 = 0;
    const CURVE_SRGB: u32 = 1;
    const CURVE_GAMMA: u32 = 2;
    /// One over the weight that a wholly clear texel keeps in a cutout.
    const INVERSE_CLEAR_WEIGHT: u32 = 4096;
    /// The tiles in a row of a UDIM set.
    const UDIM_COLUMNS: u32 = 10;
    /// The entry of a page that is not on the device, and that of one which the host has been asked for.
    const PAGE_ABSENT: u32 = 0;
    const PAGE_REQUESTED: u32 = 1;
    /// The entry of a page at the start of the pool. It rises by one for each `PAGE_ALIGNMENT` bytes after that.
    const PAGE_FIRST_PLACE: u32 = 2;
    /// No two pages share a line of a GPU's cache, so that loading one leaves no stale line of another.
    const PAGE_ALIGNMENT: u32 = 128;
    /// No page has this number. Its entry is set if a lookup lacks a page and cannot wait for it.
    const PAGE_FAULT: u32 = 0;
    /// The room in a list of requests.
    const MAX_PAGE_REQUESTS: u32 = 1 << 16;
    ---
    /// An 8-bit RGBA MIP map or a set of paged images, and how one material reads it.
    struct Texture {
        /// Every level, each from its place in `starts`. Red is the low byte.
        texels: Ptr<u32>,
        /// The map from a mesh's coordinates to the texture's, by its columns.
        transform: [Vec2; 3],
        width: u32,
        height: u32,
        wrap: [u32; 2],
        nearest: u32,
        srgb: u32,
        /// Texels to a unit of the mesh's coordinates.
        density: f32,
        /// What a normal map's slopes are multiplied by.
        strength: f32,
        levels: u32,
        starts: [u32; MIP_LEVELS as usize],
        /// Its `PagedSet`, or `NONE`. With one, it has no texels or levels, and its density is that of a single texel.
        paged_set: u32,
        unused: u32,
    }

    /// One paged image, or a UDIM set of them.
    struct PagedSet {
        /// What a lookup gives where the set has no tile.
        gap_color: Vec3,
        gap_alpha: f32,
        /// Where it starts in `Paging::tiles`.
        first_tile: u32,
        /// Its rows of `UDIM_COLUMNS` tiles, or zero if it is one image.
        rows: u32,
    }

    /// One file in one colour space. Each of its pages holds rows of texels, whose channels lie side by side.
    struct PagedImage {
        /// The matrix that follows the curve, by its columns.
        to_rec709: [Vec3; 3],
        /// Where it starts in `Paging::levels`, and how many of those it has.
        first_level: u32,
        levels: u32,
        /// The base-two logarithms of a page's width and height. A page at a level's edge is cut to that.
        page_shift: [u32; 2],
        sample_type: u32,
        /// Grey, grey and alpha, RGB or RGBA.
        channels: u32,
        curve: u32,
        gamma: f32,
        /// Whether its colours have been multiplied by their alpha plus the weight of a clear texel.
        is_weighted: u32,
        /// The square root of the number of texels in its finest level.
        density: f32,
        unused: u32,
    }

    /// One MIP level of a paged image, whose pages are numbered row after row.
    struct PagedLevel {
        width: u32,
        height: u32,
        first_page: u32,
        page_columns: u32,
    }

    /// A scene's paged images, the pages of them that a device holds, and the way to get others.
    struct Paging {
        sets: Ptr<PagedSet>,
        /// Each tile's image, or `NONE`.
        tiles: Ptr<u32>,
        images: Ptr<PagedImage>,
        levels: Ptr<PagedLevel>,
        /// One for each page.
        entries: Ptr<u32>,
        /// The address of the pages' texels.
        pool: u64,
        /// For a wavefront: the pages that it has asked for. The count may pass the list's room.
        requests: Ptr<u32>,
        request_count: Ptr<u32>,
        /// A path may ask only if its dither lies within this share of the unit circle, from this start.
        asking_start: f32,
        asking_share: f32,
        /// For the CPU: the address of a function that takes `loader` and a page, loads that, and returns its entry.
        load: u64,
        loader: u64,
    }

    /// A new entry for a page.
    struct PageUpdate {
        page: u32,
        entry: u32,
    }

    /// Entries to write, with a thread to each.
    struct PageJob {
        updates: Ptr<PageUpdate>,
        count: u64,
    }
}
