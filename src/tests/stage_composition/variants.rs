//! The variants that a shot's edits choose.

use super::*;

/// Two instances of a tree, at 10 and 20. Its crown is 1 further in summer, which it selects, and 2 in autumn.
fn forest(edits: &str) -> Result<Scene, String> {
    let tree = format!(
        r#"def Xform "Tree" {{
            def Xform "Crown" (variantSets = "season"; variants = {{ string season = "summer" }}) {{
                variantSet "season" = {{ "summer" {{ {} }} "autumn" {{ {} }} }}
                {TRIANGLE}
            }}
        }}"#,
        moved(1),
        moved(2)
    );
    let placed = |name, x| {
        format!(
            "def Xform \"{name}\" (instanceable = true; references = @tree.usda@</Tree>) {{ {} }}",
            moved(x)
        )
    };
    let forest = format!("def \"Forest\" {{ {} {} }}", placed("Oak", 10), placed("Elm", 20));
    shot_of_layers(&[("a.usda", &forest), ("tree.usda", &tree)], edits)
}

fn edit(path: &str, choice: &str) -> String {
    format!("[[stage.edit]]\npath = '{path}'\nvariants.{choice}\n")
}

#[test]
fn a_choice_holds_at_and_under_its_path_even_within_one_instance() {
    let autumn = |path| triangle_places(&forest(&edit(path, "season = 'autumn'")).unwrap());
    assert_eq!(triangle_places(&forest("").unwrap()), [11, 21]);
    assert_eq!(autumn("/Forest"), [12, 22]);
    assert_eq!(autumn("/Forest/Elm"), [11, 22]);
    assert_eq!(autumn("/Forest/Oak/Crown"), [12, 21]);
    assert_eq!(autumn("*/?l*/Crown"), [11, 22]);
}

#[test]
fn a_later_choice_wins() {
    let edits = edit("/", "season = 'autumn'") + &edit("/Forest/Oak", "season = 'summer'");
    assert_eq!(triangle_places(&forest(&edits).unwrap()), [11, 22]);
}

#[test]
fn a_choice_that_nothing_takes_is_refused_with_what_there_is() {
    for (path, choice, message) in [
        (
            "/Forest",
            "season = 'fall'",
            "`season` of /Forest/Oak/Crown has no `fall`; it has `autumn`, `summer`",
        ),
        ("/Forest", "size = 'large'", "no prim at or under /Forest has a variant set named `size`"),
        ("/Forest/O", "season = 'autumn'", "no prim at or under /Forest/O has"),
    ] {
        let error = forest(&edit(path, choice)).err().unwrap();
        assert!(error.contains(message), "{error}");
    }
}
