//! Where a prim is, and when it is shown.

use super::prim::{Prim, texts};
use crate::asset::AnimatedTransform;
use crate::import::stage::{Op, route_of};

const RESET: &str = "!resetXformStack!";

fn op(name: &str) -> Option<Op> {
    let kind = name.strip_prefix("xformOp:")?.split(':').next()?;
    let (stem, axes) = kind.split_at(kind.find(char::is_uppercase).unwrap_or(kind.len()));
    let axes: Vec<usize> = axes.chars().map(|letter| "XYZ".find(letter)).collect::<Option<_>>()?;
    Some(match (stem, &axes[..]) {
        ("translate", []) => Op::Translate,
        ("translate", &[axis]) => Op::TranslateAlong(axis),
        ("scale", []) => Op::Scale,
        ("scale", &[axis]) => Op::ScaleAlong(axis),
        ("rotate", &[axis]) => Op::RotateAbout(axis),
        ("rotate", &[first, second, third]) => Op::Euler([first, second, third]),
        ("orient", []) => Op::Orient,
        ("transform", []) => Op::Matrix,
        _ => return None,
    })
}

impl Prim<'_> {
    /// Its route, given its parent's and the stage's own, which a prim may start afresh from.
    pub fn route(
        &self,
        parent: &AnimatedTransform,
        stage: &AnimatedTransform,
    ) -> Result<AnimatedTransform, String> {
        let (mut base, mut route) = (parent, AnimatedTransform::HOME);
        for entry in self.texts("xformOpOrder")? {
            if entry == RESET {
                (base, route) = (stage, AnimatedTransform::HOME);
                continue;
            }
            let name = entry.trim_start_matches("!invert!");
            let op = op(name).ok_or_else(|| format!("`{name}` is not a transform operation"))?;
            let samples = self.arrays(name, |[number]| number)?;
            if samples.values.iter().any(|numbers| !numbers.is_empty()) {
                let step = route_of(op, samples).map_err(|cause| format!("`{name}`: {cause}"))?;
                route = route.carrying(&if name == entry { step } else { step.inverse() });
            }
        }
        Ok(base.carrying(&route))
    }

    /// A route that only comes and goes. `None` if it is never shown.
    pub fn shown(&self) -> Result<Option<AnimatedTransform>, String> {
        let shown = self.samples("visibility", |value| Ok(texts(value) != ["invisible"]))?;
        Ok(if shown.varies() {
            Some(AnimatedTransform::blinking(move |time| *shown.held(time)))
        } else {
            shown.values[0].then_some(AnimatedTransform::HOME)
        })
    }
}
