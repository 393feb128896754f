//! Transforms that a prim cannot have, or that lose their values, and skins that are inherited.

use super::{assert_heights, card, read};

const TRANSLATE: &str = "uniform token[] xformOpOrder = [\"xformOp:translate\"]\ndouble3 xformOp:translate";

#[test]
fn only_an_xformable_prim_has_a_transform() {
    for (type_name, height) in [("Xform", 2.0), ("Scope", 0.0), ("", 0.0)] {
        let (scene, warnings) =
            read(&format!("def {type_name} \"G\" {{\n{TRANSLATE} = (0, 0, 2)\n{}\n}}", card("")), "");
        assert_heights(&scene, [height; 4]);
        assert_eq!(warnings.contains("not Xformable"), height == 0.0);
    }
}

#[test]
fn an_operation_is_held_up_to_a_blocked_sample_and_is_the_identity_after_it() {
    let samples = format!("{TRANSLATE}.timeSamples = {{ 1: (0, 0, 2), 9: None, 19: (0, 0, 5) }}");
    assert_heights(&read(&card(&samples), "").0, [2.0, 2.0, 0.0, 5.0]);
}

#[test]
fn a_mesh_inherits_its_influences_and_its_bind_transform() {
    let identity = "[((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]";
    let prims = format!(
        r#"def SkelRoot "Root" (prepend apiSchemas = ["SkelBindingAPI"]) {{
            rel skel:skeleton = </Root/Bones>
            rel skel:animationSource = </Root/Lift>
            int[] primvars:skel:jointIndices = [0]
            float[] primvars:skel:jointWeights = [1]
            matrix4d primvars:skel:geomBindTransform = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 10, 1))
            def Skeleton "Bones" {{
                uniform token[] joints = ["a"]
                uniform matrix4d[] bindTransforms = {identity}
                uniform matrix4d[] restTransforms = {identity}
            }}
            def SkelAnimation "Lift" {{
                uniform token[] joints = ["a"]
                float3[] translations.timeSamples = {{ 1: [(0, 0, 0)], 25: [(0, 0, 4)] }}
            }}
            {}
        }}"#,
        card("")
    );
    assert_heights(&read(&prims, "").0, [10.0, 11.0, 12.0, 13.0]);
}
