//! Reads the words, numbers, strings and paths of a text layer, and skips the spaces and comments between them.

use crate::error::ensure;
use crate::import::stage::MAX_DEPTH;
use crate::import::usd_core::sdf::Token;
use rustc_hash::FxHashSet;

/// An error quotes this many characters of what it found.
const QUOTED_LENGTH: usize = 24;

/// How deeply lists may nest. Metadata and values add their brackets to those of the prims.
const MAX_NESTING: usize = 2 * MAX_DEPTH;

/// A place in a text. After an error, it is where that was found.
pub struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
    nesting: usize,
    /// Every name so far, so that equal ones share their memory.
    tokens: FxHashSet<Token>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text, nesting: 0, tokens: FxHashSet::default() }
    }

    pub fn line(&self) -> usize {
        1 + self.text[..self.text.len() - self.rest.len()].matches('\n').count()
    }

    pub fn token(&mut self, text: &str) -> Token {
        if let Some(token) = self.tokens.get(text) {
            return token.clone();
        }
        let token = Token::from(text);
        self.tokens.insert(token.clone());
        token
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, is_part: impl Fn(u8) -> bool) -> &'a str {
        let length = self.rest.bytes().position(|byte| !is_part(byte)).unwrap_or(self.rest.len());
        self.take(length)
    }

    /// The next byte that is not in a space or a comment.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.rest.as_bytes() {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => self.take_while(|byte| byte.is_ascii_whitespace()),
                [b'#', ..] | [b'/', b'/', ..] => self.take_while(|byte| byte != b'\n' && byte != b'\r'),
                [b'/', b'*', ..] => {
                    self.take(self.rest[2..].find("*/").map_or(self.rest.len(), |end| end + 4))
                }
                other => return other.first().copied(),
            };
        }
    }

    /// Whether nothing more is on this line.
    pub fn is_at_line_end(&self) -> bool {
        self.rest.trim_start_matches([' ', '\t']).starts_with(['\r', '\n', '#'])
    }

    /// The error for finding something other than `wanted`.
    pub fn unexpected(&mut self, wanted: &str) -> String {
        if self.peek().is_none() {
            return format!("expected {wanted}, but the file ends");
        }
        let found: String =
            self.rest.chars().take_while(|letter| !letter.is_control()).take(QUOTED_LENGTH).collect();
        format!("expected {wanted}, but found `{found}`")
    }

    /// Consumes a punctuation mark if it is next.
    pub fn eat(&mut self, mark: u8) -> bool {
        let is_next = self.peek() == Some(mark);
        if is_next {
            self.take(1);
        }
        is_next
    }

    pub fn expect(&mut self, mark: u8) -> Result<(), String> {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", char::from(mark)))) }
    }

    /// The identifier that is next, with its namespaces. It is empty if there is none.
    pub fn peek_word(&mut self) -> &'a str {
        if self.peek().is_none_or(|first| first.is_ascii_digit() || first == b':') {
            return "";
        }
        let is_part =
            |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b':') || !byte.is_ascii();
        let length = self.rest.bytes().position(|byte| !is_part(byte)).unwrap_or(self.rest.len());
        self.rest[..length].trim_end_matches(':')
    }

    pub fn word(&mut self, wanted: &str) -> Result<&'a str, String> {
        match self.peek_word() {
            "" => Err(self.unexpected(wanted)),
            word => Ok(self.take(word.len())),
        }
    }

    /// Consumes the start of the next word, in a place where a colon ends it.
    pub fn label(&mut self, wanted: &str) -> Result<&'a str, String> {
        match self.peek_word().split(':').next() {
            Some(label) if !label.is_empty() => Ok(self.take(label.len())),
            _ => Err(self.unexpected(wanted)),
        }
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let is_next = self.peek_word() == word;
        if is_next {
            self.take(word.len());
        }
        is_next
    }

    pub fn expect_word(&mut self, word: &str) -> Result<(), String> {
        if self.eat_word(word) { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    /// A number of any type that can parse it. Real numbers may be `inf`, `-inf` or `nan`.
    pub fn try_number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.peek();
        let start = self.rest;
        let digits =
            self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+'));
        let number = digits.parse().ok();
        if number.is_none() {
            self.rest = start;
        }
        number
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Result<T, String> {
        self.try_number().ok_or_else(|| self.unexpected("a number"))
    }

    pub fn is_at_string(&mut self) -> bool {
        matches!(self.peek(), Some(b'"' | b'\''))
    }

    /// A string in single, double or triple quotes.
    pub fn string(&mut self) -> Result<Token, String> {
        if !self.is_at_string() {
            return Err(self.unexpected("a string in quotes"));
        }
        let bytes = self.rest.as_bytes();
        let is_triple = bytes.starts_with(&[bytes[0]; 3]);
        let quotes = &bytes[..if is_triple { 3 } else { 1 }];

        let mut contents = Vec::new();
        let mut next = quotes.len();
        while !bytes[next..].starts_with(quotes) {
            let (byte, length) = match &bytes[next..] {
                [] => return Err("a string has no end".into()),
                [b'\n', ..] if !is_triple => return Err("a string has no end on its line".into()),
                [b'\\', escape @ ..] if !escape.is_empty() => unescape(escape),
                [byte, ..] => (*byte, 1),
            };
            contents.push(byte);
            next += length;
        }
        self.take(next + quotes.len());
        Ok(self.token(&String::from_utf8_lossy(&contents)))
    }

    /// An asset path, between `@` or between `@@@`.
    pub fn asset_path(&mut self) -> Result<Token, String> {
        if self.peek() != Some(b'@') {
            return Err(self.unexpected("an asset path between `@` signs"));
        }
        let Some(inner) = self.rest.strip_prefix("@@@") else {
            let path = self.delimited(b'@', b'@', "an asset path")?;
            return Ok(self.token(path));
        };

        // The path may itself end with up to two of the signs, and three are escaped with a backslash.
        let mut ends = inner.match_indices("@@@").map(|(end, _)| end);
        let end = ends.find(|&end| !inner[..end].ends_with('\\')).ok_or("an asset path has no end")?;
        let end = end + inner[end + 3..].bytes().take(2).take_while(|&byte| byte == b'@').count();
        self.take(end + 6);
        Ok(self.token(&inner[..end].replace("\\@@@", "@@@")))
    }

    /// The path of a prim or a property, as it is written.
    pub fn path(&mut self) -> Result<&'a str, String> {
        self.delimited(b'<', b'>', "a path between `<` and `>`")
    }

    fn delimited(&mut self, open: u8, close: u8, wanted: &str) -> Result<&'a str, String> {
        if !self.eat(open) {
            return Err(self.unexpected(wanted));
        }
        let contents = self.take_while(|byte| byte != close && byte != b'\n');
        ensure!(self.rest.as_bytes().first() == Some(&close), "{wanted} has no end on its line");
        self.take(1);
        Ok(contents)
    }

    /// Calls `item` for each item between two brackets. Items are parted by `separator`, which the last may have too.
    /// A semicolon may be left out, since a line break does as well.
    pub fn list(
        &mut self,
        [open, separator, close]: &[u8; 3],
        mut item: impl FnMut(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        self.expect(*open)?;
        self.nesting += 1;
        ensure!(self.nesting <= MAX_NESTING, "it nests over {MAX_DEPTH} levels deep");
        while !self.eat(*close) {
            item(self)?;
            if !self.eat(*separator) && *separator != b';' && self.peek() != Some(*close) {
                return Err(self.unexpected(&format!(
                    "`{}` or `{}`",
                    char::from(*separator),
                    char::from(*close)
                )));
            }
        }
        self.nesting -= 1;
        Ok(())
    }

    /// A list in square brackets, a single item, or `None` for an empty list.
    pub fn items<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        if self.peek() == Some(b'[') {
            self.list(b"[,]", |scanner| item(scanner).map(|item| items.push(item)))?;
        } else if !self.eat_word("None") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// The byte that an escape stands for, and the escape's length. `escape` is what follows its backslash, as in C.
fn unescape(escape: &[u8]) -> (u8, usize) {
    let number = |digits: &[u8], radix: u32, most: usize| {
        let values = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        values.fold((0, 0), |(number, length), digit| (number * radix + digit, length + 1))
    };
    match escape[0] {
        b'x' => {
            let (byte, length) = number(&escape[1..], 16, 2);
            (byte as u8, length + 2)
        }
        b'0'..=b'7' => {
            let (byte, length) = number(escape, 8, 3);
            (byte as u8, length + 1)
        }
        b'n' => (b'\n', 2),
        b'r' => (b'\r', 2),
        b't' => (b'\t', 2),
        other => (other, 2),
    }
}
