//! Spreads functions over threads.

use std::num::NonZeroUsize;

use rayon::prelude::*;

/// The results are in the order of the items, whatever the number of threads.
pub fn map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: Option<NonZeroUsize>,
    map: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let threads =
        threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(items.len());
    // Where threads cannot be started, the calling one does the work.
    match (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build()) {
        Some(Ok(pool)) => pool.install(|| items.par_iter().with_max_len(1).map(&map).collect()),
        _ => items.iter().map(map).collect(),
    }
}
