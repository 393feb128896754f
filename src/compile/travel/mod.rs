//! Compiles what moves copies through the world, so that a device can place them in each pose.
//!
//! A *traveller* is a copy that travels, has a playback, or has parts that a clip moves. Its transform is a product of
//! *factors*, each of a kind that kernels know. A copy that cannot be put so is left to the host.

mod crowds;
mod factors;
mod instancers;
mod ops;

pub use crowds::CrowdTables;

use super::{RigTables, Table};
use crate::asset::{AnimatedTransform, Joint, Moment, Playback};
use crate::import::PointInstancer;
use crate::layout::{self, AgentCopy, InstancerPose, NONE, Slice, Traveller, TravellerWind, USUAL_RIG_SLOTS};
use crate::prepare::{self, RigidEntry};
use crate::scene::{ModelCopy, Scene};
use crowds::GrowingCrowd;
use glam::DAffine3;
use instancers::InstancerSlices;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// One thread walks all of a copy's nodes and places all of its parts. The host is quicker with more than this many.
const MOST_NODES_AND_PARTS: usize = 1024;

/// Declares the tables of a `layout::Travel` twice: as they are while they grow, and as they are once finished.
macro_rules! travel_tables {
    ($($name:ident: $element:ty,)*) => {
        #[derive(Default)]
        struct GrowingTables {
            $($name: Vec<$element>,)*
        }

        /// The arrays of a `layout::Travel`.
        #[derive(Clone, Default)]
        pub struct TravelTables {
            $(pub $name: Table<$element>,)*
            pub rigs: Vec<RigTables>,
            pub grounds: Vec<GroundTables>,
            pub crowds: Vec<CrowdTables>,
            pub instancer_count: usize,
        }

        impl TravelTables {
            /// It has none of what is not a table of its own.
            fn new(tables: GrowingTables) -> Self {
                Self { $($name: tables.$name.into(),)* ..Self::default() }
            }

            /// The bytes that it takes on a device.
            pub fn bytes(&self) -> usize {
                let rigs = self.rigs.iter().map(RigTables::bytes).sum::<usize>();
                let grounds = self.grounds.iter().map(GroundTables::bytes).sum::<usize>();
                let crowds = self.crowds.iter().map(CrowdTables::bytes).sum::<usize>();
                $(size_of_val(&*self.$name) +)* rigs + grounds + crowds + self.instancer_count * size_of::<InstancerPose>()
            }
        }
    };
}

travel_tables! {
    travellers: Traveller,
    factors: layout::Factor,
    matrices: layout::PreciseAffine,
    winds: TravellerWind,
    walkers: layout::Walker,
    ops: layout::SampledOp,
    playbacks: layout::Playback,
    key_groups: layout::KeyGroup,
    numbers: f64,
    instances: layout::PointInstance,
    slots: layout::InstanceSlot,
    prototypes: u32,
    vectors: glam::Vec3,
    quaternions: layout::Float4,
}

/// The arrays of a `layout::Ground`.
#[derive(Clone)]
pub struct GroundTables {
    pub triangles: Table<layout::GroundTriangle>,
    pub nodes: Table<layout::GroundNode>,
}

impl GroundTables {
    fn bytes(&self) -> usize {
        size_of_val(&*self.triangles) + size_of_val(&*self.nodes)
    }
}

/// Adds one element to a table, and returns its index.
fn push<T>(table: &mut Vec<T>, element: T) -> u32 {
    table.push(element);
    (table.len() - 1) as u32
}

/// Adds elements to a table, and returns where they are.
fn append<T>(table: &mut Vec<T>, elements: impl IntoIterator<Item = T>) -> Slice {
    let first = table.len();
    table.extend(elements);
    Slice { first: first as u64, count: (table.len() - first) as u64 }
}

/// A number that no other shared value has while this one lives.
fn identity<T: ?Sized>(shared: &Arc<T>) -> usize {
    Arc::as_ptr(shared).addr()
}

/// The travellers that a device places.
#[derive(Clone, Default)]
pub(super) struct Travellers {
    pub tables: TravelTables,
    instancers: Vec<(Arc<PointInstancer>, InstancerSlices)>,
}

impl Travellers {
    /// The arrays of each instancer that bear on a moment.
    pub fn instancer_poses(&self, moment: Moment) -> Vec<InstancerPose> {
        self.instancers.iter().map(|(instancer, slices)| slices.pose(instancer, moment)).collect()
    }
}

/// Collects travellers. What several of them share is stored once.
pub(super) struct TravelBuilder<'a> {
    scene: &'a Scene,
    tables: GrowingTables,
    rigs: Vec<RigTables>,
    grounds: Vec<GroundTables>,
    crowds: Vec<GrowingCrowd>,
    instancers: Vec<(Arc<PointInstancer>, InstancerSlices)>,
    /// The bytes of the grounds and the instancers so far.
    copied_bytes: usize,
    /// The place in `rigs` of each group of a model's parts, or `None` if it is left to the host.
    rig_of_model: FxHashMap<(usize, u8), Option<u32>>,
    /// Each matrix's place in its table, by its bits.
    matrix_places: FxHashMap<[u64; 12], u32>,
    /// The place in its table of each ground, crowd, instancer and playback, by its identity.
    places: FxHashMap<usize, u32>,
    /// The factors of each operation and visibility, by its identity.
    op_factors: FxHashMap<usize, Vec<layout::Factor>>,
}

impl<'a> TravelBuilder<'a> {
    pub fn new(scene: &'a Scene) -> Self {
        Self {
            scene,
            tables: GrowingTables::default(),
            rigs: vec![],
            grounds: vec![],
            crowds: vec![],
            instancers: vec![],
            copied_bytes: 0,
            rig_of_model: FxHashMap::default(),
            matrix_places: FxHashMap::default(),
            places: FxHashMap::default(),
            op_factors: FxHashMap::default(),
        }
    }

    pub fn finish(self) -> Travellers {
        let tables = TravelTables {
            rigs: self.rigs,
            grounds: self.grounds,
            crowds: self.crowds.into_iter().map(GrowingCrowd::finish).collect(),
            instancer_count: self.instancers.len(),
            ..TravelTables::new(self.tables)
        };
        Travellers { tables, instancers: self.instancers }
    }

    /// Adds the deforming copy with this number, and returns whether a device can place it.
    pub fn add_deforming(&mut self, copy: &ModelCopy, number: usize, mesh_height: f32) -> bool {
        let wind = copy.simple_wind().map_or(NONE, |wind| {
            let unit = prepare::wind_at_height(wind, 1.0);
            let gust_length = wind.gust_speed * wind.gust_period;
            push(&mut self.tables.winds, TravellerWind { unit, gust_length, mesh_height: mesh_height.into() })
        });
        if let Some(motion) = copy.agent() {
            let moved = AgentCopy { agent: motion.index, copy: number as u32, rig: NONE, wind };
            self.add_agent_copy(copy.model, motion, moved);
            return true;
        }
        let Some(traveller) = self.traveller(copy, number) else { return false };
        self.tables.travellers.push(Traveller { wind, ..traveller });
        true
    }

    /// Adds the instances of an entry, the first of which has this number, and returns whether a device can place them.
    /// `clip` is the one that moves its parts.
    pub fn add_rigid(&mut self, entry: RigidEntry, number: usize, clip: Option<usize>) -> bool {
        let copy = &self.scene.copies.get(entry.copy as usize);
        let rig =
            if entry.is_coarsest_level() { Some(NONE) } else { self.rig_of_parts(copy.model, entry.group()) };
        let Some(rig) = rig else { return false };
        if let Some(motion) = copy.agent() {
            let moved = AgentCopy { agent: motion.index, copy: number as u32, rig, wind: NONE };
            self.add_agent_copy(copy.model, motion, moved);
            return true;
        }
        let Some(traveller) = self.traveller(copy, number) else { return false };
        let is_seamless = clip.is_some_and(|clip| self.scene.models[copy.model].is_seamless(clip));
        self.tables.travellers.push(Traveller {
            rig,
            clip: clip.map_or(NONE, |clip| clip as u32),
            flags: if is_seamless { layout::COPY_SEAMLESS } else { 0 },
            ..traveller
        });
        true
    }

    /// A traveller with no rig and no wind.
    fn traveller(&mut self, copy: &ModelCopy, number: usize) -> Option<Traveller> {
        let standing = AnimatedTransform::Fixed(copy.transform);
        let factors = self.factors(copy.travel.as_ref().map_or(&standing, |travel| travel.transform()))?;
        Some(Traveller {
            factors,
            hidden_at: copy.transform.translation.to_array(),
            time_offset: copy.time_offset,
            speed: copy.speed,
            clip: NONE,
            flags: 0,
            copy: number as u32,
            rig: NONE,
            wind: NONE,
            playback: copy.playback.as_ref().map_or(NONE, |playback| self.playback(playback)),
        })
    }

    /// The place of a rig that has a joint for each part in one of a model's groups.
    fn rig_of_parts(&mut self, model: usize, group: u8) -> Option<u32> {
        *self.rig_of_model.entry((model, group)).or_insert_with(|| {
            let asset = &self.scene.models[model].asset;
            let joint_on = |node| Joint { node, inverse_bind: DAffine3::IDENTITY, morph: None };
            let parts = self.scene.models[model].parts_of_group(group);
            let joints: Vec<Joint> = parts.iter().map(|part| joint_on(part.node)).collect();
            let rig = RigTables::with_joints(&asset.rig, &joints).ok()?;
            let is_small =
                rig.slots <= USUAL_RIG_SLOTS && rig.nodes.len() + joints.len() <= MOST_NODES_AND_PARTS;
            is_small.then(|| push(&mut self.rigs, rig))
        })
    }

    fn playback(&mut self, playback: &Arc<Playback>) -> u32 {
        let GrowingTables { playbacks, key_groups, numbers, .. } = &mut self.tables;
        *self.places.entry(identity(playback)).or_insert_with(|| {
            let groups = playback.groups.iter().map(|group| layout::KeyGroup {
                first_frame: playback.first_frame_of(group),
                first_key: group.first_key as f64,
                times: append(numbers, group.key_times.iter().copied()),
            });
            let groups = append(key_groups, groups);
            assert!(groups.count > 0, "a playback has a group of keys");
            let &Playback { fps, frames, is_fleeting, .. } = &**playback;
            let is_fleeting = is_fleeting.into();
            push(playbacks, layout::Playback { groups, fps, frames: frames as f64, is_fleeting })
        })
    }
}
