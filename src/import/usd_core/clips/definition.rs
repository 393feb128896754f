//! Composes a prim's `clips` metadata into clip sets.

use super::time_map::TimeMap;
use super::{Clip, ClipSet};
use crate::error::ensure;
use crate::import::usd_core::faults::Faults;
use crate::import::usd_core::layers::Layers;
use crate::import::usd_core::pcp::{Node, PrimIndex};
use crate::import::usd_core::resolver::AssetPath;
use crate::import::usd_core::sdf::{LayerOffset, Token, TokenMap, Value};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// The most clips that a template may stand for.
const MAX_TEMPLATE_CLIPS: f64 = 1e6;

/// A template's times are counted in whole parts of a time code, so that a stride of 0.1 does not drift.
const PARTS_OF_A_CODE: f64 = 1e4;

/// The strongest opinion on each key of one clip set.
#[derive(Default)]
struct Definition<'a> {
    entries: FxHashMap<&'a str, &'a Value>,
    /// The strongest node and layer that name the clips' files, and the set's place among those of that node.
    anchor: Option<(&'a Node, usize, usize)>,
}

impl ClipSet {
    /// The clip sets that are written on a prim, from the strongest to the weakest.
    pub fn all_of(index: &PrimIndex, layers: &Layers, faults: &mut Faults) -> Vec<Rc<Self>> {
        let mut definitions: TokenMap<Definition> = TokenMap::default();
        for (_, node) in index.nodes() {
            for (place, name) in set_names(node).into_iter().enumerate() {
                for &(layer, ref spec) in node.specs() {
                    let entries =
                        spec.fields.get("clips").and_then(|sets| sets.dictionary()?.get(&name)?.dictionary());
                    for (key, value) in entries.into_iter().flatten() {
                        let definition = definitions.entry(name.clone()).or_default();
                        definition.entries.entry(key).or_insert(value);
                        if matches!(&**key, "assetPaths" | "templateAssetPath") {
                            definition.anchor.get_or_insert((node, layer, place));
                        }
                    }
                }
            }
        }
        definitions.sort_by_cached_key(|_, definition| definition.anchor.map(|(.., place)| place));

        let mut sets = Vec::new();
        for (name, definition) in &definitions {
            match definition.clip_set(layers, faults) {
                Ok(set) => sets.extend(set.map(Rc::new)),
                Err(cause) => faults.leave_out(format!("the clip set `{name}`, since {cause}")),
            }
        }
        sets
    }
}

/// The names of the clip sets that a node uses, in order.
fn set_names(node: &Node) -> Vec<Token> {
    let mut names = Vec::new();
    for (_, spec) in node.specs().iter().rev() {
        let added =
            spec.fields.get("clips").and_then(Value::dictionary).into_iter().flat_map(|sets| sets.keys());
        let added = Vec::from_iter(added.filter(|name| !names.contains(*name)).cloned());
        names.extend(added);
        if let Some(Value::TokenList(edits)) = spec.fields.get("clipSets") {
            edits.apply(&mut names, |name| Some(name.clone()));
        }
    }
    names
}

impl Definition<'_> {
    fn get(&self, key: &str) -> Option<&Value> {
        self.entries.get(key).copied()
    }

    fn number(&self, key: &str) -> Result<f64, String> {
        self.get(key).and_then(Value::number).ok_or_else(|| format!("it has no `{key}`"))
    }

    /// Pairs whose first number is a time code, which is made the stage's. Whichever layer has them, their times
    /// are those of the layer that names the clips, which has `offset`.
    fn timed_pairs(&self, key: &str, offset: LayerOffset) -> Result<Vec<[f64; 2]>, String> {
        let numbers = self.get(key).and_then(Value::numbers).unwrap_or_default();
        ensure!(numbers.iter().all(|number| number.is_finite()), "its `{key}` are not all numbers");
        Ok(numbers.as_chunks().0.iter().map(|&[code, other]| [offset.apply(code), other]).collect())
    }

    /// `None` if it names no clips. An error is a clause that says why it is not valid.
    fn clip_set(&self, layers: &Layers, faults: &mut Faults) -> Result<Option<ClipSet>, String> {
        let Some((node, layer, _)) = self.anchor else { return Ok(None) };
        let resolve = |written: &str| layers.resolver.resolve(written, &node.stack.layers[layer].file.path);
        let offset = node.layer_offset(layer);
        let (mut clips, times) = match self.get("assetPaths") {
            Some(paths) => {
                (self.listed_clips(paths.texts(), offset, resolve)?, self.timed_pairs("times", offset)?)
            }
            None => {
                let find = |written: &str| match resolve(written) {
                    path if layers.resolver.exists(&path) => Ok(path),
                    path => Err(path),
                };
                self.template_clips(offset, find, faults)?
            }
        };
        clips.sort_by(|a, b| a.start.total_cmp(&b.start));
        ensure!(clips.is_sorted_by(|a, b| a.start < b.start), "two of its clips become active at once");
        if clips.is_empty() {
            return Ok(None);
        }

        let prim = self.get("primPath").and_then(Value::text).filter(|path| path.starts_with('/'));
        let manifest = self.get("manifestAssetPath").and_then(Value::text).filter(|path| !path.is_empty());
        Ok(Some(ClipSet {
            stack: node.stack.clone(),
            site_path: node.path.clone(),
            layer,
            prim_in_clips: (**prim.ok_or("it has no absolute `primPath`")?).into(),
            clips,
            times: TimeMap::new(times, offset),
            manifest: manifest.map(|written| resolve(written)),
            bridges_gaps: self.get("interpolateMissingClipValues").and_then(Value::flag) == Some(true),
            sampled_names: RefCell::default(),
            sample_codes: RefCell::default(),
        }))
    }

    fn listed_clips(
        &self,
        paths: &[Token],
        offset: LayerOffset,
        resolve: impl Fn(&str) -> AssetPath,
    ) -> Result<Vec<Clip>, String> {
        ensure!(paths.is_empty() || self.get("active").is_some(), "it has no `active`");
        let mut clips = Vec::new();
        for [start, index] in self.timed_pairs("active", offset)? {
            let written = paths.get(index as usize).filter(|_| index >= 0.0);
            clips.push(Clip {
                start,
                path: resolve(written.ok_or_else(|| format!("it has no clip {index}"))?),
            });
        }
        Ok(clips)
    }

    /// The clips of a template, and their times. Numbers that have no file are skipped, as OpenUSD does.
    fn template_clips(
        &self,
        offset: LayerOffset,
        find: impl Fn(&str) -> Result<AssetPath, AssetPath>,
        faults: &mut Faults,
    ) -> Result<(Vec<Clip>, Vec<[f64; 2]>), String> {
        let template = self.get("templateAssetPath").and_then(Value::text).map_or("", |text| text);
        let start = self.number("templateStartTime")?;
        let end = self.number("templateEndTime")?;
        let stride = self.number("templateStride")?;
        let lead = self.number("templateActiveOffset").unwrap_or(0.0);
        ensure!(stride > 0.0 && lead.abs() <= stride && start <= end, "its template's times are not valid");
        let steps = ((end - start) * PARTS_OF_A_CODE / (stride * PARTS_OF_A_CODE)).floor();
        ensure!(steps < MAX_TEMPLATE_CLIPS, "its template stands for over {MAX_TEMPLATE_CLIPS} clips");

        let mut clips = Vec::new();
        let mut codes = if lead == 0.0 { Vec::new() } else { vec![start - lead.abs(), end + lead.abs()] };
        let mut missing = Vec::new();
        for step in 0..=steps as usize {
            let code = (start * PARTS_OF_A_CODE + step as f64 * stride * PARTS_OF_A_CODE) / PARTS_OF_A_CODE;
            match find(&fill_template(template, code).ok_or("its template is not like `name.###.usd`")?) {
                Ok(path) => {
                    clips.push(Clip { start: offset.apply(code + lead), path });
                    codes.push(code);
                }
                Err(path) => missing.push(path.without_folder()),
            }
        }
        match &missing[..] {
            [] => {}
            [only] => faults.leave_out(format!("the clip {only}, which is missing")),
            [first, rest @ ..] => {
                faults.leave_out(format!("the clip {first} and {} more, which are missing", rest.len()))
            }
        }
        Ok((clips, codes.into_iter().map(|code| [offset.apply(code), code]).collect()))
    }
}

/// Writes a time code into `name.###.usd`, or with its fraction into `name.###.##.usd`.
fn fill_template(template: &str, code: f64) -> Option<String> {
    let (folder, name) = template.split_at(template.rfind('/').map_or(0, |slash| slash + 1));
    let mut parts = Vec::from_iter(name.split('.').map(String::from));
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte == b'#');
    let whole = parts.iter().position(|part| is_number(part))?;
    parts[whole] = format!("{:0width$}", code as i64, width = parts[whole].len());
    if let Some(fraction) = parts.get_mut(whole + 1).filter(|part| is_number(part)) {
        *fraction = format!("{code:.digits$}", digits = fraction.len()).split_once('.')?.1.into();
    }
    Some(format!("{folder}{}", parts.join(".")))
}
