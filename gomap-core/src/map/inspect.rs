//! Looking inside a [`Map`].

use std::hash::{BuildHasher, Hash};

use super::{BucketView, Header, Map, Place, rehash};

impl<K, V, S> Map<K, V, S> {
    /// The map's size and state of growth, as Go's `hmap` holds them.
    pub fn header(&self) -> Header {
        self.table.header()
    }

    /// The tophashes of a bucket of the current array and of each overflow bucket after it, empty
    /// ones included. A bucket that nothing has been evacuated to yet is all zeros.
    ///
    /// # Panics
    /// If `bucket` is not below 2^B.
    pub fn tophashes(&self, bucket: usize) -> Vec<[u8; 8]> {
        self.chain(bucket)
            .iter()
            .map(|view| view.tophashes)
            .collect()
    }

    /// A bucket of the current array and each overflow bucket after it, with their entries.
    ///
    /// # Panics
    /// If `bucket` is not below 2^B.
    pub fn chain(&self, bucket: usize) -> Vec<BucketView<'_, K, V>> {
        self.table.chain(bucket)
    }

    /// Like [`chain`](Self::chain), in the old array. It is `None` unless the map is growing. In
    /// an array of megabytes, a bucket below `nevacuate` may have gone back to the OS, and shows
    /// as evacuated and empty.
    ///
    /// # Panics
    /// If the old array has no such bucket.
    pub fn old_chain(&self, bucket: usize) -> Option<Vec<BucketView<'_, K, V>>> {
        self.table.old_chain(bucket)
    }

    /// The bytes that the map holds outside itself, whether from the allocator or from the OS.
    /// What keys and values own in turn is not counted.
    pub fn allocated_bytes(&self) -> usize {
        self.table.allocated_bytes()
    }
}

impl<K: Hash + Eq, V, S: BuildHasher> Map<K, V, S> {
    /// Like [`insert`](Self::insert), but it starts no growth, so the chains only get longer. It
    /// is for measuring loads that the map would never reach.
    pub fn insert_without_growing(&mut self, key: K, value: V) -> Option<V> {
        let hash = self.hasher.hash_one(&key);
        match self
            .table
            .place(hash, |stored| key == *stored, rehash(&self.hasher))
        {
            Place::Occupied(entry) => Some(std::mem::replace(entry.into_value(), value)),
            Place::Vacant(entry) => {
                entry.insert_without_growing(key, value);
                None
            }
        }
    }
}
