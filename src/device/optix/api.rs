//! The part of OptiX's C interface that Tetrace uses, at ABI 87 (OptiX 8.0, driver 535 and later).
//! Fields that we leave at zero are lumped together; the assertions below pin the layouts.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

pub const ABI: i32 = 87;

pub type Status = i32;
pub const HOST_OUT_OF_MEMORY: Status = 7002;
pub const UNSUPPORTED_ABI: Status = 7801;
pub const DEVICE_OUT_OF_MEMORY: Status = 7807;

/// The handle of a context, module, program group or pipeline.
pub type Object = usize;
pub type Stream = cudarc::driver::sys::CUstream;
type Log = *mut c_char;

/// The table of functions that the driver fills in.
#[repr(C)]
pub struct Functions {
    pub error_name: unsafe extern "C" fn(Status) -> *const c_char,
    _1: usize,
    pub context_create:
        unsafe extern "C" fn(cudarc::driver::sys::CUcontext, &ContextOptions, &mut Object) -> Status,
    pub context_destroy: unsafe extern "C" fn(Object) -> Status,
    pub context_property: unsafe extern "C" fn(Object, u32, &mut u32, usize) -> Status,
    _5: [usize; 7],
    pub module_create: unsafe extern "C" fn(
        Object,
        &ModuleOptions,
        &PipelineOptions,
        *const u8,
        usize,
        Log,
        *mut usize,
        &mut Object,
    ) -> Status,
    _13: [usize; 2],
    pub module_destroy: unsafe extern "C" fn(Object) -> Status,
    _16: [usize; 2],
    pub group_create:
        unsafe extern "C" fn(Object, &Group, u32, &usize, Log, *mut usize, &mut Object) -> Status,
    pub group_destroy: unsafe extern "C" fn(Object) -> Status,
    _20: usize,
    pub pipeline_create: unsafe extern "C" fn(
        Object,
        &PipelineOptions,
        &u32,
        *const Object,
        u32,
        Log,
        *mut usize,
        &mut Object,
    ) -> Status,
    pub pipeline_destroy: unsafe extern "C" fn(Object) -> Status,
    _23: usize,
    pub accel_sizes: unsafe extern "C" fn(Object, &BuildOptions, &BuildInput, u32, &mut BuildSizes) -> Status,
    pub accel_build: unsafe extern "C" fn(
        Object,
        Stream,
        &BuildOptions,
        &BuildInput,
        u32,
        u64,
        usize,
        u64,
        usize,
        &mut u64,
        Option<&Emit>,
        u32,
    ) -> Status,
    _26: [usize; 3],
    pub accel_compact: unsafe extern "C" fn(Object, Stream, u64, u64, usize, &mut u64) -> Status,
    _30: [usize; 2],
    pub micromap_sizes: unsafe extern "C" fn(Object, &MicromapInput, &mut MicromapSizes) -> Status,
    pub micromap_build: unsafe extern "C" fn(Object, Stream, &MicromapInput, &MicromapBuffers) -> Status,
    _34: [usize; 4],
    pub pack_record: unsafe extern "C" fn(Object, &mut Record) -> Status,
    pub launch: unsafe extern "C" fn(Object, Stream, u64, usize, &BindingTable, u32, u32, u32) -> Status,
    pub denoiser_create: unsafe extern "C" fn(Object, i32, &DenoiserOptions, &mut Object) -> Status,
    pub denoiser_destroy: unsafe extern "C" fn(Object) -> Status,
    pub denoiser_sizes: unsafe extern "C" fn(Object, u32, u32, &mut DenoiserSizes) -> Status,
    pub denoiser_setup: unsafe extern "C" fn(Object, Stream, u32, u32, u64, usize, u64, usize) -> Status,
    /// The guides are the albedo, the normal, and four that are for sequences.
    pub denoise: unsafe extern "C" fn(
        Object,
        Stream,
        &DenoiserParameters,
        u64,
        usize,
        &[Picture; 6],
        &DenoiserLayer,
        u32,
        u32,
        u32,
        u64,
        usize,
    ) -> Status,
    _45: [usize; 3],
}

/// Properties of a context. Each is a `u32`.
pub const PROPERTY_MAX_INSTANCES: u32 = 0x2004;
pub const PROPERTY_RT_CORE_VERSION: u32 = 0x2005;
pub const PROPERTY_MAX_INSTANCE_ID: u32 = 0x2006;

/// The model whose normals are in world space.
pub const DENOISER_AOV: i32 = 0x2324;
pub const PIXELS_FLOAT3: i32 = 0x2203;

/// How a picture is denoised. All zeros give full strength, with the exposure worked out from the picture.
pub type DenoiserParameters = [u64; 4];

/// Which guides a denoiser takes.
#[repr(C)]
pub struct DenoiserOptions {
    pub guide_albedo: u32,
    pub guide_normal: u32,
    pub denoise_alpha: u32,
}

/// The bytes that a denoiser needs.
#[repr(C)]
#[derive(Default)]
pub struct DenoiserSizes {
    pub state: usize,
    _tiled_scratch: usize,
    pub scratch: usize,
    _rest: [usize; 4],
}

/// A picture in device memory.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Picture {
    pub address: u64,
    pub width: u32,
    pub height: u32,
    pub row_bytes: u32,
    pub pixel_bytes: u32,
    pub format: i32,
}

/// A picture to denoise, and where its result goes.
#[repr(C)]
#[derive(Default)]
pub struct DenoiserLayer {
    pub input: Picture,
    pub previous: Picture,
    pub output: Picture,
    pub kind: i32,
}

const _: () = assert!(
    size_of::<Picture>() == 32 && size_of::<DenoiserLayer>() == 104 && size_of::<DenoiserSizes>() == 56
);
const _: () = assert!(offset_of!(Functions, denoise) == 44 * size_of::<usize>());

pub type QueryFunctions =
    unsafe extern "C" fn(i32, u32, *const c_void, *const c_void, *mut Functions, usize) -> Status;

/// How a context logs and checks.
#[repr(C)]
pub struct ContextOptions {
    pub log: unsafe extern "C" fn(u32, *const c_char, *const c_char, usize),
    pub log_data: usize,
    pub log_level: i32,
    pub validation: u32,
}

/// How a module is compiled. All zeros give default registers, optimisation and payloads.
#[repr(C)]
#[derive(Default)]
pub struct ModuleOptions([u64; 5]);

pub const GRAPH_ONE_INSTANCE_LEVEL: u32 = 2;

/// What all programs of a pipeline agree on.
#[repr(C)]
pub struct PipelineOptions {
    pub motion_blur: i32,
    pub graph_flags: u32,
    pub payload_words: i32,
    pub attribute_words: i32,
    pub exception_flags: u32,
    pub parameters_name: *const c_char,
    /// Zero means triangles and custom primitives.
    pub primitive_flags: u32,
    pub opacity_micromaps: i32,
}

pub const GROUP_RAY_GENERATION: u32 = 0x2421;
pub const GROUP_MISS: u32 = 0x2422;
pub const GROUP_HIT: u32 = 0x2424;

/// An entry point of a module.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Program {
    pub module: Object,
    pub name: *const c_char,
}

/// The programs that run for one kind of event.
#[repr(C)]
pub struct Group {
    pub kind: u32,
    pub flags: u32,
    /// A hit group's closest-hit, any-hit and intersection programs. Other kinds use the first.
    pub programs: [Program; 3],
}

/// A binding table's record, with no data of ours.
pub type Record = [u64; 4];

/// An array of records in device memory.
#[repr(C)]
#[derive(Default)]
pub struct Records {
    pub base: u64,
    pub stride: u32,
    pub count: u32,
}

/// The shader binding table.
#[repr(C)]
#[derive(Default)]
pub struct BindingTable {
    pub ray_generation: u64,
    pub exception: u64,
    pub miss: Records,
    pub hit_groups: Records,
    pub callables: Records,
}

pub const ALLOW_UPDATE: u32 = 1;
pub const ALLOW_COMPACTION: u32 = 2;
pub const PREFER_FAST_TRACE: u32 = 4;
pub const PREFER_FAST_BUILD: u32 = 8;
pub const OPERATION_BUILD: u32 = 0x2161;
pub const OPERATION_UPDATE: u32 = 0x2162;
pub const ACCEL_ALIGNMENT: usize = 128;

/// How a BVH is built or refitted.
#[repr(C)]
pub struct BuildOptions {
    pub flags: u32,
    pub operation: u32,
    pub motion: [u32; 3],
}

/// The bytes that a build needs.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct BuildSizes {
    pub output: usize,
    pub scratch: usize,
    pub update_scratch: usize,
}

pub const EMIT_COMPACTED_SIZE: u32 = 0x2181;

/// Where a build writes one of its properties.
#[repr(C)]
pub struct Emit {
    pub address: u64,
    pub property: u32,
}

pub const INPUT_TRIANGLES: u32 = 0x2141;
pub const INPUT_BOXES: u32 = 0x2142;
pub const INPUT_INSTANCES: u32 = 0x2143;
pub const VERTEX_FLOAT3: u32 = 0x2121;
pub const INDEX_U32X3: u32 = 0x2103;
pub const GEOMETRY_NO_DUPLICATES: u32 = 2;

pub const MICROMAPS_PREFER_FAST_TRACE: u32 = 1;
pub const MICROMAPS_INDEXED: u32 = 2;

/// How many opacity micromaps have one level and format.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MicromapCount {
    pub count: u32,
    pub level: u32,
    pub format: u32,
}

/// The input of an array of micromaps.
#[repr(C)]
pub struct MicromapInput {
    pub flags: u32,
    pub bytes: u64,
    pub places: u64,
    pub place_stride: u32,
    pub count_entries: u32,
    pub counts: *const MicromapCount,
}

/// The bytes that building such an array needs.
#[repr(C)]
#[derive(Default)]
pub struct MicromapSizes {
    pub output: usize,
    pub scratch: usize,
}

/// The memory that it is built in.
#[repr(C)]
pub struct MicromapBuffers {
    pub output: u64,
    pub output_bytes: usize,
    pub scratch: u64,
    pub scratch_bytes: usize,
}

/// Which micromaps of an array a GAS's triangles have.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TriangleMicromaps {
    pub indexing: u32,
    pub array: u64,
    pub indices: u64,
    pub index_bytes: u32,
    pub index_stride: u32,
    pub index_offset: u32,
    pub count_entries: u32,
    pub counts: *const MicromapCount,
}

/// The input of a GAS over triangles that have micromaps.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MappedTriangles {
    pub triangles: Triangles,
    pub zeros: [u64; 3],
    pub micromaps: TriangleMicromaps,
}

/// The input of a GAS over triangles.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Triangles {
    /// Points to the device address.
    pub vertices: *const u64,
    pub vertex_count: u32,
    pub vertex_format: u32,
    pub vertex_stride: u32,
    pub indices: u64,
    pub triangle_count: u32,
    pub index_format: u32,
    pub index_stride: u32,
    pub transform: u64,
    pub flags: *const u32,
    pub record_count: u32,
}

/// The input of a GAS over custom primitives.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Boxes {
    /// Points to the device address.
    pub boxes: *const u64,
    pub count: u32,
    pub stride: u32,
    pub flags: *const u32,
    pub record_count: u32,
}

/// The input of an instance AS.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Instances {
    pub instances: u64,
    pub count: u32,
    pub stride: u32,
}

/// Any one of those inputs.
#[repr(C)]
pub union Geometry {
    pub triangles: Triangles,
    pub mapped: MappedTriangles,
    pub boxes: Boxes,
    pub instances: Instances,
    pub zeros: [u8; 1024],
}

/// An input, with its kind.
#[repr(C)]
pub struct BuildInput {
    pub kind: u32,
    pub geometry: Geometry,
}

const _: () = {
    assert!(size_of::<Functions>() == 48 * 8 && offset_of!(Functions, context_property) == 4 * 8);
    assert!(offset_of!(Functions, module_create) == 12 * 8 && offset_of!(Functions, group_create) == 18 * 8);
    assert!(offset_of!(Functions, accel_build) == 25 * 8 && offset_of!(Functions, launch) == 39 * 8);
    assert!(
        size_of::<ContextOptions>() == 24 && size_of::<ModuleOptions>() == 40 && size_of::<Group>() == 56
    );
    assert!(size_of::<PipelineOptions>() == 40 && offset_of!(PipelineOptions, parameters_name) == 24);
    assert!(size_of::<BindingTable>() == 64 && offset_of!(BindingTable, hit_groups) == 32);
    assert!(size_of::<BuildOptions>() == 20 && size_of::<Emit>() == 16);
    assert!(size_of::<BuildInput>() == 1032 && offset_of!(BuildInput, geometry) == 8);
    assert!(offset_of!(Triangles, indices) == 24 && offset_of!(Triangles, flags) == 56);
    assert!(offset_of!(Triangles, record_count) == 64 && offset_of!(Boxes, flags) == 16);
    assert!(offset_of!(Functions, micromap_sizes) == 32 * 8 && size_of::<MicromapInput>() == 40);
    assert!(offset_of!(MappedTriangles, micromaps) == 96 && size_of::<TriangleMicromaps>() == 48);
    assert!(size_of::<crate::layout::GpuInstance>() == 80);
};
