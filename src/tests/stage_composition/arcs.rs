//! References, classes, instances and relocates, and what becomes of arcs that lead nowhere.

use super::*;

#[test]
fn an_instance_within_an_instance_may_refer_to_a_prim_below_a_root() {
    let leaf = |x| {
        format!(
            "def Xform \"Leaf{x}\" (instanceable = true; references = </Tree/Parts/Leaf>) {{ {} }}",
            moved(x)
        )
    };
    let tree = format!(
        "def Xform \"Tree\" {{ class \"Parts\" {{ def Xform \"Leaf\" {{ {TRIANGLE} }} }} {} {} }}",
        leaf(1),
        leaf(2)
    );
    let placed = |x| {
        format!(
            "def Xform \"Tree{x}\" (instanceable = true; references = @tree.usda@</Tree>) {{ {} }}",
            moved(x)
        )
    };
    let shot = shot_of_layers(&[("a.usda", &(placed(10) + &placed(20))), ("tree.usda", &tree)], "").unwrap();
    assert_eq!(triangle_places(&shot), [11, 12, 21, 22]);
    assert_eq!(shot.models.len(), 1);
}

#[test]
fn arcs_are_as_strong_as_their_kinds_and_classes_stay_live_across_references() {
    let opened = Opened::layers(&[
        (
            "a.usda",
            r#"class "Inherited" { double a = 1 }
            class "Specialized" { double c = 1; double d = 1; double e = 1 }
            def "A" (references = @b.usda@</B>; payload = </Loaded>) {}
            over "Loaded" { double b = 1; double c = 3; double d = 3 }"#,
        ),
        (
            "b.usda",
            r#"class "Specialized" { double e = 2; double f = 2 }
            def "B" (inherits = </Inherited>; specializes = </Specialized>) { double a = 2; double b = 2; double c = 2 }"#,
        ),
    ]);
    let values = ["a", "b", "c", "d", "e", "f"].map(|name| opened.numbers(&format!("/A.{name}"), 0.0));
    assert_eq!(values.concat(), [1.0, 2.0, 2.0, 3.0, 1.0, 2.0]);
}

#[test]
fn a_relocated_prim_has_the_opinions_of_both_its_paths() {
    let opened = Opened::layers(&[
        (
            "a.usda",
            r#"(relocates = { </A/Rig/Hand>: </A/Hand> })
            def "A" (references = @b.usda@</B>) { over "Hand" { double y = 2 } }"#,
        ),
        ("b.usda", r#"def "B" { def "Rig" { def "Hand" { double x = 1 } } }"#),
    ]);
    assert_eq!([opened.numbers("/A/Hand.x", 0.0), opened.numbers("/A/Hand.y", 0.0)], [[1.0], [2.0]]);
    assert!(opened.stage.prim_at(&"/A/Rig/Hand".into()).is_none());
}

#[test]
fn variables_choose_a_layer() {
    let opened = Opened::layers(&[
        (
            "a.usda",
            "(expressionVariables = { string SHOT = \"b\" })\ndef \"A\" (references = @`\"${SHOT}.usda\"`@</B>) {}",
        ),
        ("b.usda", "def \"B\" { double x = 1 }"),
    ]);
    assert_eq!(opened.numbers("/A.x", 0.0), [1.0]);
}

#[test]
fn a_missing_layer_matters_only_to_a_prim_that_is_drawn() {
    let stage = |head: &str, metadata: &str| {
        let text = format!("{head} \"Lost\" (references = @gone.usda@; {metadata}) {{}}\n{TRIANGLE}");
        shot_of_layers(&[("a.usda", &text)], "")
    };
    assert_eq!(triangle_places(&stage("def", "active = false").unwrap()), [0]);
    assert_eq!(triangle_places(&stage("class", "").unwrap()), [0]);
    let error = stage("def", "").err().unwrap();
    assert!(error.contains("/Lost: its reference to") && error.contains("gone.usda"), "{error}");
}

#[test]
fn a_reference_to_a_renamed_prim_is_named_in_a_warning() {
    let opened = Opened::layers(&[
        ("a.usda", "def \"A\" (references = @b.usda@</Old>) { double x = 1 }"),
        ("b.usda", "def \"New\" {}"),
    ]);
    assert_eq!(opened.numbers("/A.x", 0.0), [1.0]);
    let warning = opened.left_out();
    assert!(
        warning.starts_with("the reference to /Old, which is not in") && warning.ends_with("b.usda"),
        "{warning}"
    );
}

#[test]
fn references_that_double_at_each_level_are_refused() {
    let level = |level: usize| {
        format!("over \"L{level}\" (references = [</L{0}>, </L{0}> (offset = 1)]) {{}}\n", level + 1)
    };
    let text: String = (0..40).map(level).collect();
    let error = shot_of_layers(&[("a.usda", &text)], "").err().unwrap();
    assert!(error.contains("/L0: it is composed from over 65535 sites"), "{error}");
}
