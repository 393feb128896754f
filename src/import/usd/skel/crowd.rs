//! A stage's agents. The traversal gives each a body, which is read once, and the path of an animation.

use super::SkelBinding;
use super::body::{self, Body};
use super::groom::Grooms;
use crate::import::Ignored;
use crate::import::stage::{Agent, AgentAnimation, StageCopy, UNEQUAL_PRIMVARS, error_at};
use crate::import::usd::inherited::{AnimationSource, Inherited};
use crate::import::usd::prim::Prim;
use crate::import::usd::shade::MaterialCache;
use indexmap::{IndexMap, IndexSet};
use openusd::sdf::Path;
use rustc_hash::FxHashMap;

/// The bodies and the animations that `Agent`s index.
#[derive(Default)]
pub struct Crowd {
    /// The key is a body's own digest.
    pub(super) bodies: IndexMap<u128, Body>,
    pub(super) animations: IndexSet<Path>,
    /// The index of the body that some opinions give, by their digest. It is `None` if that is empty.
    body_indices: FxHashMap<u128, Option<u32>>,
    pub(super) grooms: Grooms,
    /// The innermost native instance whose prototype is being traversed.
    pub instance: Option<Path>,
}

impl Crowd {
    /// The copy that a binding stands for, unless it has nothing to draw. `stage` is any prim of the stage.
    pub fn add(
        &mut self,
        binding: &SkelBinding,
        stage: &Prim,
        materials: &mut MaterialCache,
        ignored: &mut Ignored,
    ) -> Result<Option<StageCopy>, String> {
        let Some(bare_body) = self.find_or_read_body(binding, stage, materials, ignored)? else {
            return Ok(None);
        };
        let body = binding.groomed_body.unwrap_or(bare_body);
        let with_path = |cause| error_at(binding.path.as_str(), cause);
        let agent = Agent { body, animation: self.animation_of(binding, stage, ignored).map_err(with_path)? };
        let transform = binding.visibility.compose(&binding.transform);
        let mut copy =
            StageCopy { agent: Some(agent), ..StageCopy::new(binding.path.as_str().into(), transform) };

        copy.keys = binding.keys.clone();
        if !binding.has_equal_keys {
            ignored.at_prim(&binding.path).approximate(UNEQUAL_PRIMVARS);
        }
        let (_, inherited) = &binding.targets[0];
        let primvars = inherited.primvars.at_and_above(&binding.common_ancestor());
        if let Some(table) = primvars.table(stage, &materials.copy_primvars).map_err(with_path)? {
            copy.primvars.add_outer(&table, 0);
        }
        Ok(Some(copy))
    }

    pub(super) fn animation_of(
        &mut self,
        binding: &SkelBinding,
        stage: &Prim,
        ignored: &mut Ignored,
    ) -> Result<AgentAnimation, String> {
        let skeleton = stage.prim_at(&binding.skeleton);
        let source = Inherited::compute(&skeleton)?.animation_source;
        Ok(self.animation(&skeleton, source.as_ref(), ignored))
    }

    pub(super) fn find_or_read_body(
        &mut self,
        binding: &SkelBinding,
        stage: &Prim,
        materials: &mut MaterialCache,
        ignored: &mut Ignored,
    ) -> Result<Option<u32>, String> {
        let opinions = body::opinions_digest(binding, stage, materials, ignored)?;
        if let Some(&index) = self.body_indices.get(&opinions) {
            return Ok(index);
        }
        let body = Body::read(binding, stage, materials, ignored)?;
        let index = (!body.is_empty()).then(|| {
            let entry = self.bodies.entry(body.digest());
            let index = entry.index() as u32;
            entry.or_insert(body);
            index
        });
        self.body_indices.insert(opinions, index);
        Ok(index)
    }

    /// The animation of a skeleton, or of those in an instance, that inherits this source.
    fn animation(
        &mut self,
        prim: &Prim,
        source: Option<&AnimationSource>,
        ignored: &mut Ignored,
    ) -> AgentAnimation {
        if let Some(instance) = &self.instance
            && prim.path().has_prefix(instance)
            && !source.is_some_and(|source| source.is_within(instance))
        {
            return AgentAnimation::OfInstance;
        }
        let Some(path) = source.and_then(|source| source.target.as_ref()) else {
            return AgentAnimation::None;
        };
        if prim.prim_at(path).type_name() != "SkelAnimation" {
            ignored.at_prim(prim.path()).leave_out("a `skel:animationSource` that is no SkelAnimation");
            return AgentAnimation::None;
        }
        AgentAnimation::Listed(self.animations.insert_full(path.clone()).0 as u32)
    }

    /// Gives an instance's animation to those of its copies that wait for it.
    pub fn pass_animation(
        &mut self,
        instance: &Prim,
        inherited: &Inherited,
        copies: &mut [StageCopy],
        ignored: &mut Ignored,
    ) {
        for agent in copies.iter_mut().flat_map(|copy| &mut copy.agent) {
            if agent.animation == AgentAnimation::OfInstance {
                agent.animation = self.animation(instance, inherited.animation_source.as_ref(), ignored);
            }
        }
    }
}
