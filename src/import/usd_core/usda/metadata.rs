//! Parses the metadata of layers, prims and properties, which includes the composition arcs.

use super::scanner::Scanner;
use super::values;
use crate::import::usd_core::sdf::{Fields, LayerOffset, ListEdit, ListOp, Reference, Token, Value};
use openusd::sdf::Path;
use std::rc::Rc;

/// Parses metadata between parentheses, if there is any. Paths in it may be relative to `prim`.
pub fn parse(scanner: &mut Scanner, prim: &Path, fields: &mut Fields) -> Result<(), String> {
    if scanner.peek() != Some(b'(') {
        return Ok(());
    }
    scanner.list(b"(;)", |scanner| {
        // A bare string is a comment.
        if scanner.is_at_string() { scanner.string().map(drop) } else { field(scanner, prim, fields) }
    })
}

/// The word before a list, which says how it edits weaker ones.
pub fn list_edit(scanner: &mut Scanner) -> ListEdit {
    let word = scanner.peek_word();
    let edit = match word {
        "delete" => ListEdit::Delete,
        "add" => ListEdit::Add,
        "prepend" => ListEdit::Prepend,
        "append" => ListEdit::Append,
        "reorder" => ListEdit::Reorder,
        _ => return ListEdit::Explicit,
    };
    scanner.eat_word(word);
    edit
}

/// The value of a list field once one more edit is set in it, as `Value::$variant`.
macro_rules! with_edit {
    ($variant:ident, $field:expr, $edit:expr, $items:expr) => {{
        let mut list = match $field {
            Some(Value::$variant(list)) => ListOp::clone(list),
            _ => ListOp::default(),
        };
        list.set($edit, $items);
        Value::$variant(Rc::new(list))
    }};
}

fn field(scanner: &mut Scanner, prim: &Path, fields: &mut Fields) -> Result<(), String> {
    let edit = list_edit(scanner);
    let key = match scanner.word("the name of metadata, or `)`")? {
        "inherits" => "inheritPaths",
        "variantSets" => "variantSetNames",
        "variants" => "variantSelection",
        "relocates" if prim.is_abs_root() => "layerRelocates",
        other => other,
    };
    scanner.expect(b'=')?;

    let value = match key {
        "inheritPaths" | "specializes" => return path_list(scanner, prim, key, edit, fields),
        "references" | "payload" | "subLayers" => {
            with_edit!(
                ReferenceList,
                fields.get(key),
                edit,
                scanner.items(|scanner| reference(scanner, prim))?
            )
        }
        "variantSetNames" | "apiSchemas" | "clipSets" => {
            with_edit!(TokenList, fields.get(key), edit, scanner.items(Scanner::string)?)
        }
        "inactiveIds" => with_edit!(IntegerList, fields.get(key), edit, scanner.items(values::integer)?),
        "relocates" | "layerRelocates" => relocates(scanner, prim)?,
        "active" | "instanceable" => Value::from_number(values::boolean(scanner)?.into()),
        "symmetryFunction" if scanner.is_at_line_end() => return Ok(()),
        _ => values::untyped(scanner)?,
    };
    fields.set(scanner.token(key), value);
    Ok(())
}

/// Parses a list of paths, and sets it as one edit of the field `key`.
pub fn path_list(
    scanner: &mut Scanner,
    prim: &Path,
    key: &str,
    edit: ListEdit,
    fields: &mut Fields,
) -> Result<(), String> {
    let paths = scanner.items(|scanner| absolute_path(scanner, prim))?;
    let value = with_edit!(PathList, fields.get(key), edit, paths);
    fields.set(scanner.token(key), value);
    Ok(())
}

/// A path that may be written relative to `prim`. An empty one stays so.
fn absolute_path(scanner: &mut Scanner, prim: &Path) -> Result<Path, String> {
    let path = Path::from(scanner.path()?);
    Ok(if path.is_empty() || path.is_abs() { path } else { prim.make_absolute(&path) })
}

fn reference(scanner: &mut Scanner, prim: &Path) -> Result<Reference, String> {
    let is_internal = scanner.peek() == Some(b'<');
    let asset = if is_internal { Token::default() } else { scanner.asset_path()? };
    let target = if scanner.peek() == Some(b'<') { absolute_path(scanner, prim)? } else { Path::default() };

    let mut parameters = Fields::default();
    parse(scanner, prim, &mut parameters)?;
    let number = |key| parameters.get(key).and_then(Value::number);
    let offset =
        LayerOffset { offset: number("offset").unwrap_or(0.0), scale: number("scale").unwrap_or(1.0) };
    Ok(Reference { asset, prim: target, offset })
}

fn relocates(scanner: &mut Scanner, prim: &Path) -> Result<Value, String> {
    let mut pairs = Vec::new();
    scanner.list(b"{,}", |scanner| {
        let source = absolute_path(scanner, prim)?;
        scanner.expect(b':')?;
        pairs.push((source, absolute_path(scanner, prim)?));
        Ok(())
    })?;
    Ok(Value::Relocates(Rc::new(pairs)))
}
