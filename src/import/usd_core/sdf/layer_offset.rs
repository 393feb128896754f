//! Layer offsets, which retime a layer where it is used.

/// A map from one layer's time codes to another's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayerOffset {
    pub offset: f64,
    pub scale: f64,
}

impl LayerOffset {
    pub const IDENTITY: Self = Self { offset: 0.0, scale: 1.0 };

    pub fn apply(self, code: f64) -> f64 {
        code * self.scale + self.offset
    }

    pub fn apply_inverse(self, code: f64) -> f64 {
        (code - self.offset) / self.scale
    }

    /// The map that applies `inner` first.
    pub fn compose(self, inner: Self) -> Self {
        Self { offset: self.apply(inner.offset), scale: self.scale * inner.scale }
    }

    /// The same offset, for a layer with `inner_rate` time codes a second that is used in one with `outer_rate`.
    pub fn between_rates(self, inner_rate: f64, outer_rate: f64) -> Self {
        Self { scale: self.scale * outer_rate / inner_rate, ..self }
    }

    pub fn is_invertible(self) -> bool {
        self.offset.is_finite() && self.scale.is_normal()
    }

    /// A form that can be hashed.
    pub fn bits(self) -> [u64; 2] {
        [self.offset.to_bits(), self.scale.to_bits()]
    }
}
