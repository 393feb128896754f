//! Expression variables, which asset paths and variant selections between backticks can use.

use crate::import::usd_core::sdf::{Array, Components, Layer, Role, Token, Value};
use openusd::sdf::{self, expr};
use std::collections::{BTreeMap, HashMap};
use std::fmt;

#[derive(Default)]
pub struct Variables(HashMap<String, sdf::Value>);

impl Variables {
    /// These variables, and those of a layer that they do not override.
    pub fn over(&self, layer: &Layer) -> Self {
        let own =
            layer.root.fields.get("expressionVariables").and_then(Value::dictionary).into_iter().flatten();
        let mut variables: HashMap<_, _> =
            own.filter_map(|(name, value)| Some((name.to_string(), for_expressions(value)?))).collect();
        variables.extend(self.0.clone());
        Self(variables)
    }

    /// What a text stands for, which is itself unless it is an expression. `None` if the expression gives nothing.
    pub fn evaluate(&self, text: &Token) -> Result<Option<Token>, String> {
        if !expr::is_expression(text) {
            return Ok(Some(text.clone()));
        }
        let evaluation = expr::evaluate_string(text, &self.0);
        match evaluation.errors.first() {
            Some(cause) => Err(format!("the expression {text} fails: {cause}")),
            None => Ok(evaluation.value.filter(|value| !value.is_empty()).map(Token::from)),
        }
    }
}

/// Equal variables have equal text.
impl fmt::Display for Variables {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?}", BTreeMap::from_iter(&self.0))
    }
}

/// A value as expressions take it, if they can.
fn for_expressions(value: &Value) -> Option<sdf::Value> {
    let Value::Array(Array { components, role, is_scalar, .. }) = value else { return None };
    Some(match (&**components, role, is_scalar) {
        (Components::Texts(texts), _, true) => sdf::Value::String(texts.first()?.to_string()),
        (Components::Texts(texts), _, false) => {
            sdf::Value::StringVec(texts.iter().map(ToString::to_string).collect())
        }
        (Components::Integers(flags), Role::Boolean, true) => sdf::Value::Bool(*flags.first()? != 0),
        (Components::Integers(flags), Role::Boolean, false) => {
            sdf::Value::BoolVec(flags.iter().map(|&flag| flag != 0).collect())
        }
        (Components::Integers(integers), _, true) => sdf::Value::Int64(*integers.first()?),
        (Components::Integers(integers), _, false) => sdf::Value::Int64Vec(integers.clone()),
        _ => return None,
    })
}
