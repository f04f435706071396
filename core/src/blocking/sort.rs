//! Radix sorts, which beat a comparison sort on hashes and row indexes.

/// Sorts rows, which must be in ascending order, by their keys. Those are hashes, so their top bits nearly decide.
pub(super) fn sort_entries(mut entries: Vec<u64>) -> Vec<u64> {
    const DIGIT_BITS: u32 = 11;
    if entries.len() >> DIGIT_BITS > 0 {
        let (mut buffer, mask) = (vec![0; entries.len()], (1 << DIGIT_BITS) - 1);
        for shift in [64 - 2 * DIGIT_BITS, 64 - DIGIT_BITS] {
            sort_by_bucket(
                &entries,
                &mut buffer,
                1 << DIGIT_BITS,
                |entry| (entry >> shift) as usize & mask,
                |entry| entry,
            );
            std::mem::swap(&mut entries, &mut buffer);
        }
        let mut index = 1;
        while let Some(offset) = entries[index - 1..].array_windows().position(|[a, b]| a > b) {
            let get_prefix = |entry: u64| entry >> (64 - 2 * DIGIT_BITS);
            let is_in_bucket = |entry: &&u64| get_prefix(**entry) == get_prefix(entries[index + offset]);
            let start = index + offset - entries[..index + offset].iter().rev().take_while(is_in_bucket).count();
            index = start + entries[start..].iter().take_while(is_in_bucket).count();
            entries[start..index].sort_unstable();
        }
    } else {
        entries.sort_unstable();
    }
    entries
}

/// A stable counting sort. Returns where each bucket starts in `sorted`, and then its length.
pub(super) fn sort_by_bucket<T: Copy, U>(
    items: &[T],
    sorted: &mut [U],
    bucket_count: usize,
    get_bucket: impl Fn(&T) -> usize,
    convert: impl Fn(T) -> U,
) -> Vec<u32> {
    let mut starts = vec![0; bucket_count + 2];
    items.iter().for_each(|item| starts[get_bucket(item) + 2] += 1);
    for bucket in 2..starts.len() {
        starts[bucket] += starts[bucket - 1];
    }
    for item in items {
        let next = &mut starts[get_bucket(item) + 1];
        sorted[*next as usize] = convert(*item);
        *next += 1;
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::sort_entries;
    use crate::blocking::ROW_BITS;
    use crate::util::hash;

    #[test]
    fn entries_are_sorted_at_any_length_and_however_many_share_their_top_bits() {
        for (length, prefix_count) in [(0, 1), (100, 7), (2048, 1), (5000, 3), (5000, 900), (20_000, 1 << 22)] {
            let create_entry = |row: u64| {
                let prefix = hash::combine(hash::combine(row, 1) % prefix_count, 2) >> 42 << 42;
                prefix | (hash::combine(row, 3) % 4) << ROW_BITS | row
            };
            let mut expected: Vec<u64> = (0..length).map(create_entry).collect();
            let sorted = sort_entries(expected.clone());
            expected.sort_unstable();
            assert_eq!(sorted, expected, "{length} entries, {prefix_count} prefixes");
        }
    }
}
