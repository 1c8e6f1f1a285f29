//! Keys and values that are counted, and that run a test's code when a map touches them.

use std::cell::Cell;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};

/// Keeps track of which of its [`Tracked`] values are alive.
#[derive(Clone, Debug, Default)]
pub struct Census(Arc<Mutex<Roll>>);

#[derive(Debug, Default)]
struct Roll {
    made: u64,
    alive: HashSet<u64>,
}

impl Census {
    /// A new value, equal to the others with this `id`.
    #[must_use]
    pub fn make(&self, id: u64) -> Tracked {
        let mut roll = self.0.lock().unwrap();
        let serial = roll.made;
        roll.made += 1;
        roll.alive.insert(serial);
        Tracked {
            id,
            serial,
            census: self.clone(),
        }
    }

    /// A key and a value, both with this `id`.
    #[must_use]
    pub fn pair(&self, id: u64) -> (Tracked, Tracked) {
        (self.make(id), self.make(id))
    }

    /// How many values have been made or cloned, and not dropped.
    #[must_use]
    pub fn alive(&self) -> usize {
        self.0.lock().unwrap().alive.len()
    }
}

/// A key or value that fails the test if it is used or dropped after its drop.
pub struct Tracked {
    /// What it hashes and compares by.
    pub id: u64,
    serial: u64,
    census: Census,
}

/// A trait method that a map has called on a [`Tracked`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Event {
    Hash,
    Eq,
    Clone,
    Drop,
}

impl Event {
    /// All four.
    pub const ALL: [Self; 4] = [Self::Hash, Self::Eq, Self::Clone, Self::Drop];
}

type Hook = Box<dyn FnMut(Event)>;

thread_local! {
    static HOOK: Cell<Option<Hook>> = const { Cell::new(None) };
}

/// Runs `body`, and calls `hook` for each event on this thread meanwhile. The hook does not see its
/// own events, nor any after it has panicked.
pub fn with_hook<R>(hook: impl FnMut(Event) + 'static, body: impl FnOnce() -> R) -> R {
    struct Unhook;

    impl Drop for Unhook {
        fn drop(&mut self) {
            HOOK.take();
        }
    }

    HOOK.set(Some(Box::new(hook)));
    let _unhook = Unhook;
    body()
}

/// Runs `body` with a panic in the `event` that follows `spared` others of its kind. Returns false
/// if there were not that many.
pub fn panics_at(event: Event, mut spared: usize, body: impl FnOnce()) -> bool {
    const PLANNED: &str = "a planned panic";
    let hook = move |seen| {
        if seen == event {
            spared = spared
                .checked_sub(1)
                .unwrap_or_else(|| resume_unwind(Box::new(PLANNED)));
        }
    };
    crate::outcome(|| with_hook(hook, body))
        .inspect_err(|message| assert_eq!(message, PLANNED))
        .is_err()
}

impl Tracked {
    fn report(&self, event: Event) {
        let mut roll = self.census.0.lock().unwrap();
        let was_alive = match event {
            Event::Drop => roll.alive.remove(&self.serial),
            _ => roll.alive.contains(&self.serial),
        };
        drop(roll);
        assert!(was_alive, "{event:?} of {self:?}, which has been dropped");
        if let Ok(Some(mut hook)) = HOOK.try_with(Cell::take) {
            hook(event);
            HOOK.set(Some(hook));
        }
    }
}

impl Hash for Tracked {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.report(Event::Hash);
        self.id.hash(state);
    }
}

impl PartialEq for Tracked {
    fn eq(&self, other: &Self) -> bool {
        self.report(Event::Eq);
        self.id == other.id
    }
}

impl Eq for Tracked {}

impl Clone for Tracked {
    fn clone(&self) -> Self {
        self.report(Event::Clone);
        self.census.make(self.id)
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.report(Event::Drop);
    }
}

impl std::fmt::Debug for Tracked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Tracked({})", self.id)
    }
}
