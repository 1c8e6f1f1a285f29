//! Why a bucket keeps its keys together and its values together.

use gomap_core::map::BucketLayout;

#[repr(C)]
struct Interleaved {
    tophashes: [u8; 8],
    /// Each `i8` is followed by 7 bytes of padding.
    pairs: [(i64, i8); 8],
    overflow: *const Interleaved,
}

/// Runs the program.
pub fn main() {
    println!(
        "i64 -> i8, apart: {} bytes",
        BucketLayout::of::<i64, i8>().size
    );
    println!("i64 -> i8, interleaved: {} bytes", size_of::<Interleaved>());
    println!(
        "i64 -> [u8; 128], in place: {} bytes",
        BucketLayout::of::<i64, [u8; 128]>().size
    );
    println!(
        "i64 -> [u8; 129], behind a pointer: {} bytes",
        BucketLayout::of::<i64, [u8; 129]>().size
    );
}
