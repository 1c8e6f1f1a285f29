//! A cache that evicts what has not been used lately.
//!
//! With dashmap, removing entries in a loop over `iter()` deadlocks, so keys are collected first.
//! Here the iterator holds no lock, and the loop may write.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use gomap_sharded::{ConcurrentMap, ShardedMap};

const CAPACITY: usize = 100;

struct Page {
    body: Arc<str>,
    /// An atomic, so that a hit is only a read of the map.
    used: AtomicBool,
}

#[derive(Default)]
struct Cache(ShardedMap<u32, Page>);

impl Cache {
    fn get(&self, id: u32, load: impl FnOnce() -> Arc<str>) -> Arc<str> {
        let hit = self.0.view(&id, |page| {
            page.used.store(true, Relaxed);
            page.body.clone()
        });
        hit.unwrap_or_else(|| {
            let body = load();
            let page = Page {
                body: body.clone(),
                used: AtomicBool::new(false),
            };
            self.0.insert(id, page);
            self.evict();
            body
        })
    }

    /// Removes pages until the cache fits. One that has been used gets a second chance.
    fn evict(&self) {
        while self.0.len() > CAPACITY {
            for id in self.0.keys().take_while(|_| self.0.len() > CAPACITY) {
                self.0
                    .remove_if(&id, |page| !page.used.swap(false, Relaxed));
            }
        }
    }
}

fn main() {
    let cache = &Cache::default();
    let render = |id: u32| Arc::from(format!("page {id}"));
    thread::scope(|threads| {
        for first in [0, 500, 1_000, 1_500] {
            threads.spawn(move || {
                for id in first..first + 1_000 {
                    assert_eq!(cache.get(id, || render(id)), render(id));
                }
            });
        }
    });
    println!("{} of 2,500 pages are cached", cache.0.len());
    assert!((CAPACITY / 2..=CAPACITY).contains(&cache.0.len()));

    // A page that is in use outlasts the others.
    let favourite = cache.0.keys().next().unwrap();
    cache.0.for_each(|_, page| page.used.store(false, Relaxed));
    for id in 10_000..11_000 {
        cache.get(favourite, || panic!("the favourite was evicted"));
        cache.get(id, || render(id));
    }
}
