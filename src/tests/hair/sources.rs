//! Hair from a shot's keys and from MaterialX.

use crate::asset::hair::Hair;
use crate::asset::{Input, Material};
use crate::compile::bsdf::compile_hair;
use crate::tests::stage_looks::open_files;
use glam::{Mat3, Vec3};

/// The material that some keys make of a sphere's, and the warnings of reading it.
fn material_of(keys: &str, files: &[(&str, &[u8])]) -> Result<(Material, String), String> {
    let text = format!(
        "place = [{{ asset = 'a' }}]\n[assets.a]\nbuiltin = 'sphere'\ntriangles = 20\nmaterials.'*' = {{ {keys} }}"
    );
    let (shot, warnings) = open_files(&[&[("shot.toml", text.as_bytes())], files].concat())?;
    Ok((shot.models[0].asset.materials[0].clone(), warnings))
}

/// A document whose one material has a hair BSDF with these inputs.
pub fn document(nodes: &str, inputs: &str) -> String {
    format!(
        "<materialx version='1.39'>{nodes}
        <chiang_hair_bsdf name='B' type='BSDF'>{inputs}</chiang_hair_bsdf>
        <surface name='S' type='surfaceshader'><input name='bsdf' type='BSDF' nodename='B'/></surface>
        <surfacematerial name='M' type='material'>
            <input name='surfaceshader' type='surfaceshader' nodename='S'/>
        </surfacematerial></materialx>"
    )
}

fn of_document(nodes: &str, inputs: &str) -> (Material, String) {
    material_of("materialx = 'a.mtlx'", &[("a.mtlx", document(nodes, inputs).as_bytes())]).unwrap()
}

/// All the numbers that kernels get of a hair material, with the logarithm of its colour.
fn numbers(material: &Material) -> Vec<f32> {
    let shaded = material.as_shaded();
    let hair = compile_hair(&shaded, Mat3::IDENTITY);
    assert_eq!(hair.is_used, 1);
    let color = shaded.base_color.truncate().map(f32::ln).to_array();
    [bytemuck::cast_slice(&hair.lobes), &color[..], &[hair.absorption_scale, shaded.ior]].concat()
}

#[track_caller]
fn assert_alike(found: &Material, expected: &Material) {
    let [found, expected] = [found, expected].map(numbers);
    let is_near = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-4 * b.abs().max(1.0);
    assert!(found.iter().zip(&expected).all(is_near), "{found:?} is not {expected:?}");
}

const AUBURN: Hair =
    Hair { melanin: 0.6, redness: 0.8, roughness: 0.2, azimuthal_roughness: 0.5, cuticle_angle: 3.6 };

#[test]
fn keys_make_a_material_hair() {
    let keys = "hair = { melanin = 0.6, redness = 0.8, roughness = 0.2, azimuthal_roughness = 0.5, cuticle_angle = 3.6 }";
    assert_alike(&material_of(keys, &[]).unwrap().0, &Material::hair("", Vec3::ONE, AUBURN));
    let (dyed, _) = material_of("base_color = [0.1, 0.5, 0.9], hair = { ior = 1.4 }", &[]).unwrap();
    assert_alike(
        &dyed,
        &Material { ior: 1.4, ..Material::hair("", Vec3::new(0.1, 0.5, 0.9), Hair::default()) },
    );
    for (keys, cause) in [("hair.cuticle_angle = 45", "within 20 degrees"), ("hair.ior = 0.5", "at least 1")]
    {
        assert!(material_of(keys, &[]).unwrap_err().contains(cause));
    }
}

#[test]
fn materialx_hair_is_the_same_as_that_of_the_keys() {
    let nodes = "<chiang_hair_roughness name='R' type='multioutput'>
            <input name='longitudinal' type='float' value='0.2'/><input name='azimuthal' type='float' value='0.5'/>
        </chiang_hair_roughness>
        <deon_hair_absorption_from_melanin name='Melanin' type='vector3'>
            <input name='melanin_concentration' type='float' value='0.6'/>
            <input name='melanin_redness' type='float' value='0.8'/>
        </deon_hair_absorption_from_melanin>
        <chiang_hair_absorption_from_color name='Color' type='vector3'>
            <input name='color' type='color3' value='0.7, 0.3, 0.1'/>
            <input name='azimuthal_roughness' type='float' value='0.5'/>
        </chiang_hair_absorption_from_color>";
    let roughnesses = ["R", "TT", "TRT"].map(|lobe| {
        format!("<input name='roughness_{lobe}' type='vector2' nodename='R' output='roughness_{lobe}'/>")
    });
    let with_absorption = |source: &str| {
        let absorption = format!("<input name='absorption_coefficient' type='vector3' nodename='{source}'/>");
        let angle = "<input name='cuticle_angle' type='float' value='0.52'/>";
        let (material, warnings) = of_document(nodes, &(roughnesses.concat() + &absorption + angle));
        assert_eq!(warnings, "");
        material
    };
    assert_alike(&with_absorption("Melanin"), &Material::hair("", Vec3::ONE, AUBURN));
    let by_color = Material::hair("", Vec3::new(0.7, 0.3, 0.1), Hair { melanin: 0.0, ..AUBURN });
    assert_alike(&with_absorption("Color"), &by_color);
}

#[test]
fn a_pattern_on_a_lobes_tint_is_named() {
    let inputs = "<input name='tint_R' type='color3' nodename='N'/><input name='tint_TT' type='color3' value='1, 0.5, 0'/>";
    let (material, warnings) = of_document("<noise3d name='N' type='color3'/>", inputs);
    assert!(warnings.ends_with("left out: what varies `tint_R` of a `chiang_hair_bsdf` node"), "{warnings}");
    assert_eq!(material.constant(Input::HairTintTt), Some(Vec3::new(1.0, 0.5, 0.0)));
}
