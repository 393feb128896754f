//! Resolves an attribute's value from the opinions on it: defaults, time samples, splines, value clips and array edits.

use super::clips::ClippedAttribute;
use super::layers::LayerFile;
use super::path_expression;
use super::pcp::Node;
use super::prim::{Opinion, Prim};
use super::resolver::AssetPath;
use super::sdf::{LayerOffset, Lazy, Samples, Spline, Value, around};
use super::stage::Stage;
use std::rc::Rc;

/// Where values come from.
enum Source<'a> {
    Default(&'a Lazy),
    Samples(&'a Samples),
    Spline(&'a Spline),
    Clips(ClippedAttribute<'a>),
}

/// A source, and the layer that it is in or that names it.
struct Layered<'a> {
    source: Source<'a>,
    node: &'a Node,
    layer: usize,
}

pub struct Attribute<'a> {
    stage: &'a Stage,
    prim: &'a Prim,
    name: &'a str,
    /// From the strongest down. All but the last may give array edits, and no weaker source counts.
    sources: Vec<Layered<'a>>,
}

impl<'a> Attribute<'a> {
    pub fn new(stage: &'a Stage, prim: &'a Prim, name: &'a str) -> Result<Self, String> {
        let mut attribute = Self { stage, prim, name, sources: Vec::new() };
        let mut opinions = prim.opinions(name);
        let mut is_animation_blocked = false;

        // Clips are just weaker than the layer that names them. As in OpenUSD, array edits pass them by.
        for (id, node) in prim.index.nodes().take_while(|_| !prim.clips.is_empty()) {
            let mut clip_sets = Vec::from_iter(prim.clips.iter().filter(|clips| clips.applies_to(node)));
            clip_sets.sort_by_key(|clips| clips.layer);
            for clips in clip_sets.into_iter().map(Some).chain([None]) {
                let is_stronger = |opinion: &&Opinion| {
                    opinion.node == id && clips.is_none_or(|clips| opinion.layer <= clips.layer)
                };
                let (stronger, weaker) = opinions.split_at(opinions.iter().take_while(is_stronger).count());
                opinions = weaker;
                if attribute.add_opinions(stronger, &mut is_animation_blocked) {
                    return Ok(attribute);
                }
                if let Some(clips) = clips.filter(|_| !is_animation_blocked && attribute.sources.is_empty())
                    && let Some(clipped) = clips.attribute(&node.path, name, stage.layers())?
                {
                    attribute.sources.push(Layered {
                        source: Source::Clips(clipped),
                        node,
                        layer: clips.layer,
                    });
                    return Ok(attribute);
                }
            }
        }
        attribute.add_opinions(opinions, &mut is_animation_blocked);
        Ok(attribute)
    }

    /// Adds sources up to the first that hides all weaker ones, and says whether there was such a one.
    fn add_opinions(&mut self, opinions: &'a [Opinion], is_animation_blocked: &mut bool) -> bool {
        for &Opinion { node, layer, ref spec } in opinions {
            let (source, is_last) = match (&spec.samples, &spec.spline, &spec.default) {
                (Some(samples), ..) if !*is_animation_blocked => {
                    (Source::Samples(samples), !samples.has_edits)
                }
                (_, Some(spline), _) if !*is_animation_blocked => (Source::Spline(spline), true),
                (.., Some(Lazy::Ready(Value::Block))) => return true,
                (.., Some(Lazy::Ready(Value::AnimationBlock))) => {
                    *is_animation_blocked = true;
                    continue;
                }
                (.., Some(default)) => (Source::Default(default), default.is_whole()),
                (.., None) => continue,
            };
            self.sources.push(Layered { source, node: self.prim.index.node(node), layer });
            if is_last {
                return true;
            }
        }
        false
    }

    /// `None` if it has no value at this time code, or that is blocked.
    pub fn value(&self, code: f64) -> Result<Option<Value>, String> {
        if !self
            .sources
            .iter()
            .any(|layered| matches!(layered.source, Source::Samples(Samples { has_edits: true, .. })))
        {
            return self.compose(code);
        }
        // Edits are applied at the samples, and their results are interpolated.
        let [lower, upper] = self.sample_codes([code; 2])?[..] else { return self.compose(code) };
        Ok(match (self.compose(lower)?, self.compose(upper)?) {
            (Some(value), Some(next)) => Some(value.interpolate(&next, (code - lower) / (upper - lower))),
            (value, _) => value,
        })
    }

    /// Whether `value` gives one. A default that is still in its file's bytes is left there.
    pub fn has_value(&self, code: f64) -> Result<bool, String> {
        let is_stored =
            matches!(self.sources[..], [Layered { source: Source::Default(Lazy::Stored(_)), .. }]);
        Ok(is_stored || self.value(code)?.is_some())
    }

    /// Applies each source's edit to what the weaker ones give.
    fn compose(&self, code: f64) -> Result<Option<Value>, String> {
        let mut composed = None;
        for layered in self.sources.iter().rev() {
            composed = match layered.value(code)? {
                Value::Array(array) => Some(array),
                Value::ArrayEdit(edit) => Some(edit.apply(composed.as_ref())?),
                _ => None,
            };
        }
        Ok(composed.map(Value::Array))
    }

    /// The time codes of the samples that bear on a span: those within it, and the next beyond each end that has none.
    pub fn sample_codes(&self, span: [f64; 2]) -> Result<Vec<f64>, String> {
        let mut codes = Vec::new();
        for layered in &self.sources {
            match &layered.source {
                Source::Samples(samples) => {
                    let offset = layered.offset();
                    let [a, b] = span.map(|code| offset.apply_inverse(code));
                    codes.extend(
                        samples.codes[around(&samples.codes, [a.min(b), a.max(b)])]
                            .iter()
                            .map(|&code| offset.apply(code)),
                    );
                }
                Source::Clips(clipped) => codes.extend(clipped.sample_codes(span)?),
                Source::Default(_) | Source::Spline(_) => {}
            }
        }
        codes.sort_by(f64::total_cmp);
        codes.dedup();
        Ok(codes[around(&codes, span)].to_vec())
    }

    pub fn has_clips(&self) -> bool {
        self.sources.iter().any(|layered| matches!(layered.source, Source::Clips(_)))
    }

    /// The rising time codes of the knots of its spline, if it has one.
    pub fn knot_codes(&self) -> Option<Vec<f64>> {
        let layered = self.sources.first()?;
        let Source::Spline(spline) = layered.source else { return None };
        let mut codes = Vec::from_iter(spline.knots.iter().map(|knot| layered.offset().apply(knot.time)));
        codes.sort_by(f64::total_cmp);
        Some(codes)
    }

    /// The file that its value names, unless that is empty.
    pub fn asset(&self, code: f64) -> Result<Option<AssetPath>, String> {
        let (Some(layered), Some(value)) = (self.sources.first(), self.value(code)?) else { return Ok(None) };
        let Some(written) = value.text().filter(|written| !written.is_empty()) else { return Ok(None) };
        let anchor = layered.file(code)?;
        let written = layered.node.stack.variables.evaluate(written)?;
        Ok(written.map(|written| self.stage.resolver().resolve(&written, &anchor.path)))
    }

    /// Its value as a path expression, with every opinion composed in, and the paths that they have on the stage.
    pub fn path_expression(&self) -> Result<String, String> {
        let mut composed = String::from(path_expression::WEAKER);
        for opinion in self.prim.opinions(self.name).iter().rev() {
            let Some(default) = &opinion.spec.default else { continue };
            let value = default.read()?;
            let index = &self.prim.index;
            let anchor = index.node(opinion.node).path.strip_all_variant_selections();
            let text = value.text().map_or("", |text| text);
            composed = path_expression::compose(text, &composed, &anchor, index.to_root(opinion.node))?;
        }
        Ok(composed)
    }
}

impl Layered<'_> {
    fn offset(&self) -> LayerOffset {
        self.node.layer_offset(self.layer)
    }

    fn value(&self, code: f64) -> Result<Value, String> {
        let own_code = self.offset().apply_inverse(code);
        let value = match &self.source {
            Source::Default(default) => default.read(),
            Source::Samples(samples) => samples.evaluate(own_code),
            Source::Spline(spline) => Ok(spline.evaluate(own_code).map_or(Value::Block, Value::from_number)),
            Source::Clips(clipped) => return clipped.value(code),
        };
        value.map_err(|cause| format!("{}: {cause}", self.node.stack.layers[self.layer].file.path))
    }

    /// The file that has the value at a time code.
    fn file(&self, code: f64) -> Result<Rc<LayerFile>, String> {
        match &self.source {
            Source::Clips(clipped) => clipped.file(code),
            _ => Ok(self.node.stack.layers[self.layer].file.clone()),
        }
    }
}
