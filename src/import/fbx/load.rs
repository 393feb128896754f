//! Has ufbx parse a file, within limits that a malformed one cannot get past.

/// The most memory that ufbx may take for each byte of a file. Deflate packs numbers a thousandfold at most, so a
/// sound file needs no more.
const MEMORY_PER_FILE_BYTE: usize = 4096;
/// A smaller file is allowed the memory of one this large, since every scene needs some.
const MIN_FILE_BYTES: usize = 1 << 14;
const MAX_NODE_DEPTH: u32 = 1024;

pub fn error_message(error: ufbx::Error) -> String {
    format!("the FBX is cut off or malformed: {} {}", error.description, error.info()).trim_end().into()
}

/// An allocator with the limit for a file of this size.
pub fn limited_allocator(file_bytes: usize) -> ufbx::AllocatorOpts {
    let memory_limit = MEMORY_PER_FILE_BYTE * file_bytes.max(MIN_FILE_BYTES);
    ufbx::AllocatorOpts { memory_limit, ..Default::default() }
}

/// Parses a file into a scene in metres with Y up. ufbx adds helper nodes for FBX's geometric transforms and modes
/// of inheritance, so that each node is a plain transform under its parent.
pub fn load_scene(bytes: &[u8]) -> Result<ufbx::SceneRoot, String> {
    let y_up = ufbx::CoordinateAxes::right_handed_y_up;
    let options = ufbx::LoadOpts {
        temp_allocator: limited_allocator(bytes.len()),
        result_allocator: limited_allocator(bytes.len()),
        file_format: ufbx::FileFormat::Fbx,
        index_error_handling: ufbx::IndexErrorHandling::AbortLoading,
        node_depth_limit: MAX_NODE_DEPTH,
        use_blender_pbr_material: true,
        geometry_transform_handling: ufbx::GeometryTransformHandling::HelperNodes,
        inherit_mode_handling: ufbx::InheritModeHandling::HelperNodes,
        target_axes: y_up(),
        target_camera_axes: y_up(),
        target_light_axes: y_up(),
        target_unit_meters: 1.0,
        ..Default::default()
    };
    ufbx::load_memory(bytes, options).map_err(error_message)
}
