//! The latest score of each two clusters.

use crate::policy::Patient;
use crate::score::{PairScore, Scorer};
use crate::util::hash::Map;
use crate::util::parallel;

pub(super) const PAIRS_PER_TASK: usize = 256;

/// One of two clusters that are scored.
#[derive(Clone, Copy)]
pub(super) struct Side<'p, 'a> {
    /// The cluster's first member, which stays first as the cluster grows.
    pub id: u32,
    /// Counts the joins, so that a score of an earlier state is not mistaken for the present one's.
    pub size: u32,
    pub patient: &'p Patient<'a>,
}

#[derive(Clone, Copy)]
struct Entry {
    sizes: [u32; 2],
    /// See [`Scorer::rescore_patients`].
    clean_counts: [usize; 2],
    pair_score: PairScore,
}

/// A cache of scores. As two clusters grow, only their new records are checked for conflicts.
#[derive(Default)]
pub(super) struct Scores(Map<[u32; 2], Entry>);

fn get_key([a, b]: [Side<'_, '_>; 2]) -> [u32; 2] {
    [a.id, b.id]
}

fn update_entry(scorer: &Scorer, [a, b]: [Side<'_, '_>; 2], earlier: Option<&Entry>) -> Entry {
    let sizes = [a.size, b.size];
    earlier.copied().filter(|entry| entry.sizes == sizes).unwrap_or_else(|| {
        let mut clean_counts = earlier.map_or([0; 2], |entry| entry.clean_counts);
        Entry { sizes, pair_score: scorer.rescore_patients([a.patient, b.patient], &mut clean_counts), clean_counts }
    })
}

impl Scores {
    pub fn get_score(&mut self, scorer: &Scorer, sides: [Side<'_, '_>; 2]) -> PairScore {
        let entry = self.0.entry(get_key(sides)).and_modify(|entry| *entry = update_entry(scorer, sides, Some(entry)));
        entry.or_insert_with(|| update_entry(scorer, sides, None)).pair_score
    }

    /// Scores many pairs of clusters side by side, for [`Scores::get_score`] to find.
    pub fn precompute(&mut self, scorer: &Scorer, pairs: Vec<[Side<'_, '_>; 2]>) {
        let mut pairs: Vec<_> = pairs.into_iter().map(|sides| (get_key(sides), sides)).collect();
        pairs.retain(|(key, [a, b])| self.0.get(key).is_none_or(|entry| entry.sizes != [a.size, b.size]));
        pairs.sort_unstable_by_key(|pair| pair.0);
        let entries = parallel::map(pairs.chunks(PAIRS_PER_TASK).collect(), |pairs| {
            pairs.iter().map(|&(key, sides)| (key, update_entry(scorer, sides, self.0.get(&key)))).collect::<Vec<_>>()
        });
        self.0.extend(entries.into_iter().flatten());
    }
}
