//! The ground truth, and counting pairs against it.

use std::ops::AddAssign;

use super::sample::{LabelledSample, Stratum};
use crate::input::frame::Cells;
use crate::train::Label;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Map;
use crate::util::parallel;

const UNKNOWN: u32 = u32::MAX;

/// The right answer for a job's rows.
#[derive(Clone, Copy)]
pub enum Truth<'a> {
    /// A cell for each row: rows with equal text are one person. Rows with an empty cell are left out.
    People(&'a dyn Cells),
    /// Labelled pairs. All other pairs are left out.
    Pairs(&'a [Label]),
    /// Labelled pairs of a stratified sample. Each stands for its share of its stratum.
    Sample(&'a [(Label, Stratum)]),
}

/// Pairs whose truth is known.
#[derive(Clone, Copy, Default)]
pub(super) struct Pairs {
    pub same: u64,
    pub different: u64,
}

impl Pairs {
    fn new(same: bool, count: u64) -> Self {
        if same { Self { same: count, different: 0 } } else { Self { same: 0, different: count } }
    }

    pub fn total(self) -> u64 {
        self.same + self.different
    }
}

impl AddAssign for Pairs {
    fn add_assign(&mut self, other: Self) {
        self.same += other.same;
        self.different += other.different;
    }
}

/// The truth, indexed. In a link of two tables only pairs across them count.
pub(super) struct TruthIndex {
    /// Each row's person, if the truth is a column.
    people: Vec<u32>,
    /// Each labelled pair and its weight, under both of its rows, if it is not.
    labels: Map<u32, Vec<(u32, bool, u64)>>,
    second_table: Option<u32>,
}

impl TruthIndex {
    pub fn new(truth: Truth<'_>, rows: usize, second_table: Option<u32>) -> Result<Self> {
        let mut truth_index = Self { people: Vec::new(), labels: Map::default(), second_table };
        match truth {
            Truth::People(cells) => {
                let mut numbers: Map<&str, u64> = Map::default();
                let person = |row: usize| match cells.get(row).trim() {
                    "" => UNKNOWN,
                    name => *numbers.entry(name).or_insert(row as u64) as u32,
                };
                truth_index.people = (0..rows).map(person).collect();
            }
            Truth::Pairs(labels) => {
                for (index, label) in labels.iter().enumerate() {
                    truth_index.add_label(label, 1, rows).map_err(|error| error.at_row(index))?;
                }
            }
            Truth::Sample(labels) => {
                for (label, weight) in LabelledSample::new(labels)?.iter_weighted() {
                    truth_index.add_label(&label, weight, rows)?;
                }
            }
        }
        Ok(truth_index)
    }

    fn add_label(&mut self, label: &Label, weight: u64, rows: usize) -> Result<()> {
        if label.left.max(label.right) as usize >= rows {
            return Err(Error::new(ErrorKind::NotFound, "A labelled pair names a row that is not in the table."));
        }
        if label.left == label.right || !self.is_counted(label.left, label.right) {
            return Ok(());
        }
        for (row, other) in [(label.left, label.right), (label.right, label.left)] {
            let known = self.labels.entry(row).or_default();
            match known.binary_search_by_key(&other, |label| label.0) {
                Ok(index) if known[index].1 != label.same => {
                    return Err(Error::new(ErrorKind::Conflict, "One pair is labelled both the same and different."));
                }
                Ok(_) => {}
                Err(index) => known.insert(index, (other, label.same, weight)),
            }
        }
        Ok(())
    }

    fn is_counted(&self, left: u32, right: u32) -> bool {
        self.second_table.is_none_or(|start| (left < start) != (right < start))
    }

    /// The known pairs inside groups, given each row's group.
    pub fn count_within(&self, group: &dyn Fn(u32) -> u32) -> Pairs {
        let mut pairs = self.count_people(&mut (0..self.people.len() as u32), group);
        for (&row, labels) in &self.labels {
            let inside = labels.iter().filter(|label| row < label.0 && group(row) == group(label.0));
            inside.for_each(|label| pairs += Pairs::new(label.1, label.2));
        }
        pairs
    }

    /// The known pairs of a row from each of two separate sets, or inside one set that is given twice.
    pub fn count_between(&self, rows: &[u32], others: &[u32]) -> Pairs {
        let is_one_set = rows.first() == others.first();
        let mut pairs = Pairs::default();
        if self.people.is_empty() {
            for &row in rows {
                let labels = self.labels.get(&row).into_iter().flatten();
                let inside = labels.filter(|label| (!is_one_set || row < label.0) && others.contains(&label.0));
                inside.for_each(|label| pairs += Pairs::new(label.1, label.2));
            }
        } else if rows.len().min(others.len()) <= 8 {
            for &row in rows {
                for &other in
                    others.iter().filter(|&&other| (!is_one_set || row < other) && self.is_counted(row, other))
                {
                    let (a, b) = (self.people[row as usize], self.people[other as usize]);
                    if a.max(b) != UNKNOWN {
                        pairs += Pairs::new(a == b, 1);
                    }
                }
            }
        } else {
            let inside = |sets: &[&[u32]]| self.count_people(&mut sets.iter().copied().flatten().copied(), &|_| 0);
            pairs = inside(&[rows]);
            if !is_one_set {
                let both = inside(&[rows, others]);
                pairs += inside(&[others]);
                pairs = Pairs { same: both.same - pairs.same, different: both.different - pairs.different };
            }
        }
        pairs
    }

    /// Counts by sorting, so that a large group costs no more than its size.
    fn count_people(&self, rows: &mut dyn Iterator<Item = u32>, group: &dyn Fn(u32) -> u32) -> Pairs {
        let side = |row| u64::from(self.second_table.is_some_and(|start| row >= start));
        let key = |row: u32| u64::from(group(row)) << 32 | u64::from(self.people[row as usize]) << 1 | side(row);
        let mut keys: Vec<u64> = rows.filter(|&row| self.people[row as usize] != UNKNOWN).map(key).collect();
        parallel::sort(&mut keys);
        let pairs_in = |run: &[u64]| {
            let (size, second) = (run.len() as u64, run.iter().map(|key| key & 1).sum::<u64>());
            if self.second_table.is_some() { second * (size - second) } else { size * (size - 1) / 2 }
        };
        let agreeing_above = |bits: u32| keys.chunk_by(|a, b| a >> bits == b >> bits).map(pairs_in).sum::<u64>();
        let same = agreeing_above(1);
        Pairs { same, different: agreeing_above(32) - same }
    }
}
