//! Follows one key through a real `SyncMap`, by its statistics.

use std::io::{Result, Write};

use console::style;
use gomap_sync::{ConcurrentMap, KeyState, SyncMap};

type Names = SyncMap<&'static str, u32>;

/// A call as Go spells it, the call itself, and what it shows.
type Step = (&'static str, fn(&Names), &'static str);

const KEY: &str = "ada";

#[rustfmt::skip]
const STEPS: [Step; 13] = [
    ("Store(ada)", |map| map.store(KEY, 1), "A new key takes the mutex and goes to dirty."),
    ("Store(bob)", |map| map.store("bob", 1), ""),
    ("Load(ada)", |map| _ = map.get(KEY), "read lacks it and is amended, so the lookup takes the mutex: a miss."),
    ("Load(ada)", |map| _ = map.get(KEY), "The misses reach len(dirty), so dirty is promoted to be read."),
    ("Store(ada)", |map| map.store(KEY, 2), "A key in read is overwritten by one compare-and-swap, with no lock."),
    ("Delete(ada)", |map| _ = map.delete(KEY), "A delete needs no lock either. The entry stays, as nil."),
    ("Store(eve)", |map| map.store("eve", 1), "A new key copies read to dirty. The nil entry is left out: expunged."),
    ("Store(ada)", |map| map.store(KEY, 3), "A store to an expunged entry takes the mutex and puts it back in dirty."),
    ("Range", |map| map.for_each(|_, _| ()), "A range promotes first. The key would be lost here had it not been put back."),
    ("Delete(ada)", |map| _ = map.delete(KEY), ""),
    ("Store(joe)", |map| map.store("joe", 1), ""),
    ("Load(ada)", |map| _ = map.get(KEY), "An expunged entry answers for itself, so this is no miss."),
    ("Range", |map| map.for_each(|_, _| ()), "With this promotion the expunged entry is gone for good."),
];

pub fn life_of_a_key(out: &mut impl Write) -> Result<()> {
    writeln!(
        out,
        "The life of the key {KEY} in a SyncMap, after each call.\n"
    )?;
    let titles = format!("call         {KEY} is       read  dirty  amended  misses  promotions");
    writeln!(out, "{}", style(titles).bold())?;
    let map = Names::new();
    for (name, call, note) in STEPS {
        call(&map);
        let stats = map.stats();
        writeln!(
            out,
            "{name:<13}{:<13}{:>4}{:>7}{:>9}{:>8}{:>12}",
            style(describe(map.key_state(KEY))).cyan(),
            stats.read,
            stats.dirty,
            if stats.amended { "yes" } else { "no" },
            stats.misses,
            stats.promotions,
        )?;
        if !note.is_empty() {
            writeln!(out, "  {}", style(note).dim())?;
        }
    }
    Ok(())
}

fn describe(state: KeyState) -> &'static str {
    match state {
        KeyState::Absent => "absent",
        KeyState::Dirty => "in dirty",
        KeyState::Read => "in read",
        KeyState::Deleted => "nil",
        KeyState::Expunged => "expunged",
    }
}
