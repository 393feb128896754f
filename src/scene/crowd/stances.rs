//! Finds when each foot is planted in a clip, how far that takes the model, and what would make the foot stand still.
//!
//! Real clips are loose: a foot sinks into the floor, hovers over it, or skates along it. So a *stance* is the longest time
//! in which a low foot can be held still by a small shift. It is then put on the floor, and at all other times it is kept clear.

use super::feet::{FootPath, SAMPLES, Standing};
use crate::layout::FootSample;
use glam::{DVec3, Vec2, Vec3Swizzles};

/// A foot is low within this share of its rise in the clip, or within the next share of the model's height.
const LOW_SHARE_OF_RISE: f64 = 0.3;
const LOW_SHARE_OF_HEIGHT: f64 = 0.02;
/// These are shares of the model's height. A clip travels if its feet go back by this much while they are low:
const LEAST_STEP: f64 = 0.04;
/// A stance shifts its foot by no more than this either way:
const MOST_SLIP: f64 = 0.07;
/// A foot that swings is at least this far above the floor:
const CLEARANCE: f64 = 0.02;
/// No foot is raised or lowered by more than this:
const MOST_LIFT: f64 = 0.15;
/// Feet that come this near to the model's origin walk at its height:
const MOST_FLOOR_GAP: f64 = 0.05;
/// A foot that goes back at less than this share of the usual speed is standing.
const SLOWEST_SHARE: f64 = 0.25;
/// A way within this many radians of an axis is taken to be that axis.
const AXIS_SNAP: f64 = 0.2;
/// A foot that is up for fewer samples than this has not left the ground.
const SHORTEST_SWING: usize = 6;
/// A stance that is shorter than this share of the foot's longest is only a scuff.
const LEAST_STANCE: f64 = 0.5;
/// These are shares of the way to the middle of a swing. A foot is still held firmly for the first, and is clear by the second.
const HOLD_MARGIN: f64 = 0.1;
const CLEARING: f64 = 0.2;

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

impl FootPath {
    fn lowest(&self) -> f64 {
        self.heights.iter().copied().fold(f64::INFINITY, f64::min)
    }

    /// Whether it is low in each sample, on a model of this height.
    fn lows(&self, height: f64) -> Vec<bool> {
        let lowest = self.lowest();
        let rise = self.heights.iter().copied().fold(lowest, f64::max) - lowest;
        let highest = lowest + f64::max(LOW_SHARE_OF_RISE * rise, LOW_SHARE_OF_HEIGHT * height);
        self.heights.iter().map(|&own| own <= highest).collect()
    }

    /// Its moves while it is low.
    fn low_moves(&self, height: f64) -> impl Iterator<Item = DVec3> {
        self.moves.iter().zip(self.lows(height)).filter_map(|(&step, is_low)| is_low.then_some(step))
    }
}

/// How far one loop of a clip that walks on the spot would take the model. It is zero if the clip stands.
pub fn travel_of(feet: &[FootPath], height: f64) -> DVec3 {
    // A foot that only shuffles, or never rises, comes back to where it was while it is low.
    let steps = Vec::from_iter(feet.iter().map(|foot| -foot.low_moves(height).sum::<DVec3>()));
    let way = steps.iter().sum::<DVec3>().normalize_or_zero();
    let stepping = steps.iter().filter(|step| step.dot(way) > LEAST_STEP * height).count();
    if 2 * stepping < feet.len() || stepping == 0 {
        return DVec3::ZERO;
    }
    let axes = [DVec3::X, DVec3::NEG_X, DVec3::Z, DVec3::NEG_Z];
    let way = axes.into_iter().find(|axis| axis.angle_between(way) < AXIS_SNAP).unwrap_or(way);

    // Half of all the distance that low feet go backwards is covered more slowly than this.
    let speeds = feet.iter().flat_map(|foot| foot.low_moves(height)).map(|step| -step.dot(way));
    let mut speeds = Vec::from_iter(speeds.filter(|&speed| speed > 0.0));
    speeds.sort_by(f64::total_cmp);
    let mut left = speeds.iter().sum::<f64>() / 2.0;
    let speed = speeds.into_iter().find(|speed| {
        left -= speed;
        left <= 0.0
    });
    let speed = speed.unwrap_or(0.0);

    // A foot that mostly stands while it is low only slides home, as after a kick.
    let keeps_going = |foot: &&FootPath| {
        let going = foot.low_moves(height).filter(|step| -step.dot(way) > SLOWEST_SHARE * speed).count();
        2 * going > foot.low_moves(height).count()
    };
    let is_a_gait = 2 * feet.iter().filter(keeps_going).count() >= feet.len();
    if is_a_gait { way * speed * SAMPLES as f64 } else { DVec3::ZERO }
}

/// Samples in a row, which may go on past the end of the loop.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    length: usize,
}

impl Run {
    fn samples(self) -> impl Iterator<Item = usize> {
        (self.first..self.first + self.length).map(|sample| sample % SAMPLES)
    }
}

/// The runs of one value in a loop. There are none if all samples are alike.
fn runs(samples: &[bool], value: bool) -> Vec<Run> {
    let has_value = |sample: usize| samples[sample % SAMPLES] == value;
    let firsts = (0..SAMPLES).filter(|&sample| has_value(sample) && !has_value(sample + SAMPLES - 1));
    firsts
        .map(|first| Run { first, length: (first..).take_while(|&sample| has_value(sample)).count() })
        .collect()
}

/// The longest part of a run in which a foot that `slides` stays within `most` of where it lands.
fn steadiest_part(run: Run, slides: &[DVec3], most: f64) -> Run {
    let from = |skipped: usize| {
        let rest = Run { first: run.first + skipped, length: run.length - skipped };
        let mut slid = DVec3::ZERO;
        let stays = |&sample: &usize| {
            slid += slides[sample];
            slid.length() <= most
        };
        Run { first: rest.first % SAMPLES, length: rest.samples().take_while(stays).count() }
    };
    (0..run.length).map(from).max_by_key(|part| part.length).unwrap_or(run)
}

/// When one foot is planted in one clip.
pub struct Stances<'a> {
    path: &'a FootPath,
    height: f64,
    /// In the order of their first samples. A clip that stands has none.
    runs: Vec<Run>,
    /// How far the foot slides over the ground from each sample to the next, as the model travels.
    slides: Vec<DVec3>,
}

impl<'a> Stances<'a> {
    /// `travel` is how far one loop takes a model of this height.
    pub fn new(path: &'a FootPath, travel: DVec3, height: f64) -> Self {
        let step = travel / SAMPLES as f64;
        let slides = Vec::from_iter(path.moves.iter().map(|&own| own + step));
        let falls_behind = path.moves.iter().map(|own| own.dot(step) < 0.0);
        let mut planted =
            Vec::from_iter(path.lows(height).into_iter().zip(falls_behind).map(|(a, b)| a && b));
        for gap in runs(&planted, false).into_iter().filter(|gap| gap.length < SHORTEST_SWING) {
            gap.samples().for_each(|sample| planted[sample] = true);
        }

        let steadiest = |run| steadiest_part(run, &slides, 2.0 * MOST_SLIP * height);
        let mut runs = Vec::from_iter(runs(&planted, true).into_iter().map(steadiest));
        let longest = runs.iter().map(|run| run.length).max().unwrap_or(0);
        runs.retain(|run| run.length > 0 && run.length as f64 >= LEAST_STANCE * longest as f64);
        runs.sort_by_key(|run| run.first);
        Self { path, height, runs, slides }
    }

    /// The steps that the foot takes in a loop.
    pub fn count(&self) -> usize {
        self.runs.len()
    }

    /// Whether it never leaves the floor.
    pub fn is_rooted(&self, floor: f64) -> bool {
        self.path.heights.iter().all(|own| own - floor <= MOST_FLOOR_GAP * self.height)
    }

    /// The samples from the end of a stance to the start of the next.
    fn swing_after(&self, run: usize) -> usize {
        let Run { first, length } = self.runs[run % self.count()];
        (self.runs[(run + 1) % self.count()].first + 2 * SAMPLES - first - length) % SAMPLES
    }

    /// Fills in the samples of a stance, from the middle of the swing before it to the middle of the one after.
    fn add_stance(&self, index: usize, floor: f64, cycles: usize, samples: &mut [FootSample]) {
        let landing = self.runs[index].first + SAMPLES;
        let lifting = landing + self.runs[index].length;
        let middle = landing.midpoint(lifting);
        let before = self.swing_after(index + self.count() - 1) / 2;
        let after = self.swing_after(index) / 2;

        // The foot rises before it moves on, and stops before it comes down.
        let still = landing - (HOLD_MARGIN * before as f64).round() as usize
            ..=lifting + (HOLD_MARGIN * after as f64).round() as usize;
        let slid = |end: usize| {
            (*still.start()..end.min(*still.end())).map(|sample| self.slides[sample % SAMPLES]).sum::<DVec3>()
        };
        let mean_slid = (landing..=lifting).map(slid).sum::<DVec3>() / (lifting - landing + 1) as f64;
        let above_floor = |sample: usize| self.path.heights[sample % SAMPLES] - floor;

        for sample in landing - before..=lifting + after {
            let in_stance = sample.clamp(landing, lifting);
            let into_swing = sample.abs_diff(in_stance) as f64
                / if sample < landing { before } else { after.max(1) } as f64;
            let release = ((into_swing - HOLD_MARGIN) / (1.0 - HOLD_MARGIN)).clamp(0.0, 1.0);
            let hold = 1.0 - release * release * (3.0 - 2.0 * release);
            let clearance = CLEARANCE * self.height * (into_swing / CLEARING).min(1.0);
            let lift = f64::max(-above_floor(in_stance) * hold, clearance - above_floor(sample));

            let foot = &mut samples[sample % SAMPLES];
            foot.hold = hold as f32;
            foot.slip = (mean_slid - slid(sample)).xz().as_vec2();
            foot.lift = lift.clamp(-MOST_LIFT * self.height, MOST_LIFT * self.height) as f32;
            foot.since_stance = (sample as f32 - middle as f32) * cycles as f32 / SAMPLES as f32;
        }
    }

    /// The foot's table. `tips` has its leg's tip and its sole's depth in each sample, and `cycles` is the clip's count of step cycles.
    pub fn foot_samples(
        &self,
        tips: &[(DVec3, f64)],
        floor: f64,
        cycles: usize,
        travels: bool,
    ) -> Vec<FootSample> {
        // In a clip that stands, a foot is on the ground as far as it is low, and is only kept from sinking in.
        let loose = |(&(tip, depth), own): (&(DVec3, f64), &f64)| {
            let nearness = 2.0 - (own - floor) / (MOST_FLOOR_GAP * self.height);
            let hold = if travels { 0.0 } else { nearness.clamp(0.0, 1.0) as f32 };
            let lift = (floor - own).clamp(0.0, MOST_LIFT * self.height) as f32;
            FootSample {
                tip: tip.as_vec3(),
                hold,
                slip: Vec2::ZERO,
                lift,
                since_stance: 0.0,
                depth: depth as f32,
            }
        };
        let mut samples = Vec::from_iter(tips.iter().zip(&self.path.heights).map(loose));
        (0..self.count()).for_each(|index| self.add_stance(index, floor, cycles, &mut samples));
        samples
    }
}

/// The height of the floor under a clip's feet. It is zero, unless the model stands far above or below its origin.
pub fn floor_of(feet: &[Stances], standing: &Standing) -> f64 {
    let of_foot = |foot: &Stances| {
        let planted = foot.runs.iter().flat_map(|run| run.samples()).map(|sample| foot.path.heights[sample]);
        median(planted.collect()).unwrap_or_else(|| foot.path.lowest())
    };
    let floors = Vec::from_iter(feet.iter().map(of_foot));
    let is_at_origin = floors.iter().any(|floor| floor.abs() <= MOST_FLOOR_GAP * standing.height());
    if is_at_origin { 0.0 } else { median(floors).unwrap_or(0.0) }
}
