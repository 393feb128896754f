//! Parses values: scalars, arrays, array edits, time samples and dictionaries.

use super::scanner::Scanner;
use super::value_type::{Scalar, ValueType};
use crate::error::ensure;
use crate::import::usd_core::sdf::{
    Array, ArrayEdit, Components, Dictionary, EditOp, Element, Samples, Token, Value,
};
use openusd::gf::f16;
use std::rc::Rc;

/// The type that a value is declared with.
pub struct Declared {
    /// As it is written, with any `[]`.
    pub name: Token,
    /// `None` if it is not one of USD's.
    element: Option<ValueType>,
}

impl Declared {
    pub fn parse(scanner: &mut Scanner) -> Result<Self, String> {
        let word = scanner.word("a type")?;
        let name = if scanner.eat(b'[') {
            scanner.expect(b']')?;
            scanner.token(&format!("{word}[]"))
        } else {
            scanner.token(word)
        };
        Ok(Self { name, element: ValueType::named(word) })
    }

    pub fn value(&self, scanner: &mut Scanner) -> Result<Value, String> {
        if scanner.eat_word("None") {
            return Ok(Value::Block);
        }
        if scanner.eat_word("AnimationBlock") {
            return Ok(Value::AnimationBlock);
        }
        // OpenUSD keeps the text of a value whose type it does not know, and gives it to no schema.
        let Some(element_type) = self.element else { return untyped(scanner).map(|_| Value::Opaque) };

        let mut array = ArrayBuilder::new(element_type);
        let is_scalar = !self.name.ends_with("[]");
        if is_scalar {
            array.add_element(scanner)?;
        } else if scanner.eat_word("edit") {
            return array_edit(scanner, array);
        } else {
            scanner.list(b"[,]", |scanner| array.add_element(scanner))?;
        }
        Ok(Value::Array(Array { is_scalar, ..array.finish() }))
    }

    /// Samples between braces, or `None` if there are none. Of two at one time, the later counts.
    pub fn samples(&self, scanner: &mut Scanner) -> Result<Option<Samples>, String> {
        let mut samples: Vec<(f64, Value)> = Vec::new();
        scanner.list(b"{,}", |scanner| {
            let code = scanner.number()?;
            scanner.expect(b':')?;
            samples.push((code, self.value(scanner)?));
            Ok(())
        })?;
        samples.retain(|(code, _)| code.is_finite());
        samples.reverse();
        samples.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        samples.dedup_by_key(|(code, _)| *code);

        let (codes, values): (Vec<f64>, Vec<Value>) = samples.into_iter().unzip();
        Ok((!codes.is_empty()).then(|| Samples {
            codes: Rc::new(codes),
            has_edits: values.iter().any(|value| matches!(value, Value::ArrayEdit(_))),
            read: Box::new(move |index| Ok(values[index].clone())),
        }))
    }
}

/// Collects elements of one type.
struct ArrayBuilder {
    element_type: ValueType,
    components: Components,
}

impl ArrayBuilder {
    fn new(element_type: ValueType) -> Self {
        let components = match element_type.scalar {
            Scalar::Bool | Scalar::Integer => Components::Integers(Vec::new()),
            Scalar::Half | Scalar::Float => Components::Floats(Vec::new()),
            Scalar::Double => Components::Doubles(Vec::new()),
            Scalar::Text => Components::Texts(Vec::new()),
        };
        Self { element_type, components }
    }

    fn add_element(&mut self, scanner: &mut Scanner) -> Result<(), String> {
        let start = self.components.len();
        self.add_components(scanner)?;
        let count = self.components.len() - start;
        let width = self.element_type.width;
        ensure!(count == width, "a value has {count} components where its type has {width}");
        Ok(())
    }

    /// Adds one component, or all those of a tuple.
    fn add_components(&mut self, scanner: &mut Scanner) -> Result<(), String> {
        if scanner.peek() == Some(b'(') {
            return scanner.list(b"(,)", |scanner| self.add_components(scanner));
        }
        match (&mut self.components, self.element_type.scalar) {
            (Components::Integers(list), Scalar::Bool) => list.push(boolean(scanner)?.into()),
            (Components::Integers(list), _) => list.push(integer(scanner)?),
            (Components::Floats(list), Scalar::Half) => {
                list.push(f16::from_f32(real(scanner)? as f32).to_f32())
            }
            (Components::Floats(list), _) => list.push(real(scanner)? as f32),
            (Components::Doubles(list), _) => list.push(real(scanner)?),
            (Components::Texts(list), _) => list.push(text(scanner)?),
        }
        Ok(())
    }

    fn finish(self) -> Array {
        Array { role: self.element_type.role, ..Array::new(self.components, self.element_type.width) }
    }
}

/// An integer. A real number loses its fraction, and one above the signed range wraps around.
pub fn integer(scanner: &mut Scanner) -> Result<i64, String> {
    match scanner.try_number::<i128>() {
        Some(integer) => Ok(integer as i64),
        None => Ok(real(scanner)? as i64),
    }
}

/// A number. `inf`, `-inf` and `nan` may be in quotes.
fn real(scanner: &mut Scanner) -> Result<f64, String> {
    if let Some(number) = scanner.try_number() {
        return Ok(number);
    }
    if !scanner.is_at_string() {
        return Err(scanner.unexpected("a number"));
    }
    let text = scanner.string()?;
    text.parse().map_err(|_| format!("expected a number, but found \"{text}\""))
}

pub fn boolean(scanner: &mut Scanner) -> Result<bool, String> {
    if let Some(number) = scanner.try_number::<f64>() {
        return Ok(number != 0.0);
    }
    match text(scanner)?.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        other => Err(format!("expected `true` or `false`, but found `{other}`")),
    }
}

/// A string, an asset path or a bare word. Any of them may stand for any type of text.
fn text(scanner: &mut Scanner) -> Result<Token, String> {
    match scanner.peek() {
        Some(b'@') => scanner.asset_path(),
        Some(b'"' | b'\'') => scanner.string(),
        _ => scanner.word("a string in quotes").map(|word| scanner.token(word)),
    }
}

/// The steps of an array edit, between square brackets. `literals` is empty.
fn array_edit(scanner: &mut Scanner, mut literals: ArrayBuilder) -> Result<Value, String> {
    let mut ops = Vec::new();
    scanner.list(b"[;]", |scanner| edit_op(scanner, &mut literals).map(|op| ops.push(op)))?;
    Ok(Value::ArrayEdit(Rc::new(ArrayEdit { literals: literals.finish(), ops })))
}

fn edit_op(scanner: &mut Scanner, literals: &mut ArrayBuilder) -> Result<EditOp, String> {
    let index = |scanner: &mut Scanner| {
        scanner.expect(b'[')?;
        let index = scanner.number()?;
        scanner.expect(b']').map(|()| index)
    };
    let next_literal = (literals.components.len() / literals.element_type.width) as i64;
    let mut element = |scanner: &mut Scanner| match scanner.peek() {
        Some(b'[') => index(scanner).map(Element::At),
        _ => literals.add_element(scanner).map(|()| Element::Literal(next_literal)),
    };

    Ok(match scanner.word("a step of an array edit")? {
        "write" => {
            let element = element(scanner)?;
            scanner.expect_word("to")?;
            EditOp::Write(element, index(scanner)?)
        }
        "insert" => {
            let element = element(scanner)?;
            scanner.expect_word("at")?;
            EditOp::Insert(element, Some(index(scanner)?))
        }
        "prepend" => EditOp::Insert(element(scanner)?, Some(0)),
        "append" => EditOp::Insert(element(scanner)?, None),
        "erase" => EditOp::Erase(index(scanner)?),
        "maxsize" => EditOp::Resize { min: 0, max: scanner.number()?, fill: None },
        step @ ("minsize" | "resize") => {
            let min = scanner.number()?;
            let mut fill = None;
            if scanner.eat_word("fill") {
                literals.add_element(scanner)?;
                fill = Some(next_literal);
            }
            EditOp::Resize { min, max: if step == "resize" { min } else { i64::MAX }, fill }
        }
        other => return Err(format!("`{other}` is not a step of an array edit")),
    })
}

/// A dictionary, whose entries each declare their type.
pub fn dictionary(scanner: &mut Scanner) -> Result<Value, String> {
    let mut entries = Dictionary::new();
    scanner.list(b"{;}", |scanner| {
        // The old substitutions of prefixes are pairs of strings.
        if scanner.is_at_string() {
            scanner.string()?;
            scanner.expect(b':')?;
            scanner.string()?;
            scanner.eat(b',');
            return Ok(());
        }
        let declared = Declared::parse(scanner)?;
        let key = text(scanner)?;
        scanner.expect(b'=')?;
        let value =
            if &*declared.name == "dictionary" { dictionary(scanner)? } else { declared.value(scanner)? };
        entries.insert(key, value);
        Ok(())
    })?;
    Ok(Value::Dictionary(Rc::new(entries)))
}

/// The value of metadata, which declares no type. Lists and tuples become one array of numbers, or else of text.
pub fn untyped(scanner: &mut Scanner) -> Result<Value, String> {
    if scanner.eat_word("None") {
        return Ok(Value::Block);
    }
    if scanner.peek() == Some(b'{') {
        return dictionary(scanner);
    }
    let mut numbers = Vec::new();
    let mut texts = Vec::new();
    untyped_components(scanner, &mut numbers, &mut texts)?;
    Ok(if numbers.is_empty() {
        Value::from_texts(texts)
    } else {
        Value::Array(Array::new(Components::Doubles(numbers), 1))
    })
}

fn untyped_components(
    scanner: &mut Scanner,
    numbers: &mut Vec<f64>,
    texts: &mut Vec<Token>,
) -> Result<(), String> {
    match scanner.peek() {
        Some(b'[') => scanner.list(b"[,]", |scanner| untyped_components(scanner, numbers, texts))?,
        Some(b'(') => scanner.list(b"(,)", |scanner| untyped_components(scanner, numbers, texts))?,
        Some(b'{') => drop(dictionary(scanner)?),
        Some(b'<') => texts.push(scanner.path()?.into()),
        _ => match scanner.try_number() {
            Some(number) => numbers.push(number),
            None => texts.push(text(scanner)?),
        },
    }
    Ok(())
}
