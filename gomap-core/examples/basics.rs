//! Go's everyday map operations, each beside its spelling in Go.

use std::panic;

use gomap_core::{ConcurrentMap, Float, Map, RacyMap, map};

fn restock(stock: RacyMap<&str, u32>) {
    stock.insert("figs", 12);
}

/// Runs the program.
pub fn main() {
    // stock := map[string]uint32{"plums": 0, "apples": 3}
    let stock = RacyMap::from(map! { "plums" => 0, "apples" => 3 });
    println!("literal: {stock}");

    // make(map[string]uint32, 100)
    let sized = Map::<&str, u32>::with_capacity(100);
    println!("hint 100: len {}, B {}", sized.len(), sized.header().b);

    // stock["figs"], and count, ok := stock["figs"]
    for fruit in ["plums", "figs"] {
        println!(
            "{fruit}: {}, comma-ok {:?}",
            stock.get_or_zero(fruit),
            stock.get(fruit)
        );
    }

    // delete(stock, "plums"), which is harmless the second time
    stock.remove("plums");
    stock.remove("plums");
    println!("after delete: {stock}");

    // restock(stock): a copy of the handle is the same map, and maps.Clone(stock) is another
    let copy = stock.deep_clone();
    restock(stock.clone());
    println!("after the call: {stock}, and the clone is still {copy}");

    // var unmade map[string]uint32
    let unmade = RacyMap::<&str, u32>::nil();
    unmade.remove("figs");
    println!(
        "nil map: len {}, figs {}",
        unmade.len(),
        unmade.get_or_zero("figs")
    );
    let panicked = panic::catch_unwind(|| unmade.insert("figs", 1)).is_err();
    println!("a write to it panics, and is recovered: {panicked}");

    // floats[0.0], floats[math.Copysign(0, -1)], and floats[math.NaN()] twice
    let mut floats = Map::new();
    floats.assign(Float(0.0), 1);
    floats.assign(Float(-0.0), 2);
    println!("zeros: {floats}");
    floats.assign(Float(f64::NAN), 3);
    floats.assign(Float(f64::NAN), 4);
    println!(
        "with two NaNs: len {}, lookup {:?}",
        floats.len(),
        floats.get(&Float(f64::NAN))
    );
}
