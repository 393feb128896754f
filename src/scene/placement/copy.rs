//! One copy of a model: where it stands or travels, what it plays, and the wind on it.

use crate::asset::{AnimatedTransform, CopyPrimvars, Extent, Moment, Playback};
use crate::scene::variety::CopyVariety;
use crate::scene::{AgentMotion, Pusher, SimpleWind, Wind};
use glam::{DAffine3, DMat3, DVec3, Vec3};
use std::sync::Arc;

/// A travelling copy is sampled at the ends of this many intervals over the shot, to find its bounds and its size.
const TRAVEL_INTERVALS: usize = 16;
/// One transform counts as larger than another only if its scale is over this many times the other's.
const LARGER_SCALE_RATIO: f64 = 1.001;

/// One copy of a model in a scene.
#[derive(Clone, Debug)]
pub struct ModelCopy {
    /// The index of its model in the scene.
    pub model: usize,
    /// What messages call the `place` or `scatter` entry that made it. A stage's copy has its path here.
    pub entry: Arc<str>,
    /// Its number within a scatter, or its id within a stage's instancer.
    pub number: Option<i64>,
    /// The entry's name in mattes, which no other entry has.
    pub matte: Arc<str>,
    /// The `layout::RAY_` flags of the rays that it hides from, and `COPY_HOLDOUT` or `COPY_CATCHER`.
    pub flags: u32,
    /// From the model's space to the world. A copy that travels has here its transform where it is largest.
    pub transform: DAffine3,
    /// How it moves through the world, unless it stands still.
    pub travel: Option<Arc<Travel>>,
    /// The index of the clip that it plays.
    pub clip: Option<usize>,
    /// The seconds into its clip at time zero.
    pub time_offset: f64,
    /// How fast its clip plays.
    pub speed: f64,
    /// How its stage plays its clip, in place of the two above. It then has no wind.
    pub playback: Option<Arc<Playback>>,
    /// Multiplies its materials' base colours.
    pub tint: Vec3,
    pub primvars: CopyPrimvars,
    pub variety: CopyVariety,
    pub wind: Option<Wind>,
    /// How it pushes stems aside, if it does.
    pub pusher: Option<Pusher>,
    /// Its level of detail: zero for the model's own cage, and then the model's coarser levels in turn.
    /// It may also be `EXACT_LEVEL`.
    pub level: u8,
}

/// The motion of a copy that does not stand still.
#[derive(Clone, Debug)]
pub struct Travel {
    transform: AnimatedTransform,
    /// A box around the sampled positions of the copy's origin over the shot.
    origin_bounds: Extent,
    /// The same over the scene's block, if it has entered one that shows the copy.
    block_bounds: Option<Box<Extent>>,
}

impl Travel {
    pub fn transform(&self) -> &AnimatedTransform {
        &self.transform
    }
}

impl ModelCopy {
    /// A copy that stands at the origin and plays its clip from the start. `name` is for both messages and mattes.
    pub fn at_origin(model: usize, name: &str, clip: Option<usize>) -> Self {
        let name = Arc::from(name);
        Self {
            model,
            entry: Arc::clone(&name),
            number: None,
            matte: name,
            flags: 0,
            transform: DAffine3::IDENTITY,
            travel: None,
            clip,
            time_offset: 0.0,
            speed: 1.0,
            playback: None,
            tint: Vec3::ONE,
            primvars: CopyPrimvars::default(),
            variety: CopyVariety::default(),
            wind: None,
            pusher: None,
            level: 0,
        }
    }

    /// Its name in messages and reports.
    pub fn name(&self) -> String {
        match self.number {
            Some(number) => format!("{}, copy {number}", self.entry),
            None => self.entry.to_string(),
        }
    }

    /// Its name in Cryptomatte.
    pub fn matte_name(&self) -> String {
        match self.number {
            Some(number) => format!("{}/{number}", self.matte),
            None => self.matte.to_string(),
        }
    }

    pub fn simple_wind(&self) -> Option<SimpleWind> {
        match self.wind? {
            Wind::Simple(wind) => Some(wind),
            Wind::Physical { .. } | Wind::Stirring { .. } => None,
        }
    }

    /// Its motion, if it is an agent of a crowd. That then chooses its clips.
    pub fn agent(&self) -> Option<&AgentMotion> {
        let AnimatedTransform::Moving(motion) = &self.travel.as_ref()?.transform else { return None };
        (&**motion as &dyn std::any::Any).downcast_ref()
    }

    /// The field and the seed of its physical wind, which stirs any curves that it has.
    pub fn physical_wind(&self) -> Option<(u32, u32)> {
        match self.wind? {
            Wind::Simple(_) => None,
            Wind::Physical { field, seed } | Wind::Stirring { field, seed } => Some((field, seed)),
        }
    }

    /// Whether a physical wind bends its branches.
    pub fn is_plant(&self) -> bool {
        matches!(self.wind, Some(Wind::Physical { .. }))
    }

    /// The most that it stretches any axis of the model.
    pub fn scale(&self) -> f64 {
        max_scale(&self.transform)
    }

    /// This copy, placed by a transform that may be animated. Returns `None` if that hides it in every frame.
    pub fn following(self, animation: AnimatedTransform, frame_times: &[f64]) -> Option<Self> {
        if let AnimatedTransform::Fixed(transform) = animation {
            return Some(Self { transform, ..self });
        }

        let samples = sample_travel(&animation, frame_times)?;

        // Of samples that are about as large, the middle one best suits a BVH that is only refitted.
        let mut largest = samples[samples.len() / 2];
        for sample in &samples {
            if max_scale(sample) > LARGER_SCALE_RATIO * max_scale(&largest) {
                largest = *sample;
            }
        }

        let origin_bounds = samples.iter().map(|sample| sample.translation).collect();
        let travel = Travel { transform: animation, origin_bounds, block_bounds: None };
        Some(Self { transform: largest, travel: Some(Arc::new(travel)), ..self })
    }

    /// Finds where it travels at the times of a block's frames. With `None`, it forgets the last block.
    pub fn bound_travel_in_block(&mut self, frame_times: Option<&[f64]>) {
        let Some(travel) = &mut self.travel else { return };
        let samples = frame_times.and_then(|times| sample_travel(&travel.transform, times));
        let bounds = samples.map(|samples| samples.iter().map(|sample| sample.translation).collect());
        Arc::make_mut(travel).block_bounds = bounds.map(Box::new);
    }

    /// Stands it still at a new place, where gusts arrive at their own time.
    pub fn move_to(&mut self, transform: DAffine3) {
        if let Some(Wind::Simple(wind)) = &mut self.wind {
            let shift = transform.translation - self.transform.translation;
            wind.gust_delay += shift.dot(wind.direction) / wind.gust_speed;
        }
        self.transform = transform;
        self.travel = None;
    }

    /// Its transform at a moment, or `None` while it is hidden.
    pub fn transform_if_shown(&self, moment: Moment) -> Option<DAffine3> {
        match &self.travel {
            Some(travel) => travel.transform.at(moment),
            None => Some(self.transform),
        }
    }

    /// Its transform at a moment. While it is hidden, that shrinks it to a point.
    pub fn transform_at(&self, moment: Moment) -> DAffine3 {
        self.transform_if_shown(moment)
            .unwrap_or_else(|| DAffine3 { matrix3: DMat3::ZERO, ..self.transform_near(moment.frame_time) })
    }

    /// Its transform at a time or, if it is hidden then, where it is next or was last seen, as far as that is known.
    pub fn transform_near(&self, time: f64) -> DAffine3 {
        self.travel.as_ref().and_then(|travel| travel.transform.within_life(time)).unwrap_or(self.transform)
    }

    /// The corners of a box in the world that holds a box in the model's space, wherever the copy goes.
    pub fn world_corners(&self, model_box: Extent) -> [DVec3; 8] {
        match &self.travel {
            Some(travel) => self.corners_around(travel.origin_bounds, model_box),
            None => model_box.corners().map(|corner| self.transform.transform_point3(corner)),
        }
    }

    /// The centre and the radius of a sphere around a box in the model's space, wherever the copy goes in the scene's
    /// block or, if there is none, in its own frames.
    pub fn sphere_in_block(&self, model_box: Extent) -> (DVec3, f64) {
        let (extent, reach) = match self.travel.as_ref().filter(|_| self.agent().is_some()) {
            Some(travel) => (
                travel.block_bounds.as_deref().copied().unwrap_or(travel.origin_bounds),
                self.reach(model_box),
            ),
            None => (self.corners_in_block(model_box).into_iter().collect(), 0.0),
        };
        (extent.centre(), extent.size().length() / 2.0 + reach)
    }

    /// How far a box in the model's space reaches from the copy's origin.
    fn reach(&self, model_box: Extent) -> f64 {
        model_box.low.abs().max(model_box.high.abs()).length() * self.scale()
    }

    /// The same as `world_corners`, wherever it goes in the scene's block if there is one.
    fn corners_in_block(&self, model_box: Extent) -> [DVec3; 8] {
        match self.travel.as_ref().and_then(|travel| travel.block_bounds.as_deref()) {
            Some(&origin_bounds) => self.corners_around(origin_bounds, model_box),
            None => self.world_corners(model_box),
        }
    }

    /// A copy that travels may turn, so it counts as a sphere about its origin.
    fn corners_around(&self, origin_bounds: Extent, model_box: Extent) -> [DVec3; 8] {
        let radius = self.reach(model_box);
        Extent { low: origin_bounds.low - radius, high: origin_bounds.high + radius }.corners()
    }

    /// The time in its clip at a time in the shot, before the clip is looped.
    pub fn clip_time(&self, time: f64) -> f64 {
        match &self.playback {
            Some(playback) => playback.clip_time(time.into()),
            None => time * self.speed + self.time_offset,
        }
    }
}

/// A transform in a few evenly spread frames or, if it is hidden in all of those, in the first frame that shows it.
fn sample_travel(animation: &AnimatedTransform, frame_times: &[f64]) -> Option<Vec<DAffine3>> {
    let last_frame = frame_times.len() - 1;
    let intervals = last_frame.min(TRAVEL_INTERVALS);
    let sample_times = (0..=intervals).map(|sample| frame_times[sample * last_frame / intervals.max(1)]);
    let mut samples: Vec<DAffine3> = sample_times.filter_map(|time| animation.within_life(time)).collect();
    if samples.is_empty() {
        samples.push(frame_times.iter().find_map(|&time| animation.at(time))?);
    }
    Some(samples)
}

/// The length of a transform's longest axis.
fn max_scale(transform: &DAffine3) -> f64 {
    let DMat3 { x_axis, y_axis, z_axis } = transform.matrix3;
    x_axis.length().max(y_axis.length()).max(z_axis.length())
}
