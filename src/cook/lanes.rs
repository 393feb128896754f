//! Points in several poses at once. Poses are worked on in batches, which fill the processor's vector lanes.

use glam::DVec3;

/// The number of poses in a batch.
pub const BATCH_SIZE: usize = 8;
pub const LANE_COUNT: usize = 3 * BATCH_SIZE;

/// A point in each pose of a batch: all the Xs, then the Ys, then the Zs.
pub type Lanes<T = f32> = [T; LANE_COUNT];
/// A number for each pose of a batch.
pub type PerPose = [f32; BATCH_SIZE];

/// Gathers the point that `point_in` gives for each pose.
pub fn from_poses(point_in: impl Fn(usize) -> DVec3) -> Lanes<f64> {
    let points: [DVec3; BATCH_SIZE] = std::array::from_fn(point_in);
    std::array::from_fn(|lane| points[lane % BATCH_SIZE][lane / BATCH_SIZE])
}

/// The X, Y and Z in one pose.
pub fn get<T: Copy>(lanes: &Lanes<T>, pose: usize) -> [T; 3] {
    [lanes[pose], lanes[BATCH_SIZE + pose], lanes[2 * BATCH_SIZE + pose]]
}

pub fn set(lanes: &mut Lanes, pose: usize, [x, y, z]: [f32; 3]) {
    lanes[pose] = x;
    lanes[BATCH_SIZE + pose] = y;
    lanes[2 * BATCH_SIZE + pose] = z;
}

pub fn point(lanes: &Lanes<f64>, pose: usize) -> DVec3 {
    DVec3::from_array(get(lanes, pose))
}

pub fn to_f32(lanes: &Lanes<f64>) -> Lanes {
    lanes.map(|value| value as f32)
}

pub fn length_squared(vectors: &Lanes) -> PerPose {
    std::array::from_fn(|pose| {
        let [x, y, z] = get(vectors, pose);
        x * x + y * y + z * z
    })
}

pub fn max(a: PerPose, b: PerPose) -> PerPose {
    std::array::from_fn(|pose| if b[pose] > a[pose] { b[pose] } else { a[pose] })
}
