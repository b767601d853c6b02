//! Spreads work over threads.

use std::num::NonZeroUsize;

use rayon::prelude::*;

/// The results are in the order of the items, whatever the number of threads. Unless that is given, work that
/// is already on a pool of threads stays on it.
pub fn map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: Option<NonZeroUsize>,
    map: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let on_pool = || items.par_iter().with_max_len(1).map(&map).collect();
    let threads = match threads {
        _ if items.len() <= 1 => 1,
        None if rayon::current_thread_index().is_some() => return on_pool(),
        threads => threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from),
    };
    // Where threads cannot be started, the calling one does the work.
    match (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads.min(items.len())).build())
    {
        Some(Ok(pool)) => pool.install(on_pool),
        _ => items.iter().map(&map).collect(),
    }
}
