//! The C++ kernels as this CPU runs them, and safe forms of those that the host needs for every device.

use crate::asset::{Extent, Moment};
use crate::layout::{
    self, ALBEDO_SIZE, Affine, AgentPose, Air, Bounds, BranchPose, BvhNode, Crowd, DeformingCopy,
    FOOT_SAMPLES, Float4, GLASS_TABLES, KernelScene, LEG_JOINTS, MAX_LEGS, NODE_BITS, Plant, Ptr, RayJob,
    SampleJob, SeamJob, Shape, TABLE_GLASS, TABLE_GLOSS, TrainingJob, UpdateJob, WindPhases,
};
use crate::plant::Beams;
use crate::scene::AirTables;
use bytemuck::Zeroable;
use glam::{Vec2, Vec3, Vec4};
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
    bend: unsafe extern "C" fn(&Air, &Plant, &DeformingCopy, &Vec3, *mut BranchPose),
    follow: unsafe extern "C" fn(
        &Air,
        &Plant,
        &DeformingCopy,
        *const BranchPose,
        *mut Affine,
        *const u32,
        *mut Vec3,
        u64,
    ),
    agent: unsafe extern "C" fn(&Crowd, u32, f64, f64, *const Vec3, *mut Float4, &mut AgentPose),
    pub train: unsafe extern "C" fn(&TrainingJob, u64, u64),
}

unsafe extern "C" {
    safe fn tetrace_pattern_math(function: u32, operands: &[[f32; 4]; 4], result: &mut [f32; 4]);
    safe fn tetrace_filtered_pattern_math(
        function: u32,
        operands: &[FilteredValue; 4],
        result: &mut FilteredValue,
    );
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

/// The tables of directional albedo that materials read. Those for glass and for OpenPBR take a moment, so they come
/// only if asked for, or if the scene's `features` need them.
pub fn albedo_tables(with_glass: bool, features: u32) -> &'static [Vec2] {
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
    static WITH_GLOSS: LazyLock<Vec<Vec2>> = LazyLock::new(|| first_tables(TABLE_GLOSS + GLASS_TABLES));
    if features & layout::FEATURE_OPEN_PBR != 0 {
        return &WITH_GLOSS;
    }
    if with_glass { &WITH_GLASS } else { &WITHOUT_GLASS }
}

/// One of the `MATH_` functions of patterns, of up to four operands.
pub fn pattern_math(function: u32, operands: &[Vec4]) -> Vec4 {
    let operands = std::array::from_fn(|index| operands.get(index).copied().unwrap_or_default().to_array());
    let mut result = [0.0; 4];
    tetrace_pattern_math(function, &operands, &mut result);
    result.into()
}

/// A value of a pattern, as `PatternValue` is in kernels.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FilteredValue {
    value: [f32; 4],
    /// About how much it changes across what is filtered.
    pub width: f32,
}

impl FilteredValue {
    pub fn new(value: Vec4, width: f32) -> Self {
        Self { value: value.to_array(), width }
    }

    pub fn value(self) -> Vec4 {
        self.value.into()
    }
}

/// As `pattern_math`, with the width of the result.
pub fn filtered_pattern_math(function: u32, operands: &[FilteredValue; 4]) -> FilteredValue {
    let mut result = operands[0];
    tetrace_filtered_pattern_math(function, operands, &mut result);
    result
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

/// One copy of a plant, with its branches bent as kernels bend them.
pub struct BentPlant<'a> {
    air: &'a AirTables,
    beams: &'a Beams,
    copy: DeformingCopy,
    branches: Vec<BranchPose>,
}

/// The address of an array on the host, which is null if it is empty.
fn address_of<T>(values: &[T]) -> Ptr<T> {
    if values.is_empty() { Ptr::NULL } else { Ptr::new(values.as_ptr().expose_provenance() as u64) }
}

impl<'a> BentPlant<'a> {
    /// `origin` is the copy's, in the air's space. Panics if the air lacks the copy's field.
    pub fn new(air: &'a AirTables, beams: &'a Beams, copy: DeformingCopy, origin: Vec3) -> Self {
        assert!((copy.plant.field as usize) < air.field_count());
        let mut bent =
            Self { air, beams, copy, branches: vec![BranchPose::zeroed(); beams.branches().len()] };
        let (air, plant) = bent.records();
        // SAFETY: both sets of tables keep their indices in range, and there is a pose for each branch.
        unsafe { (TETRACE_PORTABLE.bend)(&air, &plant, &copy, &origin, bent.branches.as_mut_ptr()) };
        bent
    }

    fn records(&self) -> (Air, Plant) {
        let Ok(air) = self.air.record(|bytes| Ok::<_, std::convert::Infallible>(address_of(bytes).0));
        let mut plant = Plant {
            branches: address_of(self.beams.branches()),
            bones: address_of(self.beams.bones()),
            leaves: address_of(self.beams.leaves()),
            vertices: address_of(self.beams.vertices()),
            branch_count: self.beams.branches().len() as u32,
            bone_count: self.beams.bones().len() as u32,
            ..Plant::zeroed()
        };
        plant.binding.starts = address_of(&self.beams.skin().starts);
        plant.binding.influences = address_of(bytemuck::cast_slice(&self.beams.skin().influences));
        (air, plant)
    }

    /// The rotation of a branch's tip from its base, as an axis times an angle.
    pub fn bend_of(&self, branch: u32) -> Vec3 {
        self.branches[branch as usize].bend
    }

    pub fn without_flutter(mut self) -> Self {
        self.branches.iter_mut().for_each(|branch| branch.flutter = 0.0);
        self
    }

    /// Where some of the mesh's vertices go from these positions, in the asset's space.
    pub fn moved(&self, vertices: &[u32], positions: &[Vec3]) -> Vec<Vec3> {
        let vertex_count = self.beams.vertices().len();
        assert!(
            vertices.len() == positions.len()
                && vertices.iter().all(|&vertex| (vertex as usize) < vertex_count)
        );
        let (air, plant) = self.records();
        let mut bones = vec![Affine::zeroed(); self.beams.bones().len()];
        let mut points = positions.to_vec();
        // SAFETY: as in `new`. There is room for each bone, and the vertices were checked above.
        unsafe {
            (TETRACE_PORTABLE.follow)(
                &air,
                &plant,
                &self.copy,
                self.branches.as_ptr(),
                bones.as_mut_ptr(),
                vertices.as_ptr(),
                points.as_mut_ptr(),
                points.len() as u64,
            );
        }
        points
    }
}

/// The tables of a crowd on the host, as in `layout::Crowd`.
pub struct CrowdView<'a> {
    pub agents: &'a [layout::Agent],
    pub keys: &'a [layout::TrackKey],
    pub changes: &'a [layout::GaitChange],
    pub gaits: &'a [layout::Gait],
    pub legs: &'a [layout::Leg],
    pub foot_samples: &'a [layout::FootSample],
    pub ground: Option<&'a crate::scene::Ground>,
    pub half_size: f32,
    pub align: f32,
}

/// An agent's pose, as kernels work it out, and the turns of its legs' joints. `leg_points` has each leg's `LEG_POINTS` as its
/// clips pose them. If that is empty, its feet are not planted. Panics if the agent refers past the end of a table.
pub fn pose_agent(
    crowd: &CrowdView,
    agent: u32,
    moment: Moment,
    leg_points: &[Vec3],
) -> (AgentPose, Vec<Float4>) {
    let record = &crowd.agents[agent as usize];
    let keys = &crowd.keys[record.first_key as usize..][..record.key_count as usize];
    let changes = &crowd.changes[record.first_change as usize..][..record.change_count as usize];
    let legs = crowd.legs.len();
    assert!(!keys.is_empty() && !changes.is_empty() && legs <= MAX_LEGS as usize);
    assert!(changes.iter().all(|change| (change.gait as usize) < crowd.gaits.len()));
    assert!(crowd.foot_samples.len() == crowd.gaits.len() * legs * FOOT_SAMPLES as usize);
    assert!(leg_points.is_empty() || leg_points.len() == legs * layout::LEG_POINTS as usize);

    let ground = crowd.ground.map_or(Zeroable::zeroed(), |ground| layout::Ground {
        triangles: address_of(ground.kernel_triangles()),
        nodes: address_of(ground.kernel_nodes()),
        triangle_count: ground.kernel_triangles().len() as u64,
    });
    let crowd = Crowd {
        agents: address_of(crowd.agents),
        keys: address_of(crowd.keys),
        changes: address_of(crowd.changes),
        gaits: address_of(crowd.gaits),
        legs: address_of(crowd.legs),
        foot_samples: address_of(crowd.foot_samples),
        ground,
        half_size: crowd.half_size,
        align: crowd.align,
        leg_count: legs as u32,
        ..Crowd::zeroed()
    };
    let mut pose = AgentPose::zeroed();
    let mut turns =
        vec![Float4::zeroed(); if leg_points.is_empty() { 0 } else { legs * LEG_JOINTS as usize }];
    let points = if leg_points.is_empty() { std::ptr::null() } else { leg_points.as_ptr() };
    let Moment { time, frame_time } = moment;
    // SAFETY: every index that it follows was checked above, a ground keeps its own in range, and there is a turn for each joint.
    unsafe {
        (TETRACE_PORTABLE.agent)(&crowd, agent, time, frame_time, points, turns.as_mut_ptr(), &mut pose)
    };
    (pose, turns)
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
