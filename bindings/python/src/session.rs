//! The library's renderer as Python uses it: with numbers for ids, edits of many copies at once, and hits in columns.
//!
//! All of this runs on the renderer's own thread.

use crate::failure::{Failure, Outcome};
use crate::worker::{Activity, Call, lock};
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use tetrace::{CopyId, Device, Frame, LightId, Ray, Shot};
use wildmatch::WildMatch;

/// Rays are traced so many at a time, which bounds both an interruption's wait and the hits that are held with names.
const RAYS_IN_BATCH: usize = 1 << 18;

/// A copy's X, Y and Z axes, and its position.
pub type Transform = [[f64; 3]; 4];

/// The library's ids by the numbers that Python has for them. A number is never used again.
struct Numbering<Id> {
    /// What a message calls one of the things.
    kind: &'static str,
    /// `None` for one that has been removed.
    ids: Vec<Option<Id>>,
}

impl<Id: Copy> Numbering<Id> {
    fn new(kind: &'static str, ids: impl Iterator<Item = Id>) -> Self {
        Self { kind, ids: ids.map(Some).collect() }
    }

    fn id(&self, number: i64) -> Outcome<Id> {
        let id = usize::try_from(number).ok().and_then(|index| *self.ids.get(index)?);
        id.ok_or_else(|| {
            Failure::usage(format!("there is no {} {number}, or it has been removed", self.kind))
        })
    }

    fn ids(&self, numbers: &[i64]) -> Outcome<Vec<Id>> {
        numbers.iter().map(|&number| self.id(number)).collect()
    }

    /// The numbers in use, in the order in which the library lists its ids.
    fn numbers(&self) -> impl Iterator<Item = i64> {
        (0..).zip(&self.ids).filter_map(|(number, id)| id.map(|_| number))
    }

    fn add(&mut self, id: Id) -> i64 {
        self.ids.push(Some(id));
        self.ids.len() as i64 - 1
    }

    /// `id` must have accepted the number.
    fn remove(&mut self, number: i64) {
        self.ids[number as usize] = None;
    }
}

/// What some rays hit, with a value for each in `distances`, `points` and `copies`.
#[derive(Default)]
pub struct Hits {
    pub distances: Vec<f64>,
    pub points: Vec<[f64; 3]>,
    /// Indices in `names`.
    pub copies: Vec<i64>,
    /// The name of each copy that was hit, after an empty one for a miss.
    pub names: Vec<String>,
}

/// A shot on a device.
pub struct Session {
    pub renderer: tetrace::Renderer,
    /// The shot's own frames.
    pub frames: Vec<i32>,
    lights: Numbering<LightId>,
    /// `None` until a copy is first asked for, since a scatter may have far more copies than it stores.
    copies: Option<Numbering<CopyId>>,
    /// The frames that the job's callback has heard were written.
    written: Arc<Mutex<Vec<i32>>>,
}

impl Session {
    pub fn new(shot: Shot, device: Device, written: Arc<Mutex<Vec<i32>>>) -> Outcome<Self> {
        let frames = shot.frames().to_vec();
        let renderer = tetrace::Renderer::new(shot, device)?;
        let lights = Numbering::new("light", renderer.lights());
        Ok(Self { renderer, frames, lights, copies: None, written })
    }

    /// Runs a render that the call can stop.
    fn cancellable<T>(
        &mut self,
        call: &Call,
        mut render: impl FnMut(&mut tetrace::Renderer) -> Result<T, tetrace::Error>,
    ) -> Outcome<T> {
        call.stops_by(self.renderer.canceller())?;
        loop {
            match render(&mut self.renderer).map_err(Failure::from) {
                // That request came too late for an earlier call, and is now used up.
                Err(failure) if failure.is_cancelled() && !call.is_interrupted() => {}
                outcome => return outcome,
            }
        }
    }

    pub fn render(&mut self, frame: i32, call: &Call) -> Outcome<Frame<'static>> {
        call.begin(Activity::Sampling);
        self.cancellable(call, |renderer| renderer.render(frame))
    }

    /// Returns the frames that it has written.
    pub fn render_sequence(&mut self, frames: &[i32], names: &Path, call: &Call) -> Outcome<Vec<i32>> {
        call.begin(Activity::Writing);
        let outcome = self.cancellable(call, |renderer| renderer.render_sequence(frames, names));
        let mut written = std::mem::take(&mut *lock(&self.written));
        written.sort_unstable();
        outcome.map(|()| written)
    }

    pub fn trace(
        &mut self,
        frame: i32,
        origins: &[[f64; 3]],
        directions: &[[f64; 3]],
        call: &Call,
    ) -> Outcome<Hits> {
        call.begin(Activity::Sampling);
        let mut posed = self.renderer.pose(frame)?;
        let mut hits = Hits { names: vec![String::new()], ..Hits::default() };
        let mut indices: HashMap<String, i64> = HashMap::new();
        for (origins, directions) in origins.chunks(RAYS_IN_BATCH).zip(directions.chunks(RAYS_IN_BATCH)) {
            call.check()?;
            let rays = origins.iter().zip(directions).map(|(&origin, &direction)| Ray { origin, direction });
            for hit in posed.trace(&Vec::from_iter(rays))? {
                hits.distances.push(hit.as_ref().map_or(f64::INFINITY, |hit| hit.distance));
                hits.points.push(hit.as_ref().map_or([f64::NAN; 3], |hit| hit.point));
                let add_name = |name: &String| {
                    hits.names.push(name.clone());
                    hits.names.len() as i64 - 1
                };
                let copy = hit.map(|hit| *indices.entry(hit.copy).or_insert_with_key(add_name));
                hits.copies.push(copy.unwrap_or(0));
            }
        }
        Ok(hits)
    }
}

/// Lights and materials.
impl Session {
    pub fn lights(&self) -> Vec<i64> {
        self.lights.numbers().collect()
    }

    pub fn add_light(&mut self, keys: &str) -> Outcome<i64> {
        Ok(self.lights.add(self.renderer.add_light(keys)?))
    }

    pub fn set_light(&mut self, light: i64, keys: &str) -> Outcome<()> {
        Ok(self.renderer.set_light(self.lights.id(light)?, keys)?)
    }

    pub fn remove_light(&mut self, light: i64) -> Outcome<()> {
        self.renderer.remove_light(self.lights.id(light)?)?;
        self.lights.remove(light);
        Ok(())
    }

    /// Changes each material that has this name.
    pub fn change_material(&mut self, name: &str, keys: &str) -> Outcome<()> {
        let named = Vec::from_iter(self.renderer.materials().filter(|(_, own_name)| own_name == name));
        if named.is_empty() {
            return Err(Failure::usage(format!("there is no material `{name}`; `materials` lists them")));
        }
        Ok(named.into_iter().try_for_each(|(id, _)| self.renderer.change_material(id, keys))?)
    }
}

/// Copies. An edit looks at all its numbers before it changes any copy, and the Python half at all its values.
impl Session {
    fn copies(&mut self) -> (&mut tetrace::Renderer, &mut Numbering<CopyId>) {
        let list = || Numbering::new("copy", self.renderer.copies().map(|(id, _)| id));
        let copies = self.copies.get_or_insert_with(list);
        (&mut self.renderer, copies)
    }

    pub fn find_copies(&mut self, pattern: &str) -> Vec<i64> {
        let pattern = WildMatch::new(pattern);
        let (renderer, copies) = self.copies();
        let numbered = copies.numbers().zip(renderer.copies());
        numbered.filter(|(_, (_, name))| pattern.matches(name)).map(|(number, _)| number).collect()
    }

    pub fn copy_names(&mut self, numbers: &[i64]) -> Outcome<Vec<String>> {
        let (renderer, copies) = self.copies();
        let ids = copies.ids(numbers)?;
        let mut names: HashMap<CopyId, String> = ids.iter().map(|&id| (id, String::new())).collect();
        for (id, name) in renderer.copies() {
            names.entry(id).and_modify(|wanted| *wanted = name);
        }
        Ok(ids.iter().map(|id| names[id].clone()).collect())
    }

    pub fn move_copies(&mut self, numbers: &[i64], transforms: Vec<Transform>) -> Outcome<()> {
        let (renderer, copies) = self.copies();
        let mut moves = copies.ids(numbers)?.into_iter().zip(transforms);
        Ok(moves.try_for_each(|(id, transform)| renderer.move_copy(id, transform))?)
    }

    pub fn tint_copies(&mut self, numbers: &[i64], tints: Vec<[f32; 3]>) -> Outcome<()> {
        let (renderer, copies) = self.copies();
        Ok(copies
            .ids(numbers)?
            .into_iter()
            .zip(tints)
            .try_for_each(|(id, tint)| renderer.tint_copy(id, tint))?)
    }

    /// The new copies are named as a scatter's are, from `name/1` up.
    pub fn add_copies(&mut self, like: i64, name: &str, transforms: Vec<Transform>) -> Outcome<Vec<i64>> {
        let (renderer, copies) = self.copies();
        let like = copies.id(like)?;
        let add = |(count, transform)| {
            Ok(copies.add(renderer.add_copy(like, &format!("{name}/{count}"), transform)?))
        };
        (1_u64..).zip(transforms).map(add).collect()
    }

    pub fn remove_copies(&mut self, numbers: &[i64]) -> Outcome<()> {
        let (renderer, copies) = self.copies();
        renderer.remove_copies(&copies.ids(numbers)?)?;
        numbers.iter().for_each(|&number| copies.remove(number));
        Ok(())
    }
}
