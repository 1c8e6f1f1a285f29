//! A list for each key, made on first use and removed when it empties. The items cannot be cloned.
//!
//! With dashmap: `topics.entry(topic).or_default().push(subscriber)`, and `get_mut` followed by
//! `remove_if`, with care to drop the guard between them. Here each is one atomic call.

use std::thread;

use gomap_sharded::{ConcurrentMap, Entry, ShardedMap};

struct Subscriber {
    id: u32,
}

#[derive(Default)]
struct Topics(ShardedMap<String, Vec<Subscriber>>);

impl Topics {
    fn subscribe(&self, topic: &str, subscriber: Subscriber) {
        self.0
            .entry_ref(topic, |entry| entry.or_default().push(subscriber));
    }

    fn unsubscribe(&self, topic: &str, id: u32) -> Option<Subscriber> {
        self.0.entry_ref(topic, |entry| {
            let Entry::Occupied(mut list) = entry else {
                return None;
            };
            let at = list.get().iter().position(|each| each.id == id)?;
            let subscriber = list.get_mut().swap_remove(at);
            if list.get().is_empty() {
                list.remove();
            }
            Some(subscriber)
        })
    }
}

fn main() {
    let topics = &Topics::default();
    thread::scope(|threads| {
        for id in 0..4 {
            threads.spawn(move || {
                let mut subscriber = Subscriber { id };
                for topic in ["news", "sport"].repeat(1_000) {
                    topics.subscribe(topic, subscriber);
                    subscriber = topics
                        .unsubscribe(topic, id)
                        .expect("it has just subscribed");
                }
                topics.subscribe("weather", subscriber);
            });
        }
    });

    topics
        .0
        .for_each(|topic, list| println!("{topic}: {} subscribers", list.len()));
    assert_eq!(
        (topics.0.len(), topics.0.view("weather", Vec::len)),
        (1, Some(4))
    );
}
