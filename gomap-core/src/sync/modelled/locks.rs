//! Stand-ins for parking_lot's locks.
//!
//! loom's own will not do: a panic poisons them, and its `RwLock` forgets a thread's outer read
//! when a nested one ends. These keep the value in a lock of std's, which they only ever try, and
//! tell loom of each step through one atomic. loom switches threads only at such a step.

use std::ops::{Deref, DerefMut};
use std::sync::{self, PoisonError, TryLockError, TryLockResult};
use std::time::Duration;

use loom::sync::atomic::{AtomicU8, Ordering};
use loom::thread::{self, Thread};

#[derive(Debug, Default)]
struct Queue {
    step: AtomicU8,
    waiters: sync::Mutex<Vec<Thread>>,
}

impl Queue {
    fn try_enter<G>(&self, attempt: impl FnOnce() -> TryLockResult<G>) -> Option<Guard<'_, G>> {
        self.step.swap(0, Ordering::Acquire);
        let held = match attempt() {
            Ok(held) => held,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        Some(Guard { held, queue: self })
    }

    fn enter<G>(&self, attempt: impl Fn() -> TryLockResult<G>) -> Guard<'_, G> {
        loop {
            if let Some(guard) = self.try_enter(&attempt) {
                return guard;
            }
            self.waiters.lock().unwrap().push(thread::current());
            thread::park();
        }
    }
}

#[derive(Debug)]
pub struct Guard<'a, G> {
    held: G,
    queue: &'a Queue,
}

impl<G> Drop for Guard<'_, G> {
    fn drop(&mut self) {
        self.queue.step.swap(0, Ordering::Release);
        let waiters = std::mem::take(&mut *self.queue.waiters.lock().unwrap());
        waiters.iter().for_each(Thread::unpark);
    }
}

impl<G: Deref> Deref for Guard<'_, G> {
    type Target = G::Target;

    fn deref(&self) -> &G::Target {
        &self.held
    }
}

impl<G: DerefMut> DerefMut for Guard<'_, G> {
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.held
    }
}

pub type MutexGuard<'a, T> = Guard<'a, sync::MutexGuard<'a, T>>;
pub type RecursiveRwLockReadGuard<'a, T> = Guard<'a, sync::RwLockReadGuard<'a, T>>;
pub type RecursiveRwLockWriteGuard<'a, T> = Guard<'a, sync::RwLockWriteGuard<'a, T>>;

/// loom tries every order of waiters, the fair one included.
pub type FairMutex<T> = Mutex<T>;

#[derive(Debug, Default)]
pub struct Mutex<T>(sync::Mutex<T>, Queue);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(sync::Mutex::new(value), Queue::default())
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.1.enter(|| self.0.try_lock())
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.1.try_enter(|| self.0.try_lock())
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, Default)]
pub struct RecursiveRwLock<T>(sync::RwLock<T>, Queue);

impl<T> RecursiveRwLock<T> {
    pub fn new(value: T) -> Self {
        Self(sync::RwLock::new(value), Queue::default())
    }

    pub fn read(&self) -> RecursiveRwLockReadGuard<'_, T> {
        self.1.enter(|| self.0.try_read())
    }

    pub fn write(&self) -> RecursiveRwLockWriteGuard<'_, T> {
        self.1.enter(|| self.0.try_write())
    }

    /// A model has no clock, so the time runs out at once.
    pub fn try_read_for(&self, _: Duration) -> Option<RecursiveRwLockReadGuard<'_, T>> {
        self.try_read()
    }

    pub fn try_write_for(&self, _: Duration) -> Option<RecursiveRwLockWriteGuard<'_, T>> {
        self.try_write()
    }

    pub fn try_read(&self) -> Option<RecursiveRwLockReadGuard<'_, T>> {
        self.1.try_enter(|| self.0.try_read())
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_locked(&self) -> bool {
        self.1.step.swap(0, Ordering::Relaxed);
        matches!(self.0.try_write(), Err(TryLockError::WouldBlock))
    }

    pub fn try_write(&self) -> Option<RecursiveRwLockWriteGuard<'_, T>> {
        self.1.try_enter(|| self.0.try_write())
    }

    pub fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
