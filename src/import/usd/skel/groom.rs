//! Grooms on bodies. A still one that lies on a body joins it, and the two are another body, which agents share in turn.

use super::SkelBinding;
use super::animation::Animation;
use super::body::Body;
use super::crowd::Crowd;
use crate::asset::{AnimatedTransform, Asset, Clip, Mesh};
use crate::import::Ignored;
use crate::import::groom::{self, Fit, Kinship, Planted, Pose, Skin};
use crate::import::stage::{AgentAnimation, Drawable, Tie, digest};
use crate::import::usd::prim::Prim;
use crate::import::usd::shade::MaterialCache;
use glam::{DAffine3, DMat3};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// So many posed bodies are kept for further grooms.
const MOST_POSED_BODIES: usize = 8;

/// The transforms of a groom and a skeleton are compared at about this many frames.
const COMPARED_FRAMES: usize = 16;

/// Agents share a groom if its transforms to their skeletons round to the same multiples of this.
const TRANSFORM_STEP: f64 = 1.0 / 16_384.0;

/// A groom that has joined a body.
pub struct BodyGroom {
    planted: Planted,
    /// From the directions of the mesh that it was planted on, to those of the bind pose.
    to_bind: DMat3,
}

impl BodyGroom {
    pub fn add_to(&self, asset: &mut Asset, body: &Body) -> Result<(), String> {
        self.planted.add_to(asset, body.bind_to_stored(asset).matrix3 * self.to_bind, &Pose::Bind)
    }
}

/// A body with no grooms, in each pose that one may have been exported in.
struct PosedBody {
    asset: Asset,
    /// In its bind pose, at rest, and at the first frame of any animation.
    skins: Vec<Skin>,
}

/// What is known of the grooms on a stage's bodies.
#[derive(Default)]
pub struct Grooms {
    posed_bodies: FxHashMap<(u32, AgentAnimation), Rc<PosedBody>>,
    /// The body that a groom has made of another, by the digest of that other, the groom's opinions and its place.
    groomed_bodies: FxHashMap<u128, u32>,
}

/// An agent that a groom may lie on.
pub struct Wearer {
    bare_body: u32,
    /// With the grooms that it has so far.
    body: u32,
    /// To the skeleton's space.
    tie: Tie,
    /// From the groom's space to the bind pose, if it lies on the agent's first mesh as that is without its skin.
    to_unskinned: DAffine3,
}

/// The pose of an agent that a groom lies on best.
pub struct Seat {
    pub fit: Fit,
    posed: Rc<PosedBody>,
    skin: usize,
    /// From the groom's space to that skin's.
    transform: DAffine3,
}

impl Seat {
    /// `first_frame` has the groom's strands at the stage's first frame.
    pub fn paint(&self, groom: &mut Drawable, first_frame: Mesh) {
        groom.paint(first_frame, self.transform, &self.posed.skins[self.skin], &self.posed.asset);
    }
}

impl Wearer {
    pub fn may_carry(&self) -> bool {
        self.tie.may_follow
    }

    fn key(&self, groom_opinions: u128) -> u128 {
        let steps = self.tie.transform.to_cols_array().map(|number| (number / TRANSFORM_STEP).round() as i64);
        digest(&(self.body, groom_opinions, steps))
    }
}

impl Body {
    /// The transform from the bind pose to the deforming mesh of an asset that was made of it.
    fn bind_to_stored(&self, asset: &Asset) -> DAffine3 {
        asset.rig.joints[self.skeleton.fallback_joint() as usize].inverse_bind.inverse()
    }

    fn posed(&self, animation: Option<&Prim>) -> Result<PosedBody, String> {
        let mut rig = self.skeleton.rig();
        let mut weights = Vec::new();
        let mut poses = vec![Pose::Bind, Pose::Start(None)];
        if let Some(prim) = animation {
            // Its faults are told when it is read for its agents.
            let first_times = |name: &str| prim.sample_times_around(name, [0.0; 2]);
            let animation = Animation::read(prim, &self.skeleton, &first_times, &mut Ignored::default())?;
            let channels = animation.channels(&rig.nodes, 0.0);
            rig.clips.push(Clip { name: String::new(), duration: 1.0, channels });
            animation.posed_nodes().for_each(|node| rig.nodes[node as usize].matrix = None);
            weights.push(animation.blend_shape_weights);
            poses.push(Pose::Start(Some(0)));
        }
        let asset = self.asset(rig, &weights, &[])?;
        Ok(PosedBody { skins: poses.into_iter().map(|pose| Skin::new(&asset, pose, false)).collect(), asset })
    }

    /// Paints those of its own curves that need it, from its meshes in the bind pose.
    pub(super) fn paint_curves(&mut self, ignored: &mut Ignored) -> Result<(), String> {
        let needs_paint =
            |mesh: &Mesh, of: &Asset| groom::is_groom(mesh) && groom::needs_paint(mesh, &of.materials);
        if self.meshes.iter().any(|mesh| needs_paint(&mesh.source.mesh, &self.materials)) {
            let asset = self.asset(self.skeleton.rig(), &[], &[])?;
            let skin = Skin::new(&asset, Pose::Bind, false);
            let transform = self.bind_to_stored(&asset);
            for mesh in Rc::make_mut(&mut self.meshes) {
                let strands = &mut mesh.source.mesh;
                let fits = || skin.fit(strands, transform).is_some_and(|fit| fit.holds(Kinship::Kin));
                if needs_paint(strands, &self.materials) && fits() {
                    groom::paint(strands, &mut self.materials, transform, &skin, &asset);
                }
            }
        }
        for mesh in self.meshes.iter() {
            groom::note_missing_uvs(&mesh.source.mesh, &self.materials, &mut ignored.at_prim(&mesh.path));
        }
        Ok(())
    }
}

impl Crowd {
    /// A binding as it stands to a groom with this transform and visibility, unless it has nothing to draw.
    pub fn wearer(
        &mut self,
        binding: &SkelBinding,
        [transform, visibility]: [&AnimatedTransform; 2],
        stage: &Prim,
        materials: &mut MaterialCache,
        ignored: &mut Ignored,
    ) -> Result<Option<Wearer>, String> {
        let Some(bare_body) = self.find_or_read_body(binding, stage, materials, ignored)? else {
            return Ok(None);
        };
        let timeline = stage.timeline();
        let times = timeline.times().step_by(timeline.frames.div_ceil(COMPARED_FRAMES));
        let Some(mut tie) = Tie::of(transform, &binding.transform, times) else { return Ok(None) };
        tie.may_follow &=
            Tie::of(visibility, &binding.visibility, timeline.times()).is_some_and(|tie| tie.may_follow);

        let to_first_mesh = Tie::of(transform, &binding.first_target_transform, [0.0].into_iter());
        let to_first_mesh = to_first_mesh.map_or(tie.transform, |tie| tie.transform);
        let to_unskinned = self.bodies[bare_body as usize].meshes[0].geom_bind_transform * to_first_mesh;
        Ok(Some(Wearer { bare_body, body: binding.groomed_body.unwrap_or(bare_body), tie, to_unskinned }))
    }

    /// Gives an agent a groom that another with the same body has had. Returns whether there is one.
    pub fn reuse_groom(&self, binding: &mut SkelBinding, wearer: &Wearer, groom_opinions: u128) -> bool {
        let known =
            self.grooms.groomed_bodies.get(&wearer.key(groom_opinions)).filter(|_| wearer.may_carry());
        known.inspect(|&&body| binding.groomed_body = Some(body)).is_some()
    }

    /// The pose of an agent that some strands lie on best, unless they are out of reach of all.
    pub fn seat(
        &mut self,
        binding: &SkelBinding,
        wearer: &Wearer,
        strands: &Mesh,
        stage: &Prim,
        ignored: &mut Ignored,
    ) -> Result<Option<Seat>, String> {
        let animation = self.animation_of(binding, stage, ignored)?;
        let body = &self.bodies[wearer.bare_body as usize];
        let key = (wearer.bare_body, animation);
        let posed_bodies = &mut self.grooms.posed_bodies;
        if !posed_bodies.contains_key(&key) {
            if posed_bodies.len() == MOST_POSED_BODIES {
                posed_bodies.clear();
            }
            let prim = match animation {
                AgentAnimation::Listed(index) => Some(stage.prim_at(&self.animations[index as usize])),
                _ => None,
            };
            posed_bodies.insert(key, body.posed(prim.as_ref())?.into());
        }
        let posed = &posed_bodies[&key];

        let to_stored = body.bind_to_stored(&posed.asset);
        let in_bind_pose =
            [wearer.to_unskinned, wearer.tie.transform].map(|to_bind| (0, to_stored * to_bind));
        let in_other_poses = (1..posed.skins.len()).map(|skin| (skin, wearer.tie.transform));
        let seats = in_bind_pose.into_iter().chain(in_other_poses).filter_map(|(skin, transform)| {
            Some(Seat {
                fit: posed.skins[skin].fit(strands, transform)?,
                posed: posed.clone(),
                skin,
                transform,
            })
        });
        Ok(seats.min_by(|a, b| a.fit.distance.total_cmp(&b.fit.distance)))
    }

    /// Makes a still groom a part of an agent's body.
    pub fn add_groom(
        &mut self,
        binding: &mut SkelBinding,
        wearer: &Wearer,
        seat: &Seat,
        groom: &Drawable,
        opinions: u128,
        ignored: &mut Ignored,
    ) {
        let PosedBody { asset, skins } = &*seat.posed;
        let planted =
            Planted::new(&groom.first_frame(), &groom.asset, seat.transform, &skins[seat.skin], asset);
        planted.note_missing_uvs(ignored);
        let body_digest = digest(&(wearer.body, planted.digest()));
        let mut body = self.bodies[wearer.body as usize].clone();
        let to_bind = body.bind_to_stored(asset).matrix3.inverse();
        body.grooms.push(Rc::new(BodyGroom { planted, to_bind }));

        let entry = self.bodies.entry(body_digest);
        let index = entry.index() as u32;
        entry.or_insert(body);
        self.grooms.groomed_bodies.insert(wearer.key(opinions), index);
        binding.groomed_body = Some(index);
    }
}
