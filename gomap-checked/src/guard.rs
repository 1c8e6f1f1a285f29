//! The guards of whole-map transactions.

use std::ops::{Deref, DerefMut};

use gomap_core::shared::reentry::Inside;
use gomap_core::shared::sync::{RecursiveRwLockReadGuard, RecursiveRwLockWriteGuard};
use gomap_core::shared::{self, Summary};
use gomap_core::{Map, RandomState};

/// Shared access to the whole [`Map`], until it is dropped.
///
/// A guard stays on its thread, so a task that may change threads cannot hold one across `.await`:
///
/// ```compile_fail
/// # fn spawn(_: impl Future + Send) {}
/// let map = gomap_checked::CheckedMap::<u32, u32>::new();
/// spawn(async {
///     let guard = map.read();
///     async {}.await;
///     guard.len()
/// });
/// ```
///
/// Drop it first:
///
/// ```
/// # fn spawn(_: impl Future + Send) {}
/// let map = gomap_checked::CheckedMap::<u32, u32>::new();
/// spawn(async {
///     let len = map.read().len();
///     async {}.await;
///     len
/// });
/// ```
#[must_use = "the lock is released when the guard is dropped"]
#[clippy::has_significant_drop]
pub struct ReadGuard<'a, K, V, S = RandomState> {
    pub(crate) map: RecursiveRwLockReadGuard<'a, Map<K, V, S>>,
    pub(crate) _inside: Inside,
}

/// The only access to the whole [`Map`], until it is dropped. Like a [`ReadGuard`], it stays on
/// its thread:
///
/// ```compile_fail
/// # fn spawn(_: impl Future + Send) {}
/// let map = gomap_checked::CheckedMap::<u32, u32>::new();
/// spawn(async {
///     let mut guard = map.write();
///     async {}.await;
///     guard.insert(1, 1)
/// });
/// ```
///
/// ```
/// # fn spawn(_: impl Future + Send) {}
/// let map = gomap_checked::CheckedMap::<u32, u32>::new();
/// spawn(async {
///     async {}.await;
///     map.write().insert(1, 1)
/// });
/// ```
#[must_use = "the lock is released when the guard is dropped"]
#[clippy::has_significant_drop]
pub struct WriteGuard<'a, K, V, S = RandomState> {
    pub(crate) map: RecursiveRwLockWriteGuard<'a, Map<K, V, S>>,
    pub(crate) summary: &'a Summary,
    pub(crate) _inside: Inside,
}

impl<K, V, S> Deref for ReadGuard<'_, K, V, S> {
    type Target = Map<K, V, S>;

    #[inline]
    fn deref(&self) -> &Map<K, V, S> {
        &self.map
    }
}

impl<K, V, S> Deref for WriteGuard<'_, K, V, S> {
    type Target = Map<K, V, S>;

    #[inline]
    fn deref(&self) -> &Map<K, V, S> {
        &self.map
    }
}

impl<K, V, S> DerefMut for WriteGuard<'_, K, V, S> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Map<K, V, S> {
        &mut self.map
    }
}

impl<K, V, S> Drop for WriteGuard<'_, K, V, S> {
    #[inline]
    fn drop(&mut self) {
        self.summary.publish(shared::parts(&self.map).0);
    }
}
