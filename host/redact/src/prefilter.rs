//! Skips quickly to the places where a credential may be, by a hash of the three bytes at each position.
//!
//! This is not `aho-corasick`, because that builds its automaton at run time, where this table is filled at compile
//! time, and because its SIMD search takes only a few dozen patterns. The speed here does not depend on their number.

/// Maps three bytes to a tag that is not zero. Other bytes get zero, or by chance a tag. `SIZE` is a power of two.
pub(crate) struct Prefilter<const SIZE: usize>([u8; SIZE]);

/// How many bytes the prefilter looks at.
pub(crate) const WIDTH: usize = 3;
/// How many positions share one branch.
const BLOCK: usize = 8;

impl<const SIZE: usize> Prefilter<SIZE> {
    pub const fn new() -> Self {
        Self([0; SIZE])
    }

    /// Returns the tag that this one replaces.
    pub const fn set(&mut self, bytes: [u8; WIDTH], tag: u8) -> u8 {
        std::mem::replace(&mut self.0[Self::slot([bytes[0], bytes[1], bytes[2], 0])], tag)
    }

    /// The first position in `from..until` that has a tag and [`WIDTH`] bytes, with that tag.
    pub fn next(&self, bytes: &[u8], from: usize, until: usize) -> Option<(usize, u8)> {
        let mut rest = &bytes[from.min(until)..bytes.len().min(until + WIDTH)];
        while let Some(block) = rest.first_chunk::<{ BLOCK + WIDTH }>() {
            let tag = |at: usize| self.0[Self::slot(*block[at..].first_chunk().unwrap_or(&[0; 4]))];
            // Spelled out, so that it is straight-line code at every level of optimisation.
            if tag(0) | tag(1) | tag(2) | tag(3) | tag(4) | tag(5) | tag(6) | tag(7) != 0 {
                // Without a branch for each position, a find costs one wrong guess of the processor and not two.
                let tags = u64::from_le_bytes([tag(0), tag(1), tag(2), tag(3), tag(4), tag(5), tag(6), tag(7)]);
                let first = tags.trailing_zeros() / 8;
                let at = bytes.len().min(until + WIDTH) - rest.len() + first as usize;
                return Some((at, (tags >> (8 * first)) as u8));
            }
            rest = &rest[BLOCK..];
        }
        let from = bytes.len().min(until + WIDTH) - rest.len();
        (from..until).find_map(|at| {
            let &[a, b, c] = bytes[at..].first_chunk()?;
            Some((at, self.0[Self::slot([a, b, c, 0])])).filter(|&(_, tag)| tag != 0)
        })
    }

    /// The multiplier's low byte is zero, which shifts the fourth byte out: one load and one product per position.
    #[inline(always)]
    const fn slot(bytes: [u8; 4]) -> usize {
        (u32::from_le_bytes(bytes).wrapping_mul(0x9E37_7900) >> (32 - SIZE.ilog2())) as usize
    }
}
