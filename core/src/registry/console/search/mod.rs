//! Finds patients by typed or pasted text.
//!
//! The index proposes the patients that match the most words. Each is then verified against all its live records, so
//! a query may combine values of several records, as a golden record does.

mod index;
mod query;
mod tokens;

use std::cmp::Reverse;
use std::sync::{MutexGuard, PoisonError};

use serde::Serialize;

use self::index::Batch;
pub(in crate::registry) use self::index::TextIndex;
pub use self::query::MatchLevel;
use self::query::{Query, Term, WordMask};
use self::tokens::{TokenKind, visit_context_tokens, visit_indexed_tokens};
use crate::normalize::Normalized;
use crate::registry::store::event::{PatientNumber, RecordNumber};
use crate::registry::{Patient, Registry};
use crate::schema::field::Field;
use crate::util::error::Result;
use crate::util::parallel;

/// Candidates verified beyond twice the limit, because the index's points only estimate the final ranking.
const EXTRA_CANDIDATES: usize = 100;
/// A longer query is taken for pasted text.
const MAX_TYPED_WORDS: usize = 4;
/// Beyond this many postings, the commonest terms of pasted text are left to verification.
const MAX_POSTINGS: usize = 100_000;
const ROWS_PER_TASK: usize = 1 << 14;

/// A patient that a search found.
#[derive(Serialize)]
pub struct SearchHit {
    /// The patient.
    #[serde(flatten)]
    pub patient: Patient,
    /// What matched, in the order typed.
    pub matches: Vec<TermMatch>,
    /// The typed words that match nothing in this patient's records. Empty unless no patient matches every word.
    pub unmatched: Vec<String>,
}

/// Typed words and the field that they match.
#[derive(Serialize)]
pub struct TermMatch {
    /// The words as typed.
    pub text: String,
    /// A field's name, or `patient_id`.
    pub field: &'static str,
    /// How closely they match.
    pub level: MatchLevel,
}

/// A term that matches a patient. `field` is `None` for the patient's id.
#[derive(Clone, Copy)]
struct Evidence<'a> {
    term: &'a Term,
    field: Option<Field>,
    level: MatchLevel,
}

impl Evidence<'_> {
    fn get_points(&self) -> u32 {
        self.level.get_points(self.field.unwrap_or(Field::Mrn))
    }

    fn is_identifier(&self) -> bool {
        self.get_points() >= MatchLevel::LeadingZeros.get_points(Field::Id)
    }
}

struct Candidate<'a> {
    patient: PatientNumber,
    evidence: Vec<Evidence<'a>>,
    unmatched: WordMask,
    points: u32,
    /// The model's weight for the typed name, which orders candidates of equal points.
    weight: f64,
}

impl Candidate<'_> {
    /// Whether enough matches to show the patient when nobody matches every word.
    fn is_near_match(&self, query: &Query) -> bool {
        let is_strong = |evidence: &&Evidence| evidence.level > MatchLevel::Initial;
        let matched = self.evidence.iter().filter(is_strong).fold(0, |mask, evidence| mask | evidence.term.get_mask());
        let has_identifier =
            self.evidence.iter().any(|evidence| evidence.is_identifier() && evidence.term.text.len() > 4);
        has_identifier || (matched & query.required).count_ones() > self.unmatched.count_ones()
    }
}

impl Registry {
    /// Finds patients by any mix of names, birth date, phone, email, address, MRN and other ids, best first.
    ///
    /// The result holds the patients who match every word or, if there are none, those who match most words.
    pub fn search(&self, text: &str, limit: usize) -> Result<Vec<SearchHit>> {
        let query = Query::parse(text)?;
        let id_matches = self.match_ids(&query, text);
        let mut patients = self.find_candidates(&query, limit.saturating_mul(2).saturating_add(EXTRA_CANDIDATES))?;
        patients.extend(id_matches.iter().map(|&(patient, _)| patient));
        patients.sort_unstable();
        patients.dedup();

        let mut candidates = Vec::new();
        for patient in patients {
            let mut evidence = self.match_tokens(&query, patient)?;
            evidence.extend(id_matches.iter().filter(|found| found.0 == patient).map(|found| found.1));
            let evidence = select_evidence(evidence);
            let matched = evidence.iter().fold(0, |mask, evidence| mask | evidence.term.get_mask());
            let points = evidence.iter().map(|one| one.get_points() * one.term.words.len() as u32).sum();
            let unmatched = query.required & !matched;
            candidates.extend((matched != 0).then_some(Candidate {
                patient,
                evidence,
                unmatched,
                points,
                weight: 0.0,
            }));
        }
        if candidates.iter().any(|candidate| candidate.unmatched == 0) {
            candidates.retain(|candidate| candidate.unmatched == 0);
        } else {
            candidates.retain(|candidate| candidate.is_near_match(&query));
        }
        let matcher = self.matcher()?;
        let probe = matcher.table().probe(&Normalized::new(&query.record, None));
        for candidate in &mut candidates {
            let rows = matcher.rows(&self.select_representatives(candidate.patient));
            let weights = rows.iter().map(|&row| self.state.scorer.score(probe.row(0), row).weight);
            candidate.weight = weights.fold(f64::MIN, f64::max);
        }
        candidates.sort_by(|left, right| right.points.cmp(&left.points).then(right.weight.total_cmp(&left.weight)));
        candidates.into_iter().take(limit).map(|candidate| self.describe_hit(&query, candidate)).collect()
    }

    /// Builds the index of [`search`](Self::search) now. Otherwise the first search does.
    pub fn prepare_search(&self) -> Result<()> {
        self.lock_text_index().map(drop)
    }

    /// The index, with the rows that were added since its last use.
    fn lock_text_index(&self) -> Result<MutexGuard<'_, TextIndex>> {
        let matcher = self.matcher()?;
        let mut index = matcher.text_index.lock().unwrap_or_else(PoisonError::into_inner);
        let row_count = matcher.table().len();
        if index.needs_rebuild(row_count) {
            *index = TextIndex::default();
        }
        let start = index.row_count;
        let batches = parallel::map_ranges(row_count - start, ROWS_PER_TASK, |rows| {
            let mut batch = Batch::default();
            for number in rows.map(|row| matcher.get_record(start + row)) {
                if let Some(row) = matcher.row(number) {
                    let record = self.version(number, self.state.record(number).accepted_version)?;
                    visit_indexed_tokens(&record, row, &mut |kind, field, text| {
                        batch.add_token(number, kind, field, text)
                    });
                }
            }
            Ok(batch)
        });
        index.add_batches(&batches.into_iter().collect::<Result<Vec<_>>>()?);
        index.row_count = row_count;
        Ok(index)
    }

    /// The `count` patients with the most points, counting each word once at its best level.
    fn find_candidates(&self, query: &Query, count: usize) -> Result<Vec<PatientNumber>> {
        let index = self.lock_text_index()?;
        let mut terms = Vec::new();
        for term in &query.terms {
            // In a pasted row, one or two letters are a sex or a state, and start a large share of all names.
            let postings = index.find_postings(term, query.words.len() <= MAX_TYPED_WORDS || term.text.len() > 2);
            terms.push((postings.iter().map(|(_, hits)| hits.len()).sum::<usize>(), term.get_mask(), postings));
        }
        terms.retain(|&(size, ..)| size > 0);
        terms.sort_by_key(|&(size, ..)| size);
        let (mut lists, mut posting_count) = (Vec::new(), 0);
        for (rank, (size, mask, postings)) in terms.into_iter().enumerate() {
            posting_count += size;
            if rank < MAX_TYPED_WORDS || posting_count <= MAX_POSTINGS {
                lists.extend(postings.into_iter().map(|(points, hits)| (points, mask, hits)));
            }
        }
        lists.sort_by_key(|&(points, ..)| Reverse(points));

        // A patient's position in `totals`, plus one.
        let mut positions = vec![0u32; self.state.patients.len()];
        let mut totals: Vec<(Reverse<u32>, PatientNumber, WordMask)> = Vec::new();
        for (points, mask, hits) in lists {
            for record in hits.rows().filter(|&record| self.state.is_live(record)) {
                let patient = self.state.get_patient_number(record);
                let position = &mut positions[patient as usize];
                if *position == 0 {
                    totals.push((Reverse(0), patient, 0));
                    *position = totals.len() as u32;
                }
                let (Reverse(total), _, matched) = &mut totals[*position as usize - 1];
                *total += points * (mask & !*matched).count_ones();
                *matched |= mask;
            }
        }
        // Verification adds only unindexed words, which cannot make up for most of the indexed ones.
        let count_required = |matched: WordMask| (matched & query.required).count_ones();
        let max_count = totals.iter().map(|&(.., matched)| count_required(matched)).max().unwrap_or(0);
        totals.retain(|&(.., matched)| 2 * count_required(matched) >= max_count);
        if totals.len() > count {
            totals.select_nth_unstable(count);
        }
        Ok(totals.into_iter().take(count).map(|(_, patient, _)| patient).collect())
    }

    /// Exact look-ups, which also resolve the ids of merged-away patients and of replaced records.
    fn match_ids<'a>(&self, query: &'a Query, text: &str) -> Vec<(PatientNumber, Evidence<'a>)> {
        let (state, sources, mut matches) = (&self.state, self.sources(), Vec::new());
        for term in query.terms.iter().filter(|term| term.kind == TokenKind::Code) {
            let id = match &query.words[term.words.clone()] {
                all if all.len() == query.words.len() => text.trim(),
                [word] => word,
                _ => continue,
            };
            let records = sources.iter().filter_map(|source| state.successor(state.find_record(source, id)?));
            let patients = records.map(|record| (state.get_patient_number(record), Some(Field::Id)));
            for (patient, field) in patients.chain(state.get_live_patient(id).ok().map(|patient| (patient, None))) {
                matches.push((patient, Evidence { term, field, level: MatchLevel::Exact }));
            }
        }
        matches
    }

    fn match_tokens<'a>(&self, query: &'a Query, patient: PatientNumber) -> Result<Vec<Evidence<'a>>> {
        let (matcher, mut tokens) = (self.matcher()?, Vec::new());
        let get_row = |number: RecordNumber| Some((number, matcher.row(number)?));
        for (number, row) in self.state.live_members(patient).filter_map(get_row) {
            let record = self.version(number, self.state.record(number).accepted_version)?;
            let mut collect = |kind, field: Field, text: &str| tokens.push((kind, field, text.to_owned()));
            visit_indexed_tokens(&record, row, &mut collect);
            visit_context_tokens(&record, row, &mut collect);
        }
        tokens.sort_unstable();
        tokens.dedup();
        let mut evidence = Vec::new();
        for term in &query.terms {
            for (kind, field, text) in &tokens {
                evidence.extend(term.compare(*kind, text).map(|level| Evidence { term, field: Some(*field), level }));
            }
        }
        Ok(evidence)
    }

    fn describe_hit(&self, query: &Query, candidate: Candidate<'_>) -> Result<SearchHit> {
        let describe = |evidence: &Evidence| TermMatch {
            text: query.words[evidence.term.words.clone()].join(" "),
            field: evidence.field.map_or("patient_id", Field::name),
            level: evidence.level,
        };
        let unmatched = query.words.iter().enumerate().filter(|&(index, _)| candidate.unmatched >> index & 1 == 1);
        Ok(SearchHit {
            patient: self.describe_patient(candidate.patient)?,
            matches: candidate.evidence.iter().map(describe).collect(),
            unmatched: unmatched.map(|(_, word)| word.clone()).collect(),
        })
    }
}

/// The best evidence for each word, in the order typed.
fn select_evidence(mut evidence: Vec<Evidence<'_>>) -> Vec<Evidence<'_>> {
    // Longer terms first, so that the "25" of "May 25, 2001" is not taken for a record's id.
    evidence.sort_by_key(|one| {
        let length = if one.level >= MatchLevel::Partial { one.term.words.len() } else { 1 };
        Reverse((length, one.get_points(), one.term.words.len()))
    });
    let (mut selected, mut matched) = (Vec::<Evidence>::new(), 0);
    for one in evidence {
        let has_field = |field| selected.iter().any(|other| other.field == Some(field));
        let is_supported = match (one.level, one.field) {
            // An initial agrees with one name in twenty, so it only completes a name that matches otherwise.
            (MatchLevel::Initial, Some(Field::Given)) => has_field(Field::Family) && !has_field(Field::Given),
            (MatchLevel::Initial, Some(Field::Middle)) => has_field(Field::Family) && has_field(Field::Given),
            (MatchLevel::Initial, _) => false,
            (MatchLevel::Nickname, field) => matches!(field, Some(Field::Given | Field::Middle)),
            _ => true,
        };
        if is_supported && one.term.get_mask() & !matched != 0 {
            matched |= one.term.get_mask();
            selected.push(one);
        }
    }
    selected.sort_by_key(|one| one.term.words.start);
    selected
}
