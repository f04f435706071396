//! How likely a spelling is to be a given name, where the table of common names does not list it.

use std::sync::LazyLock;

use super::names;

/// A Bloom filter of the Census given names that are too rare for the table. `scripts/make_name_filter.py` writes it.
const RARE_NAMES: &[u8] = include_bytes!("../../data/rare_given_names.bin");
const BLOOM_HASH_COUNT: u64 = 4;

/// The typical share of the population for a name in the filter.
const RARE_NAME_SHARE: f64 = 8e-7;

/// The letters, and a boundary.
const SYMBOL_COUNT: usize = 27;

/// The share of each trigram's probability that comes from its last two symbols alone.
const BIGRAM_WEIGHT: f32 = 0.2;

/// Trigram counts over the listed given names, with their sums for each context.
struct Trigrams {
    trigrams: Vec<u16>,
    bigrams: Vec<u16>,
    unigrams: [u32; SYMBOL_COUNT],
}

static TRIGRAMS: LazyLock<Trigrams> = LazyLock::new(|| {
    let (trigrams, bigrams) = (vec![0; SYMBOL_COUNT.pow(3)], vec![0; SYMBOL_COUNT.pow(2)]);
    let mut counts = Trigrams { trigrams, bigrams, unigrams: [0; SYMBOL_COUNT] };
    for [first, second, third] in names::get_given_names().flat_map(split_trigrams) {
        counts.trigrams[(first * SYMBOL_COUNT + second) * SYMBOL_COUNT + third] += 1;
        counts.bigrams[second * SYMBOL_COUNT + third] += 1;
        counts.unigrams[second] += 1;
    }
    counts
});

fn split_trigrams(name: &str) -> impl Iterator<Item = [usize; 3]> {
    let symbols = name.bytes().filter(u8::is_ascii_uppercase).map(|letter| usize::from(letter - b'A') + 1).chain([0]);
    symbols.scan([0; 3], |trigram, symbol| {
        *trigram = [trigram[1], trigram[2], symbol];
        Some(*trigram)
    })
}

/// The probability of a name's spelling under a character trigram model. Digits make it very small.
pub(crate) fn get_spelling_probability(name: &str) -> f64 {
    let counts = &*TRIGRAMS;
    let get_probability = |[first, second, third]: [usize; 3]| {
        let bigram = (f32::from(counts.bigrams[second * SYMBOL_COUNT + third]) + 0.1) / counts.unigrams[second] as f32;
        let context = first * SYMBOL_COUNT + second;
        // The context of two boundaries starts every name; the bigram of two boundaries never occurs.
        let context_count = if context == 0 { counts.unigrams[0] as f32 } else { counts.bigrams[context].into() };
        let trigram = (f32::from(counts.trigrams[context * SYMBOL_COUNT + third]) + bigram) / (context_count + 1.0);
        f64::from((1.0 - BIGRAM_WEIGHT) * trigram + BIGRAM_WEIGHT * bigram)
    };
    let penalty = if name.bytes().any(|byte| byte.is_ascii_digit()) { 1e-9 } else { 1.0 };
    split_trigrams(name).map(get_probability).product::<f64>() * penalty
}

/// The share of the population that the Census gives a given name, or zero if it does not list the name.
/// `id` is its id in the table of common names.
pub(crate) fn get_census_share(name: &str, id: Option<u16>) -> f64 {
    if let Some(id) = id {
        return names::given_share(id).max(RARE_NAME_SHARE);
    }
    // FNV-1a, which the script that writes the filter can compute without a library.
    let hash = name
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    let is_set = |round: u64| {
        let bit = (((hash >> 32) + round * (hash & 0xffff_ffff)) % (8 * RARE_NAMES.len() as u64)) as usize;
        RARE_NAMES[bit / 8] >> (bit % 8) & 1 == 1
    };
    if (0..BLOOM_HASH_COUNT).all(is_set) { RARE_NAME_SHARE } else { 0.0 }
}
