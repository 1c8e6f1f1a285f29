//! Numbers and users' text, made fit to print.

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Three significant digits, or all the whole ones.
pub(crate) fn figure(number: f64) -> String {
    let decimals = match number {
        99.95.. => 0,
        9.995.. => 1,
        0.0995.. => 2,
        _ => 3,
    };
    format!("{number:.decimals$}")
}

/// Operations a second, in millions.
pub(crate) fn millions(ops_per_sec: f64) -> String {
    figure(ops_per_sec / 1e6)
}

/// A time, in the unit that suits it.
pub(crate) fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        999.5e6.. => format!("{} s", figure(nanoseconds / 1e9)),
        999.5e3.. => format!("{} ms", figure(nanoseconds / 1e6)),
        999.5.. => format!("{} µs", figure(nanoseconds / 1e3)),
        _ => format!("{nanoseconds:.0} ns"),
    }
}

/// How keys are drawn under this Zipf exponent.
pub(crate) fn distribution(skew: f64) -> String {
    if skew == 0.0 {
        "uniform".to_owned()
    } else {
        format!("zipf {skew}")
    }
}

/// `1 thread`, `2 threads`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number as u64))
}

/// Text that cannot steer a terminal: control characters other than line ends are spelt out.
pub(crate) fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' {
            printable.extend(c.escape_default());
        } else {
            printable.push(c);
        }
    }
    printable
}

/// The start of some input, in quotes, for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// `a, b and c`.
pub(crate) fn list(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}
