// Optimised, this has iterators and closures inlined many levels deep.
use std::collections::{BTreeMap, HashMap};

fn main() {
    let mut counts = HashMap::new();
    for word in std::env::args().filter(|word| !word.is_empty()) {
        *counts.entry(word.to_uppercase()).or_insert(0u32) += 1;
    }
    let sorted: BTreeMap<_, _> = counts.into_iter().map(|(word, count)| (count, word)).collect();
    println!("{:?}", sorted);
}
