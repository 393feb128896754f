//! The C++ kernels, in the best instruction set that this CPU has.

use crate::asset::Extent;
use crate::compile::MicroArrays;
use crate::layout::{
    ALBEDO_SIZE, Bounds, BvhNode, DeformingCopy, Fragment, GLASS_TABLES, KernelScene, RayJob, SampleJob,
    SeamJob, Shape, TrainingJob, UpdateJob, WindPhases,
};
use bytemuck::Zeroable;
use glam::{Vec2, Vec3};
use rayon::prelude::*;
use std::sync::LazyLock;

/// As in kernels/cpu/entry.h. Those that take a scene need one whose addresses a live `Resident` filled in.
#[repr(C)]
pub struct Kernels {
    fit: unsafe extern "C" fn(*mut BvhNode, *mut Bounds, u32, *const Vec3, *const Fragment),
    pub update: unsafe extern "C" fn(&KernelScene, &UpdateJob, u64, u64),
    pub sample_tile: unsafe extern "C" fn(&KernelScene, &SampleJob, u32, u32, u32),
    pub trace: unsafe extern "C" fn(&KernelScene, &RayJob, u64),
    pub test_bundle: unsafe extern "C" fn(&KernelScene, &SeamJob, u32),
    albedo: extern "C" fn(u32, u32, u32, &mut Vec2),
    phases: extern "C" fn(&DeformingCopy, f64, &mut WindPhases),
    sway: unsafe extern "C" fn(&DeformingCopy, &Shape, &WindPhases, *mut Vec3, u64),
    pub fit_splats: unsafe extern "C" fn(&TrainingJob, u64, u64),
}

unsafe extern "C" {
    pub safe static TETRACE_PORTABLE: Kernels;
    #[cfg(target_arch = "x86_64")]
    safe static TETRACE_AVX2: Kernels;
}

impl Kernels {
    /// With the name of their instruction set.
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

/// The tables that every back end's materials read. Those for glass take a moment, and are left out unless asked for.
pub fn albedos(with_glass: bool) -> &'static [Vec2] {
    fn integrate(table: u32) -> Vec<Vec2> {
        let cell = |i: u32| {
            let mut albedo = Vec2::ZERO;
            (TETRACE_PORTABLE.albedo)(table, i % ALBEDO_SIZE, i / ALBEDO_SIZE, &mut albedo);
            albedo
        };
        (0..ALBEDO_SIZE.pow(2)).map(cell).collect()
    }
    // Not rayon: a worker that waits for it may take on a task that waits for these tables.
    fn tables(count: u32) -> Vec<Vec2> {
        let threads: Vec<_> = (0..count).map(|table| std::thread::spawn(move || integrate(table))).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("it cannot panic")).collect()
    }
    static FEW: LazyLock<Vec<Vec2>> = LazyLock::new(|| tables(2));
    static ALL: LazyLock<Vec<Vec2>> = LazyLock::new(|| tables(2 + GLASS_TABLES));
    if with_glass { &ALL } else { &FEW }
}

pub fn wind_phases(copy: &DeformingCopy, time: f64) -> WindPhases {
    let mut phases = WindPhases::zeroed();
    (TETRACE_PORTABLE.phases)(copy, time, &mut phases);
    phases
}

/// Takes posed points of a mesh with this extent to their offsets from the copy's origin, as kernels do.
pub fn sway(copy: &DeformingCopy, extent: Extent, phases: &WindPhases, ripple: f32, points: &mut [Vec3]) {
    let shape =
        Shape { base: extent.low.y as f32, height: extent.size().y as f32, ripple, ..Shape::zeroed() };
    // SAFETY: it follows none of the shape's addresses, and the count is the slice's own.
    unsafe { (TETRACE_PORTABLE.sway)(copy, &shape, phases, points.as_mut_ptr(), points.len() as u64) }
}

/// Fits the boxes of every μBVH, for any back end.
pub fn fit_micro_trees(arrays: &mut MicroArrays) {
    let (mut nodes, mut trees) = (&mut arrays.nodes[..], Vec::new());
    for mesh in arrays.meshes.iter().rev() {
        let (before, tree) = nodes.split_at_mut(mesh.first_node as usize);
        trees.push((mesh, tree));
        nodes = before;
    }
    trees.into_par_iter().for_each(|(mesh, tree)| {
        let mut boxes = vec![Bounds::EMPTY; tree.len()];
        let vertices = arrays.vertices[mesh.first_vertex as usize..].as_ptr();
        let fragments = arrays.fragments[mesh.first_fragment as usize..].as_ptr();
        // SAFETY: the tree was built over these fragments, whose corners index these vertices.
        unsafe {
            (Kernels::best().0.fit)(
                tree.as_mut_ptr(),
                boxes.as_mut_ptr(),
                tree.len() as u32,
                vertices,
                fragments,
            )
        }
    });
}
