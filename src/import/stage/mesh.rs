//! Samples a mesh over a stage's frames. It comes out static, keyed, or, if its topology changes, as a series of
//! meshes that are visible in turn.

use super::{Caches, Drawable, Excerpt, FrameSet, Portion, Selection, Timeline, key_times, sampled_span};
use crate::asset::{AnimatedTransform, Asset, Binding, KeyGroup, Mesh, Playback, Visibility};
use crate::import::Ignored;
use crate::import::keyed_mesh::{KeyedMeshBuilder, check_size};
use crate::import::surface::{HOLE, Surface};
use glam::Vec3;
use std::sync::Arc;

/// What a file says of how a mesh's points move between frames.
pub trait PointMotion {
    /// The times of the points' samples within a range, and of the next on each side.
    fn point_times(&self, range: [f64; 2]) -> Result<Vec<f64>, String>;

    /// Whether it has any samples of velocities.
    fn has_velocities(&self) -> Result<bool, String>;

    /// The rates that count at a frame's time, if any do.
    fn rates_at(&self, time: f64) -> Result<Option<PointRates>, String>;
}

/// The velocity of each point of one sample, in units a second.
pub struct PointRates {
    /// The sample's time.
    pub start: f64,
    pub velocities: Vec<Vec3>,
    /// There is one for each point, or none at all.
    pub accelerations: Vec<Vec3>,
}

impl PointRates {
    /// Moves the points from where they are at one time to where they are at another.
    pub fn advance(&self, points: &mut [Vec3], from: f64, to: f64) {
        let seconds = (to - from) as f32;
        // Under a steady acceleration, the mean velocity is the one halfway.
        let until_halfway = (from.midpoint(to) - self.start) as f32;
        for (index, (point, velocity)) in points.iter_mut().zip(&self.velocities).enumerate() {
            let acceleration = self.accelerations.get(index).copied().unwrap_or_default();
            *point += (*velocity + acceleration * until_halfway) * seconds;
        }
    }
}

/// A mesh in a file, which can be read at any time.
pub struct MeshSampler<'a> {
    pub path: &'a str,
    /// An asset with no geometry, which has the materials that the faces refer to.
    pub materials: &'a Asset,
    pub timeline: Timeline,
    pub is_time_varying: bool,
    /// Reads the mesh at a time in seconds, with no regard to velocities. The surface must have been checked.
    pub surface_at: &'a dyn Fn(f64) -> Result<Surface, String>,
    pub motion: &'a dyn PointMotion,
}

/// The keys of a mesh so far.
struct Keys {
    builder: KeyedMeshBuilder,
    groups: Vec<KeyGroup>,
    count: usize,
}

impl Keys {
    /// Starts the group that is played from a frame's time on.
    fn start_group(&mut self, frame_time: f64) {
        self.groups.push(KeyGroup { frame_time, first_key: self.count, key_times: Vec::new() });
    }

    fn add(&mut self, surface: Surface, time: f64, frame: i32) -> Result<(), String> {
        self.count += 1;
        check_size(self.count, surface.points.len())?;
        self.groups.last_mut().expect("a group has been started").key_times.push(time);
        self.builder.add(surface, frame)
    }
}

impl MeshSampler<'_> {
    /// The drawables that show the mesh, in its own space. If they depend on the excerpt, it is added to `caches`.
    pub fn drawables(&self, caches: &mut Caches, ignored: &mut Ignored) -> Result<Vec<Drawable>, String> {
        let timeline = self.timeline;
        let has_velocities = self.motion.has_velocities()?;
        if !self.is_time_varying && !has_velocities {
            return self.series(timeline.all_frames().only(0), ignored);
        }

        let portion = if self.is_fleeting()? { Portion::Frame } else { timeline.portion_of_cache() };
        let frames = timeline.selected_frames(portion);
        if portion != Portion::Whole || has_velocities || self.has_samples_off(frames)? {
            caches.add(self.path, portion);
        }
        if has_velocities && timeline.excerpt.selection == Selection::Clips {
            ignored
                .leave_out("velocities between the frames of a mesh that is retimed, in wind or in an asset");
        }
        if portion != Portion::Frame
            && let Some(drawable) = self.keyed(frames, false, ignored)?
        {
            return Ok(vec![drawable]);
        }
        if self.is_blurred_by_velocities()? {
            self.moving_series(frames, ignored)
        } else {
            self.series(frames, ignored)
        }
    }

    /// The mesh at a frame's time. As in OpenUSD, velocities that count carry a sample on in place of interpolation.
    fn frame_surface(&self, time: f64) -> Result<Surface, String> {
        let Some(rates) = self.motion.rates_at(time)? else { return (self.surface_at)(time) };
        let mut surface = (self.surface_at)(rates.start)?;
        rates.advance(&mut surface.points, rates.start, time);
        Ok(surface)
    }

    fn is_blurred_by_velocities(&self) -> Result<bool, String> {
        Ok(self.timeline.excerpt.reach > 0.0 && self.motion.has_velocities()?)
    }

    /// Whether each frame is a mesh of its own that moves, as a fluid's is, and so is worth reading by itself.
    fn is_fleeting(&self) -> Result<bool, String> {
        let Excerpt { selection, reach, is_trial, .. } = self.timeline.excerpt;
        let may_blur = reach > 0.0 || is_trial;
        if !(matches!(selection, Selection::Frame(_)) && may_blur && self.motion.has_velocities()?) {
            return Ok(false);
        }
        let [first, middle, last] = self.timeline.probe_times().map(self.surface_at);
        let [first, middle, last] = [first?.corners, middle?.corners, last?.corners];
        Ok(first != middle || middle != last)
    }

    /// Whether the points have samples between these frames, or next to them.
    fn has_samples_off(&self, frames: FrameSet) -> Result<bool, String> {
        let times = self.motion.point_times(frames.time_ranges(1.0)[0])?;
        Ok(times.into_iter().any(|time| key_times::is_off_frames(time, frames, self.timeline)))
    }

    /// The mesh over some frames, with keys unless it turns out not to move. `None` if its topology changes.
    fn keyed(
        &self,
        frames: FrameSet,
        is_fleeting: bool,
        ignored: &mut Ignored,
    ) -> Result<Option<Drawable>, String> {
        let timeline = self.timeline;
        let start = frames.first as f64 / timeline.fps;
        let first_surface = self.frame_surface(start)?;
        if !has_visible_faces(&first_surface) {
            return Ok(None);
        }
        let builder = KeyedMeshBuilder::new(first_surface, self.frame_number(start), frames.iter().count())?;
        let mut keys = Keys { builder, groups: Vec::new(), count: 0 };
        let is_clip = timeline.excerpt.selection == Selection::Clips;
        let keeps_topology = if is_clip {
            self.add_keys(&mut keys, frames, &self.clip_key_times(ignored)?)?
        } else if self.is_blurred_by_velocities()? {
            self.add_path_of_each_frame(&mut keys, frames, ignored)?
        } else {
            self.add_interpolated_keys(&mut keys, frames)?
        };
        if !keeps_topology {
            return Ok(None);
        }

        let is_one_key_a_frame = frames == timeline.all_frames() && keys.count == timeline.frames;
        let plays_itself = is_clip || is_one_key_a_frame;
        let duration = if plays_itself { timeline.duration() } else { keys.count as f64 / timeline.fps };
        let (mesh, rig) = keys.builder.finish(duration, ignored)?;
        let moves = mesh.binding.keys.chunks(mesh.positions.len()).any(|key| key != mesh.positions);
        let asset = if moves {
            Asset { deforming: Some(mesh), rig, ..self.materials.clone() }
        } else {
            self.materials.clone().with_mesh(Mesh { binding: Binding::default(), ..mesh })
        };
        let playback =
            Playback { groups: keys.groups, fps: timeline.fps, frames: timeline.frames, is_fleeting };
        let playback = (moves && !plays_itself).then(|| Arc::new(playback));
        let sample_times = match plays_itself {
            true => self.motion.point_times([0.0, timeline.duration()])?,
            false => Vec::new(),
        };
        let sampled_span = sampled_span::of_times(&sample_times).filter(|_| moves);
        Ok(Some(Drawable {
            playback,
            sampled_span,
            ..Drawable::new(self.path, asset, AnimatedTransform::IDENTITY)?
        }))
    }

    fn frame_number(&self, time: f64) -> i32 {
        self.timeline.first_frame + (time * self.timeline.fps).round() as i32
    }

    /// The evenly spaced times of a clip's keys.
    fn clip_key_times(&self, ignored: &mut Ignored) -> Result<Vec<f64>, String> {
        let timeline = self.timeline;
        let sample_times = self.motion.point_times([0.0, timeline.duration()])?;
        let substeps = key_times::substeps(&sample_times, timeline).unwrap_or_else(|| {
            let count = key_times::APPROXIMATE_SUBSTEPS;
            ignored.approximate(format!("uneven samples of points, which get {count} keys a frame instead"));
            count
        });
        Ok(timeline.subdivided(substeps).times().collect())
    }

    /// Adds a group with a key at each of these times. Returns whether each of the frames has the first's topology.
    /// Any other time that does not is skipped, but for a clip's, where the frame before it is repeated.
    fn add_keys(&self, keys: &mut Keys, frames: FrameSet, times: &[f64]) -> Result<bool, String> {
        let timeline = self.timeline;
        let mut frame_time = frames.first as f64 / timeline.fps;
        keys.start_group(frame_time);
        for &time in times {
            let is_frame = !key_times::is_off_frames(time, frames, timeline);
            let surface = if is_frame { self.frame_surface(time)? } else { (self.surface_at)(time)? };
            if is_frame {
                frame_time = time;
            }
            if keys.builder.has_same_topology(&surface) {
                keys.add(surface, time, self.frame_number(time))?;
            } else if is_frame {
                return Ok(false);
            } else if timeline.excerpt.selection == Selection::Clips {
                keys.add(self.frame_surface(frame_time)?, time, self.frame_number(time))?;
            }
        }
        Ok(true)
    }

    /// Adds one group that follows the points' samples through all these frames.
    fn add_interpolated_keys(&self, keys: &mut Keys, frames: FrameSet) -> Result<bool, String> {
        let sample_times = self.motion.point_times(frames.time_ranges(self.timeline.excerpt.reach)[0])?;
        self.add_keys(keys, frames, &key_times::between_samples(frames, &sample_times, self.timeline))
    }

    /// Adds a group for each frame, which follows that frame's velocities if they count.
    fn add_path_of_each_frame(
        &self,
        keys: &mut Keys,
        frames: FrameSet,
        ignored: &mut Ignored,
    ) -> Result<bool, String> {
        for (frame, frame_time) in frames.iter().zip(frames.times()) {
            let Some(rates) = self.motion.rates_at(frame_time)? else {
                ignored.leave_out("velocities where they do not line up with the points");
                if self.add_interpolated_keys(keys, frames.only(frame))? {
                    continue;
                }
                return Ok(false);
            };
            let surface = self.frame_surface(frame_time)?;
            if !keys.builder.has_same_topology(&surface) {
                return Ok(false);
            }
            keys.start_group(frame_time);
            for time in
                key_times::along_velocities(frame_time, !rates.accelerations.is_empty(), self.timeline)
            {
                let mut moved = surface.clone();
                rates.advance(&mut moved.points, frame_time, time);
                keys.add(moved, time, self.frame_number(frame_time))?;
            }
        }
        Ok(true)
    }

    /// A keyed mesh for each frame, which is visible in that frame alone.
    fn moving_series(&self, frames: FrameSet, ignored: &mut Ignored) -> Result<Vec<Drawable>, String> {
        let starts: Vec<f64> = frames.times().map(|time| time - 0.5 / self.timeline.fps).collect();
        let mut drawables = Vec::new();
        let mut position_count = 0;
        for (index, frame) in frames.iter().enumerate() {
            if let Some(drawable) = self.keyed(frames.only(frame), true, ignored)? {
                position_count += drawable.asset.deforming.as_ref().map_or(0, |mesh| mesh.binding.keys.len());
                check_size(1, position_count)?;
                drawables.push(Drawable { transform: visibility_in_turn(&starts, index), ..drawable });
            }
        }
        Ok(drawables)
    }

    /// A static mesh for each run of frames over which the points and the corners do not change.
    fn series(&self, frames: FrameSet, ignored: &mut Ignored) -> Result<Vec<Drawable>, String> {
        let mut surfaces: Vec<Surface> = Vec::new();
        let mut starts = Vec::new();
        let mut point_count = 0;
        for time in frames.times() {
            let surface = self.frame_surface(time)?;
            let is_unchanged = surfaces.last().is_some_and(|last| {
                last.points == surface.points
                    && last.corners == surface.corners
                    && last.segments == surface.segments
            });
            if !is_unchanged {
                point_count += surface.points.len();
                check_size(1, point_count)?;
                surfaces.push(surface);
                starts.push(time - 0.5 / self.timeline.fps);
            }
        }

        let mut drawables = Vec::new();
        for (index, surface) in surfaces.iter().enumerate().filter(|(_, surface)| has_visible_faces(surface))
        {
            let asset = self.materials.clone().with_mesh(surface.mesh(ignored)?);
            drawables.push(Drawable::new(self.path, asset, visibility_in_turn(&starts, index))?);
        }
        Ok(drawables)
    }
}

fn has_visible_faces(surface: &Surface) -> bool {
    let is_hole = |face: usize| surface.materials.get(face) == Some(&HOLE);
    !surface.segments.is_empty()
        || surface.sizes.iter().enumerate().any(|(face, &corner_count)| corner_count > 2 && !is_hole(face))
}

/// Each mesh of a series is visible from its start until the next one's. The first also covers all earlier times, and
/// the last all later ones.
fn visibility_in_turn(starts: &[f64], index: usize) -> AnimatedTransform {
    if starts.len() == 1 {
        return AnimatedTransform::IDENTITY;
    }
    let start = if index == 0 { f64::MIN } else { starts[index] };
    let end = starts.get(index + 1).copied().unwrap_or(f64::MAX);
    AnimatedTransform::of(Visibility { toggles: vec![f64::NEG_INFINITY, start, end] })
}
