//! Medians, spreads and geometric means.

/// The middle of some rounds, and how far they range.
///
/// The range leaves out one round in six from each end, so that from 7 rounds on a single
/// disturbed round cannot turn a clear lead into a tie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// The low end of the range.
    pub low: f64,
    /// The median.
    pub median: f64,
    /// The high end of the range.
    pub high: f64,
}

impl Spread {
    /// The spread of some values.
    ///
    /// # Panics
    ///
    /// If there are none.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        let last = values.len().checked_sub(1).expect("a spread needs a value");
        Self {
            low: values[last / 6],
            median: values[last / 2].midpoint(values[last.div_ceil(2)]),
            high: values[last - last / 6],
        }
    }

    /// Whether the two ranges have a value in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.low <= other.high && other.low <= self.high
    }
}

/// `None` if there are no values, or any is missing.
pub fn geometric_mean(values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    let (mut sum, mut count) = (0.0, 0);
    for value in values {
        sum += value?.ln();
        count += 1;
    }
    (count > 0).then(|| (sum / f64::from(count)).exp())
}
