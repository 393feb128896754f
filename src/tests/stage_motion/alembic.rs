//! Long caches that Blender wrote as Alembic.

use super::segments::{key_count, read_file_for};
use super::{points_at, written_by_oracle};
use crate::tests::fixtures::assert_near;

#[test]
#[ignore = "needs Blender's bpy"]
fn blenders_subframes_and_velocities_are_read_a_segment_at_a_time() {
    let folder = written_by_oracle("blender_caches.py", &[]);
    for (name, keys, [before, after]) in
        [("subframes.abc", 129, [0.5, 1.5]), ("velocities.abc", 192, [1.0, -1.0])]
    {
        let scene = read_file_for(&folder.path().join(name), 100, &[]);
        assert_eq!(key_count(&scene), keys, "{name}");
        for frame in [65, 100, 128] {
            for (offset, rise) in [(-0.5, before), (0.0, 0.0), (0.5, after)] {
                assert_near(points_at(&scene, frame, offset)[0].y, frame as f32 + rise, 1e-3);
            }
        }
    }
}
