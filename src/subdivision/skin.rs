//! A vertex's skin weights and morph targets, in a form that can be summed.
//!
//! A joint's term is linear in its weight and in its *moment*: the weight times the vertex, plus the term's offset. So
//! a weighted sum of skinned vertices is exactly a vertex whose terms are the sums of theirs.

use super::masks::Linear;
use crate::asset::{Binding, DualBlend, JointTerm, Mesh};
use glam::{DVec3, Vec3};

/// An offset that is less than this share of its vertex's coordinates is only rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy)]
struct Term {
    joint: u32,
    weight: f64,
    moment: DVec3,
    normal_offset: DVec3,
}

/// All that moves one vertex of a mesh with joints.
#[derive(Clone, Default)]
pub struct Skin {
    /// In the order of their joints.
    terms: Vec<Term>,
    position: DVec3,
    pivot: DVec3,
    /// Its share of dual quaternions, times its `mixture`.
    dual_mixture: f64,
}

impl Linear for Skin {
    fn add(&mut self, other: &Self, weight: f64) {
        if weight == 0.0 {
            return;
        }
        other.terms.iter().for_each(|term| self.add_term(term, weight));
        self.position += other.position * weight;
        self.pivot += other.pivot * weight;
        self.dual_mixture += other.dual_mixture * weight;
    }
}

impl Skin {
    pub fn of_vertex(mesh: &Mesh, vertex: usize) -> Self {
        let position = mesh.positions[vertex].as_dvec3();
        let DualBlend { pivot, share } = mesh.binding.dual_blend(vertex);
        let mut skin = Self { position, pivot: pivot.as_dvec3(), ..Self::default() };
        for JointTerm { joint, weight, offset, normal_offset } in mesh.binding.terms(vertex) {
            let weight = f64::from(weight);
            let moment = position * weight + offset.as_dvec3();
            skin.add_term(&Term { joint, weight, moment, normal_offset: normal_offset.as_dvec3() }, 1.0);
        }
        Self { dual_mixture: f64::from(share) * skin.mixture(), ..skin }
    }

    fn add_term(&mut self, term: &Term, weight: f64) {
        let index = self.terms.binary_search_by_key(&term.joint, |own| own.joint).unwrap_or_else(|index| {
            let zero =
                Term { joint: term.joint, weight: 0.0, moment: DVec3::ZERO, normal_offset: DVec3::ZERO };
            self.terms.insert(index, zero);
            index
        });
        let own = &mut self.terms[index];
        own.weight += term.weight * weight;
        own.moment += term.moment * weight;
        own.normal_offset += term.normal_offset * weight;
    }

    /// The sum of the products of its weights, pair by pair. For small bends, dual quaternions differ from linear
    /// skinning in proportion to this. A sum of vertices is more mixed than they are, so it takes a smaller share.
    fn mixture(&self) -> f64 {
        let mut earlier_weights = 0.0;
        let mut products = 0.0;
        for term in &self.terms {
            products += term.weight * earlier_weights;
            earlier_weights += term.weight;
        }
        products
    }

    /// The same for a vertex whose normal is not this one's.
    pub fn without_normal(mut self) -> Self {
        self.terms.iter_mut().for_each(|term| term.normal_offset = DVec3::ZERO);
        self
    }

    /// Binds one more vertex as this one is bound.
    pub fn push_onto(&self, binding: &mut Binding) {
        let terms = self.terms.iter().map(|term| {
            let offset = term.moment - self.position * term.weight;
            let is_rounding = offset.abs().max_element() <= ROUNDING * self.position.abs().max_element();
            JointTerm {
                joint: term.joint,
                weight: term.weight as f32,
                offset: if is_rounding { Vec3::ZERO } else { offset.as_vec3() },
                normal_offset: term.normal_offset.as_vec3(),
            }
        });
        let share = if self.dual_mixture == 0.0 { 0.0 } else { self.dual_mixture / self.mixture() };
        binding.push_blended(terms, DualBlend { pivot: self.pivot.as_vec3(), share: share as f32 });
    }
}
