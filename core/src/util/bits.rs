//! Sets of small integers, held as the bits of a word.

/// One bit for each of at most 64 `items`, set where it passes `test`.
#[inline(always)]
pub(crate) fn collect_bits<T>(items: &[T], test: impl Fn(&T) -> bool) -> u64 {
    items.iter().rfold(0, |bits, item| bits << 1 | u64::from(test(item)))
}

/// The indexes of the bits that are set, in ascending order.
#[inline(always)]
pub(crate) fn iter_set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = bits.trailing_zeros() as usize;
        bits &= bits.wrapping_sub(1);
        (index < 64).then_some(index)
    })
}
