//! Work that uses threads when the `threads` feature is on. Results keep their order either way.

use std::cmp::Ordering;
use std::ops::Range;

#[cfg(feature = "threads")]
use rayon::prelude::*;

#[cfg(feature = "threads")]
const MIN_PARALLEL_LENGTH: usize = 1 << 13;

/// Maps each item, as its own task.
pub fn map<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
    #[cfg(feature = "threads")]
    if items.len() > 1 {
        return items.into_par_iter().with_max_len(1).map(work).collect();
    }
    items.into_iter().map(work).collect()
}

/// Maps `0..count` in ranges of `size`. The ranges do not depend on the number of threads.
pub fn map_ranges<R: Send>(count: usize, size: usize, work: impl Fn(Range<usize>) -> R + Sync + Send) -> Vec<R> {
    map(split_range(0..count, size).collect(), work)
}

/// Consecutive ranges of `size`, of which the last may be shorter.
pub fn split_range(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// Maps each of `0..count`, for work that is too small to be a task of its own.
pub fn map_indexes<R: Send>(count: usize, work: impl Fn(usize) -> R + Sync + Send) -> Vec<R> {
    #[cfg(feature = "threads")]
    if count >= MIN_PARALLEL_LENGTH {
        return (0..count).into_par_iter().with_max_len(MIN_PARALLEL_LENGTH).map(work).collect();
    }
    (0..count).map(work).collect()
}

/// Runs two jobs side by side.
pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    #[cfg(feature = "threads")]
    return rayon::join(first, second);
    #[cfg(not(feature = "threads"))]
    (first(), second())
}

/// Sorts in place.
pub fn sort<T: Ord + Send>(items: &mut [T]) {
    sort_by(items, T::cmp);
}

/// Sorts in place. Items that compare equal may end up in any order.
pub fn sort_by<T: Send>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    #[cfg(feature = "threads")]
    if items.len() >= MIN_PARALLEL_LENGTH {
        return items.par_sort_unstable_by(compare);
    }
    items.sort_unstable_by(compare);
}
