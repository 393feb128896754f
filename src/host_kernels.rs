//! The C++ kernels as this CPU runs them, and safe forms of those that the host needs for every device.

use crate::asset::Extent;
use crate::layout::{
    ALBEDO_SIZE, Bounds, BvhNode, DeformingCopy, GLASS_TABLES, KernelScene, NODE_BITS, RayJob, SampleJob,
    SeamJob, Shape, TABLE_GLASS, TrainingJob, UpdateJob, WindPhases,
};
use bytemuck::Zeroable;
use glam::{Vec2, Vec3};
use std::sync::LazyLock;
use std::thread::JoinHandle;

/// Adds samples to a square of the film, given by its left, its top and its side.
pub type SampleTile = unsafe extern "C" fn(&KernelScene, &SampleJob, u32, u32, u32);

/// The entry points of one build of the kernels, in the order of kernels/device/cpu/entry.h.
///
/// Those that take a scene or a job follow every address in it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Kernels {
    refit: unsafe extern "C" fn(*mut BvhNode, *mut Bounds, u32, *const Bounds),
    pub update: unsafe extern "C" fn(&KernelScene, &UpdateJob, u64, u64),
    pub sample_tile: SampleTile,
    pub trace: unsafe extern "C" fn(&KernelScene, &RayJob, u64),
    pub test_bundle: unsafe extern "C" fn(&KernelScene, &SeamJob, u32),
    albedo: extern "C" fn(u32, u32, u32, &mut Vec2),
    wind_phases: extern "C" fn(&DeformingCopy, f64, &mut WindPhases),
    sway: unsafe extern "C" fn(&DeformingCopy, &Shape, &WindPhases, *mut Vec3, u64),
    pub train: unsafe extern "C" fn(&TrainingJob, u64, u64),
}

unsafe extern "C" {
    pub safe static TETRACE_PORTABLE: Kernels;
    #[cfg(target_arch = "x86_64")]
    safe static TETRACE_AVX2: Kernels;
}

impl Kernels {
    /// The build for the best instruction set that this CPU has, and that set's name.
    pub fn best() -> (&'static Self, &'static str) {
        #[cfg(target_arch = "x86_64")]
        {
            use std::is_x86_feature_detected as has;
            if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt") {
                return (&TETRACE_AVX2, "AVX2");
            }
        }
        (&TETRACE_PORTABLE, "portable")
    }
}

fn integrate_albedo_table(table: u32) -> Vec<Vec2> {
    let cell = |index: u32| {
        let mut albedo = Vec2::ZERO;
        (TETRACE_PORTABLE.albedo)(table, index % ALBEDO_SIZE, index / ALBEDO_SIZE, &mut albedo);
        albedo
    };
    (0..ALBEDO_SIZE.pow(2)).map(cell).collect()
}

/// The tables of directional albedo that materials read. Those for glass take a moment, so they come only if asked for.
pub fn albedo_tables(with_glass: bool) -> &'static [Vec2] {
    // These are plain threads, since a rayon worker that waits here may take on a task that waits for these tables.
    fn first_tables(count: u32) -> Vec<Vec2> {
        let spawn = |table| std::thread::Builder::new().spawn(move || integrate_albedo_table(table));
        let threads: Vec<_> = (0..count).map(spawn).collect();
        let finish = |(thread, table): (std::io::Result<JoinHandle<_>>, u32)| match thread {
            Ok(thread) => thread.join().expect("it cannot panic"),
            Err(_) => integrate_albedo_table(table),
        };
        threads.into_iter().zip(0..).flat_map(finish).collect()
    }
    static WITHOUT_GLASS: LazyLock<Vec<Vec2>> = LazyLock::new(|| first_tables(TABLE_GLASS));
    static WITH_GLASS: LazyLock<Vec<Vec2>> = LazyLock::new(|| first_tables(TABLE_GLASS + GLASS_TABLES));
    if with_glass { &WITH_GLASS } else { &WITHOUT_GLASS }
}

/// Where a copy is in its wind's cycles at a time.
pub fn wind_phases(copy: &DeformingCopy, time: f64) -> WindPhases {
    let mut phases = WindPhases::zeroed();
    (TETRACE_PORTABLE.wind_phases)(copy, time, &mut phases);
    phases
}

/// Takes posed points of a mesh with this extent to their offsets from the copy's origin, as kernels do.
pub fn sway(copy: &DeformingCopy, extent: Extent, phases: &WindPhases, ripple: f32, points: &mut [Vec3]) {
    let shape =
        Shape { base: extent.low.y as f32, height: extent.size().y as f32, ripple, ..Shape::zeroed() };
    // SAFETY: it follows none of the shape's addresses, and the count is the slice's own.
    unsafe { (TETRACE_PORTABLE.sway)(copy, &shape, phases, points.as_mut_ptr(), points.len() as u64) }
}

/// Fits the boxes of a BVH over items that never move. Panics if anything refers past the end of its list.
pub fn refit_static_bvh(nodes: &mut [BvhNode], items: &[Bounds]) {
    let ends_within =
        |first: u32, bits: u32, length: usize| first as usize + bits.count_ones() as usize <= length;
    assert!(nodes.iter().all(|node| {
        ends_within(node.first_child, node.valid & NODE_BITS, nodes.len())
            && ends_within(node.first_item, node.valid & !NODE_BITS, items.len())
    }));

    let refit = Kernels::best().0.refit;
    let mut boxes = vec![Bounds::EMPTY; nodes.len()];
    let count = nodes.len() as u32;
    // SAFETY: every index that it follows was checked above, and there is a box for each node.
    unsafe { refit(nodes.as_mut_ptr(), boxes.as_mut_ptr(), count, items.as_ptr()) }
}
