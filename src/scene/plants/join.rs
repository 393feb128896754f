//! Makes each plant one copy, and warns of whatever that loses or cannot take in.

use super::joined_model::{joined_model, plant_to_root};
use super::layout::{Layout, Layouts};
use super::looks::{Looks, MAX_PLANT_PRIMVARS};
use super::motion::{relative_transform, transform_of};
use super::piece::{Pieces, place_of};
use crate::asset::AnimatedTransform;
use crate::context::Context;
use crate::import::stage::Timeline;
use crate::scene::{Model, ModelCopy, Pass, Scene, Wind};
use crate::warnings::{Ignored, Subject, Warning};
use glam::{DAffine3, DVec3};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many triangles the models of plants may have, beyond those of the stage's own models.
const SPARE_TRIANGLES: usize = 1 << 26;
/// A model counts as at least this many triangles, since each needs a cage however small it is.
const LEAST_TRIANGLES: usize = 1 << 13;
/// A vector along no axis and no diagonal, so that it tells apart the parts of a regular pattern.
const ASKEW: DVec3 = DVec3::new(0.373, 0.859, 0.547);

/// The plants that take the place of their parts.
#[derive(Default)]
pub struct Joined {
    /// Each plant, with the index of the root that it replaces.
    plants: Vec<(u32, ModelCopy)>,
    /// The indices of all other parts.
    absorbed: Vec<u32>,
    /// The plants' models, which are numbered after the stage's.
    models: Vec<Model>,
}

/// `roots` has the root of each piece.
pub fn join(pieces: &Pieces, roots: &[u32], timeline: Timeline, ignored: &mut Ignored) -> Joined {
    let mut borne = Vec::from_iter((0..roots.len() as u32).filter(|&index| roots[index as usize] != index));
    borne.sort_by_key(|&index| roots[index as usize]);

    let mut joiner = Joiner {
        pieces,
        timeline,
        spare_triangles: SPARE_TRIANGLES
            + pieces.models.iter().map(|model| cost(model.asset.triangles())).sum::<usize>(),
        name_counts: FxHashMap::default(),
        joined: Joined::default(),
        ignored,
    };
    let mut layouts = Layouts::default();
    let mut plants_by_layout: Vec<Vec<Vec<u32>>> = Vec::new();
    for members in borne.chunk_by(|&a, &b| roots[a as usize] == roots[b as usize]) {
        let root = roots[members[0] as usize];
        let (parts, layout) = joiner.admit(root, &in_standard_order(pieces, root, members));
        if parts.len() > 1 {
            let number = layouts.number_of(layout);
            plants_by_layout.resize_with(plants_by_layout.len().max(number + 1), Vec::new);
            plants_by_layout[number].push(parts);
        }
    }
    drop(layouts);
    for plants in &plants_by_layout {
        joiner.join_alike(&Vec::from_iter(plants.iter().map(Vec::as_slice)));
    }
    joiner.joined
}

/// Sorts a root's members by model and by place, so that like plants have one order whatever their parts are named.
fn in_standard_order(pieces: &Pieces, root: u32, members: &[u32]) -> Vec<u32> {
    let to_root = place_of(pieces.copy(root)).inverse();
    let with_key = |&member: &u32| {
        let copy = pieces.copy(member);
        let point = to_root.transform_point3(place_of(copy).transform_point3(ASKEW));
        (copy.model, point.dot(ASKEW), member)
    };
    let mut keyed = Vec::from_iter(members.iter().map(with_key));
    keyed.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    keyed.into_iter().map(|(_, _, member)| member).collect()
}

fn cost(triangles: usize) -> usize {
    triangles.max(LEAST_TRIANGLES)
}

/// Whether two copies stand in one wind, whatever their own phases and seeds are.
fn have_one_wind(a: &ModelCopy, b: &ModelCopy) -> bool {
    match (a.wind, b.wind) {
        (Some(Wind::Simple(a)), Some(Wind::Simple(b))) => {
            let [a, b] = [a, b].map(|wind| {
                (wind.strength, wind.direction, wind.frequency, wind.gust_speed, wind.gust_period)
            });
            a == b
        }
        _ => a.physical_wind().zip(b.physical_wind()).is_some_and(|((a, _), (b, _))| a == b),
    }
}

/// The time offset and the speed at which a copy plays its own motion.
fn clock_of(copy: &ModelCopy) -> (f64, f64) {
    (copy.time_offset, copy.speed)
}

struct Joiner<'a> {
    pieces: &'a Pieces<'a>,
    timeline: Timeline,
    spare_triangles: usize,
    /// How many plants' models are named after each of the stage's.
    name_counts: FxHashMap<usize, usize>,
    joined: Joined,
    ignored: &'a mut Ignored,
}

impl Joiner<'_> {
    /// The root and those of its members that one copy can hold, with their layout.
    fn admit(&mut self, root_index: u32, members: &[u32]) -> (Vec<u32>, Layout) {
        let pieces = self.pieces;
        let root = pieces.copy(root_index);
        let mut parts = vec![root_index];
        let mut layout = Layout::new(pieces.models[root.model].range_of_motion(None).size().length());
        layout.add((root.model, root.clip), []);
        let clock = clock_of(self.timekeeper(root_index, members));
        for &member in members {
            let part = pieces.copy(member);
            let identity = (part.model, part.clip);
            match self.transform_in_plant(part, root, clock) {
                Ok(AnimatedTransform::Fixed(place)) => layout.add(identity, [place]),
                Ok(moving) => {
                    layout.add(
                        identity,
                        self.timeline.times().map(|time| moving.at(time).unwrap_or(DAffine3::ZERO)),
                    );
                }
                Err(reason) => {
                    let what = format!("a part that bends apart from its plant, since {reason}");
                    self.ignored.at_prim(part.name()).approximate(what);
                    continue;
                }
            }
            parts.push(member);
            if !have_one_wind(part, root) {
                self.ignored
                    .at_prim(part.name())
                    .approximate("a part's own wind, by that of its plant's root");
            }
            if part.clip.is_some() && clock_of(part) != clock {
                self.ignored
                    .at_prim(part.name())
                    .approximate("a part's `time_offset` and `speed`, by those of its plant");
            }
        }
        (parts, layout)
    }

    /// The part whose clock a plant keeps: the first that has motion of its own, or else the root.
    fn timekeeper(&self, root: u32, members: &[u32]) -> &ModelCopy {
        let mut parts = [&root].into_iter().chain(members).map(|&index| self.pieces.copy(index));
        parts.find(|part| part.clip.is_some()).unwrap_or(self.pieces.copy(root))
    }

    /// A part's transform to its root's space, or the reason why it cannot be joined.
    fn transform_in_plant(
        &self,
        part: &ModelCopy,
        root: &ModelCopy,
        clock: (f64, f64),
    ) -> Result<AnimatedTransform, &'static str> {
        if part.flags != root.flags {
            return Err("it differs from the root in `visible`, `holdout` or `shadow_catcher`");
        }
        if part.playback.is_some() || root.playback.is_some() {
            return Err("the stage plays its cache at times of its own");
        }
        match relative_transform(part, root, self.timeline) {
            None => Err("it is shown while the root is not"),
            Some(AnimatedTransform::Moving(_)) if clock != (0.0, 1.0) => {
                Err("the stage moves it on the plant, and `time_offset` or `speed` would change that motion")
            }
            Some(transform) => Ok(transform),
        }
    }

    /// Joins the plants of one layout. Each is a list of parts that starts with its root.
    fn join_alike(&mut self, plants: &[&[u32]]) {
        let pieces = self.pieces;
        let looks = Looks::new(plants, pieces.copies, pieces.models, self.timeline);
        let to_root = plant_to_root(&pieces.get(plants[0][0]));
        let model = match self.add_model(plants[0], &looks, to_root) {
            Ok(model) => model,
            Err(cause) => {
                return self.warn_of_each(plants, &format!("a plant whose parts bend apart: {cause}"));
            }
        };
        if looks.is_approximate {
            let what = format!(
                "the tints and primvars of a plant's parts, by those in the first plant like it, \
                 since over {MAX_PLANT_PRIMVARS} of them differ from plant to plant"
            );
            self.warn_of_each(&plants[1..], &what);
        }

        let has_clip = !self.joined.models[model - pieces.models.len()].asset.rig.clips.is_empty();
        let frame_times = Vec::from_iter(self.timeline.times());
        for parts in plants {
            let root = pieces.copy(parts[0]);
            let (time_offset, speed) = clock_of(self.timekeeper(parts[0], parts));
            let pusher = parts.iter().find_map(|&part| pieces.copy(part).pusher);
            let mut plant =
                ModelCopy { model, clip: has_clip.then_some(0), time_offset, speed, pusher, ..root.clone() };
            looks.give_to(&mut plant, parts, pieces.copies);
            plant.move_to(root.transform * to_root);
            let transform = transform_of(root).compose(&AnimatedTransform::Fixed(to_root));
            // A root that is read in part may be shown in none of these frames.
            let plant = plant.clone().following(transform, &frame_times).unwrap_or(plant);
            self.joined.plants.push((parts[0], plant));
            self.joined.absorbed.extend(&parts[1..]);
        }
    }

    /// Makes the model of a plant, and returns its index in the scene.
    fn add_model(&mut self, parts: &[u32], looks: &Looks, to_root: DAffine3) -> Result<usize, String> {
        let pieces = self.pieces;
        let triangles =
            parts.iter().map(|&part| pieces.models[pieces.copy(part).model].asset.triangles()).sum();
        self.spare_triangles = self.spare_triangles.checked_sub(cost(triangles)).ok_or(
            "the stage's plants are too many different models, or too large ones; \
             instance whole plants, or set `plants = \"separate\"`",
        )?;
        let mut model = joined_model(parts, pieces, looks, to_root, self.timeline)?;

        let root_model = pieces.copy(parts[0]).model;
        let number = self.name_counts.entry(root_model).or_default();
        *number += 1;
        model.name = format!("{} (plant {number})", pieces.models[root_model].name);
        self.joined.models.push(model);
        Ok(pieces.models.len() + self.joined.models.len() - 1)
    }

    fn warn_of_each(&mut self, plants: &[&[u32]], what: &str) {
        for parts in plants {
            self.ignored.at_prim(self.pieces.copy(parts[0]).name()).approximate(what);
        }
    }
}

impl Joined {
    /// Puts each plant in its root's place. The other parts go, and so do the models that only parts used.
    pub fn replace_parts(self, copies: &mut Vec<ModelCopy>, models: &mut Vec<Model>) {
        if self.plants.is_empty() {
            return;
        }
        let roots = self.plants.iter().map(|(root, _)| root);
        let mut unused: FxHashSet<usize> =
            roots.chain(&self.absorbed).map(|&part| copies[part as usize].model).collect();
        for (root, plant) in self.plants {
            copies[root as usize] = plant;
        }
        let mut is_kept = vec![true; copies.len()];
        self.absorbed.iter().for_each(|&part| is_kept[part as usize] = false);
        let mut is_kept = is_kept.into_iter();
        copies.retain(|_| is_kept.next() == Some(true));
        copies.shrink_to_fit();

        copies.iter().for_each(|copy| _ = unused.remove(&copy.model));
        let mut new_indices = Vec::new();
        for (index, model) in std::mem::take(models).into_iter().chain(self.models).enumerate() {
            new_indices.push(models.len());
            if !unused.contains(&index) {
                models.push(model);
            }
        }
        copies.iter_mut().for_each(|copy| copy.model = new_indices[copy.model]);
    }
}

/// Warns that the parts of plants have no mattes of their own, if the scene's passes have mattes.
pub fn warn_of_joined_mattes(scene: &Scene, context: &Context) {
    let mut warning = Warning::notice(
        "in CryptoObject and CryptoAsset, a plant's parts have one name; CryptoMaterial still tells them apart",
    );
    for model in scene.models.iter().filter(|model| !model.joined_from.is_empty()) {
        warning.add_subject(|| Subject::Prim(model.name.clone()));
    }
    if warning.count > 0 && scene.settings.aovs.has(Pass::Cryptomatte) {
        context.give(warning);
    }
}
