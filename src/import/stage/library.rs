//! Gathers what a walk over a file finds, so that whatever is alike shares one model, and so one cook.

use super::assemble::{Piece, assemble, keys_of};
use super::{Camera, Dome, Glow, Instance, Stage, Timeline};
use crate::asset::{AnimatedTransform, Asset, MAX_COPIES};
use crate::error::ensure;
use glam::{DAffine3, DMat3, DQuat, DVec3, Vec3};
use std::collections::HashMap;
use std::sync::Arc;

/// An object that is not yet a model. Its asset has at most one clip; its first node is still, and above all others.
#[derive(Clone)]
pub struct Member {
    pub path: Arc<str>,
    pub asset: Asset,
    pub route: AnimatedTransform,
}

impl Member {
    pub fn new(path: &str, asset: Asset, route: AnimatedTransform) -> Result<Self, String> {
        asset.check().map(|()| Self { path: path.into(), asset, route })
    }

    fn is_keyed(&self) -> bool {
        self.asset.deforming.as_ref().is_some_and(|mesh| mesh.binding.has_keys())
    }
}

/// What lies under a stage's root, or under a prototype's.
#[derive(Default)]
pub struct Found {
    pub loose: Vec<Member>,
    pub copies: Vec<Instance>,
    pub lights: Vec<Glow>,
    pub cameras: Vec<Camera>,
}

impl Found {
    pub fn count(&self) -> usize {
        self.copies.len() + self.lights.len()
    }

    pub fn check_room(&self, more: usize) -> Result<(), String> {
        let count = self.count().saturating_add(more);
        ensure!(count <= MAX_COPIES, "it makes {count} copies, and the limit is {MAX_COPIES}");
        Ok(())
    }

    /// Adds a copy of all that a prototype holds. With no `name`, they keep their own names.
    pub fn place(
        &mut self,
        prototype: &Self,
        route: &AnimatedTransform,
        name: Option<(&Arc<str>, Option<u32>)>,
    ) -> Result<(), String> {
        self.check_room(prototype.count())?;
        self.copies.extend(prototype.copies.iter().map(|copy| {
            let mut placed = Instance { route: route.carrying(&copy.route), ..copy.clone() };
            if let Some((path, number)) = name {
                if let Some(inner) = copy.number {
                    placed.stream = copy.stream.rotate_left(21) ^ (u64::from(inner) + 1);
                }
                (placed.path, placed.number) = (path.clone(), number.or(copy.number));
            }
            placed
        }));
        self.lights.extend(
            prototype
                .lights
                .iter()
                .map(|light| Glow { route: route.carrying(&light.route), ..light.clone() }),
        );
        self.cameras.extend(
            prototype
                .cameras
                .iter()
                .filter(|_| name.is_none_or(|name| name.1.is_none()))
                .map(|camera| Camera { route: route.carrying(&camera.route), ..camera.clone() }),
        );
        Ok(())
    }
}

pub struct Library {
    pub timeline: Timeline,
    models: Vec<(String, Asset)>,
    /// By their digests. A model's leaves its clips out, so a crowd's agents are one model with many.
    numbers: HashMap<u128, usize>,
    clips: HashMap<(usize, u128), usize>,
    names: HashMap<Arc<str>, usize>,
}

fn digest(value: &impl serde::Serialize) -> u128 {
    xxhash_rust::xxh3::xxh3_128(&postcard::to_allocvec(value).expect("memory can be written"))
}

/// Turns a model so that `up` becomes +Y, which wind bends it about. Returns what undoes that.
fn stand(asset: &mut Asset, up: DVec3) -> AnimatedTransform {
    let axis = up.abs().max_position();
    let rotation = DQuat::from_rotation_arc(DVec3::AXES[axis] * 1_f64.copysign(up[axis]), DVec3::Y);
    let turn = DMat3::from_cols_array(&DMat3::from_quat(rotation).to_cols_array().map(f64::round));
    let back = DAffine3::from_mat3(turn.transpose());
    asset.rig.nodes.iter_mut().take(1).for_each(|root| root.matrix = Some(DAffine3::from_mat3(turn)));
    asset.rig.joints.iter_mut().for_each(|joint| joint.inverse_bind *= back);
    if let Some(mesh) = &mut asset.deforming {
        let own = &mut mesh.binding;
        let lists = [
            &mut mesh.positions,
            &mut mesh.normals,
            &mut own.offsets,
            &mut own.normal_offsets,
            &mut own.keys,
            &mut own.key_normals,
        ];
        lists.into_iter().flatten().for_each(|vector: &mut Vec3| *vector = turn.as_mat3() * *vector);
    }
    AnimatedTransform::Fixed(back)
}

impl Library {
    pub fn new(timeline: Timeline) -> Self {
        Self {
            timeline,
            models: vec![],
            numbers: HashMap::new(),
            clips: HashMap::new(),
            names: HashMap::new(),
        }
    }

    pub fn copy_of(&mut self, Member { path, mut asset, route }: Member) -> Instance {
        let (clip, images) = (asset.rig.clips.pop(), std::mem::take(&mut asset.images));
        let key = digest(&(&asset, Vec::from_iter(images.iter().map(|image| &image.name))));
        let model = *self.numbers.entry(key).or_insert_with(|| {
            let count = self.names.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1);
            let name = if *count == 1 { path.to_string() } else { format!("{path} ({count})") };
            self.models.push((name, Asset { images, ..asset }));
            self.models.len() - 1
        });
        let clips = &mut self.models[model].1.rig.clips;
        let clip = clip.map(|clip| {
            *self.clips.entry((model, digest(&clip.channels))).or_insert_with(|| {
                clips.push(clip);
                clips.len() - 1
            })
        });
        Instance { model, clip, source: path.clone(), path, number: None, stream: 0, route }
    }

    fn joined(&self, path: &str, members: Vec<Member>) -> Result<Member, String> {
        let is_still = |member: &Member| {
            member.asset.deforming.is_none() && matches!(member.route, AnimatedTransform::Fixed(_))
        };
        let whole = |members: &[Member]| {
            let piece = |(model, own): (usize, &Member)| Piece {
                model,
                clip: own.asset.rig.clips.first().map(|_| 0),
                route: own.route.clone(),
            };
            let pieces: Vec<Piece> = members.iter().enumerate().map(piece).collect();
            assemble(&Vec::from_iter(members.iter().map(|member| &member.asset)), &pieces, self.timeline)
        };
        if let [only] = &members[..]
            && (is_still(only) || only.asset.deforming.is_some())
        {
            return Ok(Member { path: path.into(), ..members.into_iter().next().expect("there is one") });
        }
        // Those that stand still become one mesh, which each copy traces as one instance.
        let (still, mut moving): (Vec<Member>, Vec<Member>) = members.into_iter().partition(is_still);
        if !still.is_empty() {
            moving.push(Member::new(path, whole(&still)?.at_rest(), AnimatedTransform::HOME)?);
        }
        Member::new(path, whole(&moving)?, AnimatedTransform::HOME)
    }

    /// Makes one model of a prototype's objects, so that wind and time offsets move them together.
    /// Those with keys make another, and any that comes and goes, or shears, stays by itself.
    pub fn group(&mut self, path: &str, found: &mut Found) -> Result<(), String> {
        let mut groups = [vec![], vec![]];
        for member in std::mem::take(&mut found.loose) {
            let keys = keys_of(&member.route, self.timeline);
            if keys.is_some_and(|keys| keys.iter().all(Option::is_some)) {
                groups[usize::from(member.is_keyed())].push(member);
            } else {
                found.copies.push(self.copy_of(member));
            }
        }
        for members in groups.into_iter().filter(|members| !members.is_empty()) {
            let member = self.joined(path, members)?;
            found.copies.push(self.copy_of(member));
        }
        Ok(())
    }

    pub fn finish(mut self, mut found: Found, dome: Option<Dome>) -> Result<Stage, String> {
        found.check_room(found.loose.len())?;
        let Found { loose, copies, .. } = &mut found;
        copies.extend(loose.drain(..).map(|member| self.copy_of(member)));
        let mut ups: Vec<Option<DVec3>> = vec![None; self.models.len()];
        for copy in copies.iter() {
            let up =
                copy.route.at(0.0).and_then(|place| (place.matrix3.inverse() * DVec3::Y).try_normalize());
            // A copy that is hidden at first is looked for later only if no other has told.
            let later = || {
                self.timeline
                    .times()
                    .find_map(|time| (copy.route.at(time)?.matrix3.inverse() * DVec3::Y).try_normalize())
            };
            let up = if up.is_none() && ups[copy.model].is_none() { later() } else { up };
            *ups[copy.model].get_or_insert_default() += up.unwrap_or_default();
        }
        let (mut models, mut places) = (Vec::new(), Vec::new());
        for (mut model, up) in self.models.into_iter().zip(ups) {
            let tilted = up.filter(|up| up.y < up.abs().max_element());
            places.push((models.len(), tilted.map_or(AnimatedTransform::HOME, |up| stand(&mut model.1, up))));
            models.extend(up.map(|_| model));
        }
        for copy in copies {
            (copy.model, copy.route) = (places[copy.model].0, copy.route.carrying(&places[copy.model].1));
        }
        // Maya exports the cameras of its viewports too.
        found.cameras.sort_by_key(|camera| {
            ["/persp/", "/front/", "/side/", "/top/"].iter().position(|own| camera.path.starts_with(own))
        });
        let (timeline, Found { copies, lights, cameras, .. }) = (self.timeline, found);
        let lights = lights.into_iter().filter_map(|light| light.lamp(timeline)).collect();
        Ok(Stage { timeline, size: None, models, copies, cameras, lights, dome })
    }
}
