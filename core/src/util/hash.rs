//! Hashing without randomness.

use foldhash::fast::FixedState;

/// A hash map that needs no random seed. Never let its order reach a result.
pub type Map<K, V> = hashbrown::HashMap<K, V, FixedState>;

/// A hash set that needs no random seed. Never let its order reach a result.
pub type Set<T> = hashbrown::HashSet<T, FixedState>;

/// A hash that is the same on every platform and in every release.
#[inline]
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

/// Combines two hashes; their order matters.
#[inline]
pub fn combine(first: u64, second: u64) -> u64 {
    let mixed =
        (first.rotate_left(23) ^ second).wrapping_add(0x2545_F491_4F6C_DD1D).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    mixed ^ (mixed >> 29)
}
