//! Reads little-endian numbers off the front of a binary file's bytes.

pub fn cut_off() -> String {
    "the file is cut off or malformed".into()
}

pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8], String> {
        self.0.split_off(..count).ok_or_else(cut_off)
    }

    /// Of up to eight bytes.
    pub fn integer(&mut self, size: usize) -> Result<usize, String> {
        Ok(self.bytes(size)?.iter().rfold(0, |high, &byte| high << 8 | usize::from(byte)))
    }

    pub fn float(&mut self) -> Result<f64, String> {
        self.integer(8).map(|bits| f64::from_bits(bits as u64))
    }

    /// Their count comes first, in `size` bytes.
    pub fn counted(&mut self, size: usize) -> Result<&'a [u8], String> {
        let length = self.integer(size)?;
        self.bytes(length)
    }

    pub fn text(&mut self, size: usize) -> Result<&'a str, String> {
        str::from_utf8(self.counted(size)?).map_err(|_| cut_off())
    }

    /// The end is taken too, but not returned.
    pub fn until(&mut self, end: u8) -> Result<&'a [u8], String> {
        let length = self.0.iter().position(|&byte| byte == end).ok_or_else(cut_off)?;
        Ok(&self.bytes(length + 1)?[..length])
    }
}
