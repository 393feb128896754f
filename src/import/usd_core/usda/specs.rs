//! Parses prims, their variant sets and their properties.

use super::scanner::Scanner;
use super::values::Declared;
use super::{metadata, spline};
use crate::error::ensure;
use crate::import::usd_core::child_path;
use crate::import::usd_core::sdf::{Lazy, ListEdit, PrimSpec, PropertySpec, Specifier, Value};
use openusd::sdf::Path;
use std::rc::Rc;

/// Parses a whole layer.
pub fn pseudo_root(scanner: &mut Scanner) -> Result<PrimSpec, String> {
    let path = Path::abs_root();
    let mut root = PrimSpec::default();
    metadata::parse(scanner, &path, &mut root.fields)?;
    while scanner.peek().is_some() {
        if !matches!(scanner.peek_word(), "def" | "over" | "class" | "reorder") {
            return Err(scanner.unexpected("`def`, `over` or `class`"));
        }
        statement(scanner, &path, &mut root)?;
        scanner.eat(b';');
    }
    Ok(root)
}

/// The metadata and the contents of a prim or a variant. `path` has no variant selections.
fn body(scanner: &mut Scanner, path: &Path, mut prim: PrimSpec) -> Result<Rc<PrimSpec>, String> {
    metadata::parse(scanner, path, &mut prim.fields)?;
    scanner.list(b"{;}", |scanner| statement(scanner, path, &mut prim))?;
    prim.properties.shrink_to_fit();
    Ok(Rc::new(prim))
}

fn statement(scanner: &mut Scanner, path: &Path, prim: &mut PrimSpec) -> Result<(), String> {
    for (word, specifier) in [("def", Specifier::Def), ("over", Specifier::Over), ("class", Specifier::Class)]
    {
        if scanner.eat_word(word) {
            return child(scanner, specifier, path, prim);
        }
    }
    if scanner.eat_word("variantSet") {
        return variant_set(scanner, path, prim);
    }

    let edit = metadata::list_edit(scanner);
    if edit == ListEdit::Reorder {
        for (word, key) in
            [("nameChildren", "primOrder"), ("rootPrims", "primOrder"), ("properties", "propertyOrder")]
        {
            if scanner.eat_word(word) {
                scanner.expect(b'=')?;
                prim.fields.set(key, Value::from_texts(scanner.items(Scanner::string)?));
                return Ok(());
            }
        }
    }
    if scanner.peek_word().is_empty() {
        return Err(scanner.unexpected("a property, a prim or `}`"));
    }
    property(scanner, edit, path, prim)
}

fn child(
    scanner: &mut Scanner,
    specifier: Specifier,
    path: &Path,
    parent: &mut PrimSpec,
) -> Result<(), String> {
    let mut prim = PrimSpec { specifier, ..PrimSpec::default() };
    if !scanner.is_at_string() {
        let mut type_name = scanner.word("a prim's type or name")?.to_string();
        while scanner.eat(b'.') {
            type_name = format!("{type_name}.{}", scanner.word("the rest of a type's name")?);
        }
        prim.fields.set(scanner.token("typeName"), Value::from_text(scanner.token(&type_name)));
    }

    let name = scanner.string()?;
    let is_name_part = |letter: char| letter.is_alphanumeric() || letter == '_' || !letter.is_ascii();
    ensure!(!name.is_empty() && name.chars().all(is_name_part), "\"{name}\" cannot be the name of a prim");
    ensure!(!parent.children.contains_key(&name), "{path} has two prims named \"{name}\"");
    let prim = body(scanner, &child_path(path, &name), prim)?;
    parent.children.insert(name, prim);
    Ok(())
}

fn variant_set(scanner: &mut Scanner, path: &Path, prim: &mut PrimSpec) -> Result<(), String> {
    let variants = prim.variant_sets.entry(scanner.string()?).or_default();
    scanner.expect(b'=')?;
    scanner.list(b"{;}", |scanner| {
        let name = scanner.string()?;
        variants.insert(name, body(scanner, path, PrimSpec::default())?);
        Ok(())
    })
}

/// One statement on a property. Its default, its samples and its connections each have their own.
fn property(scanner: &mut Scanner, edit: ListEdit, path: &Path, prim: &mut PrimSpec) -> Result<(), String> {
    for qualifier in ["custom", "uniform", "config", "varying"] {
        scanner.eat_word(qualifier);
    }
    let declared = if scanner.eat_word("rel") { None } else { Some(Declared::parse(scanner)?) };
    let name = scanner.word("a property's name")?;
    let spec = prim.properties.entry(scanner.token(name)).or_default();
    let spec = Rc::get_mut(spec).expect("a spec is not shared until its layer is whole");
    match declared {
        Some(declared) => attribute(scanner, &declared, edit, path, spec)?,
        None => relationship(scanner, edit, path, spec)?,
    }
    metadata::parse(scanner, path, &mut spec.fields)
}

fn attribute(
    scanner: &mut Scanner,
    declared: &Declared,
    edit: ListEdit,
    path: &Path,
    spec: &mut PropertySpec,
) -> Result<(), String> {
    if spec.fields.get("typeName").is_none() {
        spec.fields.set(scanner.token("typeName"), Value::from_text(declared.name.clone()));
    }
    if scanner.eat(b'=') {
        spec.default = Some(Lazy::Ready(declared.value(scanner)?));
    } else if scanner.eat(b'.') {
        let part = scanner.word("`timeSamples`, `connect` or `spline`")?;
        scanner.expect(b'=')?;
        match part {
            "timeSamples" => spec.samples = declared.samples(scanner)?,
            "spline" => spec.spline = Some(spline::parse(scanner)?),
            "connect" => metadata::path_list(scanner, path, "connectionPaths", edit, &mut spec.fields)?,
            other => return Err(format!("an attribute has no `.{other}`")),
        }
    }
    Ok(())
}

fn relationship(
    scanner: &mut Scanner,
    edit: ListEdit,
    path: &Path,
    spec: &mut PropertySpec,
) -> Result<(), String> {
    spec.is_relationship = true;
    if scanner.eat(b'=') {
        metadata::path_list(scanner, path, "targetPaths", edit, &mut spec.fields)?;
    } else if scanner.eat(b'.') {
        // A relationship's default and its samples are relics, which OpenUSD parses and never reads.
        scanner.word("`default` or `timeSamples`")?;
        scanner.expect(b'=')?;
        if scanner.peek() == Some(b'<') {
            return scanner.path().map(drop);
        }
        scanner.list(b"{,}", |scanner| {
            scanner.number::<f64>()?;
            scanner.expect(b':')?;
            scanner.items(Scanner::path).map(drop)
        })?;
    } else if scanner.peek() == Some(b'[') {
        scanner.items(Scanner::path)?;
    }
    Ok(())
}
