//! The syntax that OBJ, MTL and OFF share: a statement on each line, words between spaces, and comments after `#`.

use crate::error::ensure;
use crate::files;

/// Calls `visit` with each statement's keyword and its arguments, and puts the line's number before any error.
/// A backslash at the end of a line joins the next one to it.
pub fn for_each_statement(
    bytes: &[u8],
    mut visit: impl FnMut(&str, &str) -> Result<(), String>,
) -> Result<(), String> {
    let text = files::text(bytes);
    // A carriage return alone also ends a line.
    let lines = text.lines().flat_map(|line| line.split('\r'));
    let mut statement = String::new();
    // The blank line ends a last statement that asks to be continued.
    for (line, number) in lines.chain([""]).zip(1_u64..) {
        let line = line.trim();
        if let Some(continued) = line.strip_suffix('\\')
            && !line.starts_with('#')
        {
            statement.extend([continued, " "]);
            continue;
        }
        statement.push_str(line);
        let (keyword, arguments) = statement.split_once(char::is_whitespace).unwrap_or((&statement, ""));
        if !keyword.is_empty() && !keyword.starts_with('#') {
            visit(keyword, arguments.trim()).map_err(|cause| format!("line {number}: {cause}"))?;
        }
        statement.clear();
    }
    Ok(())
}

/// The words before any comment.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split('#').next().unwrap_or_default().split_whitespace()
}

/// The first `N` words as numbers, and how many there were. It needs `least` of them, and the rest may be left
/// out, which makes them zero.
pub fn numbers_up_to<const N: usize>(text: &str, least: usize) -> Result<([f32; N], usize), String> {
    let mut values = [0.0; N];
    let mut count = 0;
    for (value, word) in values.iter_mut().zip(words(text)) {
        *value = word.parse().map_err(|_| format!("`{word}` is not a number"))?;
        count += 1;
    }
    ensure!(count >= least, "it has {count} numbers where {least} are needed");
    Ok((values, count))
}

/// The first `N` words as numbers, all of which must be there.
pub fn numbers<const N: usize>(text: &str) -> Result<[f32; N], String> {
    let (values, _) = numbers_up_to(text, N)?;
    Ok(values)
}
