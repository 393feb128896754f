//! Gives a rig the clips of another that has the same skeleton. Nodes and morph targets are matched by their names.

use super::{Channel, Clip, Interpolation, Property, Rig};
use crate::error::ensure;
use glam::{DVec3, Vec4};
use std::collections::{BTreeSet, HashMap};

/// Two skeletons are not the same if most of their bones differ by over this share of their lengths.
const BONE_TOLERANCE: f64 = 0.25;

/// A name without the namespace or the path that exporters put before it, as in `mixamorig:Hips`.
fn plain_name(name: &str) -> &str {
    name.rsplit([':', '|', '/']).next().unwrap_or(name)
}

/// The places that each plain name has in a list.
fn places_by_name(names: &[String]) -> HashMap<&str, Vec<u32>> {
    let mut places: HashMap<&str, Vec<u32>> = HashMap::new();
    for (name, place) in names.iter().zip(0..).filter(|(name, _)| !name.is_empty()) {
        places.entry(plain_name(name)).or_default().push(place);
    }
    places
}

/// How one rig's nodes and morph targets stand for another's.
pub struct RigMatch<'a> {
    source: &'a Rig,
    target: &'a Rig,
    /// For each of the source's nodes, the target's.
    nodes: Vec<Option<u32>>,
    /// The target's morph targets. Several meshes may each have one of a name.
    morphs: HashMap<&'a str, Vec<u32>>,
}

impl<'a> RigMatch<'a> {
    /// Fails unless both have one skeleton.
    pub fn new(source: &'a Rig, target: &'a Rig) -> Result<Self, String> {
        // Nodes that share a name are matched in their order.
        let mut unmatched = places_by_name(&target.node_names);
        unmatched.values_mut().for_each(|places| places.reverse());
        let mut match_of = |node: usize| unmatched.get_mut(plain_name(source.node_names.get(node)?))?.pop();
        let nodes = (0..source.nodes.len()).map(&mut match_of).collect();
        let matched = Self { source, target, nodes, morphs: places_by_name(&target.morph_names) };
        matched.check_bones()?;
        Ok(matched)
    }

    fn pairs(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(&self.nodes).filter_map(|(source, &target)| Some((source, target?)))
    }

    /// The pairs whose source has a matched parent.
    fn bones(&self) -> impl Iterator<Item = (u32, u32, u32)> {
        let parent_of = |source: u32| self.nodes[self.source.nodes[source as usize].parent? as usize];
        self.pairs().filter_map(move |(source, target)| Some((source, target, parent_of(source)?)))
    }

    fn check_bones(&self) -> Result<(), String> {
        let mut unlike = 0;
        let mut alike = 0;
        for (source, target, parent) in self.bones() {
            let own = self.target.nodes[target as usize];
            let name = &self.target.node_names[target as usize];
            ensure!(
                own.parent == Some(parent),
                "its skeleton is not the asset's, since `{name}` has another parent"
            );
            let other = self.source.nodes[source as usize].translation;
            if own.translation != DVec3::ZERO {
                let is_alike = own.translation.distance(other) <= BONE_TOLERANCE * own.translation.length();
                *(if is_alike { &mut alike } else { &mut unlike }) += 1;
            }
        }
        ensure!(
            unlike <= alike,
            "its skeleton is not the asset's, since {unlike} of {} bones have other lengths or axes; \
             export both from one rig, with the same settings",
            unlike + alike
        );
        Ok(())
    }

    /// The channels that hold the target's bones where the source rests, for whatever a clip does not animate.
    fn rest_channels(&self, animated: &[Channel]) -> Vec<Channel> {
        let mut channels = Vec::new();
        for (source, node, _) in self.bones() {
            let [own, other] =
                [self.target.nodes[node as usize], self.source.nodes[source as usize]].map(|node| {
                    [
                        node.translation.as_vec3().extend(0.0),
                        node.rotation.as_quat().into(),
                        node.scale.as_vec3().extend(0.0),
                    ]
                });
            let properties = [Property::Translation, Property::Rotation, Property::Scale];
            for (property, (own, rest)) in properties.into_iter().zip(own.into_iter().zip::<[Vec4; 3]>(other))
            {
                if own != rest
                    && !animated.iter().any(|channel| (channel.node, channel.property) == (node, property))
                {
                    let interpolation = Interpolation::Step;
                    channels.push(Channel {
                        node,
                        property,
                        interpolation,
                        times: vec![0.0],
                        values: vec![rest],
                    });
                }
            }
        }
        channels
    }

    /// One of the source's clips, for the target. `missing` gets the names of all that it animates and the target lacks.
    pub fn clip(&self, clip: &Clip, missing: &mut BTreeSet<String>) -> Result<Clip, String> {
        let name_in = |names: &'a [String], index: u32| names.get(index as usize).map_or("", String::as_str);
        let mut channels = Vec::new();
        for channel in &clip.channels {
            let earlier = channels.len();
            let name = if let Property::Morph(morph) = channel.property {
                let name = name_in(&self.source.morph_names, morph);
                let morphs = self.morphs.get(plain_name(name)).into_iter().flatten();
                channels.extend(morphs.map(|&morph| Channel {
                    node: 0,
                    property: Property::Morph(morph),
                    ..channel.clone()
                }));
                name
            } else {
                channels.extend(
                    self.nodes[channel.node as usize].map(|node| Channel { node, ..channel.clone() }),
                );
                name_in(&self.source.node_names, channel.node)
            };
            if channels.len() == earlier {
                missing.insert(name.into());
            }
        }
        ensure!(
            !channels.is_empty(),
            "its clip `{}` moves nothing that the asset has, as joints are matched by their names",
            clip.name
        );
        channels.extend(self.rest_channels(&channels));
        Ok(Clip { name: clip.name.clone(), duration: clip.duration, channels })
    }
}
