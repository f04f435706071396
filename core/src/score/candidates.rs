//! Scoring a batch's candidate pairs, many at a time.
//!
//! The pairs go through one comparison after the other, first those with equal values and then the rest. That lets
//! their values be prefetched, and keeps the processor's branches predictable.

use super::prefilter::FIRST_ATTRIBUTES;
use super::signature::SharedAnchors;
use super::{Likelihood, PairScore, Scorer, Signatures};
use crate::compare::Pair;
use crate::table::Table;
use crate::util::bits::iter_set_bits;

/// A set of a group's pairs fits one word.
const PAIRS_PER_GROUP: usize = 64;

/// A pair whose comparisons are under way.
struct PendingPair<'a> {
    pair: Pair<'a>,
    filled_columns: u64,
    likelihood: Likelihood,
    /// The ratio for one person of the comparisons that tell housemates apart.
    personal_ratio: f64,
    shared: SharedAnchors,
}

/// The members of `selection` that pass `test`.
#[inline(always)]
fn select_pairs(group: &[PendingPair<'_>], selection: u64, test: impl Fn(&PendingPair<'_>) -> bool) -> u64 {
    iter_set_bits(selection).fold(0, |bits, index| bits | u64::from(test(&group[index])) << index)
}

impl Scorer {
    /// Scores pairs of rows whose signatures pass the prefilter, and visits them in order.
    ///
    /// A pair has no score if its names and birth dates rule it out.
    pub(crate) fn score_candidates<T>(
        &self,
        (table, signatures): (&Table, &Signatures),
        candidates: &[T],
        get_rows: impl Fn(&T) -> [u32; 2],
        mut visit: impl FnMut(&T, Option<PairScore>),
    ) {
        let mut group = Vec::with_capacity(PAIRS_PER_GROUP.min(candidates.len()));
        for candidates in candidates.chunks(PAIRS_PER_GROUP) {
            group.clear();
            for [left, right] in candidates.iter().map(&get_rows) {
                [left, right].into_iter().for_each(|row| table.row(row).prefetch_names());
            }
            group.extend(candidates.iter().map(&get_rows).map(|[left, right]| {
                let pair = self.pair(table.row(left), table.row(right));
                let shared = SharedAnchors::new(&pair, signatures.get(left), signatures.get(right));
                PendingPair {
                    pair,
                    filled_columns: pair.find_filled_columns(),
                    likelihood: self.start_likelihood(&pair),
                    personal_ratio: 1.0,
                    shared,
                }
            }));
            let selection = self.compare_group(table, &mut group);
            for (index, (candidate, PendingPair { pair, likelihood, .. })) in candidates.iter().zip(&group).enumerate()
            {
                let decide =
                    || self.decide(pair, *likelihood, || self.find_record_conflicts(pair), self.0.prefilter.is_none());
                visit(candidate, (selection >> index & 1 == 1).then(decide));
            }
        }
    }

    /// Returns the pairs that the prefilter kept, which went through every comparison.
    fn compare_group(&self, table: &Table, group: &mut [PendingPair<'_>]) -> u64 {
        let mut selection = u64::MAX >> (PAIRS_PER_GROUP - group.len());
        let filled_columns = group.iter().fold(0, |bits, pending| bits | pending.filled_columns);
        for (position, &index) in self.0.order.iter().enumerate() {
            let is_personal = position + 1 < FIRST_ATTRIBUTES.len();
            if self.0.comparators[index].has_required_columns(filled_columns) {
                self.compare_column(table, group, selection, index, is_personal);
            }
            // The family name says nothing against housemates, so that bound applies before it is compared.
            if let Some(prefilter) =
                self.0.prefilter.as_ref().filter(|_| (1..FIRST_ATTRIBUTES.len()).contains(&position))
            {
                selection = select_pairs(group, selection, |it| {
                    let odds = if is_personal { f64::INFINITY } else { self.0.weights.odds(it.likelihood.ratios)[0] };
                    prefilter.may_reach_threshold(odds, it.personal_ratio, it.shared)
                });
            }
        }
        selection
    }

    fn compare_column(
        &self,
        table: &Table,
        group: &mut [PendingPair<'_>],
        selection: u64,
        index: usize,
        is_personal: bool,
    ) {
        let comparator = &self.0.comparators[index];
        let column_index = comparator.column_index;
        let selection = select_pairs(group, selection, |it| comparator.applies_to(it.filled_columns));
        let equal = select_pairs(group, selection, |it| it.pair.left.has_same_cell(it.pair.right, column_index));
        if table.is_large_column(column_index) {
            let get_rows = |selection| iter_set_bits(selection).map(|it| [group[it].pair.left, group[it].pair.right]);
            get_rows(selection).for_each(|rows| rows.iter().for_each(|row| row.prefetch_entry(column_index)));
            get_rows(selection ^ equal).for_each(|rows| rows.iter().for_each(|row| row.prefetch_text(column_index)));
        }
        for subset in [equal, selection ^ equal] {
            for pending_index in iter_set_bits(subset) {
                let PendingPair { pair, likelihood, personal_ratio, .. } = &mut group[pending_index];
                let ratio = self.weigh_field(pair, index, likelihood);
                *personal_ratio *= if is_personal { ratio } else { 1.0 };
            }
        }
    }
}
