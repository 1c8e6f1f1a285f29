//! Calls on one key.
//!
//! In a large map a core waits on memory, and overlaps as many calls as it has registers for. So
//! each call first tries the *plain* case, inline and in few instructions: it is inside no other
//! call, meets no other thread, and has no growth to do. Anything else starts again out of line.

use std::hash::{BuildHasher, Hash};

use gomap_core::shared::{Aim, Intent, Occupied, Table, rehash};

use crate::ShardedMap;
use crate::lock::{Access, Entered, Outermost};
use crate::shard::{PlainGuard, Posted, ReadGuard};
use crate::spread::Picked;

/// Whether a result is too large to share its place with a call out of line. The plain case would
/// then copy it through memory, and each copy would wait for the stores to the entry.
const fn is_large<R>() -> bool {
    size_of::<R>() > 128
}

impl<K, V, S> ShardedMap<K, V, S> {
    /// Shows `look` the entry with this hash whose key passes `is_key`.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn look_up<R>(
        &self,
        access: Access,
        hash: u64,
        is_key: impl FnMut(&K) -> bool,
        look: impl FnOnce(&K, &V) -> R,
    ) -> Option<R> {
        if let Some(mut outermost) = Outermost::enter(self, access) {
            let picked = self.spread.get().map(|spread| spread.pick(hash));
            let shard = || picked.as_ref().map_or_else(|| self.first(), Picked::posted);
            // Once a map has spread, its first shard has no marks.
            if let Some(lookout) = shard().admit(Some(&mut outermost), &self.quiet) {
                let found = lookout.find(hash, is_key, shard);
                return found.map(|(key, value)| look(key, value));
            }
            if let Some(shard) = picked.as_ref().map(Picked::posted)
                && let aim = shard.prefetch(hash, Intent::Read)
                && let Some(guard) = shard.try_read_plainly()
            {
                let found = guard.table().find(aim, is_key);
                return found.map(|(key, value)| look(key, value));
            }
        }
        self.look_up_anew(access, hash, is_key, look)
    }

    #[inline(never)]
    #[track_caller]
    fn look_up_anew<R>(
        &self,
        access: Access,
        hash: u64,
        is_key: impl FnMut(&K) -> bool,
        look: impl FnOnce(&K, &V) -> R,
    ) -> Option<R> {
        let shard = || self.shard_for(hash);
        self.look_up_entered(&mut Entered::new(self, access), shard, hash, is_key, look)
    }

    #[inline(always)]
    pub(crate) fn look_up_entered<'a, R>(
        &'a self,
        entered: &'a mut Entered<'_, Self>,
        shard: impl Fn() -> Posted<'a, K, V>,
        hash: u64,
        is_key: impl FnMut(&K) -> bool,
        look: impl FnOnce(&K, &V) -> R,
    ) -> Option<R> {
        let look = |(key, value): (&K, &V)| look(key, value);
        match shard().admit(entered.outermost(), &self.quiet) {
            Some(lookout) => lookout.find(hash, is_key, shard).map(look),
            None => self.read_shard(hash).table().find(hash, is_key).map(look),
        }
    }

    /// Locks the shard for `hash`, and counts the lookup towards a mark.
    #[inline]
    pub(crate) fn read_shard(&self, hash: u64) -> ReadGuard<'_, K, V> {
        let (shard, guard) = match self.unless_spread(|only| only.read(), |guard| guard) {
            Ok(guard) => (self.first(), guard),
            Err(spread) => (spread.shard_for(hash), spread.shard_for(hash).read()),
        };
        shard.count_lookup(&guard);
        guard
    }

    #[inline(always)]
    fn try_write_plainly(
        &self,
        hash: u64,
        intent: Intent,
        adds: bool,
    ) -> Option<(PlainGuard<'_, K, V>, Aim<K, V>)> {
        let Some(spread) = self.spread.get() else {
            let only = self.try_write_whole_plainly(adds)?;
            let aim = only.table().hint().aim(hash);
            return Some((only, aim));
        };
        let shard = spread.shard_for(hash);
        let aim = shard.prefetch(hash, intent);
        Some((shard.try_write_plainly(adds, || ())?, aim))
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> ShardedMap<K, V, S> {
    /// Writes the table for `hash`.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn write_table<R>(&self, hash: u64, write: impl FnOnce(&mut Table<K, V>) -> R) -> R {
        if let Some(_outermost) = Outermost::enter(self, Access::Write)
            && let Some((mut guard, _)) = self.try_write_plainly(hash, Intent::Write, true)
        {
            guard.end_streak();
            return write(guard.table_mut());
        }
        self.write_table_anew(hash, write)
    }

    #[inline(never)]
    #[track_caller]
    fn write_table_anew<R>(&self, hash: u64, write: impl FnOnce(&mut Table<K, V>) -> R) -> R {
        let _entered = self.enter_to_write();
        write(self.write_shard(hash, true).table_mut())
    }

    /// Runs `write` on the entry with this hash whose key passes `is_key`.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn write_entry<R>(
        &self,
        hash: u64,
        is_key: impl Fn(&K) -> bool + Copy,
        write: impl FnOnce(Occupied<'_, K, V>) -> Option<R>,
    ) -> Option<R> {
        if let Some(_outermost) = Outermost::enter(self, Access::Write)
            && let Some((mut guard, aim)) = self.try_write_plainly(hash, Intent::Write, false)
        {
            guard.end_streak();
            return write((guard.table_mut()).occupied(aim, is_key, rehash(&self.hasher))?);
        }
        if is_large::<R>() {
            return self.write_entry_fully(hash, is_key, write);
        }
        self.write_entry_anew(hash, is_key, write)
    }

    #[inline(never)]
    #[track_caller]
    fn write_entry_anew<R>(
        &self,
        hash: u64,
        is_key: impl Fn(&K) -> bool + Copy,
        write: impl FnOnce(Occupied<'_, K, V>) -> Option<R>,
    ) -> Option<R> {
        self.write_entry_fully(hash, is_key, write)
    }

    #[inline(always)]
    #[track_caller]
    fn write_entry_fully<R>(
        &self,
        hash: u64,
        is_key: impl Fn(&K) -> bool + Copy,
        write: impl FnOnce(Occupied<'_, K, V>) -> Option<R>,
    ) -> Option<R> {
        let mut entered = self.enter_to_write();
        let shard = || self.shard_for(hash);
        // Where there are marks, a look costs far less than a write that finds nothing to do.
        if let Some(lookout) = shard().admit(entered.outermost(), &self.quiet) {
            lookout.find(hash, is_key, shard)?;
            shard().prefetch_marks();
        }
        let mut guard = self.write_shard(hash, false);
        write((guard.table_mut()).occupied(hash, is_key, rehash(&self.hasher))?)
    }

    /// [`Table::upsert`]. A new key disturbs no marked reader, so it does not count against marks.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn upsert_entry<T, R>(
        &self,
        hash: u64,
        key: K,
        input: T,
        make: impl FnOnce(T) -> V,
        present: impl FnOnce(&mut V, K, T) -> R,
    ) -> Option<R> {
        if let Some(_outermost) = Outermost::enter(self, Access::Write)
            && let Some((mut guard, aim)) =
                self.try_write_plainly(hash, Table::<K, V>::UPSERT_INTENT, true)
        {
            let outcome =
                (guard.table_mut()).upsert(aim, key, input, make, present, rehash(&self.hasher));
            if outcome.is_some() {
                guard.end_streak();
            }
            return outcome;
        }
        if is_large::<R>() {
            return self.upsert_entry_fully(hash, key, input, make, present);
        }
        self.upsert_entry_anew(hash, key, input, make, present)
    }

    #[inline(never)]
    #[track_caller]
    fn upsert_entry_anew<T, R>(
        &self,
        hash: u64,
        key: K,
        input: T,
        make: impl FnOnce(T) -> V,
        present: impl FnOnce(&mut V, K, T) -> R,
    ) -> Option<R> {
        self.upsert_entry_fully(hash, key, input, make, present)
    }

    #[inline(always)]
    #[track_caller]
    fn upsert_entry_fully<T, R>(
        &self,
        hash: u64,
        key: K,
        input: T,
        make: impl FnOnce(T) -> V,
        present: impl FnOnce(&mut V, K, T) -> R,
    ) -> Option<R> {
        let _entered = self.enter_to_write();
        let mut claim = self.claim_shard(hash);
        if claim.can_append() && claim.table().find(hash, |stored| key == *stored).is_none() {
            claim.append(hash, key, make(input));
            return None;
        }
        let mut guard = self.own(claim, true);
        let outcome =
            (guard.table_mut()).upsert(hash, key, input, make, present, rehash(&self.hasher));
        if outcome.is_some() {
            guard.end_streak();
        }
        outcome
    }
}
