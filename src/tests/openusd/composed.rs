//! Every prim of a stage, its targets and its values, against OpenUSD's.

use super::{Stages, assert_only_known, run_oracle};
use crate::error::ensure;
use crate::import::open_usd;
use crate::import::usd_core::sdf::{Components, Role, Value};
use crate::import::usd_core::{Attribute, Prim, Stage};
use glam::DVec4;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::ffi::OsString;

const CODES: [f64; 8] = [-3.0, 0.0, 1.0, 2.3, 4.0, 7.5, 10.1, 40.0];

#[derive(Deserialize)]
struct ExpectedPrim {
    path: String,
    /// Its specifier and type, and whether it is active and an instance.
    head: String,
    values: BTreeMap<String, Vec<Option<Summary>>>,
    targets: BTreeMap<String, Vec<String>>,
    /// Only the targets that start with this are compared.
    scope: String,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Summary {
    /// Their count, the sum of their sizes, and a sum that depends on their order.
    Numbers([f64; 3]),
    Texts(Vec<String>),
}

impl Summary {
    fn of(value: &Value) -> Self {
        if let Some(Components::Texts(texts)) = value.components() {
            return Self::Texts(texts.iter().map(ToString::to_string).collect());
        }
        let mut numbers = value.numbers().unwrap();
        // OpenUSD interpolates in halves, which changes a quaternion's length but hardly its rotation.
        if matches!(value, Value::Array(array) if array.role == Role::Quaternion) {
            for quaternion in numbers.as_chunks_mut().0 {
                *quaternion = DVec4::from(*quaternion).normalize_or_zero().into();
            }
        }
        let finite = || numbers.iter().map(|&number| if number.is_finite() { number } else { 0.0 });
        let weighted = finite().zip((1..=7).cycle()).map(|(number, weight)| number * f64::from(weight));
        Self::Numbers([numbers.len() as f64, finite().map(f64::abs).sum(), weighted.sum()])
    }
}

/// Numbers may differ by as much as halves round.
impl PartialEq for Summary {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Numbers([count, size, sum]), Self::Numbers([other_count, other_size, other_sum])) => {
                let tolerance = 1e-3 * size + 1e-5;
                count == other_count
                    && (size - other_size).abs() < tolerance
                    && (sum - other_sum).abs() < tolerance
            }
            (Self::Texts(texts), Self::Texts(others)) => texts == others,
            _ => false,
        }
    }
}

fn descendants<'a>(stage: &'a Stage, prim: &'a Prim) -> Vec<&'a Prim> {
    stage.children(prim).flat_map(|child| [vec![child], descendants(stage, child)].concat()).collect()
}

fn compare_prim(stage: &Stage, prim: &Prim, expected: &ExpectedPrim) -> Result<(), String> {
    ensure!(prim.path().as_str() == expected.path, "{} is there instead", prim.path());
    let head =
        format!("{:?} {} {} {}", prim.specifier, prim.type_name, prim.is_active, prim.prototype.is_some());
    ensure!(head.to_lowercase() == expected.head, "it is `{head}` and not `{}`", expected.head);
    for (name, targets) in &expected.targets {
        let paths = [prim.forwarded_targets(name, stage), prim.connections(name, stage)].concat();
        let is_in_scope = |path: &&str| path.starts_with(&expected.scope);
        let found = Vec::from_iter(paths.iter().map(|path| path.as_str()).filter(is_in_scope));
        let targets = Vec::from_iter(targets.iter().map(String::as_str).filter(is_in_scope));
        ensure!(found == targets, "`{name}` leads to {found:?} and not to {targets:?}");
    }
    for (name, expected) in &expected.values {
        let attribute = Attribute::new(stage, prim, name)?;
        for (code, expected) in CODES.into_iter().zip(expected) {
            let found = attribute.value(code)?.as_ref().map(Summary::of);
            ensure!(found == *expected, "`{name}` at {code} is {found:?} and not {expected:?}");
        }
    }
    Ok(())
}

/// The first difference of each stage that has one.
fn differences(stages: &Stages) -> Vec<(String, String)> {
    let codes = OsString::from(format!("{CODES:?}"));
    let paths = stages.names.iter().map(|name| stages.path(name).into_os_string());
    let output = run_oracle("usd_composed.py", [codes].into_iter().chain(paths));
    assert_eq!(output.lines().count(), stages.names.len());

    let compare = |name: &str, line: &str| {
        let expected: Vec<ExpectedPrim> = serde_json::from_str(line).unwrap();
        let stage = open_usd(&stages.path(name), &[], &Default::default())?;
        let prims = descendants(&stage, &stage.pseudo_root);
        for (prim, expected) in prims.iter().zip(&expected) {
            compare_prim(&stage, prim, expected).map_err(|cause| format!("{}: {cause}", expected.path))?;
        }
        ensure!(prims.len() == expected.len(), "it has {} prims and not {}", prims.len(), expected.len());
        Ok::<(), String>(())
    };
    let lines = stages.names.iter().zip(output.lines());
    lines.filter_map(|(name, line)| Some((name.clone(), compare(name, line).err()?))).collect()
}

#[test]
#[ignore = "needs the shared assets and usd-core"]
fn public_stages_compose_as_in_openusd() {
    assert_only_known(&differences(&Stages::corpus()), &[]);
}

#[test]
#[ignore = "needs usd-core"]
fn generated_stages_compose_as_in_openusd() {
    assert_only_known(&differences(&Stages::generated()), &[]);
}
