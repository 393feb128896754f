//! Reads little-endian numbers and strings off the front of a binary file's bytes.

/// The error for a file that ends too soon.
pub fn cut_off() -> String {
    "the file is cut off or malformed".into()
}

/// The bytes that are still to be read. Each method consumes what it returns.
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8], String> {
        self.0.split_off(..count).ok_or_else(cut_off)
    }

    pub fn skip(&mut self, count: usize) -> Result<(), String> {
        self.bytes(count).map(drop)
    }

    /// An unsigned integer of `size` bytes, which is at most eight.
    pub fn integer(&mut self, size: usize) -> Result<usize, String> {
        let bytes = self.bytes(size)?;
        Ok(bytes.iter().rfold(0, |higher, &byte| higher << 8 | usize::from(byte)))
    }

    pub fn float(&mut self) -> Result<f64, String> {
        let bits = self.integer(size_of::<f64>())?;
        Ok(f64::from_bits(bits as u64))
    }

    /// Bytes that follow their own count, which is an integer of `length_size` bytes.
    pub fn length_prefixed(&mut self, length_size: usize) -> Result<&'a [u8], String> {
        let length = self.integer(length_size)?;
        self.bytes(length)
    }

    /// Items that follow their own count, which has 64 bits. Each must take some bytes.
    pub fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let count = self.integer(size_of::<u64>())?;
        (0..count).map(|_| item(self)).collect()
    }

    /// UTF-8 that follows its own length, which is an integer of `length_size` bytes.
    pub fn text(&mut self, length_size: usize) -> Result<&'a str, String> {
        str::from_utf8(self.length_prefixed(length_size)?).map_err(|_| cut_off())
    }

    /// The bytes before the next `terminator`, which is consumed too.
    pub fn until(&mut self, terminator: u8) -> Result<&'a [u8], String> {
        let length = self.0.iter().position(|&byte| byte == terminator).ok_or_else(cut_off)?;
        let bytes = self.bytes(length)?;
        self.skip(1)?;
        Ok(bytes)
    }
}
