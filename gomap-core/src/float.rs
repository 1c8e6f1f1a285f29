//! Floats as keys.

use std::fmt;
use std::hash::{Hash, Hasher};

/// An `f32` or `f64` that can be a key, or part of one, with Go's rules.
///
/// +0.0 and −0.0 are one key. NaN equals nothing, so each insert of it adds an entry that only
/// iteration, `retain` and `clear` can reach.
///
/// ```
/// use gomap_core::{Float, Map};
///
/// let mut map = Map::new();
/// map.insert(Float(0.0), "zero");
/// assert_eq!(map[&Float(-0.0)], "zero");
///
/// map.insert(Float(f64::NAN), "one");
/// map.insert(Float(f64::NAN), "another");
/// assert_eq!((map.len(), map.get(&Float(f64::NAN))), (3, None));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Float<F = f64>(pub F);

macro_rules! float_key {
    ($($float:ty),*) => {$(
        impl Eq for Float<$float> {}

        impl Hash for Float<$float> {
            #[inline]
            fn hash<H: Hasher>(&self, state: &mut H) {
                if self.0.is_nan() {
                    // One hash for all would put every NaN in the same chain.
                    state.write_u64(crate::sync::random());
                } else {
                    // Adding zero turns −0.0 into +0.0.
                    (self.0 + 0.0).to_bits().hash(state);
                }
            }
        }

        impl From<$float> for Float<$float> {
            #[inline]
            fn from(value: $float) -> Self {
                Self(value)
            }
        }
    )*};
}

float_key!(f32, f64);

impl<F: fmt::Display> fmt::Display for Float<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
