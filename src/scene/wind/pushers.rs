//! The copies that push stems aside: their bodies and trails at one instant, and all the ground that they ever cross.

use super::{AirTables, Pusher};
use crate::asset::Moment;
use crate::layout::{PUSH_MARGIN, PushSegment};
use crate::scene::{ModelCopy, Scene};
use glam::{DAffine3, DVec2, DVec3, I64Vec2, Vec3Swizzles};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// The straight stretches of a trail.
const TRAIL_SEGMENTS: u32 = 8;
/// A pusher that moves faster than this many metres a second has jumped, and leaves no trail on the way.
const JUMP_SPEED: f64 = 100.0;
/// A path over the shot is followed in this many steps at most, and in no more than one to a frame.
const MOST_PATH_STEPS: usize = 256;
/// A plant that would span more cells than this on a side is taken to be crossed.
const MOST_CELLS_A_SIDE: i64 = 16;

/// A pusher as an upright capsule around a level line.
#[derive(Clone, Copy)]
struct Body {
    /// The middle of its foot, and the way from there to one end of its line.
    foot: DVec3,
    half_line: DVec3,
    radius: f64,
    height: f64,
}

impl Body {
    fn of(scene: &Scene, copy: &ModelCopy, transform: DAffine3) -> Self {
        let extent = scene.models[copy.model].range_of_motion(copy.clip);
        let linear = transform.matrix3 * glam::DMat3::from_diagonal(extent.size() / 2.0);
        let half_height = linear.x_axis.y.abs() + linear.y_axis.y.abs() + linear.z_axis.y.abs();

        // Its line lies along the side of its box that is longest as seen from above.
        let mut sides = [linear.x_axis, linear.y_axis, linear.z_axis].map(|side| side.with_y(0.0));
        sides.sort_by(|a, b| b.length_squared().total_cmp(&a.length_squared()));
        let half_width = sides[1].length();
        let (radius, half_line) = match copy.pusher {
            Some(Pusher::Circle(radius)) => (radius.into(), DVec3::ZERO),
            _ => (half_width, sides[0] - sides[0].normalize_or_zero() * half_width),
        };
        let foot = transform.transform_point3(extent.centre()) - DVec3::Y * half_height;
        Self { foot, half_line, radius, height: 2.0 * half_height }
    }

    /// Returns `None` while the copy is hidden, or if it has no place.
    fn at(scene: &Scene, copy: &ModelCopy, moment: Moment) -> Option<Self> {
        let body = Self::of(scene, copy, copy.transform_if_shown(moment)?);
        (body.foot.is_finite() && body.radius.is_finite()).then_some(body)
    }

    fn segment(&self, [from, to]: [DVec3; 2], ages: [f32; 2]) -> PushSegment {
        PushSegment {
            from: from.as_vec3(),
            radius: self.radius as f32,
            to: to.as_vec3(),
            height: self.height as f32,
            ages,
            cell: [0; 2],
        }
    }
}

/// One pusher's body at a moment and its trail behind that, relative to `origin`.
fn segments_of(scene: &Scene, copy: &ModelCopy, moment: Moment, origin: DVec3) -> Vec<PushSegment> {
    let mut later = Body::at(scene, copy, moment);
    let ends = |body: Body| [-1.0, 1.0].map(|side| body.foot + body.half_line * side - origin);
    let mut segments = Vec::from_iter(later.map(|body| body.segment(ends(body), [0.0; 2])));
    if copy.travel.is_none() {
        return segments;
    }
    let seconds = scene.winds.recovery / f64::from(TRAIL_SEGMENTS);
    for step in 1..=TRAIL_SEGMENTS {
        let earlier = Body::at(scene, copy, (moment.time - f64::from(step) * seconds).into());
        if let Some((from, to)) = earlier.zip(later)
            && from.foot.distance(to.foot) <= JUMP_SPEED * seconds
        {
            let ages = [step, step - 1].map(|step| step as f32 / TRAIL_SEGMENTS as f32);
            segments.push(to.segment([from.foot - origin, to.foot - origin], ages));
        }
        later = earlier;
    }
    segments
}

/// The ground that pushers cross, as the cells of a grid that their paths go through.
#[derive(Default)]
pub struct PushedGround {
    cells: FxHashSet<I64Vec2>,
    /// No pusher reaches farther than this from its path.
    cell_size: f64,
    /// The widest pusher's radius, and the tallest one's height.
    pub radius: f64,
    pub height: f64,
}

impl PushedGround {
    /// Over the frames that the scene's choices are made for, and the trails that they start with.
    pub fn new(scene: &Scene) -> Self {
        let pushers = scene.pushers();
        let mut ground = Self::default();
        for copy in &pushers {
            let body = Body::of(scene, copy, copy.transform);
            ground.cell_size =
                ground.cell_size.max(body.half_line.length() + body.radius + f64::from(PUSH_MARGIN));
            ground.radius = ground.radius.max(body.radius);
            ground.height = ground.height.max(body.height);
        }
        let frames = scene.frames_chosen_for().range();
        let start = scene.time_of(*frames.start()) - scene.winds.recovery;
        let end = scene.time_of(frames.end().saturating_add(1));
        let cells = pushers.par_iter().flat_map_iter(|copy| ground.cells_crossed(scene, copy, start, end));
        Self { cells: cells.collect(), ..ground }
    }

    fn cell_of(&self, point: DVec2) -> I64Vec2 {
        (point / self.cell_size).floor().as_i64vec2()
    }

    fn cells_crossed(&self, scene: &Scene, copy: &ModelCopy, start: f64, end: f64) -> Vec<I64Vec2> {
        let frames = ((end - start) * scene.fps) as usize;
        let steps = if copy.travel.is_some() { frames.clamp(1, MOST_PATH_STEPS) } else { 1 };
        let seconds = (end - start) / steps as f64;
        let mut cells = Vec::new();
        let mut earlier: Option<DVec2> = None;
        for step in 0..=steps {
            let Some(body) = Body::at(scene, copy, (start + step as f64 * seconds).into()) else { continue };
            let point = body.foot.xz();
            let from = earlier.filter(|from| from.distance(point) <= JUMP_SPEED * seconds).unwrap_or(point);
            let parts = ((2.0 * from.distance(point) / self.cell_size) as usize + 1).min(MOST_PATH_STEPS);
            cells.extend((1..=parts).map(|part| self.cell_of(from.lerp(point, part as f64 / parts as f64))));
            earlier = Some(point);
        }
        cells.dedup();
        cells
    }

    /// Whether any pusher comes near a sphere, as seen from above.
    pub fn touches(&self, centre: DVec3, radius: f64) -> bool {
        if self.cells.is_empty() {
            return false;
        }
        // A path is known to a quarter of a cell.
        let reach = radius + 1.25 * self.cell_size;
        let low = self.cell_of(centre.xz() - reach);
        let high = self.cell_of(centre.xz() + reach);
        let has_cell_in_row = |y| (low.x..=high.x).any(|x| self.cells.contains(&I64Vec2::new(x, y)));
        high.saturating_sub(low).max_element() > MOST_CELLS_A_SIDE || (low.y..=high.y).any(has_cell_in_row)
    }
}

impl Scene {
    /// The copies that push stems aside. There are none unless something stands in a physical wind.
    pub fn pushers(&self) -> Vec<ModelCopy> {
        if self.winds.fields.is_empty() {
            return vec![];
        }
        let groups = self.copies.groups().filter(|(_, template)| template.pusher.is_some());
        groups.flat_map(|(group, _)| group).map(|index| self.copies.get(index).into_owned()).collect()
    }

    /// All that moves plants at a moment, relative to `origin`. `pushers` are the scene's own.
    pub fn air(&self, pushers: &[ModelCopy], moment: Moment, origin: DVec3) -> AirTables {
        if self.winds.fields.is_empty() {
            return AirTables::default();
        }
        let segments = pushers.par_iter().flat_map_iter(|copy| segments_of(self, copy, moment, origin));
        AirTables::new(&self.winds.fields, &self.winds.local, self.winds.time_at(moment), origin)
            .with_pushers(segments.collect())
    }
}
