//! Spreads work over threads.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A thread reserves about half of this for its stack and its heaps, used or not. The rest is left for the work.
#[cfg(target_os = "linux")]
const ADDRESS_SPACE_PER_THREAD: u64 = 256 << 20;

/// The results are in the order of the items, whatever the number of threads. Unless that is given, work that
/// is already on a pool of threads stays on it.
pub fn map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: Option<NonZeroUsize>,
    map: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let on_pool = || items.par_iter().with_max_len(1).map(&map).collect();
    if threads.is_none() && rayon::current_thread_index().is_some() {
        return on_pool();
    }
    pool(threads, items.len()).map_or_else(|| items.iter().map(&map).collect(), |pool| pool.install(on_pool))
}

/// `None` if the calling thread is to do the work: only one is of use, or no more can be started.
pub fn pool(threads: Option<NonZeroUsize>, most_useful: usize) -> Option<ThreadPool> {
    let wanted = || threads.or_else(|| std::thread::available_parallelism().ok());
    let count = (most_useful > 1).then(wanted)??.get().min(most_useful).min(most_affordable());
    (count > 1).then(|| ThreadPoolBuilder::new().num_threads(count).build())?.ok()
}

/// Under `ulimit -v` or `-d`, more threads than this would start, and then abort the process for want of memory.
#[cfg(target_os = "linux")]
fn most_affordable() -> usize {
    use rustix::process::{Resource, getrlimit};

    let limit = [Resource::As, Resource::Data].into_iter().filter_map(|it| getrlimit(it).current).min();
    limit.and_then(|bytes| (bytes / ADDRESS_SPACE_PER_THREAD).try_into().ok()).unwrap_or(usize::MAX)
}

#[cfg(not(target_os = "linux"))]
fn most_affordable() -> usize {
    usize::MAX
}
