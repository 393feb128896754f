//! UsdVol's volumes, and the OpenVDB grids that their fields name.

use super::prim::Prim;
use crate::asset::AnimatedTransform;
use crate::import::Ignored;
use crate::import::stage::{Field, StageVolume};
use crate::import::vdb::GridSource;
use glam::DVec3;

/// The grid that an OpenVDBAsset names at a time. `field` is its name on the volume.
fn grid_at(asset: &Prim, field: &str, time: f64) -> Result<Option<GridSource>, String> {
    let Some(file) = asset.file_at("filePath", time)? else { return Ok(None) };
    let name = asset.tokens_at("fieldName", time)?.pop().filter(|name| !name.is_empty());
    let name = name.as_deref().unwrap_or(field);
    let name = match asset.integers("fieldIndex", time)?.pop() {
        Some(index) if index >= 0 => format!("{name}[{index}]"),
        _ => name.into(),
    };
    Ok(Some(GridSource { file: file.as_vdb()?, name: Some(name.into()) }))
}

pub fn read(
    prim: &Prim,
    transform: AnimatedTransform,
    meters_per_unit: f64,
    ignored: &mut Ignored,
) -> Result<StageVolume, String> {
    let mut fields = Vec::new();
    for property in prim.property_names() {
        let Some(name) = property.strip_prefix("field:") else { continue };
        let Some(target) = prim.targets(&property).pop() else { continue };
        let asset = prim.prim_at(&target);
        if asset.type_name() != "OpenVDBAsset" {
            ignored.leave_out(format!("a volume's `{property}`, which is no OpenVDBAsset"));
            continue;
        }
        let is_animated = asset.any_time_varying(&["filePath", "fieldName", "fieldIndex"])?;
        let frames = prim.timeline().sample_times(is_animated).map(|time| grid_at(&asset, name, time));
        fields.push(Field { name: name.into(), frames: frames.collect::<Result<_, _>>()? });
    }
    let color = prim.array("primvars:displayColor", 0.0, DVec3::from_array)?.pop();
    Ok(StageVolume {
        path: prim.path().as_str().into(),
        transform,
        fields: fields.into(),
        color: color.map(|color| color.as_vec3()).filter(|color| color.is_finite()),
        meters_per_unit,
    })
}
